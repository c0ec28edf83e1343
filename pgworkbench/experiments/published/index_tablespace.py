"""Is it worth moving only the indexes to a fast disk?"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pgworkbench.analysis.report.charting import bar_chart, interval_chart, metrics_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import first_server, spelt
from pgworkbench.domain.experiment import controls, data_steps
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, PgbenchTables, Tablespace
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.kinds import Choice, Number, PathName, PgbenchScale, Text
from pgworkbench.domain.experiment.needs import Finding, Need, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import LATENCY, P99, TPS, Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome, Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, name, render
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.load import Load
from pgworkbench.experiments.shared.headlines import on_server, was_warned

PLACEMENT = Factor(
    "placement",
    "On the fast disk",
    Choice(
        ("default", "fast", "all-fast"),
        {"default": "nothing", "fast": "the indexes", "all-fast": "the indexes and the table"},
    ),
    default=("default", "fast", "all-fast"),
    quick=("default", "fast"),
)
TABLESPACE = Param(
    "tablespace",
    "Fast tablespace",
    Text("ssd"),
    default="",
    help="The name of a tablespace that your server already has.",
    applies=lambda values: not values.sandboxes_only,
)
FOLDER = Param(
    "folder",
    "Folder on the fast disk",
    PathName(folder=True),
    default="",
    help="Only sandboxes use it. Leave it empty to use Linux's RAM disk.",
)
SCALE = Param("scale", "Size of the data", PgbenchScale(), default=5, quick=1, full=684)
RATE = Param(
    "rate", "Updates per second", Number(1, 1_000_000), default=200.0, quick=600.0, full=10.0
)
DEVIATION = Metric(
    "latency_stddev_ms", "Standard deviation of latency", Unit.MILLISECONDS, Better.LOWER
)

INDEXED = {**{f"by_aid_{n}": "aid" for n in range(1, 10)}, "by_abalance": "abalance"}
INDEXES = ";\n".join(f"CREATE INDEX {it} ON pgbench_accounts ({on})" for it, on in INDEXED.items())
# The balance is indexed, so no update is HOT, and each one writes to all eleven indexes.
UPDATE = Script(
    "update",
    "\\set aid random(1, 100000 * :scale)\n"
    "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid",
)
MOVE = Sql("ALTER {kind} {it} SET TABLESPACE {chosen_tablespace}")
LOCATION = Sql("SELECT pg_tablespace_location(oid) FROM pg_tablespace WHERE spcname = {it}")
ONE_AT_A_TIME = Sql("""
    SET lock_timeout = '2s';
    SELECT format('ALTER INDEX %s SET TABLESPACE %I;', indexrelid::regclass, {to})
    FROM pg_index WHERE indrelid = 'my_table'::regclass \\gexec
    -- Each move locks the table while it copies. From 14, this does not:
    -- REINDEX (TABLESPACE …) INDEX CONCURRENTLY …
