"""Short names for a statement and for a variant, from their parse trees."""

from pgworkbench.sql.parser import parse
from pgworkbench.sql.placeholder_uses import Purpose, placeholder_uses
from pgworkbench.sql.statements import functions_called

UNNAMED_CHANGE = "the change"
_MOST_NAMED = 2


def script_name(text: str) -> str:
    """A short name that tells statements apart: `SELECT rental by customer_id`."""
    if not (tree := parse(text)):
        return "statement"
    ctes = {node["ctename"] for node in tree.walk() if node.kind == "CommonTableExpr"}
    relations = [n for n in tree.walk() if n.kind == "RangeVar" and n["relname"] not in ctes]
    tables = [each["relname"] for each in sorted(relations, key=lambda r: r["location"] or 0)]
    tables = tables or [f"{name}()" for name in sorted(functions_called(tree))]
    uses = sorted(placeholder_uses(tree).items(), key=lambda item: int(item[0]))
    keys = [use.column for _, use in uses if use.column and use.purpose is not Purpose.STORES]
    words = [tree.kind.removesuffix("Stmt").upper(), _first(tables), _first(keys, "by ")]
    return " ".join(filter(None, words))


def variant_name(ddl: str, statement: str) -> str:
    """A name for what a variant changes: `an index on customer_id`, or `the rewrite`."""
    if not ddl.strip():
        return "the rewrite" if statement.strip() else UNNAMED_CHANGE
    tree = parse(ddl)
    if statement.strip() or not tree or tree.kind != "IndexStmt":
        return UNNAMED_CHANGE
    columns = [each["name"] or "an expression" for each in tree.children("indexParams")]
    return f"{'a partial' if tree['whereClause'] else 'an'} index on {', '.join(columns)}"


def _first(names: list[str], lead: str = "") -> str:
    return lead + ", ".join(list(dict.fromkeys(names))[:_MOST_NAMED]) if names else ""
