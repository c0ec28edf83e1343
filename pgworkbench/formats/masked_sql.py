"""Replacing a name only where SQL uses it as a host or a role: the role `app`, not the table."""

import re
from collections.abc import Iterator, Mapping

from pgworkbench.sql.identities import Named, named_at, named_in
from pgworkbench.sql.splitter import rewrite, statements

# Each place costs one parse of its statement. With more, the name goes at all of them.
_MOST_PLACES = 200
# A statement in a message is looked for from so many words before the name, to so many after.
_WORDS_BEFORE, _WORDS_AFTER = 16, 4
_WORD = re.compile(r"[^\s;]+")


class SqlMask:
    """Replaces names in SQL by their aliases, where they stand for a host or a role.

    `hosts` and `roles` give the alias of each name, which is in lower case.
    """

    def __init__(self, hosts: Mapping[str, str], roles: Mapping[str, str]) -> None:
        self._hosts, self._roles = hosts, roles
        choices = "|".join(map(re.escape, sorted({*hosts, *roles}, key=len, reverse=True)))
        self._names = re.compile(rf"(?<!\w)(?:{choices or '(?!)'})(?!\w)", re.IGNORECASE)

    def text(self, text: str) -> str:
        """Mask a script, or a message that quotes a statement, such as a hint to grant a right."""
        if not self._names.search(text):
            return text
        # The two are as long as each other, so that places in one hold in the other.
        apart = rewrite(text, lambda token: " ;" if token.text == "\\;" else None)
        pieces, position = [], 0
        for statement in statements(apart):
            if self._names.search(statement.text) and (named := named_in(statement.text)):
                start = statement.tokens[0].start
                pieces.append(self._in_message(text[position:start]))
                pieces.append(self._in_statement(statement.text, named))
                position = start + len(statement.text)
        return "".join([*pieces, self._in_message(text[position:])])

    def _in_statement(self, sql: str, named: Named) -> str:
        if not named.hosts and not named.roles:
            return sql
        crowded = len(self._names.findall(sql)) > _MOST_PLACES

        def replaced(found: re.Match[str]) -> str:
            here = named if crowded else named_at(sql, *found.span())
            return self._alias(found[0], here) or found[0]

        return self._names.sub(replaced, sql)

    def _in_message(self, text: str) -> str:
        def replaced(found: re.Match[str]) -> str:
            aliases = (self._alias(found[0], named) for named in _readings(text, *found.span()))
            return next(filter(None, aliases), found[0])

        return self._names.sub(replaced, text)

    def _alias(self, word: str, named: Named | None) -> str | None:
        word = word.lower()
        if named and word in map(str.lower, named.roles):
            return self._roles.get(word)
        if named and word in map(str.lower, named.hosts):
            return self._hosts.get(word)
        return None


def _readings(text: str, start: int, end: int) -> Iterator[Named | None]:
    """What the name is, in each stretch of words around it that may be a statement."""
    earliest = max(start - 400, text.rfind(";", 0, start) + 1)
    firsts = [word.start() for word in _WORD.finditer(text, earliest, start)][-_WORDS_BEFORE:]
    rest = text[end : end + 200].partition(";")[0]
    lasts = [end + word.end() for word in _WORD.finditer(rest)][:_WORDS_AFTER]
    closed = end + 1 if rest.startswith(('"', "'")) else end
    for last in dict.fromkeys([closed, *lasts, end + len(rest)]):
        for first in firsts:
            yield named_at(text[first:last], start - first, end - first)
