"""Which writes are committed when they are timed.

A write that is rolled back waits for no commit and leaves no old version of a row, so it hides part
of what an index or a setting costs. But one that is committed must still do its work the next time.
"""

from collections.abc import Sequence
from itertools import count

from pgworkbench.engine.statements.inspection import Inspected
from pgworkbench.engine.statements.sides import BASELINE, Side
from pgworkbench.loadgen.rehearsal import Concrete, Rehearsal
from pgworkbench.sql.statements import may_write


def choose_commits(statements: Sequence[Inspected], baseline: Side) -> None:
    """Give fresh draws to the writes that can be sent again, if the data can be put back."""
    for each in statements if baseline.dataset.writes else ():
        is_alone = not any(call.earlier for call in each.calls)
        if may_write(each.script) and is_alone and not each.error(BASELINE):
            rehearsal = baseline.rehearsal(each.script)
            if _can_be_repeated(rehearsal, each.calls[0].draw):
                each.fresh_draws = count()


def _can_be_repeated(rehearsal: Rehearsal, draw: int) -> bool:
    """Whether a call works a second time, and then reaches as many rows."""

    def rows_of(statement: Concrete) -> int | None:
        return None if rehearsal.run(statement) or not rehearsal.result else rehearsal.result.count

    with rehearsal.drawn(draw) as statements:
        first = [(each, rows_of(each)) for each in statements]
        return all(rows is not None and rows_of(each) == rows for each, rows in first)
    return False
