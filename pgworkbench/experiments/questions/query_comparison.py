"""Which query, or which index?"""

from collections.abc import Iterator
from dataclasses import replace

from pgworkbench.analysis.report.charting import bar_chart, interval_chart
from pgworkbench.analysis.report.load_report import load_charts, load_tables
from pgworkbench.analysis.report.wording import change, conclude, listing, quoted
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import value
from pgworkbench.analysis.statistics.per_row import ROW_TIME, per_row
from pgworkbench.analysis.statistics.winners import best
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.data_steps import Analyze, DataStep
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.params import CaseSpec, Values
from pgworkbench.domain.experiment.trial import Session, Trial
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.metrics import (
    LATENCY,
    P50,
    P95,
    P99,
    ROWS_WRITTEN,
    TPS,
    Better,
    Metric,
)
from pgworkbench.domain.records.outcome import UNEQUAL_WORK, Advice, Outcome, Verdict
from pgworkbench.domain.records.runs import Axis, Run
from pgworkbench.domain.records.scripts import Script, Variant
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.domain.workload.load import Load
from pgworkbench.experiments.shared import workload, write_cost
from pgworkbench.sql.statements import sql_in, tables_named, tree_of

LOOKUP = "\\set last random(0, 999)\nSELECT count(*) FROM pgbench_accounts WHERE aid % 1000 = :last"
INDEX = Script("with an index, setup", "CREATE INDEX ON pgbench_accounts ((aid % 1000))")
VARIANTS = replace(
    workload.VARIANTS,
    default=(Variant("without an index"), Variant("with an index", setup=INDEX)),
    help="Each one adds DDL such as an index, or rewrites the statement, or both. "
    "The others are compared with the first.",
)
SCRIPTS = replace(
    workload.SCRIPTS,
    default=(Script("lookup", LOOKUP),),
    help="This is what each variant runs, unless you give it a statement of its own.",
    applies=lambda values: not all(variant.workload for variant in values[VARIANTS]),
)
CLIENTS = replace(workload.CLIENTS, default=1, quick=1)

BUFFERS = Metric("buffers", "Buffers used per execution", Unit.COUNT, Better.LOWER, exact=True)
INDEXES = Metric(
    "index_bytes", "Index size before the load", Unit.BYTES, Better.LOWER, exact=True, cost=True
)
# In a timed load the faster variant writes more, so its indexes end larger. Hence by the row, and
# never judged: more updates still leave more bloat.
INDEXES_PER_ROW = Metric(
    "index_bytes_per_row", "Index size per row after the load", Unit.BYTES, cost=True
)
METRICS = (LATENCY, TPS, P50, P95, P99, BUFFERS, INDEXES, INDEXES_PER_ROW, write_cost.INSERT)
# The tables of these names, or their partitions.
LEAVES = Sql("""
    WITH RECURSIVE part (oid) AS (
        SELECT oid FROM pg_class WHERE relname = ANY ({names}::name[])
        UNION SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = part.oid)
    SELECT oid::regclass::text FROM part
""")
COUNT = Sql("SELECT count(*) FROM {table}")


def variant_of(case: CaseSpec) -> Variant:
    return next(each for each in case[VARIANTS] if each.name == case.levels["variant"])


def scripts_of(variant: Variant, values: Values) -> tuple[Script, ...]:
    return (variant.workload,) if variant.workload else values[SCRIPTS]


def load(case: CaseSpec) -> Load:
    return workload.load(case, scripts_of(variant_of(case), case.values))


def take_turns(values: Values) -> bool:
    """Whether the variants share one copy of the data, as they do if all DDL can be undone."""
    return all(variant.undo for variant in values[VARIANTS] if variant.setup)


def set_up(variant: Variant) -> list[DataStep]:
    return [variant.setup, Analyze(keeps_dead_rows=True)] if variant.setup else []


def undo(variant: Variant) -> list[DataStep]:
    return [variant.undo, Analyze(keeps_dead_rows=False)] if variant.undo else []


