"""From a failed login to one sentence and a way out.

A server speaks the language of its lc_messages, so its refusals are judged by their SQLSTATE.
Words are read only where there is nothing else: libpq's own errors have no SQLSTATE, and PgBouncer
gives 08P01 to nearly everything. Neither is translated.
"""

import re
from collections.abc import Mapping

from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.servers.conninfo import describe
from pgworkbench.servers.login import LoginFailed, Refusal

_CERTIFICATE = "Check the client certificate and its key (sslcert, sslkey); the key needs mode 600."
_CONNECT = "Ask for GRANT CONNECT on that database."
_DATABASE = "Check the database's name."
_FULL = "Close some connections, or raise the limit."
_HBA = "Check sslmode, or have this user and address allowed in pg_hba.conf."
_LATER = "Try again when it accepts connections."
_ROLE = "Check the user's name, and that the role has LOGIN."
_SETTING = "Check the setting and its value."
_UNKNOWN = "Check its settings."

_INVALID_PASSWORD = "28P01"
_NOT_AUTHORISED = "28000"
_NO_PRIVILEGE = "42501"
_HINT_BY_SQLSTATE = {
    "22023": _SETTING,  # invalid_parameter_value
    "3D000": _DATABASE,  # invalid_catalog_name
    "42601": _SETTING,  # syntax_error
    "42602": _SETTING,  # invalid_name
    "42704": _SETTING,  # undefined_object
    "53300": _FULL,  # too_many_connections
    "55000": "Choose a database that allows connections.",  # object_not_in_prerequisite_state
    "55P02": _SETTING,  # cant_change_runtime_param
    "57P01": _LATER,  # admin_shutdown
    "57P03": _LATER,  # cannot_connect_now
}

_POOLERS_WRONG_PASSWORD = re.compile(r"(password|SASL|PAM|LDAP) authentication failed")
# The first match wins. A pooler also passes on its server's text, without the SQLSTATE.
_POOLERS_WORDS = (
    (r"no such database|database \".*\" does not exist", _DATABASE),
    (r"no such user|role \".*\" does not exist|not permitted to log in", _ROLE),
    (r"permission denied for database", _CONNECT),
    (r"no more connections|too many (clients|connections)|connection slots", _FULL),
    (r"certificate authentication failed", _CERTIFICATE),
    (r"SSL required|login rejected|pg_hba\.conf", _HBA),
    (r"the database system is", _LATER),
    (
        r"unsupported startup parameter",
        "A pooler such as PgBouncer takes no session settings: connect to the server directly.",
    ),
)
_LIBPQS_WORDS = (
    (
        r"private key|alert (unknown ca|bad certificate|certificate)|(read|open) certificate file",
        _CERTIFICATE,
    ),
    (r"does not match host name", "Use the name in the certificate, or sslmode=verify-ca."),
    (
        r"root certificate|certificate verify failed",
        "Name the certificate of the authority that signed the server's, as sslrootcert.",
    ),
    (r"does not support SSL", "Turn TLS on at the server, or choose sslmode=prefer."),
    (
        r"session is (not )?read-only|server is (not )?in hot standby",
        "No host is of the kind that target_session_attrs asks for.",
    ),
)
# Not "Connection refused" and its like: the system says those in the language of the desktop.
_UNREACHABLE = re.compile(
    r"Is the server running|timeout expired|closed the connection|could not (receive|send) data"
    r"|SSL SYSCALL error|EOF detected|resolve host|translate host"
)


class ServerUnreachable(InputError):
    """A failure to connect in which nothing that speaks PostgreSQL answered."""


