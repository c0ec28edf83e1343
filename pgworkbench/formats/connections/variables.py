"""Servers among named values, as in a `.env` file or Terraform's outputs.

A value may be a whole connection string. Otherwise names that share a prefix, such as DB_HOST and
DB_PORT, describe one server, which counts if the prefix, the engine or the port says PostgreSQL.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.connections.listing import Listing
from pgworkbench.servers.conninfo import check_value, is_postgres_uri, keywords

_SPELLINGS = {
    "host": "host hostname address endpoint fqdn server ip",
    "port": "port",
    "dbname": "dbname database db name",
    "user": "user username login",
    "password": "password passwd pass pwd",
    "sslmode": "sslmode",
    "engine": "engine connection driver dialect adapter client type",
}
_FIELDS = {word: key for key, words in _SPELLINGS.items() for word in words.split()}
_POSTGRES = {"pg", "postgres", "postgresql", "pgsql", "psql", "postgis", "pgbouncer"}
_DATABASE = _POSTGRES | {"db", "database", "rds", "aurora", "sql", "datasource"}
# Words of a prefix that do not tell one database from another.
_GENERIC = _DATABASE | {
    *("instance", "cluster", "master", "admin", "administrator", "this", "ip", "server"),
    *("primary", "writer", "reader", "replica", "private", "public"),
}
_OTHERS = re.compile(
    r"mysql|maria|mongo|redis|mssql|sqlserver|sqlsrv|oracle|sqlite|db2|docdb|dynamo|influx"
    r"|clickhouse|cassandra|couch|neo4j|elastic|snowflake",
    re.IGNORECASE,
)
_OTHER_PORTS = ("3306", "1433", "1521", "27017", "6379")
_LIBPQ = ("$",)
_LARGEST_FAMILY = 100

VariablePrefix = tuple[str, ...]


@dataclass(frozen=True)
class Variable:
    """A name and its value, with the line that sets it."""

    name: str
    value: str = field(repr=False)
    line: int
    # It needs a command to be run, or a variable that the file does not set.
    unknown: bool = False


VariableGroup = dict[str, Variable]


@dataclass(frozen=True)
class _Server:
    line: int
    # What its variables call it, such as PROD_DATABASE_URL.
    called: str
    values: dict[str, str] = field(repr=False)


def read(found: Sequence[Variable], listing: Listing) -> None:
    found = [variable for variable in found if variable.value]
    groups = _groups([v for v in found if not _is_string(v.value)], listing)
    servers = [
        _Server(v.line, v.name, _from_string(v, groups, listing))
        for v in found
        if _is_string(v.value)
    ]
    families: dict[VariablePrefix, list[VariablePrefix]] = defaultdict(list)
    for prefix in groups:
        families[_family(prefix)].append(prefix)
    for prefix, group in groups.items():
        if len(families[_family(prefix)]) > _LARGEST_FAMILY:
            line = min(variable.line for variable in group.values())
            raise listing.broken(line, "Too many names are alike to tell which go together.")
        if "host" in group or (prefix == _LIBPQ and group.keys() & {"hostaddr", "service"}):
            whole = _completed(prefix, groups, families[_family(prefix)])
            if _is_postgres(prefix, whole):
                line = min(variable.line for variable in group.values())
                servers.append(_Server(line, " ".join(prefix), _from_group(whole, listing)))
    for variable in found:
        if _OTHERS.search(variable.value.partition("://")[0]) and "://" in variable.value:
            with listing.at(variable.line):
                listing.notice("Skipped the URL of another kind of database.")
    for server in _merged(servers):
        with listing.at(server.line):
            listing.add(server.values, group=server.called)


def _is_string(value: str) -> bool:
    first = re.match(r"\s*(\w+)\s*=", value)
    names_server = re.search(r"(?<!\S)(host|hostaddr|service|dbname)\s*=", value)
    return is_postgres_uri(value.strip()) or bool(first and first[1] in keywords() and names_server)


def _words(name: str) -> VariablePrefix:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    joined = re.sub(r"(host|user|ssl)_(name|mode)$", r"\1\2", spaced)
    return tuple(re.findall(r"[a-z0-9]+", joined))


def _groups(found: Sequence[Variable], listing: Listing) -> dict[VariablePrefix, VariableGroup]:
    libpq = {variable: keyword for keyword, variable in keywords().items() if variable}
    groups: dict[VariablePrefix, VariableGroup] = defaultdict(dict)
    for variable in found:
        words = _words(variable.name) or ("",)
        prefix, key = words[:-1], _FIELDS.get(words[-1])
        if variable.name.upper() in libpq:
            prefix, key = _LIBPQ, libpq[variable.name.upper()]
        elif words[-1] == "name" and not {"db", "database"} & set(prefix):
            continue
        if key is None or (key == "host" and "://" in variable.value):
            continue
        first = groups[prefix].setdefault(key, variable)
        # An address and an endpoint may both be given; the endpoint adds the port.
        if key == "host" and _host_and_port(variable.value)[0] == first.value:
            groups[prefix][key] = variable
        elif key == "host" and _is_database(prefix) and _differ(first, variable):
            message = f"{first.name} and {variable.name} name different hosts."
            raise listing.broken(variable.line, message, "Remove one of them.")
    return groups


def _differ(one: Variable, other: Variable) -> bool:
    """Whether two variables name different hosts. A name and an IP address do not count."""
    hosts = {_host_and_port(variable.value)[0] for variable in (one, other)}
    return len(hosts) == 2 and len({bool(re.search("[g-z]", host)) for host in hosts}) == 1


def _family(prefix: VariablePrefix) -> VariablePrefix:
    """The words of a prefix that tell one database from another.

    A bare PORT is the application's, so no prefix at all is a family of its own.
    """
    return tuple(word for word in prefix if word not in _GENERIC) if prefix else ("",)


def _completed(
    prefix: VariablePrefix,
    groups: dict[VariablePrefix, VariableGroup],
    family: list[VariablePrefix],
) -> VariableGroup:
    """The prefix's variables, with those that it lacks taken from related prefixes.

    `db_endpoint` goes with `master_username`, and `db_reader_endpoint` with `db_port`.
    """
    whole = dict(groups[prefix])
    for other in family:
        related = _is_database(other) or "master" in other or other == prefix[: len(other)]
        if related and ("host" not in groups[other] or other == prefix[: len(other)]):
            whole = groups[other] | whole
    return whole


def _is_database(prefix: VariablePrefix) -> bool:
    return bool(_DATABASE & set(prefix))


def _is_postgres(prefix: VariablePrefix, group: VariableGroup) -> bool:
    values = {key: variable.value for key, variable in group.items()}
    port = values.get("port") or _host_and_port(values.get("host", ""))[1]
    engine = values.get("engine", "")
    if prefix == _LIBPQ or _POSTGRES & {*prefix, *_words(engine)}:
        return True
    if _OTHERS.search(" ".join([*prefix, engine])) or port in _OTHER_PORTS:
        return False
    named = "dbname" in values or (_is_database(prefix) and not _family(prefix))
    return port == "5432" or named or (_is_database(prefix) and "user" in values)


def _from_string(
    variable: Variable, groups: dict[VariablePrefix, VariableGroup], listing: Listing
) -> dict[str, str]:
    with listing.at(variable.line):
        values = listing.parse(_known(variable))
    # A JDBC URL usually has its credentials beside it.
    beside = groups.get(_words(variable.name)[:-1] or ("",), {})
    user = beside.get("user")
    if "host" in beside or (user and values.get("user", user.value) != user.value):
        return values
    missing = {key: beside[key] for key in {"user", "password"} & beside.keys() - values.keys()}
    return _from_group(missing, listing) | values


def _from_group(group: VariableGroup, listing: Listing) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, variable in sorted(group.items(), key=lambda item: item[0] != "host"):
        with listing.at(variable.line):
            if key == "password" and variable.unknown:
                listing.notice("Left out the password, which comes from a command or a variable.")
            elif key == "host":
                values["host"], values["port"] = _host_and_port(_known(variable))
                check_value("host", values["host"])
            elif key == "port" and values.get("port", "") not in ("", variable.value):
                raise InputError(f"{variable.name} differs from the port after the host's name.")
            elif key != "engine":
                values[key] = _known(variable)
                check_value(key, values[key])
    return values


def _known(variable: Variable) -> str:
    if variable.unknown:
        raise InputError(
            f"{variable.name} depends on a command, or on a variable that the file does not set.",
            "Write its value out, in single quotes.",
        )
    return variable.value


def _host_and_port(endpoint: str) -> tuple[str, str]:
    parts = re.fullmatch(r"(?:\[([^\]]+)\]|([^:/]+)):(\d+)", endpoint)
    return (parts[1] or parts[2], parts[3]) if parts else (endpoint, "")


def _merged(servers: list[_Server]) -> list[_Server]:
    """The servers with duplicates merged.

    A URL and separate values often describe one server twice.
    """
    merged: dict[tuple[str, ...], _Server] = {}
    for server in sorted(servers, key=lambda server: server.line):
        given = {key: value for key, value in server.values.items() if value}
        place = tuple(
            given.get(key, "") for key in ("host", "hostaddr", "service", "dbname", "user")
        )
        key = (*place, given.get("port", "5432"))
        first = merged.get(key, _Server(server.line, "", {}))
        merged[key] = _Server(first.line, f"{first.called} {server.called}", given | first.values)
    return list(merged.values())