def around_trial(case: CaseSpec) -> tuple[list[DataStep], list[DataStep]]:
    """The steps to run before a trial, and those to run after it."""
    variant = variant_of(case)
    if not take_turns(case.values):
        return [], []
    return set_up(variant), undo(variant)


def data(case: CaseSpec) -> Iterator[DataStep]:
    values, turns = case.values, take_turns(case.values)
    yield from (*workload.tables(case), *workload.vacuum(values))
    for variant in values[VARIANTS] if turns else [variant_of(case)]:
        yield from set_up(variant)
        yield workload.dry_run(workload.load(case, scripts_of(variant, values)))
        if turns:
            yield from undo(variant)


def measure(trial: Trial) -> Readings:
    before, after = around_trial(trial.case)
    trial.run(before)
    try:
        return measure_variant(trial, load(trial.case))
    finally:
        trial.run(after)


def measure_variant(trial: Trial, load: Load) -> Readings:
    ddl = [variant.setup.sql for variant in trial[VARIANTS] if variant.setup]
    named = {table for sql in ddl for table in tables_named(sql)}
    leaves = {table for (table,) in trial.db.rows(LEAVES, names=sorted(named))} if ddl else ()
    tables = [table for table in trial.tables() if table in leaves] if leaves else []
    # First, since even a write that is rolled back makes an index grow.
    sizes = [trial.db.size(table).indexes for table in tables]
    # One statement may rightly give other rows under other DDL, as with LIMIT, but not more.
    has_one_statement = not any(variant.workload for variant in trial[VARIANTS])
    workload.note_rows(trial, load, count_only=has_one_statement)
    work = trial.examine(load).work().values()
    buffers = [each.buffers for each in work if each.buffers is not None]
    workload.run(trial, load)
    grown = index_bytes_per_row(trial.db, tables) if workload.writes(trial.case) else None
    inserts = [ms for table in tables if (ms := write_cost.insert_ms(trial.db, table))]
    return {
        BUFFERS: sum(buffers) if buffers else None,
        INDEXES: sum(sizes) if sizes else None,
        INDEXES_PER_ROW: grown,
        write_cost.INSERT: sum(inserts) if inserts else None,
    }


def index_bytes_per_row(db: Session, tables: list[str]) -> float | None:
    rows = sum(db.value(COUNT, table=Verbatim(table)) for table in tables)
    return sum(db.size(table).indexes for table in tables) / rows if rows else None


def price(run: Run, baseline: int, candidate: int) -> str:
    """A sentence on what the winner costs in space and in writes; empty if nothing."""

    def more(metric: Metric) -> float:
        return (value(run, candidate, metric) or 0) - (value(run, baseline, metric) or 0)

    clauses = []
    if more(INDEXES) > 0:
        size = format_value(more(INDEXES), Unit.BYTES)
        clauses.append(f"takes {size} more of indexes before the load")
    if more(INDEXES_PER_ROW) >= 1:
        size = format_value(more(INDEXES_PER_ROW), Unit.BYTES)
        clauses.append(f"has {size} more of indexes per row after the load")
    clauses += [
        f"slows inserts (time {change(c)})"
        for c in run.outcome.comparisons
        if (c.metric, c.candidate, c.verdict) == (write_cost.INSERT.name, candidate, Verdict.WORSE)
    ]
    name = quoted(run.spec.case_name(candidate))
    return f" The price: {name} {listing(clauses)}." if clauses else ""


def charts(run: Run) -> Iterator[Chart | None]:
    if any(caveat.code == UNEQUAL_WORK for caveat in run.outcome.caveats):
        yield bar_chart(per_row(run), ROW_TIME, along="variant")
    yield bar_chart(run, LATENCY, along="variant")
    yield interval_chart(run)
    for metric in (BUFFERS, INDEXES, INDEXES_PER_ROW, write_cost.INSERT):
        if value(run, 0, metric) is not None:
            yield bar_chart(run, metric, along="variant")
    yield from load_charts(run)


