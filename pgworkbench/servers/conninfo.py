"""Connection strings: libpq's two spellings and JDBC's. No error here repeats a user's value.

A mistyped password can end up in any other field, so messages name keywords only.
"""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from ipaddress import ip_address
from urllib.parse import unquote, unquote_plus

from pgworkbench.domain.errors import InputError

Parsed = tuple[dict[str, str], str | None, list[str]]

SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
SECRETS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")
_CHOICES = {
    "sslmode": SSL_MODES,
    "gssencmode": ("disable", "prefer", "require"),
    "channel_binding": ("disable", "prefer", "require"),
    "load_balance_hosts": ("disable", "random"),
    "sslnegotiation": ("postgres", "direct"),
    "target_session_attrs": (
        *("any", "read-write", "read-only"),
        *("primary", "standby", "prefer-standby"),
    ),
}
_JDBC_NAMES = {
    "applicationname": "application_name",
    "connecttimeout": "connect_timeout",
    "channelbinding": "channel_binding",
    "targetservertype": "target_session_attrs",
    "pghost": "host",
    "pgport": "port",
    "pgdbname": "dbname",
}
_JDBC_TARGETS = {
    "master": "primary",
    "slave": "standby",
    "secondary": "standby",
    "preferslave": "prefer-standby",
    "prefersecondary": "prefer-standby",
    "preferprimary": "any",
}
_URI = re.compile(r"(jdbc:)?(?:postgres(?:ql)?|pgsql|postgis)(?:\+\w+)?://", re.IGNORECASE)
_ENCODE = "In a URI, write @ as %40, / as %2F, % as %25 and a space as %20."
_MAX_LENGTH = 20_000


def looks_like_conninfo(text: str) -> bool:
    """Whether this is meant as a connection string rather than as a name."""
    return bool(re.match(r"\s*[\"']?([\w+.:-]+://|jdbc:|\w+\s*=)", text, re.IGNORECASE))


def is_postgres_uri(text: str) -> bool:
    return bool(_URI.match(text)) or text.lower().startswith("jdbc:postgresql:")


def parse(text: str) -> Parsed:
    """The options, the password if there is one, and notices of what was left out."""
    text = text.strip()
    if len(text) > _MAX_LENGTH or re.search(r"[\0-\x08\x0e-\x1f]", text):
        raise InputError(
            "That is not a connection string: it is too long or holds control characters."
        )
    if text[:1] in ("'", '"') and text.endswith(text[0]):
        text = text[1:-1]
    if text.lower().startswith("jdbc:postgresql:"):
        return _parse_jdbc(text[len("jdbc:postgresql:") :])
    if scheme := _URI.match(text):
        return _parse_uri(text[scheme.end() :])
    if not re.match(r"\w+\s*=", text):
        raise InputError(
            "That is not a PostgreSQL connection string.",
            "Write it as postgresql://user@host:5432/database or as host=… dbname=… user=….",
        )
    return _parse_pairs(text)


def clean(values: Mapping[str, str]) -> Parsed:
    """Check keyword values from any source, and part them from the secrets among them."""
    known = keywords()
    notices = [_dropped(key) for key in values if key not in known]
    options = {k: v for k, v in values.items() if k in known and k not in SECRETS and v}
    if not options.get("port", "x").strip(","):
        del options["port"]
    for key in filter(known.__contains__, values):
        check_value(key, values[key])
    split_hosts(options)
    # The one password that we keep also unlocks an encrypted client key.
    password = values.get("password") or values.get("sslpassword") or None
    notices += [
        f"Left out {key}: only one secret is kept for a server. Put it in a service file."
        for key in SECRETS
        if values.get(key) and values[key] != password
    ]
    return options, password, notices


def from_jdbc(properties: Iterable[tuple[str, str]]) -> dict[str, str]:
    """pgJDBC's properties under libpq's keywords, where it has them."""
    values: dict[str, str] = {}
    for key, value in properties:
        name = _JDBC_NAMES.get(key.lower(), key.lower())
        if name == "ssl":
            if value.lower() in ("", "true", "1"):
                values.setdefault("sslmode", "verify-full")
        elif name == "target_session_attrs":
            values[name] = _JDBC_TARGETS.get(value.lower(), value)
        else:
            values[name if name in keywords() else key] = value
    return values


def check_value(key: str, value: str) -> None:
    """Raise InputError if the value is wrong for this keyword."""
    # libpq's parser takes any value, and only a connection would show that it is wrong.
    items = [item for item in value.split(",") if item]
    if re.search(r"[\0\ud800-\udfff]", value):
        raise InputError(f"The value of {key} holds a character that is not text.")
    if key == "port" and not all(map(_is_port, items)):
        raise InputError("The port must be a number from 1 to 65535.", "The usual port is 5432.")
    if key == "host" and not all(map(_is_host, items)):
        raise InputError(
            "The host is not a host name, an IP address or a socket's folder.",
            "Give only the host, with no port, user, quotes or comment.",
        )
    if key == "hostaddr" and not all(map(_is_address, items)):
        raise InputError("hostaddr must be an IP address.", "Give a name as host.")
    if value and value not in _CHOICES.get(key, (value,)):
        raise InputError(
            f"{key} has an unknown value.", f"Choose from: {', '.join(_CHOICES[key])}."
        )
    if key == "connect_timeout" and not re.fullmatch(r"(-?[0-9]{1,6})?", value):
        raise InputError("connect_timeout must be a whole number of seconds.")


