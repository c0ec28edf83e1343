"""A connection, spelt so that pgbench, pg_dump and psql of any version can follow it."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.servers import protections, shell_variables, trust
from pgworkbench.servers.conninfo import SECRETS, format_conninfo, keywords
from pgworkbench.system.folders import replacing

# libpq 11 refuses a keyword that it does not know, but ignores such a variable. `options` is a
# variable too, since a database's settings can hold an application's secrets.
_OLD_KEYWORDS = (
    *("host", "hostaddr", "port", "dbname", "user", "application_name"),
    *("connect_timeout", "client_encoding", "sslmode", "sslrootcert", "sslcert", "sslkey"),
    *("sslcrl", "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
)
# The host is chosen already.
_SETTLED = ("target_session_attrs", "load_balance_hosts", "passfile")
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir")
# A connection string, the files that it needs in its working folder, and variables.
Portable = tuple[str, dict[str, str], dict[str, str]]


def hand_over(options: Mapping[str, str], folder: Path) -> tuple[str, dict[str, str]]:
    """A string for argv and an environment, with every secret in a file in the private folder."""
    text, env = _spelt(options)
    secrets = {key: _one_line(options[key]) for key in SECRETS if options.get(key)}
    # One file to a role, so that a running child finds a renewed token at its next connection.
    role = sha256(options.get("user", "").encode()).hexdigest()[:12]
    env["PGPASSFILE"] = _write(folder / f"pgpass-{role}", _pgpass(secrets.pop("password", "")))
    if secrets:
        lines = "".join(f"{key}={value}\n" for key, value in secrets.items())
        env["PGSERVICEFILE"] = _write(folder / f"service-{role}", f"[secrets]\n{lines}")
        env["PGSERVICE"] = "secrets"
    return text, env


def portable(options: Mapping[str, str], *, with_password: bool) -> Portable:
    """The connection for another machine, as well protected as ours.

    Our private key stays here: the other machine uses its own, if it needs one.
    """
    given = without_files(options)
    files = {}
    if options.get("sslrootcert") == "system":
        given["sslrootcert"] = "system"
    elif authorities := trust.authorities(options):
        given["sslrootcert"], files["root.crt"] = "root.crt", authorities
    if revocations := trust.revocations(options):
        given["sslcrl"], files["root.crl"] = "root.crl", revocations
    text, variables = _spelt(given)
    if with_password and options.get("password"):
        variables["PGPASSFILE"], files["pgpass"] = "pgpass", _pgpass(_one_line(options["password"]))
    return text, files, variables


def without_files(options: Mapping[str, str]) -> dict[str, str]:
    """The options that mean the same on any machine."""
    return {key: value for key, value in options.items() if key not in _FILES}


def _spelt(options: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """All but the secrets, as a string and as variables for what an old libpq may ignore."""
    left_out = (*_SETTLED, *SECRETS)
    given = {key: value for key, value in options.items() if value and key not in left_out}
    given, variables = shell_variables.split(given)
    in_string = {key: given[key] for key in _OLD_KEYWORDS if key in given}
    in_string |= protections.demanded(given)
    variables |= {
        keywords()[key]: value
        for key, value in given.items()
        if key not in in_string and keywords().get(key)
    }
    return format_conninfo(in_string), variables


def _one_line(secret: str) -> str:
    if "\n" in secret or "\r" in secret:
        raise InputError("A password with a line break cannot be given to pgbench or pg_dump.")
    return secret


def _pgpass(password: str) -> str:
    escaped = password.replace("\\", "\\\\").replace(":", "\\:")
    return password and f"*:*:*:*:{escaped}\n"


def _write(path: Path, text: str) -> str:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
    return str(path)
