"""Which literals may stand in an index's definition.

A definition is stored with the run and exported, so it must hold no value that was captured or
sampled. And a predicate must not pin what is really a parameter, such as one customer's id.
"""

from pgworkbench.domain.experiment.survey import SurveyedStatement, SurveyedTable
from pgworkbench.search.indexes.scans import Condition, Key
from pgworkbench.sql.parser import Node
from pgworkbench.sql.plan_expressions import constants

# A column with more values than this names things, and does not tell their state.
_MOST_STATES = 12
_ENUM, _STRING, _BOOLEAN = "E", "S", "B"
_JSON_STEPS = ("->", "->>", "#>", "#>>")


def may_be_a_key(key: Key, statement: SurveyedStatement) -> bool:
    """Whether each of its literals is the user's own, or a name such as a JSON key."""
    names = {each.constant for node in key.tree.walk() for each in _names_in(node)}
    allowed = statement.own_literals | names
    return all(each.constant in allowed for each in constants(key.tree))


def may_be_a_predicate(
    condition: Condition, table: SurveyedTable, statement: SurveyedStatement
) -> bool:
    """Whether it tests a state: a flag, a NULL, an enum, or one of a few words of the user's."""
    column, test = condition.key.column, condition.whole
    if not (column and test):
        return False
    if test.kind != "A_Expr" or column.category in (_ENUM, _BOOLEAN):
        return True
    refers = any(condition.key.sql in each.columns for each in table.foreign_keys)
    is_a_state = column.category == _STRING or column.kind == "int2"
    has_few = column.distinct is not None and column.distinct <= _MOST_STATES
    # The planner has made one array of an IN list.
    words = {word for c in constants(test) for word in (c.constant or "").strip("{}").split(",")}
    is_own = words <= statement.own_literals
    return is_a_state and has_few and is_own and not refers and condition.operator in ("=", "<>")


def _names_in(node: Node) -> list[Node]:
    """Those of a node's arguments that name a JSON key, a unit of time or a text search's rules."""
    if node.kind == "A_Expr" and node.names("name")[-1] in _JSON_STEPS:
        return [node.child("rexpr")]
    if node.kind == "FuncCall" and node.names("funcname")[-1] in ("date_trunc", "extract"):
        return node.children("args")[:1]
    return [node] if node.child("typeName").names("names") == ["regconfig"] else []