def check_spelling(key: str) -> None:
    """Raise InputError if `key` looks like a misspelt libpq keyword."""
    # Dropping a misspelt `host` would reach another server, and a misspelt `sslmode` would connect
    # unencrypted.
    word = {"database": "dbname", "username": "user", "server": "host"}.get(key.lower(), key)
    if key not in keywords() and (near := get_close_matches(word.lower(), keywords(), 1, 0.75)):
        raise InputError("A keyword is misspelt.", f'Write "{near[0]}".')


def split_hosts(options: Mapping[str, str]) -> list[dict[str, str]]:
    """The `host`, `hostaddr` and `port` of each server that the options name."""
    lists = {key: options.get(key, "").split(",") for key in ("host", "hostaddr", "port")}
    count = max(len(lists["host"]), len(lists["hostaddr"]))
    if any(len(values) not in (1, count) for values in lists.values()):
        raise InputError(
            "The lists of hosts and ports differ in length.", "Give one port, or one for each host."
        )
    hosts = [{key: values[i % len(values)] for key, values in lists.items()} for i in range(count)]
    return [host | {"port": host["port"] or "5432"} for host in hosts]


def format_conninfo(options: Mapping[str, str]) -> str:
    return " ".join(f"{key}={_quoted(value)}" for key, value in options.items())


def describe(options: Mapping[str, str]) -> str:
    """A short name, such as `db.example.com:6432/shop`."""
    names = options.get("host") or options.get("hostaddr")
    if not names and "service" in options:
        place = options["service"]
    else:
        host, *others = (names or "localhost").split(",")
        port = options.get("port", "").split(",")[0]
        place = f"[{host}]" if ":" in host else host
        place += (f":{port}" if port else "") + (f"+{len(others)}" if others else "")
    return f"{place}/{options['dbname']}" if options.get("dbname") else place


@cache
def keywords() -> dict[str, str]:
    """libpq's keywords, each with its environment variable or an empty string."""
    from psycopg import pq

    return {o.keyword.decode(): (o.envvar or b"").decode() for o in pq.Conninfo.parse(b"")}


def _parse_pairs(text: str) -> Parsed:
    unknown: dict[str, str] = {}

    def known_only(pair: re.Match[str]) -> str:
        key = pair[1]
        if key in keywords():
            return pair[0]
        check_spelling(key)
        unknown[key] = ""
        return ""

    pairs = r"(?<!\S)(\w+)\s*=\s*(?:'(?:\\.|[^'\\])*'|(?:\\.|[^\s\\])*)"
    hint = "Write keyword=value with spaces between, and put a value with spaces in single quotes."
    values = _libpq(re.sub(pairs, known_only, text), hint)
    if not values or ";" in values.get("host", ""):
        raise InputError("The connection string is not in libpq's form.", hint)
    return clean(values | unknown)


def _parse_uri(rest: str) -> Parsed:
    # As in libpq, the credentials end at the first @ that comes before any slash.
    credentials = re.match(r"[^@/]*@", rest)
    user = credentials[0] if credentials else ""
    place, _, query = rest[len(user) :].partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    keys = [unquote(pair.partition("=")[0]) for pair in pairs]
    split_password = not user and "@" in query and re.search(r":(?!\d+(/|,|$))", _bare(place))
    if "@" in place + "".join(keys) or split_password or re.search(r"\?\w+=", user):
        raise InputError("The URI is ambiguous: its user or password has a raw @ or /.", _ENCODE)
    kept = [pair for pair, key in zip(pairs, keys, strict=True) if key in keywords()]
    values = _libpq(f"postgresql://{user}{place}?{'&'.join(kept)}", _ENCODE)
    if "ssl=true" in pairs:
        values.setdefault("sslmode", "require")
    for key, pair in zip(keys, pairs, strict=True):
        # Other drivers' names often come close to libpq's, so only these count as misspelt.
        if key.lower() in keywords() or get_close_matches(key.lower(), ["sslmode"], 1, 0.85):
            check_spelling(key)
        if key not in keywords() and pair != "ssl=true":
            values[key if "=" in pair else ""] = ""
    return clean(values)


def _parse_jdbc(rest: str) -> Parsed:
    place, _, query = rest.partition("?")
    if "@" in place:
        raise InputError(
            "A JDBC URL cannot hold user:password@.", "Write ?user=…&password=… at its end."
        )
    hosts, _, database = place[2:].partition("/") if place[:2] == "//" else ("", "", place)
    values = _libpq(f"postgresql://{hosts or 'localhost'}", _ENCODE)
    values["dbname"] = unquote_plus(database)
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    # Without a value it may be the tail of a password, which a notice must not repeat.
    named = [(key if equals or key == "ssl" else "", value) for key, equals, value in pairs]
    return clean(values | from_jdbc((key, unquote_plus(value)) for key, value in named))


def _libpq(text: str, hint: str) -> dict[str, str]:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        return {key: str(value) for key, value in conninfo_to_dict(text).items()}
    except (ProgrammingError, UnicodeError):
        pass  # libpq's message quotes the text; raising here would keep it as the context.
    raise InputError("The connection string cannot be read.", hint)


def is_socket_folder(host: str) -> bool:
    return bool(re.match(r"[/@]|[A-Za-z]:[\\/]", host))


def _is_port(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,5}", text)) and 0 < int(text) < 65536


def _is_host(host: str) -> bool:
    return is_socket_folder(host) or _is_address(host) or bool(re.fullmatch(r"[\w.-]*", host))


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def _bare(place: str) -> str:
    return re.sub(r"\[[^\]]*\]", "", place)


def _dropped(key: str) -> str:
    name = f'the parameter "{key}"' if re.fullmatch(r"[A-Za-z_.-]{1,40}", key) else "a parameter"
    return f"Left out {name}, which is not a libpq keyword."


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w./:,@-]+", value, re.ASCII):
        return value
    return "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"