""")
BYTES_PER_SCALE = 38e6
PUBLICATION = Publication(
    "Cybertec",
    "At scale 684 and 10 updates a second, an update took 141 ± 158 ms on a machine with a hard "
    "disk, and 3.7 ± 2.5 ms on one with an SSD. Moving the indexes alone was not measured.",
)


def load(case: CaseSpec) -> Load:
    return Load((UPDATE,), 4, rate=case[RATE], latencies=True)


def share_a_device(trial: Trial) -> bool:
    """Whether both tablespaces are seen to lie on one file system of this machine."""
    if not trial.server.capabilities.local:
        return False
    with closing(trial.connect()) as session:
        shown = session.attempt("SHOW data_directory").rows
        fast = session.value(LOCATION, it=trial.names[data_steps.TABLESPACE])
    if not shown:
        return False
    usual = Path(shown[0][0])
    try:
        return usual.stat().st_dev == Path(fast or usual).stat().st_dev
    except OSError:
        return False


def has_tablespace(wanted: str, folder: str) -> Need:
    def check(server: ServerFacts) -> Finding | None:
        if server.sandbox and not (folder or server.platform.ram_disk):
            message = f"{server.platform.name} has no RAM disk to stand in for the fast disk."
            return Finding(Severity.BLOCKS, message, "Set folder to one on your fast disk.")
        if server.sandbox or wanted in server.tablespaces:
            return None
        grant = (
            f"GRANT CREATE ON TABLESPACE {name(wanted or 'fast').text} TO "
            f"{name(server.capabilities.role).text};"
        )
        what = (
            f'may not create anything in a tablespace "{wanted}"'
            if wanted
            else "needs a tablespace"
        )
        ways = ""
        if server.tablespaces:
            ways = f"Set tablespace to one of {', '.join(server.tablespaces)}, or:"
        return Finding(Severity.BLOCKS, f"This role {what}.", f"{ways} {grant}".strip())

    return check


def exceeds_memory(scale: int) -> Need:
    def check(server: ServerFacts) -> Finding | None:
        if server.memory is None or scale * BYTES_PER_SCALE > server.memory:
            return None
        message = "The data fits in memory, so hardly any update waits for a disk."
        fix = (
            f"To make the disks matter, use scale {2 * server.memory / BYTES_PER_SCALE:,.0f} or "
            "more."
        )
        return Finding(Severity.LACKS, message, fix, "fits-in-memory")

    return check


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from (PgbenchTables(case[SCALE], unlogged=True), INDEXES)
    if case[PLACEMENT] != "default":
        yield Tablespace(case[TABLESPACE], case[FOLDER])
        for index in ("pgbench_accounts_pkey", *INDEXED):
            yield MOVE.given(kind=Sql("INDEX"), it=Sql(index))
    if case[PLACEMENT] == "all-fast":
        yield MOVE.given(kind=Sql("TABLE"), it=Sql("pgbench_accounts"))


def measure(trial: Trial) -> Readings:
    if trial[PLACEMENT] != "default" and share_a_device(trial):
        trial.warn("same-device", "Both tablespaces are on one device, so neither is faster.")
    result = trial.run_load(load(trial.case))
    trial.record_load(result)
    return {DEVIATION: result.stddev_ms}


def headline(run: Run) -> str:
    """The verdict on moving the indexes, or else the table too. Empty if neither was compared."""
    if was_warned(run, "same-device"):
        return "Both tablespaces are on one device, so this run cannot show a gain"
    unmoved = first_server(run, placement="default")
    for placement, moved in (("fast", "the indexes"), ("all-fast", "table and indexes")):
        candidates = first_server(run, placement=placement)
        for c in (c for c in deciding(run) if c.baseline in unmoved and c.candidate in candidates):
            if c.verdict not in (Verdict.BETTER, Verdict.WORSE):
                return f"Moving {moved} was not shown to change update latency{on_server(run)}"
            before, after = (spelt(run, case, LATENCY) for case in (c.baseline, c.candidate))
            claim = f"With {moved} on the fast disk, an update takes {after} instead of {before}"
            return claim + on_server(run)
    return ""


def report(run: Run, values: Values) -> Outcome:
    ours = bar_chart(
        run, LATENCY, along=PLACEMENT.name, title="Time for one update, by what is on the fast disk"
    )
    theirs = {"Cybertec": {"default": 141, "all-fast": 3.7}}
    charts = [
        *with_published(
            ours,
            theirs,
            PUBLICATION,
            alike=values[SCALE] == 684,
            at="scale 684, on a hard disk and on an SSD",
        ),
        interval_chart(run),
        metrics_chart(run, "spread", "Mean, deviation and p99", (LATENCY, DEVIATION, P99)),
    ]
    move = render(ONE_AT_A_TIME, {"to": values[TABLESPACE] or "fast"})
    return Outcome(
        headline=headline(run),
        charts=tuple(filter(None, charts)),
        advice=(Advice("Move a table's indexes one at a time, in psql", move),),
    )


def cost(case: CaseSpec) -> Cost:
    seconds = case[controls.DURATION] + case[controls.WARMUP]
    return Cost(
        prepare_seconds=0.3 + 0.7 * case[SCALE],
        trial_seconds=seconds + 0.2,
        disk=case[SCALE] * BYTES_PER_SCALE,
        wal=0,
        xids=seconds * case[RATE],
        connections=4,
    )


EXPERIMENT = Experiment(
    id="index-tablespace",
    question="Is it worth moving only the indexes to a fast disk?",
    about=About(
        topic=Topic.INDEXES,
        summary="Run updates at a fixed rate, with the indexes on one disk and then on the other.",
        mechanism=(
            "An update that is not HOT writes one page of the table and one page of every index, "
            "each somewhere else. Once the data outgrows memory, most of those pages must be read "
            "first, so the indexes make most of the random I/O. They are also the part that can be "
            "rebuilt if a disk is lost."
        ),
        keywords=("tablespace", "ssd", "nvme", "storage", "iops", "random i/o", "slow updates"),
        publication=PUBLICATION,
    ),
    params=(
        PLACEMENT,
        TABLESPACE,
        FOLDER,
        SCALE,
        RATE,
        *controls.load_time(10, 2, 300),
        *controls.rounds(),
    ),
    metrics=(LATENCY, DEVIATION, P99, TPS),
    needs=lambda case: [
        has_tablespace(case[TABLESPACE], case[FOLDER]),
        exceeds_memory(case[SCALE]),
    ],
    cost=cost,
    data=DataSetup(
        data,
        # The data is not put back: a trial changes few rows, and a rebuild would fill the caches.
        writes=False,
    ),
    statements=lambda case: [load(case)],
    measure=measure,
    report=report,
)
