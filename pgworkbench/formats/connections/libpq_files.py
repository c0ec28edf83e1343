"""libpq's own formats, read by its rules: connection strings, service and password files."""

import re
from itertools import product

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.connections.listing import Listing, significant_lines
from pgworkbench.servers.conninfo import check_spelling, check_value, is_postgres_uri

_PGPASS_FIELDS = ("host", "port", "dbname", "user")
_SERVICE_HINT = "Write keyword=value with no space around the =, and start a comment with #."


def is_url(line: str) -> bool:
    return bool(re.match(r"[\"']?(jdbc:|[\w+.-]+://)", line, re.IGNORECASE))


def read_strings(text: str, listing: Listing) -> None:
    """Read one connection string per line, or a single one that is spread over all lines."""
    lines = [(number, line.strip()) for number, line in significant_lines(text)]
    entries = []
    for number, line in lines:
        with listing.at(number):
            if is_url(line) and not is_postgres_uri(line.lstrip("\"'")):
                listing.notice("Skipped a URL that is not PostgreSQL's.")
            else:
                entries.append((number, listing.parse(line)))
    keys = [key for _, values in entries for key in values]
    if len(keys) == len(set(keys)) and not any(is_url(line) for _, line in lines):
        entries = [(lines[0][0], {k: v for _, values in entries for k, v in values.items()})]
    for number, values in entries:
        with listing.at(number):
            if not values.keys() & {"host", "hostaddr", "service", "dbname"}:
                raise InputError(
                    "The connection string names no host, service or database.",
                    "Write each connection string on one line.",
                )
            listing.add(values)


def read_services(text: str, listing: Listing) -> None:
    """Read a pg_service.conf.

    It is not INI: quotes and a trailing `# text` belong to the value, and the first duplicate wins.
    """
    services: dict[str, tuple[int, dict[str, str]]] = {}
    current: dict[str, str] | None = None
    for number, line in significant_lines(text):
        with listing.at(number):
            if section := re.match(r"\[([^\]]+)\]", line.strip()):
                current = {}
                if services.setdefault(section[1], (number, current))[1] is not current:
                    listing.notice("Skipped a second service of the same name, as libpq does.")
            elif current is None or line.lstrip().startswith("["):
                raise InputError("A service has to start with its name in [brackets].")
            else:
                key, value = _service_pair(line.strip())
                if key not in current:
                    check_value(key, value)
                    current[key] = value
    for name, (number, values) in services.items():
        with listing.at(number):
            if values:
                listing.add(values, name=name)
            else:
                listing.notice("Skipped an empty service.")


def read_passwords(text: str, listing: Listing) -> None:
    earlier: dict[tuple[str | None, ...], tuple[int, str]] = {}
    for number, line in significant_lines(text):
        with listing.at(number):
            fields = _pgpass_fields(line.lstrip())
            if len(fields) < 5:
                raise InputError(
                    f"The line has {len(fields)} of the 5 fields of a password file.",
                    "Write host:port:database:user:password.",
                )
            if len(fields) > 5:
                listing.notice("The password ends at its first colon; write \\: for a colon in it.")
            place = tuple(None if field == "*" else _unescaped(field) for field in fields[:4])
            if place in earlier:
                listing.notice("Skipped a repeated entry: the first one counts.")
                continue
            earlier[place] = number, _unescaped(fields[4])
            if not place[0]:
                listing.notice("Skipped an entry that names no host.")
                continue
            # libpq takes the first line that matches, not the most specific one.
            patterns = product(*((value, None) for value in place))
            _, password = min(earlier[pattern] for pattern in patterns if pattern in earlier)
            values = {key: value or "" for key, value in zip(_PGPASS_FIELDS, place, strict=True)}
            listing.add(values | {"password": password})


def _service_pair(line: str) -> tuple[str, str]:
    pair = re.fullmatch(r"(\w+)=(.*)", line)
    if not pair or (pair[2][:1].isspace() and pair[1] != "password"):
        raise InputError("libpq would refuse this line of a service file.", _SERVICE_HINT)
    if pair[1] == "service":
        raise InputError("A service cannot name another service.", "Copy that one's lines here.")
    check_spelling(pair[1])
    return pair[1], pair[2]


def _pgpass_fields(line: str) -> list[str]:
    return re.findall(r"(?:^|:)((?:\\.?|[^:\\])*)", line)


def _unescaped(field: str) -> str:
    return re.sub(r"\\(.)", r"\1", field)
