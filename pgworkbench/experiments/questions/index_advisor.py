"""Which indexes should I add?"""

from dataclasses import replace

from msgspec import structs

from pgworkbench.analysis.report.advised import advised_outcome
from pgworkbench.analysis.report.index_advice import (
    index_advice,
    index_tables,
    index_warnings,
    spare_sentence,
)
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.declaration import DataSetup, Experiment
from pgworkbench.domain.experiment.kinds import ByteSize
from pgworkbench.domain.experiment.params import Param, Values
from pgworkbench.domain.records.metrics import CALL_TIME
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.experiments.shared import advisors, by_statement, workload
from pgworkbench.search.indexes.strategy import IndexSearch

ACCOUNT = {"1": Binding(range=(1, 100_000))}
EXAMPLE = (
    Script("balance", "SELECT abalance FROM pgbench_accounts WHERE aid = $1", "", 2000, ACCOUNT),
    Script(
        "deposit",
        "UPDATE pgbench_accounts SET abalance = abalance + 10 WHERE aid = $1",
        weight=1000,
        bindings=ACCOUNT,
    ),
    Script(
        "by check digits",
        "SELECT aid FROM pgbench_accounts WHERE aid % 9973 = $1",
        weight=50,
        bindings={"1": Binding(range=(0, 9972))},
    ),
    Script("richest", "SELECT aid FROM pgbench_accounts ORDER BY abalance DESC, aid LIMIT 10"),
)
SCRIPTS = replace(
    workload.SCRIPTS,
    default=EXAMPLE,
    help="Give the writes too, since they pay for each index. A weight is a number of calls.",
)
SIZE_LIMIT = Param(
    "max_index_size",
    "Limit on the new indexes' size",
    ByteSize(),
    default=0,
    help="It is for all of them together. 0 means the size of the tables, or 100MB if more.",
)


def check(values: Values) -> None:
    if workload.on_existing(values):
        raise values.problem(
            workload.DATA.name,
            "Indexes are built for real, and so never on your own tables.",
            "Use data = clone, or a sandbox that is filled from your server.",
        )
    advisors.check(values)


def report(run: Run, _: Values) -> Outcome:
    outcome = advised_outcome(run, "index", "indexes", "No index would pay for this workload")
    return structs.replace(
        outcome,
        conclusion=f"{outcome.conclusion} {spare_sentence(run)}".strip(),
        tables=(*index_tables(run), *outcome.tables),
        advice=index_advice(run),
        warnings=(*index_warnings(run), *outcome.warnings, *by_statement.without_rows(run)),
    )


EXPERIMENT = Experiment(
    id="index-advisor",
    question="Which indexes should I add?",
    about=About(
        topic=Topic.OWN,
        keywords=(
            *("missing index", "advisor", "suggest", "recommend", "unused", "redundant"),
            *("hot update", "write cost", "seq scan", "slow", "partial", "covering", "gin"),
        ),
        summary="Find the indexes that pay for your workload, writes included, and prove them.",
        mechanism=(
            "Candidates come from your statements' plans. Each is built on a copy of the data, "
            "and takes turns with a second copy at the statements that use it and at the writes "
            "to its table. The best set within the size limit is checked by leaving each index "
            "out, and advised only if fresh rounds on fresh data confirm the gain."
        ),
    ),
    params=(SCRIPTS, *advisors.DATA_PARAMS, advisors.BUDGET, SIZE_LIMIT, *advisors.METHOD_PARAMS),
    check=check,
    metrics=(CALL_TIME,),
    axes=advisors.axes,
    cost=advisors.cost,
    data=DataSetup(advisors.data, location=workload.location, writes=workload.writes),
    strategy=lambda values: IndexSearch(advisors.terms(values), values[SIZE_LIMIT]),
    statements=lambda case: [advisors.load(case)],
    measure=None,
    report=report,
)