def explain(failure: LoginFailed, server: str, options: Mapping[str, str]) -> InputError:
    """The error to show, with the server's SQLSTATE if it gave one.

    `options` are those of the one host that was tried, with the password if one was sent.
    """
    user = options.get("user", "")
    # OpenSSL's reason does not tell: one wrong passphrase in 256 decrypts the key to rubbish.
    if "sslpassword" in options and "could not load private key" in failure.said:
        message = f'The client key for "{server}" is encrypted, and needs its passphrase.'
        return PasswordNeeded(server, message, "Give the passphrase as the password.")
    if failure.needs_password:
        message = f'"{server}" needs a password for the user "{user}".'
        hint = "Give the password when asked, or put it in libpq's password file."
        return PasswordNeeded(server, message, hint)
    if not failure.refusals:
        return _libpqs_own(failure.said, server, options)
    # Where pg_hba.conf allows only one of libpq's two tries, with TLS and without, that one counts.
    refusal = min(failure.refusals, key=_is_by_hba)
    error: InputError
    if _is_wrong_password(refusal, failure):
        message = f'"{server}" did not accept the password for the user "{user}".'
        error = PasswordNeeded(server, message, "Check the user's name and the password.")
    else:
        message = f'Could not connect to "{server}": {_quotable(refusal.text, options)}.'
        error = InputError(message, _hint(refusal, failure))
    error.sqlstate = refusal.sqlstate
    return error


def _libpqs_own(said: str, server: str, options: Mapping[str, str]) -> InputError:
    first_line = said.strip().partition("\n")[0]
    reason = _quotable(re.sub(r"^connection to server .*? failed: ", "", first_line), options)
    hint = _by_words(_LIBPQS_WORDS, said)
    if not hint and _UNREACHABLE.search(said):
        place = describe({**options, "dbname": ""})
        return ServerUnreachable(
            f'"{server}" does not answer at {place}: {reason}.',
            "Check the host and port, that the server is running, and any VPN or firewall.",
        )
    return InputError(f'Could not connect to "{server}": {reason}.', hint or _UNKNOWN)


def _is_by_hba(refusal: Refusal) -> bool:
    """Whether pg_hba.conf refused the login."""
    # Every translation keeps the name of the file.
    return refusal.sqlstate == _NOT_AUTHORISED and "pg_hba.conf" in refusal.text


def _is_wrong_password(refusal: Refusal, failure: LoginFailed) -> bool:
    if refusal.sqlstate == _INVALID_PASSWORD:
        return True
    if refusal.routine:
        # LDAP, PAM and RADIUS check a password too, but fail with the general SQLSTATE.
        return refusal.routine == "auth_failed" and failure.used_password
    return bool(_POOLERS_WRONG_PASSWORD.search(refusal.text))


def _hint(refusal: Refusal, failure: LoginFailed) -> str:
    if refusal.sqlstate in _HINT_BY_SQLSTATE:
        return _HINT_BY_SQLSTATE[refusal.sqlstate]
    if not refusal.routine:
        return _by_words(_POOLERS_WORDS, refusal.text) or _UNKNOWN
    # These two each stand for several causes, which the routine tells apart.
    if refusal.sqlstate == _NOT_AUTHORISED:
        return _authorisation_hint(refusal, failure)
    if refusal.sqlstate == _NO_PRIVILEGE:
        if refusal.routine == "CheckMyDatabase":
            return _CONNECT
        return "Leave that setting out, or use a role that may change it."
    return _UNKNOWN


def _authorisation_hint(refusal: Refusal, failure: LoginFailed) -> str:
    if _is_by_hba(refusal):
        # If TLS failed at our end, pg_hba.conf refused only the second try, without it.
        return _by_words(_LIBPQS_WORDS, failure.said) or _HBA
    if refusal.routine == "InitializeSessionUserId":
        return _ROLE
    # "Ident" is the name of a method, and is not translated.
    if failure.used_tls and "Ident" not in refusal.text:
        return _CERTIFICATE
    return "Connect over TCP, or as the role of your own login."


def _by_words(causes: tuple[tuple[str, str], ...], said: str) -> str:
    return next((hint for sign, hint in causes if re.search(sign, said)), "")


def _quotable(reason: str, options: Mapping[str, str]) -> str:
    """The reason without the password, and without a full stop."""
    password = options.get("password")
    # A password such as "postgres" is also a name, and hiding that would give it away.
    if password and len(password) > 3 and list(options.values()).count(password) == 1:
        reason = reason.replace(password, "…")
    return reason.rstrip(".")
