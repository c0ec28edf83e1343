"""SQL templates. Values become literals or quoted names, so users' text stays text."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from textwrap import dedent

_PLACEHOLDER = re.compile(r"\{([a-z_][a-z0-9_]*)\}")


@dataclass(frozen=True)
class Sql:
    """An SQL template. `{rows}` takes the keyword `rows`, or else the case's level or parameter.

    Given as a value, an Sql is a fragment. Braces that name nothing stay as they are.
    """

    template: str
    bound: tuple[tuple[str, object], ...] = ()

    def given(self, **bound: object) -> "Sql":
        """The same statement with some of its values filled in."""
        return Sql(self.template, (*self.bound, *bound.items()))


@dataclass(frozen=True)
class Verbatim:
    """A fragment that is already SQL, such as a user's query: nothing in it is replaced."""

    text: str


def name(*parts: str) -> Verbatim:
    """A quoted identifier, or with several parts a qualified one."""
    from psycopg.sql import Identifier

    return Verbatim(Identifier(*parts).as_string())


def name_list(names: Iterable[str]) -> str:
    """Quoted identifiers with commas between them, as a search_path lists its schemas."""
    return ", ".join(name(each).text for each in names)


def literal(value: object) -> str:
    from psycopg.sql import Literal

    return Literal(list(value) if isinstance(value, tuple) else value).as_string().strip()


def render(statement: Sql | str, bound: Mapping[str, object]) -> str:
    """The SQL text of a template, with its values filled in.

    A plain string is returned as it is.
    """
    if isinstance(statement, str):
        return statement
    bound = {**bound, **dict(statement.bound)}

    def fill(match: re.Match[str]) -> str:
        if match[1] not in bound:
            return match[0]
        value = bound[match[1]]
        if isinstance(value, Verbatim):
            return value.text
        if isinstance(value, Sql):
            return render(value, bound)
        text = literal(value)
        # Two minus signs in a row would begin a comment.
        return f"({text})" if text.startswith("-") else text

    return _PLACEHOLDER.sub(fill, dedent(statement.template).strip())
