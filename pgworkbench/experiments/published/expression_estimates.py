"""Can a tiny index fix a bad row estimate?"""

from collections.abc import Iterator, Mapping

import msgspec

from pgworkbench.analysis.report.charting import bar_chart
from pgworkbench.analysis.report.plan_charts import workload_plan_charts
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import first_server, spelt, value
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, UserSql, Vacuum
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import Choice, Count, Text
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Guide
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.units import Unit
from pgworkbench.experiments.shared import my_data, write_cost
from pgworkbench.experiments.shared.headlines import on_server
from pgworkbench.sql.statements import is_one_expression

REMEDIES = {
    "none": Sql(""),
    "btree": Sql("CREATE INDEX pgwb_remedy ON {target} (({what}))"),
    "brin": Sql("CREATE INDEX pgwb_remedy ON {target} USING brin (({what}))"),
    "statistics": Sql("CREATE STATISTICS pgwb_remedy ON ({what}) FROM {target}"),
}
IN_WORDS = {
    "none": "no remedy",
    "btree": "a B-tree index",
    "brin": "a BRIN index",
    "statistics": "CREATE STATISTICS",
}
REMEDY = Factor("remedy", "Remedy", Choice(tuple(REMEDIES)), default=tuple(REMEDIES))
ROWS = Param(
    "rows", "Rows", Count(1000), default=1_000_000, quick=100_000, applies=my_data.generated
)
EXPRESSION = Param(
    "expression",
    "Expression",
    Text("lower(country)"),
    default="id % 10",
    help="The expression in your query's WHERE clause.",
    applies=my_data.chosen,
)
EQUALS = Param(
    "equals", "Value it is compared with", Text("de"), default="0", applies=my_data.chosen
)

MISS = Metric("estimate_error", "Error of the estimate", Unit.RATIO, Better.LOWER, exact=True)
ESTIMATED = Metric("estimated_rows", "Rows expected", Unit.COUNT, exact=True)
ACTUAL = Metric("actual_rows", "Rows found", Unit.COUNT, exact=True)
INDEX = Metric("index_bytes", "Size of the index", Unit.BYTES, Better.LOWER, exact=True)

CREATE = Sql("CREATE TABLE item AS SELECT n::numeric AS id FROM generate_series(1, {rows}) AS n")
QUERY = Sql("SELECT * FROM {target} WHERE ({what}) = {equals}")
PUBLICATION = Publication(
    "Cybertec",
    "Of a million rows, 5,000 were expected before and 98,467 after an index on the expression. As "
    "BRIN, that index took 56 kB, against 21 MB as a B-tree.",
)
PUBLISHED: dict[Metric, dict[str, float]] = {
    ESTIMATED: {"none": 5000, "brin": 98_467},
    INDEX: {"btree": 21 * 1024**2, "brin": 56 * 1024},
}


def on(statement: Sql, values: Values, table: str = "") -> Sql:
    """The statement filled in for the named table, or else for the one that the data steps make."""
    made = Sql("{sample}" if my_data.chosen(values) else "item")
    what, target = Verbatim(values[EXPRESSION]), Verbatim(table) if table else made
    return statement.given(target=target, what=what, equals=values[EQUALS])


def data(case: CaseSpec) -> Iterator[DataStep]:
    values, remedy = case.values, REMEDIES[case[REMEDY]]
    yield my_data.sample(values) if my_data.chosen(values) else CREATE
    yield UserSql("expression", on(Sql("EXPLAIN {query}").given(query=QUERY), values))
    if remedy.template:
        yield UserSql("expression", on(remedy, values))
    yield Vacuum()


def measure(trial: Trial) -> Readings:
    (table,) = trial.tables()
    # The top node: below a Gather, each worker expects only its share.
    plan = trial.db.plan(on(QUERY, trial.case.values, table), analyze=True)
    trial.note("plans", {"query": plan})
    expected, found = plan.top.rows, plan.top.actual_rows or 0
    trial.live.sample()
    return {
        MISS: max(expected, found, 1) / max(min(expected, found), 1),
        ESTIMATED: expected,
        ACTUAL: found,
        INDEX: trial.db.size(table).indexes,
        write_cost.INSERT: write_cost.insert_ms(trial.db, table),
    }


