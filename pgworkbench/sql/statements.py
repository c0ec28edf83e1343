"""What kind of statement a text is, and what it names, by the parser."""

from collections.abc import Iterator
from functools import lru_cache

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.workload.saved import SavedScript
from pgworkbench.sql import splitter
from pgworkbench.sql.parser import Node, parse
from pgworkbench.sql.pgbench_variables import VARIABLE
from pgworkbench.sql.routines import UNREADABLE, body_of

CHANGES_ROWS = frozenset({"InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"})
QUERIES = CHANGES_ROWS | {"SelectStmt"}
# These touch no table.
SESSION_COMMANDS = frozenset(
    {"TransactionStmt", "VariableSetStmt", "VariableShowStmt", "DeallocateStmt", "DiscardStmt"}
)
_READS = SESSION_COMMANDS | {"SelectStmt", "ExplainStmt", "DeclareCursorStmt", "FetchStmt"}
_READS |= {"ClosePortalStmt"}
_HAVE_BODIES = ("DoStmt", "CreateFunctionStmt")
_SAVEPOINTS = ("TRANS_STMT_SAVEPOINT", "TRANS_STMT_RELEASE", "TRANS_STMT_ROLLBACK_TO")
_OF_THE_TRANSACTION = ("transaction", "transaction snapshot", "transaction_isolation")


def tree_of(text: str) -> Node:
    """The parse tree of one statement, which may hold pgbench's variables.

    It is UNREADABLE if the parser refuses the statement.
    """
    if tree := parse(text):
        return tree
    if VARIABLE.search(text):
        # A variable usually stands for a value, and can stand for a name.
        for stand_in in ("1", "pgwb_variable"):
            if tree := parse(VARIABLE.sub(stand_in, text)):
                return tree
    return UNREADABLE


def sql_in(text: str) -> Iterator[splitter.Statement]:
    """Every SQL statement of a script, with compound commands taken apart."""
    for command in splitter.statements(text):
        if not command.meta:
            yield from splitter.pieces(command)


def is_query(text: str) -> bool:
    """Whether it reads or changes rows, and so has a plan."""
    return tree_of(text).kind in QUERIES


def declares_placeholders(text: str) -> bool:
    """Whether its placeholders are its own, as those of a PREPARE are."""
    return tree_of(text).kind in ("PrepareStmt", "CreateFunctionStmt")


def controls_transaction(tree: Node) -> bool:
    """Whether it begins or ends a transaction, or sets its mode. A savepoint does neither."""
    if tree.kind == "VariableSetStmt":
        return (tree["name"] or "").lower() in _OF_THE_TRANSACTION
    return tree.kind == "TransactionStmt" and tree["kind"] not in _SAVEPOINTS


def may_write(script: Script) -> bool:
    """Whether a script seems to write.

    This is a guess, for estimates: a function can write too. The dry run finds out for certain.
    """
    if script.builtin:
        return script.builtin != "select-only"
    if isinstance(script, SavedScript):
        return script.statement.kind is StatementKind.WRITE
    return _may_write(script.sql)


def seems_to_write(tree: Node) -> bool:
    """`may_write` for one statement."""
    if tree.kind not in _READS or {"nextval", "setval"} & functions_called(tree):
        return True
    return any(node.kind in CHANGES_ROWS or node["intoClause"] for node in tree.walk())


def functions_called(tree: Node) -> set[str]:
    """The names of the functions that a statement calls, without schemas.

    A trigger's function counts too.
    """
    calls = (node for node in tree.walk() if node.kind != "CreateFunctionStmt")
    return {name[-1] for node in calls if (name := node.names("funcname"))}


def new_tables(tree: Node) -> Iterator[tuple[Node, str]]:
    """Each table that it creates, with what ON COMMIT does to it."""
    for node in tree.walk():
        if node.kind == "CreateStmt":
            yield node.child("relation"), node["oncommit"]
        elif node["onCommit"]:  # The target of CREATE TABLE … AS, or of SELECT … INTO.
            yield node.child("rel"), node["onCommit"]


@lru_cache(maxsize=256)
def tables_named(text: str) -> frozenset[str]:
    """The relations that a script names, also in its routines, without their schemas."""
    nodes = (node for tree in _trees_in(text) for node in tree.walk())
    return frozenset(node["relname"] for node in nodes if node.kind == "RangeVar")


@lru_cache(maxsize=16)
def tables_created(text: str) -> frozenset[str]:
    return frozenset(table["relname"] for tree in _trees_in(text) for table, _ in new_tables(tree))


def refuses_to_wait(text: str) -> bool:
    """Whether a script has a LOCK … NOWAIT, also in its routines."""
    nodes = (node for tree in _trees_in(text) for node in tree.walk())
    return any(node.kind == "LockStmt" and node["nowait"] for node in nodes)


@lru_cache(maxsize=16)
def discards_row_counts(text: str) -> bool:
    """Whether the tables' counters can miss rows that a script writes.

    They go with a dropped or a temporary table, and with a TRUNCATE in the same transaction.
    """
    for tree in (tree_of(statement.text) for statement in sql_in(splitter.without_rows(text))):
        inner = list(body_of(tree)) if tree.kind in _HAVE_BODIES else []
        if any(each.kind == "TruncateStmt" for each in inner) or any(
            node["removeType"] == "OBJECT_TABLE" or node["relpersistence"] == "t"
            for each in (tree, *inner)
            for node in each.walk()
        ):
            return True
    return False


def is_one_expression(text: str) -> bool:
    """Whether it can stand in parentheses, and stays inside them."""
    # Text such as `1) OR (2` fits one kind of bracket, but never both.
    return all(parse(f"SELECT {each}") for each in (f"({text}\n)", f"ARRAY[{text}\n]"))


@lru_cache(maxsize=256)
def _may_write(text: str) -> bool:
    return any(seems_to_write(tree_of(statement.text)) for statement in sql_in(text))


def _trees_in(text: str) -> Iterator[Node]:
    for statement in sql_in(splitter.without_rows(text)):
        yield (tree := tree_of(statement.text))
        if tree.kind in _HAVE_BODIES:
            yield from body_of(tree)
