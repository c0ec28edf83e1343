"""Hosts and role names, replaced wherever they occur in what leaves the library.

A name is replaced as a whole word. One that is also an ordinary word, such as the role `app`, is
replaced only where the text says that it is a host or a role.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import cache
from typing import Any, TypeVar, cast
from urllib.parse import quote

import msgspec

from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.servers import ServerInfo
from pgworkbench.domain.records.tables import Table
from pgworkbench.formats.masked_sql import SqlMask
from pgworkbench.formats.private_names import private_names, role_columns
from pgworkbench.sql.embedded import rewrite_texts, texts_in
from pgworkbench.sql.passwords import without_any_passwords

_T = TypeVar("_T")
# No host under .invalid exists, so a masked command can reach nobody's server by accident.
_HOST, _ROLE, _NAME = "host-{}.invalid", "role_{}", "server-{}"
_ALIAS = r"host-\d+\.invalid|role_\d+|server-\d+"
# What we would number an alias with. A name such as role_20931 is somebody's own.
_ALIAS_NUMBER = r"[1-9]\d{0,2}"
# Fields that hold the program's own words.
_CODES = {"kind", "style", "order", "code", "uid", "experiment", "metric", "primary", "panel"}
_ORDINARY = frozenset(
    re.findall(
        r"\S+",
        """
        /tmp admin all analytics api app application backend backup batch bench benchmark best
        cache client clients data database dba default demo dev event fast first guest host index
        limits load local log main master memory metrics monitor monitoring name new old one owner
        parameters perf pgbench pgworkbench plain port postgres postgresql primary prod production
        public query read reader replica replication report reporting role root run sandbox second
        server service session size slow sql stage staging standby stats system table test testing
        the time tps trials two user users value version web work worker workload write writer
        """,
    )
)
_BEFORE_HOST = re.compile(
    r"""(?:\bhost(?:addr)?\s*=\s*|@|://|(?:^|\s)(?:-h|--host)[ =]|(?:host|name|server at)\ (?=["']))
        ["'\\\[]*(?:[^\s,'"]*,)*$""",
    re.VERBOSE | re.IGNORECASE,
)
# In a connection string, a command or a message. What SQL makes of a name is for the parser to say.
_BEFORE_ROLE = re.compile(
    r"""(?:\buser(?:name)?\s*=\s*|(?:^|\s)-U\s*|\b(?:[Rr]ole|user)\ (?=["']))["'\\]*$"""
)


class Mask:
    """The replacements for some runs. Applied to what is already masked, it changes nothing."""

    def __init__(self, runs: Sequence[Run] = ()) -> None:
        texts = texts_in(tuple(runs))
        servers = [server for run in runs for server in run.spec.servers]
        private = private_names(runs, texts)
        taken = set(re.findall(_ALIAS, "\n".join(texts)))
        self._hosts = _aliases(private.hosts, _HOST, taken)
        self._roles = _aliases(private.roles, _ROLE, taken)
        self._ordinary = _ORDINARY | private.words
        self._in_sql = SqlMask(self._ambiguous(self._hosts), self._ambiguous(self._roles))
        self._names: dict[str, str] = {}
        self._pattern = self._compile()
        # A server that is named after its address gets a new name altogether.
        names = [str(level) for run in runs for level in run.spec.axes[0].levels]
        names += [server.name for server in servers]
        sandboxes = {server.name for server in servers if server.sandbox}
        telling = [name for name in names if name not in sandboxes and self.text(name) != name]
        self._names = _aliases(telling, _NAME, taken, spellings=False)
        self._pattern = self._compile()

    def text(self, text: str) -> str:
        return self.apply(text)

    def apply(self, value: _T) -> _T:
        """A copy of a run, a chart or any other plain data, with every text in it masked."""
        value = rewrite_texts(value, cache(self._in_plain_text))
        return cast(_T, self._walk(value) if self._hosts or self._roles else value)

    def _in_plain_text(self, text: str) -> str:
        """Mask passwords, and names in SQL.

        These can only be found once the quotes of a command or a file are taken off.
        """
        return self._in_sql.text(without_any_passwords(text))

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self._pattern.sub(self._replace, value)
        if isinstance(value, tuple | list):
            numeric = bool(value) and isinstance(value[0], float) and str not in map(type, value)
            return value if numeric else type(value)(map(self._walk, value))
        if isinstance(value, Mapping):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        if not (names := _fields(value)):
            return value
        fields = {name: self._walk(getattr(value, name)) for name in names}
        if isinstance(value, ServerInfo):
            hosts = (self._hosts.get(host.lower(), host) for host in value.host.split(","))
            fields |= {
                "host": ",".join(hosts),
                "role": self._roles.get(value.role.lower(), value.role),
            }
        if isinstance(value, Table) and (columns := role_columns(value)):
            fields["rows"] = tuple(
                tuple(
                    self._roles.get(str(cell).lower(), cell) if index in columns else cell
                    for index, cell in enumerate(row)
                )
                for row in fields["rows"]
            )
        if isinstance(value, msgspec.Struct):
            return msgspec.structs.replace(value, **fields)
        return dataclasses.replace(value, **fields)

    def _ambiguous(self, aliases: Mapping[str, str]) -> dict[str, str]:
        return {name: alias for name, alias in aliases.items() if self._is_ambiguous(name)}

    def _is_ambiguous(self, word: str) -> bool:
        return word in self._ordinary or len(word) < 3 or word.isdigit()

    def _compile(self) -> re.Pattern[str]:
        words = sorted({*self._names, *self._hosts, *self._roles}, key=len, reverse=True)
        choices = "|".join([_ALIAS, *map(re.escape, words)])
        return re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE)

    def _replace(self, found: re.Match[str]) -> str:
        word, text = found[0].lower(), found.string
        before, after = text[max(0, found.start() - 200) : found.start()], text[found.end() :][:80]
        signs_in = re.match(r"(:[^\s@/]*)?@", after)
        if word in self._roles and (signs_in or _BEFORE_ROLE.search(before)):
            return self._roles[word]
        if word in self._hosts and (re.match(r":\d", after) or _BEFORE_HOST.search(before)):
            return self._hosts[word]
        if self._is_ambiguous(word):
            return found[0]
        return self._names.get(word) or self._hosts.get(word) or self._roles.get(word) or found[0]


def masked(run: Run) -> Run:
    return Mask([run]).apply(run)


def _aliases(
    names: Iterable[str], pattern: str, taken: set[str], *, spellings: bool = True
) -> dict[str, str]:
    free = (alias for n in itertools.count(1) if (alias := pattern.format(n)) not in taken)
    ours = re.compile(_ALIAS_NUMBER.join(map(re.escape, pattern.split("{}"))))
    aliases: dict[str, str] = {}
    for name in names:
        if name and name.lower() not in aliases and not ours.fullmatch(name):
            alias = aliases[name.lower()] = next(free)
            if spellings:
                aliases[quote(name, safe="").lower()] = alias
    return aliases


def _fields(value: Any) -> list[str]:
    names = getattr(value, "__struct_fields__", None) or getattr(value, "__dataclass_fields__", ())
    return [name for name in names if name not in _CODES]
