"""Which scale gives the size I want?"""

from pgworkbench.analysis.report.charting import curve_chart, groups
from pgworkbench.analysis.report.published import published_line
from pgworkbench.analysis.report.wording import conclude
from pgworkbench.analysis.statistics.estimates import spelt, value
from pgworkbench.analysis.statistics.fitting import fit_line
from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import PgbenchTables
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataLocation,
    DataSetup,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import ByteSize, PgbenchScale
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Column, Table
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.experiments.shared.headlines import on_server

SCALE = Factor(
    "scale",
    "Scale",
    PgbenchScale(),
    default=(1, 5, 10, 20),
    quick=(1, 2, 4),
    full=(1, 10, 100, 500),
)
TARGET = Param("target", "Size that you want", ByteSize(minimum=16 * 1024**2), default=10 * 1024**3)

DATABASE = Metric("database_bytes", "Database", Unit.BYTES, exact=True)
TABLE = Metric("table_bytes", "Accounts table", Unit.BYTES, exact=True)
INDEX = Metric("index_bytes", "Accounts index", Unit.BYTES, exact=True)

OWN_DATABASE = "SELECT pg_database_size(current_database())"
EMPTY_DATABASE = "SELECT pg_database_size('template1')"
PUBLICATION = Publication(
    "Cybertec",
    "Within 1%, the scale is 0.0669 × the database's MiB − 0.5, or 0.0781 × the accounts table's "
    "MiB, or 0.4668 × its index's MiB.",
    "https://www.cybertec-postgresql.com/en/a-formula-to-calculate-pgbench-scaling-factor-for-target-db-size/",
)
# Scale for each MiB, and for none.
PUBLISHED = {DATABASE: (0.0669, -0.5), TABLE: (0.0781, 0.0), INDEX: (0.4668, 0.0)}
MIB = 1024**2


def measure(trial: Trial) -> Readings:
    db = trial.db
    trial.run([PgbenchTables(trial[SCALE])])
    if db.value("SELECT count(*) FROM pgbench_accounts") != 100_000 * trial[SCALE]:
        raise InvalidTrial(
            "mechanism", "The accounts table does not have pgbench's number of rows."
        )
    if db.value("SELECT current_database()") != trial.server.capabilities.database:
        whole = db.value(OWN_DATABASE)
    else:
        # In a scratch schema the database holds the user's data too.
        empty = db.attempt(EMPTY_DATABASE).rows
        whole = sum(db.size(t).total for t in pgbench_tables.TABLES) + (empty[0][0] if empty else 0)
    accounts = db.size("pgbench_accounts")
    return {DATABASE: whole, TABLE: accounts.table, INDEX: accounts.indexes}


def report(run: Run, values: Values) -> Outcome:
    if len(values[SCALE]) < 2:
        size = spelt(run, 0, DATABASE)
        return Outcome(
            headline=f"Scale {values[SCALE][0]:,} gives a database of {size}{on_server(run)}",
            conclusion=f"{conclude(run)} Add a second scale to find the one for your size.",
        )
    target, rows = values[TARGET] / MIB, []
    scales: dict[tuple[str, str], int] = {}
    for server, cases in groups(run, run.spec.axis(SCALE.name)):
        for metric, (their_slope, their_start) in PUBLISHED.items():
            sizes = [(value(run, case, metric) or 0) / MIB for case in cases if case is not None]
            slope, start = fit_line(sizes, values[SCALE])
            scale = scales.setdefault((server, metric.name), max(round(slope * target + start), 1))
            formula = f"{slope:.4f} × MiB {'−' if start < 0 else '+'} {abs(start):.2f}"
            theirs = round(their_slope * target + their_start)
            rows.append((f"{server}/{metric.name}", (server, metric.label, formula, scale, theirs)))
    wanted, server = format_value(values[TARGET], Unit.BYTES), next(iter(scales))[0]
    found = {metric.name: scales[server, metric.name] for metric in PUBLISHED}
    published = [
        published_line(
            metric.label, {s: (s - start) / slope * MIB for s in sorted(values[SCALE])}, slot
        )
        for slot, (metric, (slope, start)) in enumerate(PUBLISHED.items())
    ]
    columns = (
        "Server",
        "Size of",
        "Formula for the scale",
        Column(f"Scale for {wanted}", Unit.COUNT),
        Column("By the published formula", Unit.COUNT),
    )
    return Outcome(
        headline=f"A database of {wanted} needs scale {found[DATABASE.name]:,}{on_server(run)}",
        conclusion=(
            f"For a database of {wanted}, use scale {found[DATABASE.name]:,}. For an accounts "
            f"table of that size, use {found[TABLE.name]:,}; for its index, {found[INDEX.name]:,}."
        ),
        charts=(
            curve_chart(
                run,
                *PUBLISHED,
                along=SCALE.name,
                title="Size by pgbench's scale",
                extra=published,
                credit=PUBLICATION.chart_credit,
            ),
        ),
        tables=(Table.keyed("Formulas fitted to the measured sizes", columns, rows),),
        advice=(
            Advice(
                "Use a separate database, since pgbench -i drops tables of the same names",
                f"CREATE DATABASE bench;\n\\! pgbench -i -s {found[DATABASE.name]} bench",
            ),
        ),
        extras={"scale_for_target": found},
    )


def cost(case: CaseSpec) -> Cost:
    scale = case[SCALE]
    return Cost(
        prepare_seconds=0.2,
        trial_seconds=0.2 + scale * pgbench_tables.SECONDS_PER_SCALE,
        disk=scale * pgbench_tables.BYTES_PER_SCALE,
    )


EXPERIMENT = Experiment(
    id="pgbench-sizing",
    question="Which scale gives the size I want?",
    about=About(
        topic=Topic.OPERATIONS,
        summary="Build pgbench's tables at a few scales, fit the line, and read off your size.",
        mechanism=(
            "Each unit of pgbench's scale is 100,000 accounts, so size grows along a straight "
            "line. A few small builds give that line for your version and block size. From it you "
            "can read the scale that just fits in shared buffers or in memory, or exceeds them."
        ),
        keywords=("scale factor", "benchmark", "database size", "test data", "tpc-b"),
        publication=PUBLICATION,
        picture="lines",
    ),
    params=(SCALE, TARGET),
    metrics=(DATABASE, TABLE, INDEX),
    across=None,
    cost=cost,
    data=DataSetup(location=DataLocation.DATABASE_IF_ALLOWED, writes=True),
    statements=lambda case: [PgbenchTables(case[SCALE])],
    measure=measure,
    report=report,
)
