"""Text and tables as Markdown, in which the user's text stays text."""

import re

from pgworkbench.domain.records.tables import ColumnKind, Table
from pgworkbench.domain.table_text import text_rows

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "$": "&#36;", "{": "&#123;"}
# An underscore inside a word, as in work_mem, marks nothing up.
_INLINE = re.compile(r"[\\`*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


class AsMarkdown(str):
    """Markdown that is meant as such."""


def escaped(text: str) -> str:
    """The text escaped for Markdown.

    Blog engines also read `$` as mathematics and `{` as a template.
    """
    if isinstance(text, AsMarkdown):
        return text
    text = _INLINE.sub(r"\\\g<0>", " ".join(text.split()))
    return _BLOCK_START.sub(r"\1\\", text.translate(str.maketrans(_ENTITIES)))


def with_lines(text: str) -> str:
    """The text escaped for Markdown, with its paragraphs and its line breaks."""
    paragraphs = re.split(r"\n\s*\n", text.strip())
    return AsMarkdown("\n\n".join("  \n".join(map(escaped, p.splitlines())) for p in paragraphs))


def markdown_table(table: Table) -> str:
    """A table alone, with its numbers set to the right."""
    rules = ["---" if each.kind is ColumnKind.TEXT else "---:" for each in table.typed_columns]
    lines = [map(escaped, table.headings), rules, *(map(escaped, row) for row in text_rows(table))]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
