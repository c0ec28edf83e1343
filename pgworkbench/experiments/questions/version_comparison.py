"""Will the upgrade slow us down?"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from pgworkbench.analysis.report.charting import bar_chart, interval_chart
from pgworkbench.analysis.report.load_report import load_charts, load_tables
from pgworkbench.analysis.report.tables import comparison_key, interval_cell, parts_table
from pgworkbench.analysis.report.ticket import has_ticket
from pgworkbench.analysis.statistics.estimates import note, parts, value
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.declaration import DataSetup, Experiment, Readings, SandboxSetup
from pgworkbench.domain.experiment.kinds import Choice
from pgworkbench.domain.experiment.needs import Finding, Need, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.labels import told_apart
from pgworkbench.domain.records.metrics import LATENCY, STATEMENT_TIME, Better, Metric
from pgworkbench.domain.records.outcome import Advice, Comparison, Outcome, Verdict
from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.tables import CHANGE_COLUMN, INTERVAL_COLUMN, Column, Table
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.domain.workload.load import Load, builtin
from pgworkbench.experiments.shared import workload

ACCOUNTS = "pgbench_accounts a"
WITH_COPY = f"{ACCOUNTS} JOIN pgbench_accounts_copy c USING (aid)"
ANALYTICAL = {
    "average": f"SELECT avg(abalance) FROM {ACCOUNTS} JOIN pgbench_branches b USING (bid) "
    "WHERE b.bid % 2 = 1",
    "distinct count": f"SELECT count(DISTINCT aid) FROM {ACCOUNTS}",
    "joined count": f"SELECT count(*) FROM {WITH_COPY}",
    "joined sum": f"SELECT sum(a.abalance) FROM {WITH_COPY}",
}
SUITE = {
    "default": (builtin("tpcb-like"),),
    "more-indexes": (builtin("tpcb-like"),),
    "select-only": (builtin("select-only"),),
    "analytical": tuple(Script(name, sql) for name, sql in ANALYTICAL.items()),
}
EXTRA_DDL = {
    "more-indexes": Sql("""
        CREATE INDEX ON pgbench_accounts (bid); CREATE INDEX ON pgbench_accounts (abalance);
        CREATE INDEX ON pgbench_history (aid); CREATE INDEX ON pgbench_history (mtime)
    """),
    "analytical": Sql("CREATE TABLE pgbench_accounts_copy AS TABLE pgbench_accounts"),
}
OWN = "own"
USUAL_VERSIONS = ("17", "18")

SCRIPTS = replace(
    workload.SCRIPTS, default=(), help="With no script of your own, a standard suite is run."
)
WORKLOAD = Factor(
    "workload",
    "Standard suite",
    Choice((*SUITE, OWN), {"default": "pgbench's TPC-B", OWN: "the workload above"}),
    default=lambda values: (OWN,) if values[SCRIPTS] else tuple(SUITE),
    quick=lambda values: (OWN,) if values[SCRIPTS] else ("default", "select-only"),
    applies=lambda values: not values[SCRIPTS],
)
MEAN = STATEMENT_TIME
DEVIATION = Metric("statement_stddev_ms", "Standard deviation", Unit.MILLISECONDS, Better.LOWER)

ALL_SETTINGS = """
    SELECT name, current_setting(name) FROM pg_settings
    WHERE category ~ 'Query Tuning|Resource|Write-Ahead Log / [SC]|Autovacuum|Vacuuming'
       OR name = 'data_checksums'