def headline(run: Run, cases: Mapping[str, int], remedy: str | None) -> str:
    """`remedy` is the one to recommend: "none" if the estimate was right, None if none worked."""
    found = f"the query finds {spelt(run, 0, ACTUAL)}{on_server(run)}"
    if remedy is None:
        return f"The planner's row estimate stays wrong: {found}"
    expected = spelt(run, cases[remedy], ESTIMATED)
    if remedy == "none":
        return f"The estimate of {expected} rows needs no remedy: {found}"
    if "none" not in cases:
        return f"With {IN_WORDS[remedy]} the planner expects {expected} rows; {found}"
    before = spelt(run, cases["none"], ESTIMATED)
    return f"With {IN_WORDS[remedy]} the estimate goes from {before} to {expected} rows; {found}"


def report(run: Run, values: Values) -> Outcome:
    cases = {str(run.spec.cases[c][REMEDY.name]): c for c in first_server(run)}
    clauses = [
        f"{spelt(run, case, ESTIMATED)} with {IN_WORDS[remedy]}"
        + (f" ({spelt(run, case, INDEX)})" if value(run, case, INDEX) else "")
        for remedy, case in cases.items()
    ]
    good = [remedy for remedy, case in cases.items() if (value(run, case, MISS) or 0) < 1.25]
    smallest = min(good, key=lambda remedy: value(run, cases[remedy], INDEX) or 0, default="none")
    fix = render(on(Sql("{remedy};\nANALYZE {target};"), values), {"remedy": REMEDIES[smallest]})
    fine = Notice("mechanism", "The estimate was right without a remedy, so none can improve it.")
    same = my_data.generated(values) and values[ROWS] == 1_000_000
    (expected, *apart), sizes = (
        with_published(
            bar_chart(run, m, along=REMEDY.name),
            {"Cybertec": theirs},
            PUBLICATION,
            alike=same,
            at="a million rows",
        )
        for m, theirs in PUBLISHED.items()
    )
    truth = Guide("Rows found", value(run, 0, ACTUAL) or 0)
    return Outcome(
        headline=headline(run, cases, "none" if "none" in good else smallest if good else None),
        conclusion=(
            f"The query finds {spelt(run, 0, ACTUAL)} rows. The planner expects {listing(clauses)}."
        ),
        charts=(
            msgspec.structs.replace(
                expected, title="Rows that the planner expects", guides=(truth,)
            ),
            *apart,
            *sizes,
            bar_chart(run, write_cost.INSERT, along=REMEDY.name),
            *workload_plan_charts(run),
        ),
        advice=(Advice("The smallest remedy that worked", fix),) if smallest != "none" else (),
        warnings=(fine,) if "none" in good else (),
    )


def check(values: Values) -> None:
    if not is_one_expression(values[EXPRESSION]):
        raise values.problem(
            EXPRESSION.name, "expression must be one expression.", "Such as id % 10."
        )


def statements(case: CaseSpec) -> list[DeclaredStep]:
    return [on(QUERY, case.values), *write_cost.statements(case[my_data.TABLE] or "item")]


def cost(case: CaseSpec) -> Cost:
    size = my_data.disk(case.values) or case[ROWS] * 60
    return Cost(
        prepare_seconds=0.2 + size / 40e6, trial_seconds=0.2 + size / 400e6, disk=size, wal=3e6
    )


EXPERIMENT = Experiment(
    id="expression-estimates",
    question="Can a tiny index fix a bad row estimate?",
    about=About(
        topic=Topic.INDEXES,
        summary="The planner has to guess how many rows match an expression. Try three fixes.",
        mechanism=(
            "The planner has statistics for columns, and none for an expression on them, so it "
            "assumes that 0.5% of the rows match. ANALYZE does gather them for any index on that "
            "expression, whether or not a query ever uses the index. A BRIN index takes almost no "
            "room, and from 14 on CREATE STATISTICS needs no index at all."
        ),
        keywords=("statistics", "selectivity", "cardinality", "misestimate", "bad plan", "slow"),
        publication=PUBLICATION,
    ),
    params=(REMEDY, *my_data.PARAMS, ROWS, EXPRESSION, EQUALS, *controls.rounds()),
    check=check,
    metrics=(MISS, ESTIMATED, ACTUAL, INDEX, write_cost.INSERT),
    needs=lambda case: (
        [needs.optional(needs.version(14, "CREATE STATISTICS on an expression"))]
        if case[REMEDY] == "statistics"
        else []
    ),
    cost=cost,
    data=DataSetup(data, location=my_data.location),
    statements=statements,
    measure=measure,
    report=report,
)
