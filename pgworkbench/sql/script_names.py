"""A short name for a statement, from its parse tree."""

from pgworkbench.sql.parser import parse
from pgworkbench.sql.placeholder_uses import Purpose, placeholder_uses

_MOST_NAMED = 2


def script_name(text: str) -> str:
    """A short name that tells statements apart: `SELECT rental by customer_id`."""
    if not (tree := parse(text)):
        return "statement"
    relations = [node for node in tree.walk() if node.kind == "RangeVar"]
    tables = [each["relname"] for each in sorted(relations, key=lambda r: r["location"] or 0)]
    uses = sorted(placeholder_uses(tree).items(), key=lambda item: int(item[0]))
    keys = [use.column for _, use in uses if use.purpose in (Purpose.EQUALS, Purpose.COMPARES)]
    words = [tree.kind.removesuffix("Stmt").upper(), _first(tables), _first(keys, "by ")]
    return " ".join(filter(None, words))


def _first(names: list[str], lead: str = "") -> str:
    return lead + ", ".join(list(dict.fromkeys(names))[:_MOST_NAMED]) if names else ""