def report(run: Run, values: Values) -> Outcome:
    conclusion, advice = conclude(run), []
    if winner := best(run, deciding(run)):
        variant = variant_of(CaseSpec(values, run.spec.cases[winner.candidate]))
        conclusion += price(run, winner.baseline, winner.candidate)
        ddl = sql_in(variant.setup.sql) if variant.setup else ()
        trees = (tree_of(statement.text) for statement in ddl)
        blocks_writes = any(tree.kind == "IndexStmt" and not tree["concurrent"] for tree in trees)
        remark = ". On a busy table, add CONCURRENTLY." if blocks_writes else ""
        steps = {
            f"The DDL of {quoted(variant.name)}{remark}": variant.setup,
            "To take it back": variant.undo,
            f"The statement of {quoted(variant.name)}": variant.workload,
        }
        advice = [Advice(title, step.sql) for title, step in steps.items() if step and step.sql]
    return Outcome(
        conclusion=conclusion,
        charts=tuple(filter(None, charts(run))),
        tables=load_tables(run),
        advice=tuple(advice),
    )


def check(values: Values) -> None:
    if len(values[VARIANTS]) < 2:
        raise values.problem("variants", "A comparison needs two variants or more.", "Add one.")
    for variant in values[VARIANTS]:
        if variant.setup and workload.on_existing(values):
            message = f'"{variant.name}" has DDL, which never runs on your own tables.'
            raise values.problem("variants", message, "Run it on a clone, or on a table's sample.")
        setup = list(sql_in(variant.setup.sql)) if variant.setup else []
        if setup and tree_of(setup[-1].text)["kind"] == "VAR_SET_VALUE":
            message = f'The SET of "{variant.name}" would end with its set-up, before the trial.'
            raise values.problem("variants", message, "Put it in the variant's statement.")
    workload.check(values)


def statements(case: CaseSpec) -> list[DeclaredStep]:
    before, after = around_trial(case)
    changes_tables = any(variant.setup for variant in case[VARIANTS])
    inserts = write_cost.statements("…") if changes_tables else []
    counts = [COUNT.given(table=Verbatim("…"))] if changes_tables and workload.writes(case) else []
    leaves = [LEAVES.given(names=["…"])] if changes_tables else []
    return [*before, *leaves, load(case), *counts, *inserts, *after]


def cost(case: CaseSpec) -> Cost:
    usual = workload.cost(case)
    again = take_turns(case.values) and variant_of(case).setup is not None
    setup_seconds = usual.prepare_seconds if again else 0
    return replace(usual, trial_seconds=usual.trial_seconds + 0.3 + setup_seconds)


EXPERIMENT = Experiment(
    id="query-comparison",
    question="Which query, or which index?",
    about=About(
        topic=Topic.OWN,
        keywords=("tune", "tuning", "optimize", "rewrite", "slow", "explain", "sql", "indexes"),
        summary="Race two ways to write a query, or one query with and without an index.",
        mechanism=(
            "Each variant is a statement of its own, or DDL on a copy of the data. Besides the "
            "time you get the buffers and the plans side by side, and for an index its size and "
            "what it costs inserts. Statements that ought to be equivalent are checked for the "
            "same rows."
        ),
        picture="plans",
    ),
    params=(
        VARIANTS,
        SCRIPTS,
        *workload.DATA_PARAMS,
        CLIENTS,
        workload.RATE,
        workload.PROTOCOL,
        *controls.load_time(5, 1, 30, takes_fractions=True),
        *controls.rounds(quick=4),
        workload.SETTINGS,
        controls.SCOPE,
    ),
    check=check,
    metrics=(*METRICS, workload.WAL, workload.TEMP, ROWS_WRITTEN),
    axes=lambda values: [
        Axis("variant", "Variant", tuple(variant.name for variant in values[VARIANTS])),
        *workload.setting_axes(values),
    ],
    across=("variant",),
    cost=cost,
    data=DataSetup(
        data,
        location=workload.location,
        shared=lambda values: [
            *(["variant"] if take_turns(values) else []),
            *workload.varied_settings(values),
        ],
        writes=workload.writes,
    ),
    settings=workload.settings,
    statements=statements,
    measure=measure,
    report=report,
)
