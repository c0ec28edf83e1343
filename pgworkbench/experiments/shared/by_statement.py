"""What the experiments share that time each of a workload's statements by itself."""

from collections.abc import Iterator
from dataclasses import replace

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.kinds import Duration
from pgworkbench.domain.experiment.params import Param, Values
from pgworkbench.domain.records.outcome import NO_ROWS, Notice
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import plural, some_of
from pgworkbench.experiments.shared import workload

DATA_PARAMS = tuple(
    replace(each, applies=lambda _: False) if each is workload.ALLOW_WRITES else each
    for each in workload.DATA_PARAMS
)
MARGIN = replace(
    controls.MARGIN,
    default=5.0,
    help="A statement is slower or faster only if it is shown to differ by more than this.",
)
TIMEOUT = Param(
    "timeout",
    "Longest time for a statement",
    Duration(0.01, 86_400),
    default=60.0,
    help="One that takes longer is cancelled, and counts as failing.",
    advanced=True,
)


def check_writes(values: Values) -> None:
    if values[workload.ALLOW_WRITES]:
        message = "Here, writes run only on a copy, and never on your own tables."
        raise values.problem(workload.ALLOW_WRITES.name, message, "Use data = clone to test them.")


def without_rows(run: Run) -> Iterator[Notice]:
    found = run.by_statement
    empty = (
        found.statement_of(each).name
        for each in found.results
        if each.before.rows == 0 and not each.after.rows
    )
    if names := list(dict.fromkeys(empty)):
        yield Notice(
            NO_ROWS,
            f"{plural(len(names), 'statement')} returned or changed no row with any of the values "
            f"tried: {some_of(names)}. An empty result is quick whatever the plan.",
        )
