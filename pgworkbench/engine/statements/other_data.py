"""Whether two cases' tables differ, as when a set-up calls now(), or a live source has moved on."""

from collections.abc import Sequence

from pgworkbench.engine.statements.inspection import Inspected
from pgworkbench.engine.statements.sides import BASELINE, Sides, each_group
from pgworkbench.measure.catalog.column_sums import ColumnSums
from pgworkbench.sql.mentions import reads_whole_rows
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import tables_named


def on_other_data(
    statements: Sequence[Inspected], pairs: Sequence[tuple[int, int]], sides: Sides
) -> list[tuple[int, int]]:
    """Those pairs of a statement's number and a candidate in which it reads other data.

    What a variant's DDL has done to the tables does not count, since the sums are from before it.
    """
    by_number = {each.number: each for each in statements}
    apart = [(by_number[n], case) for n, case in pairs if not sides.share_data(BASELINE, case)]
    if not (tables := {table for each, _ in apart for table in each.tables}):
        return []
    sums = {
        side.case: side.column_sums(tables)
        for opened in each_group(sides, sorted({BASELINE, *(case for _, case in apart)}))
        for side in opened
    }
    return [
        (each.number, case)
        for each, case in apart
        if _reads_other_data(each, sums[BASELINE], sums[case])
    ]


def _reads_other_data(statement: Inspected, before: ColumnSums, after: ColumnSums) -> bool:
    sql = statement.script.sql
    words, named = {token.name for token in tokens(sql)}, tables_named(sql)
    for table in statement.tables & before.keys() & after.keys():
        shared = before[table].keys() & after[table].keys()
        differing = {column for column in shared if before[table][column] != after[table][column]}
        # Through a view, it may read any column.
        if differing and (table not in named or reads_whole_rows(sql) or differing & words):
            return True
    return False
