"""The names of a query's columns, as far as its text tells them."""

from pgworkbench.sql.parser import Node


def column_names(tree: Node) -> list[str] | None:
    """The columns of a SELECT, or of a RETURNING; None if only the server can name them all."""
    while tree.kind == "SelectStmt" and tree["larg"]:
        tree = Node("SelectStmt", tree["larg"])
    targets = tree.children("targetList") if tree.kind == "SelectStmt" else []
    targets = targets or tree.child("returningClause").children("exprs")
    names = [target["name"] or _name_of(target.child("val")) for target in targets]
    return names if names and all(names) else None


def _name_of(value: Node) -> str:
    match value.kind:
        case "TypeCast":
            return _name_of(value.child("arg"))
        case "FuncCall":
            return value.names("funcname")[-1]
        case "ColumnRef":
            return value.children("fields")[-1]["sval"] or ""
    return ""