"""
MOST_RANKED = 12
LABEL_TAIL = 100


def load(case: CaseSpec) -> Load:
    return replace(workload.load(case, SUITE.get(case[WORKLOAD], ())), statements=True)


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from workload.tables(case)
    if ddl := EXTRA_DDL.get(case[WORKLOAD]):
        yield ddl
    yield from (*workload.vacuum(case.values), workload.dry_run(load(case)))


def measure(trial: Trial) -> Readings:
    with closing(trial.connect()) as session:
        trial.note("settings", dict(session.rows(ALL_SETTINGS)))
    for text, times in workload.run(trial, load(trial.case)).statements.items():
        trial.record(MEAN, times.mean_ms, text)
        trial.record(DEVIATION, times.stddev_ms, text)
    return {}


def regime(scale: int) -> Need:
    """A note on whether the data at this scale fits shared buffers, or memory.

    Where the data will live decides what is compared, so it is said before the start.
    """

    def tell(server: ServerFacts) -> Finding:
        each = pgbench_tables.BYTES_PER_SCALE
        cached, fitting = int(0.8 * server.shared_buffers / each), (server.memory or 0) / each
        where = "fits shared buffers" if scale <= cached else "is larger than shared buffers"
        ways = f"Up to scale {cached:,} fits shared buffers"
        if server.memory:
            where = "is larger than memory" if scale > fitting else where
            ways += f", up to {0.6 * fitting:,.0f} fits memory, and {2 * fitting:,.0f} exceeds it"
        return Finding(Severity.NOTE, f"At scale {scale:,}, the data {where}.", f"{ways}.")

    return tell


def ranked(run: Run) -> list[Comparison]:
    """The comparisons of statements, with proven regressions first and the worst on top.

    Without pg_stat_statements, they are those of the scripts.
    """
    by_part = [c for c in run.outcome.comparisons if c.part and c.ratio]
    found = [c for c in by_part if c.metric == MEAN.name]
    found = found or [c for c in by_part if c.metric == LATENCY.name]
    return sorted(found, key=lambda c: (c.verdict is not Verdict.WORSE, -(c.ratio or 0)))


def labels(run: Run) -> dict[str, str]:
    """A short name for each statement. It is matched and stored whole, and may be pages long."""
    statements = parts(run, MEAN)
    return dict(zip(statements, told_apart(statements, LABEL_TAIL), strict=True))


def statement_tables(run: Run) -> tuple[Table, Table]:
    short = labels(run)
    each = parts_table(run, "Each statement, from pg_stat_statements", "Statement", MEAN, DEVIATION)
    rows = tuple((case, short[str(text)], *figures) for case, text, *figures in each.rows)
    cut = tuple((label, text) for text, label in short.items() if label != text)
    in_full = Table.keyed("The long statements in full", ("Statement", "In full"), enumerate(cut))
    return structs.replace(each, rows=rows), in_full


def ranking(run: Run, comparisons: Sequence[Comparison]) -> Table:
    rows, short = [], labels(run)
    for c in comparisons:
        before, after = (
            value(run, case, run.spec.metric(c.metric), c.part)
            for case in (c.baseline, c.candidate)
        )
        names = (short.get(c.part, c.part), run.spec.case_name(c.candidate))
        cells = (*names, before, after, c.ratio or 1, interval_cell(c) or "", c.verdict.value)
        rows.append((comparison_key(c), cells))
    times = (Column("Before", MEAN.unit), Column("After", MEAN.unit))
    columns = ("Statement", "Candidate", *times, CHANGE_COLUMN, INTERVAL_COLUMN, "Verdict")
    by_script = "Scripts, regressions first: pg_stat_statements could not be read"
    return Table.keyed("Statements, regressions first" if short else by_script, columns, rows)


def settings_diff(run: Run) -> Table:
    found = {str(c[SERVER]): note(run, i, "settings") or {} for i, c in enumerate(run.spec.cases)}
    names = sorted(set.intersection(*map(set, found.values())))
    rows = [(name, *(settings[name] for settings in found.values())) for name in names]
    differing = ((row[0], row) for row in rows if len(set(row[1:])) > 1)
    return Table.keyed("Settings that differ, defaults included", ("Setting", *found), differing)


def report(run: Run, values: Values) -> Outcome:
    statements, short = ranked(run), labels(run)
    top = [structs.replace(c, part=short.get(c.part, c.part)) for c in statements[:MOST_RANKED]]
    along = WORKLOAD.name if len(values[WORKLOAD]) > 1 else SERVER
    charts = [
        interval_chart(run),
        bar_chart(run, workload.metrics(values)[0], along=along),
        interval_chart(run, top, "statements"),
        *load_charts(run),
    ]
    after = "ANALYZE; -- Or, sooner and in stages: vacuumdb --all --analyze-in-stages"
    return Outcome(
        charts=tuple(filter(None, charts)),
        tables=(
            structs.replace(ranking(run, statements), leads=not has_ticket(run)),
            *statement_tables(run),
            settings_diff(run),
            *load_tables(run),
        ),
        advice=(Advice("Straight after the upgrade, give the planner its statistics", after),),
    )


def check(values: Values) -> None:
    if values.targets_chosen == 1:
        message = "version-comparison compares 2 or more servers."
        raise values.problem(SERVER, message, "Choose another server or sandbox as well.")
    if (OWN in values[WORKLOAD]) != bool(values[SCRIPTS]) or OWN in values[WORKLOAD][1:]:
        message = "A run takes either your own workload or the standard suite."
        raise values.problem(WORKLOAD.name, message, "Leave out workload, or scripts.")
    if not values[SCRIPTS] and not values[workload.SCALE]:
        message = "The standard suite runs on pgbench's tables, as scratch data."
        raise values.problem(SCRIPTS.name, message, "Give a workload for your own data.")
    workload.check(values, may_be_empty=True)


def writes(case: CaseSpec) -> bool:
    return case[WORKLOAD] in ("default", "more-indexes") or workload.writes(case)


EXPERIMENT = Experiment(
    id="version-comparison",
    question="Will the upgrade slow us down?",
    about=About(
        topic=Topic.OWN,
        keywords=("migrate", "major", "minor", "release", "regression", "slower", "pg_upgrade"),
        summary="Your workload or a standard suite on two versions, statement by statement.",
        mechanism=(
            "One pgbench drives every server with the same random numbers, in interleaved rounds. "
            "Sandboxes can be filled from your dump or your server, whose settings they then take "
            "over. Each statement is judged by itself too, since a good total can hide one query "
            "that has become much slower."
        ),
        publication=Publication(
            "Cybertec",
            "Statements took 3.3% longer on 12 than on 11 on average, inserts about 10% longer, "
            "and their standard deviation was 13.8% higher.",
            "https://www.cybertec-postgresql.com/en/postgresql-v12-initial-query-performance-impressions/",
        ),
        picture="intervals",
    ),
    params=(
        SCRIPTS,
        WORKLOAD,
        *workload.DATA_PARAMS,
        *workload.LOAD_PARAMS,
        *controls.load_time(10, 1, 60),
        *controls.rounds(),
        workload.SETTINGS,
        controls.SCOPE,
    ),
    check=check,
    sandboxes=SandboxSetup(
        USUAL_VERSIONS, settings={"shared_preload_libraries": "pg_stat_statements"}
    ),
    metrics=lambda values: (*workload.metrics(values), MEAN, DEVIATION),
    axes=workload.setting_axes,
    across=(SERVER,),
    needs=lambda case: [regime(case[workload.SCALE])] if case[workload.SCALE] else [],
    cost=lambda case: workload.cost(case, writing=writes(case)),
    data=DataSetup(
        data, location=workload.location, shared=workload.varied_settings, writes=writes
    ),
    settings=workload.settings,
    statements=lambda case: [load(case)],
    measure=measure,
    report=report,
)
