"""What a search is told of one statement, from the real plans of its calls."""

from pgworkbench.domain.experiment.survey import Survey, SurveyedStatement
from pgworkbench.measure import sizes
from pgworkbench.measure.catalog.indexed_tables import (
    aggregate_names,
    read_tables,
    read_trees,
    relation_names,
    trigram_class,
)
from pgworkbench.sql.statements import tree_of


def surveyed(session, *calls, reads=(), is_captured=False):
    tables = read_tables(session, read_trees(session, {"which": sizes.NOT_CATALOG}, None))
    literals = {node.constant for node in tree_of(calls[0]).walk() if node.kind == "A_Const"}
    statement = SurveyedStatement(
        number=0,
        name="it",
        weight=1,
        seconds=1,
        calls=len(calls),
        plans=[
            [session.value(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}")[0]["Plan"]] for sql in calls
        ],
        own_literals=frozenset(() if is_captured else literals),
        reads=frozenset(reads),
    )
    return Survey(
        statements=[statement],
        tables=tables,
        taken_names=relation_names(session),
        trigram_class=trigram_class(session),
        aggregates=aggregate_names(session),
    )
