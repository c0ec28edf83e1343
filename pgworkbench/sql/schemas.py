"""The schemas that a statement names."""

from collections.abc import Collection, Iterable, Iterator

from pgworkbench.sql.effects import object_type, settings_made
from pgworkbench.sql.parser import Node
from pgworkbench.sql.routines import body_of
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import new_tables

# The fields that hold a name which may be qualified.
_NAME_FIELDS = (
    *("funcname", "names", "objname", "defnames", "domainname", "collname", "opclass", "name"),
    "typeName",
)
# The last part of such a name is no relation: `orders.id` names no schema.
_PARTS_OF_A_TABLE = ("COLUMN", "TRIGGER", "POLICY", "RULE", "TABCONSTRAINT")
# Besides tables, and by the field that holds the new name.
_DEFINE_A_RELATION = {
    "ViewStmt": "view",
    "CreateSeqStmt": "sequence",
    "CompositeTypeStmt": "typevar",
}
_TAKE_A_NAME = ("nextval", "setval", "currval", "to_regclass", "pg_get_serial_sequence")


def schemas_named(tree: Node, shared: Collection[tuple[str, ...]] = ()) -> Iterator[str | None]:
    """The schemas that a statement names, also in a routine's body.

    None stands for a search path that cannot be read. The name of a `shared` object, such as an
    extension's type, does not count.
    """
    if tree.kind == "CreateFunctionStmt":
        for statement in body_of(tree):
            yield from schemas_named(statement, shared)
    for node in tree.walk():
        for name in _names_in(node):
            if node.kind == "ObjectWithArgs" or tuple(name[-2:]) not in shared:
                yield from name[-2:-1]
    for target in (tree.child("object"), *tree.children("objects")):
        name = target.names("items")
        yield from (name[:-1] if object_type(tree) in _PARTS_OF_A_TABLE else name)[-2:-1]
        if tree["targtype"] == "ACL_TARGET_ALL_IN_SCHEMA":
            yield target.constant
    if tree.kind == "CreateExtensionStmt" and (schema := tree.option("schema")):
        yield schema.constant
    for setting, values, _ in settings_made(tree):
        if setting in ("search_path", None):
            for value in values:
                yield from _schemas_of_path(value if setting else None)


def bare_relations(trees: Iterable[Node]) -> set[str]:
    """The relations that the statements name without a schema, except those that they define."""
    named: set[str] = set()
    defined: set[str] = set()
    for tree in trees:
        defined |= {table["relname"] for table, _ in new_tables(tree)}
        if tree.kind in _DEFINE_A_RELATION:
            defined.add(tree.child(_DEFINE_A_RELATION[tree.kind])["relname"])
        elif tree.kind == "DropStmt":
            named |= {each.names("items")[-1] for each in tree.children("objects") if each["items"]}
        for node in tree.walk():
            if node.kind == "RangeVar" and not node["schemaname"]:
                named.add(node["relname"])
            elif node.kind == "CommonTableExpr":
                defined.add(node["ctename"])
            named.update(name[0] for name in _names_in_strings(node) if len(name) == 1)
    return named - defined


def _names_in(node: Node) -> Iterator[list[str]]:
    if node["schemaname"] and node.kind == "RangeVar":
        yield [node["schemaname"], node["relname"]]
    elif node.kind == "ColumnRef":
        yield [part.constant or "*" for part in node.children("fields")][:-1]
    yield from _names_in_strings(node)
    for field in _NAME_FIELDS:
        if isinstance(node[field], list):
            yield node.names(field)[:-1] if node["pct_type"] else node.names(field)


def _names_in_strings(node: Node) -> Iterator[list[str]]:
    if node.kind == "TypeCast" and "".join(node.child("typeName").names("names")[-1:])[:3] == "reg":
        yield _name_in_text(node.constant or "")
    elif set(node.names("funcname")[-1:]) & set(_TAKE_A_NAME) and (args := node.children("args")):
        yield _name_in_text(args[0].constant or "")


def _name_in_text(text: str) -> list[str]:
    return [t.name for t in tokens(text.partition("(")[0]) if t.kind in ("word", "quoted")]


def _schemas_of_path(path: str | None) -> Iterator[str | None]:
    if path is None or "$user" in path:
        yield None
    else:
        yield path
        yield from _name_in_text(path)
