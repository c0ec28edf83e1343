"""The hosts and roles that SQL names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, product, repeat

from pgworkbench.sql.effects import object_type, settings_made
from pgworkbench.sql.literals import LEFT_OUT
from pgworkbench.sql.parser import Node
from pgworkbench.sql.routines import UNREADABLE, body_of
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import sql_in, tree_of

# Options of foreign-data wrappers, and keys of connection strings, also those of ODBC.
_HOST_KEYS = ("host", "hostaddr", "hostname", "address", "server", "servername", "dbserver")
_ROLE_KEYS = ("user", "username", "uid")
_PAIR = re.compile(r"(?<![^\s;])(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s;']+))")
# Any other text with `user=…` in it is data, unless it also says where to connect.
_PLACE_KEYS = {"host", "hostaddr", "dbname", "service", "driver", "dsn"}
_ROLE_COLUMNS = ("rolname", "usename", "grantee", "tableowner")
_OWN_ROLE = ("SVFOP_CURRENT_ROLE", "SVFOP_CURRENT_USER", "SVFOP_SESSION_USER", "SVFOP_USER")
# These send the SQL in their arguments to another server.
_SEND_SQL = ("dblink", "dblink_exec", "dblink_open", "dblink_send_query")
_MARKER = "pgwb_marker"
_DEEPEST = 5
_MOST_GUESSES = 3


@dataclass(frozen=True)
class Named:
    """What one statement names. `objects` are its tables and schemas."""

    hosts: tuple[str, ...]
    roles: tuple[str, ...]
    objects: tuple[str, ...]


@lru_cache(maxsize=1024)
def named_in(statement: str) -> Named | None:
    """The hosts, roles and objects that a statement names; None if the parser refuses it.

    Routines count too, and so does the SQL that dblink sends.
    """
    if (tree := _tree(statement)) is UNREADABLE:
        return None
    roles: list[str | None] = []
    hosts, objects = [], []
    for node in _nodes(tree, depth=0):
        roles += _roles(node)
        objects += [node["relname"], node["schemaname"]]
        for key, value in _options(node):
            if key in _HOST_KEYS:
                hosts.append(value)
            elif key in _ROLE_KEYS:
                roles.append(value)
    return Named(*(tuple(filter(None, names)) for names in (hosts, roles, objects)))


def named_at(statement: str, start: int, end: int) -> Named | None:
    """What `named_in` finds, limited to the name between `start` and `end`."""
    # The tree has no location for most names, so a marker is put there and looked for.
    if not (named := named_in(statement[:start] + _MARKER + statement[end:])):
        return None
    name = statement[start:end]
    kinds = (named.hosts, named.roles, named.objects)
    return Named(*(tuple(name for each in kind if _is_marked(each)) for kind in kinds))


def _tree(statement: str) -> Node:
    """The parse tree of a statement, even one with `…` for the strings and numbers left out."""
    first, *rest = statement.split(LEFT_OUT)
    for guess in product(("''", "1"), repeat=min(len(rest), _MOST_GUESSES)):
        values = chain(guess, repeat("''"))
        tree = tree_of(first + "".join(next(values) + part for part in rest))
        if tree is not UNREADABLE:
            return tree
    return tree_of(statement) if rest else UNREADABLE


def _is_marked(name: str) -> bool:
    return _MARKER in re.split(r"[\s,:/]+", name)


def _nodes(tree: Node, depth: int) -> Iterator[Node]:
    for node in tree.walk():
        yield node
        if depth < _DEEPEST:
            for inner in _statements_within(node):
                yield from _nodes(inner, depth + 1)


def _statements_within(node: Node) -> Iterator[Node]:
    if node.kind in ("DoStmt", "CreateFunctionStmt"):
        yield from body_of(node)
    elif _function(node) in _SEND_SQL:
        for argument in node.children("args"):
            yield from (tree_of(each.text) for each in sql_in(argument.constant or ""))


def _roles(node: Node) -> Iterator[str | None]:
    yield node["rolename"]
    if node.kind == "CreateRoleStmt":
        yield node["role"]
    elif node.kind == "GrantRoleStmt":
        yield from (granted["priv_name"] for granted in node.children("granted_roles"))
    elif object_type(node) == "ROLE":
        yield from (node["subname"], node["newname"], node.child("object").constant)
    elif node.kind == "VariableSetStmt" or _function(node) == "set_config":
        for setting, values, _ in settings_made(node):
            if setting in ("role", "session_authorization"):
                yield from (value for value in values if value != "none")
    elif node.kind == "TypeCast" and node.child("typeName").names("names")[-1:] == ["regrole"]:
        yield _name_in(node.constant)
    elif node.kind == "A_Expr":
        yield from _compared_with_role(node.child("lexpr"), node.child("rexpr"))
        yield from _compared_with_role(node.child("rexpr"), node.child("lexpr"))
    elif node.kind == "FuncCall":
        yield from _role_arguments(_function(node), [a.constant for a in node.children("args")])


def _compared_with_role(one: Node, other: Node) -> Iterator[str | None]:
    column = one.names("fields")[-1:] if one.kind == "ColumnRef" else []
    if one["op"] in _OWN_ROLE or set(column) & set(_ROLE_COLUMNS):
        yield from (
            each.constant for each in other.walk() if each.kind == "A_Const" and each["sval"]
        )


def _role_arguments(function: str, arguments: list[str | None]) -> list[str | None]:
    if function == "to_regrole":
        return [_name_in(each) for each in arguments]
    if function == "pg_has_role":
        return arguments[:-1]
    if function.startswith("has_") and function.endswith("_privilege"):
        # Without the first, they ask about the current role.
        with_role = 4 if function == "has_column_privilege" else 3
        return arguments[:1] if len(arguments) == with_role else []
    return []


def _options(node: Node) -> Iterator[tuple[str, str | None]]:
    """The node's option, or the pairs of the connection string that it is."""
    if node.kind == "DefElem":
        yield node["defname"].lower(), node.child("arg").constant
    text = node["conninfo"] or (node.kind in ("A_Const", "String") and node.constant) or ""
    pairs = [(key.lower(), quoted or bare) for key, quoted, bare in _PAIR.findall(text)]
    if any(key in _PLACE_KEYS for key, _ in pairs):
        yield from pairs


def _function(node: Node) -> str:
    return "".join(node.names("funcname")[-1:])


def _name_in(text: str | None) -> str | None:
    return next((token.name for token in tokens(text or "")), None)
