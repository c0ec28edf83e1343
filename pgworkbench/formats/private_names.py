"""The hosts and roles that runs name, and the words that must not be taken for them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.sql.embedded import texts_in
from pgworkbench.sql.identities import named_in
from pgworkbench.sql.statements import sql_in

_PAIR = r"""\b(host|hostaddr|user|port|dbname|password|ssl\w+|\w+_name)=('[^']*'|[^\s'"]+)"""
_CONNINFO = re.compile(rf"{_PAIR}(?:\s+{_PAIR})+")
_URI = re.compile(
    r"""postgres(?:ql)?://(?:([^\s:@/'"]*)(?::[^\s@/]*)?@)?([^\s/?'"]*)[^\s?'"]*\??([^\s'"]*)"""
)
_LOAD_HOST = re.compile(r"(?:ssh|tcp|tls)://(?!\w+://)(?:([\w.+-]+)@)?(\[[\w:]+\]|[\w.-]*\w)")
# How libpq and the server name an address in their errors.
_IN_ERROR = re.compile(r"""(?:server at "[^"]*" \(|(?:server at|for host) ")([\w.:-]+)""")
# The heading of a table's column of roles, such as PgBouncer's users in a recording.
_ROLE_COLUMN = "User"
# Predefined roles, and our own scratch roles and stand-ins, tell nothing.
_NOBODYS = ("pg_", "pgwb_")


@dataclass
class PrivateNames:
    """The hosts and roles to mask, in the order of their aliases.

    `words` are those that mean something else in the runs, in lower case.
    """

    hosts: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    words: set[str] = field(default_factory=set)


def private_names(runs: Sequence[Run], texts: Sequence[str]) -> PrivateNames:
    """The hosts and roles that the runs record, or name in connection strings and SQL."""
    servers = [server for run in runs for server in run.spec.servers]
    names = PrivateNames([s.host for s in servers], [s.role for s in servers])
    names.hosts += [server.settings.get("listen_addresses", "") for server in servers]
    _add_addresses(names, runs, "\n".join(texts))
    _add_from_sql(names, texts)
    for run in runs:
        names.words |= _vocabulary(run)
        for table in run.outcome.tables:
            names.roles += [
                str(row[column]) for column in role_columns(table) for row in table.rows
            ]
    single = (host.strip() for listed in names.hosts for host in listed.split(","))
    names.hosts = [host for host in single if host != "*"]
    return names


def role_columns(table: Table) -> list[int]:
    return [index for index, heading in enumerate(table.headings) if heading == _ROLE_COLUMN]


def _add_addresses(names: PrivateNames, runs: Sequence[Run], text: str) -> None:
    def add(key: str, value: str) -> None:
        if key in ("host", "hostaddr", "user"):
            (names.roles if key == "user" else names.hosts).append(value)

    targets = [target.name for run in runs for target in run.spec.targets]
    for conninfo in [*targets, *(found[0] for found in _CONNINFO.finditer(text))]:
        for key, given in re.findall(_PAIR, conninfo):
            add(key, unquote(given.strip("'").split("&")[0]))
    for role, places, query in _URI.findall(text):
        add("user", unquote(role))
        for place in places.split(","):
            add("host", re.sub(r":\d*$", "", unquote(place)).strip("[]"))
        for key, value in parse_qsl(query):
            add(key, value)
    names.hosts += _IN_ERROR.findall(text)
    load_hosts = [f"ssh://{run.spec.parameters.get('load_from') or ''}" for run in runs]
    for role, host in _LOAD_HOST.findall(" ".join([*load_hosts, text])):
        add("user", role)
        add("host", host.strip("[]"))


def _add_from_sql(names: PrivateNames, texts: Sequence[str]) -> None:
    found = dict.fromkeys(statement.text for text in texts for statement in sql_in(text))
    for statement in found:
        if not (named := named_in(statement)):
            continue
        names.hosts += [host for host in named.hosts if not _is_stand_in(host)]
        names.words.update(map(str.lower, named.objects))
        for role in dict.fromkeys(named.roles):
            if not role.startswith(_NOBODYS) and not _is_stand_in(role):
                names.roles.append(role)
                # A role may be named like one of SQL's words, as `operator` and `login` are.
                if not named_in(re.sub(rf"(?i)(?<!\w){re.escape(role)}(?!\w)", "x", statement)):
                    names.words.add(role.lower())


def _is_stand_in(name: str) -> bool:
    """Whether it is a slot of format(), or what the parser was given for an unknown value."""
    return name == "1" or name.startswith(("%", "pgwb_"))


def _vocabulary(run: Run) -> set[str]:
    """The run's own words: its factors, its metrics, and the keys of its data."""
    spec = run.spec
    own = [axis for axis in spec.axes if axis.name != SERVER]
    words = " ".join([spec.experiment, *texts_in((own, spec.metrics, spec.series))])
    keys = _keys([spec.parameters, *(trial.evidence for trial in run.trials)])
    return {word.lower() for word in (*re.findall(r"\w+", words), *keys)}


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _keys(item)
