"""What does effective_cache_size really change?"""

import math
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing

from pgworkbench.analysis.report.charting import curve_chart
from pgworkbench.analysis.report.plan_charts import workload_plan_charts
from pgworkbench.analysis.report.wording import change
from pgworkbench.analysis.statements.noted_plans import noted_plans
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import first_server, note, spelt, value
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, Vacuum
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.kinds import ByteSize, Count
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome, Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.sql import Sql, name
from pgworkbench.domain.units import Unit
from pgworkbench.experiments.shared import my_data
from pgworkbench.experiments.shared.headlines import on_server

ROWS = Param(
    "rows",
    "Rows",
    Count(10_000),
    default=500_000,
    quick=100_000,
    full=10_000_000,
    applies=my_data.generated,
)


def data_bytes(values: Values) -> float:
    """The size of table and index together. Beyond it, the setting changes nothing more."""
    return my_data.disk(values) or values[ROWS] * 100


def levels(values: Values, count: int) -> tuple[int, ...]:
    top = 2 ** math.ceil(math.log2(2 * data_bytes(values)))
    step = 4 if count < 6 else 2
    return tuple(dict.fromkeys(max(top // step**n, 8192) for n in reversed(range(count))))


CACHE = Factor(
    "effective_cache_size",
    "effective_cache_size",
    ByteSize(minimum=8192, maximum=8 * 1024**4),
    default=lambda values: levels(values, 7),
    quick=lambda values: levels(values, 4),
    help="The suggested values go from far below the size of table and index to above it.",
)

COST = Metric("plan_cost", "Cost of the chosen plan", Unit.PLAIN, exact=True)
INDEX_COST = Metric("index_scan_cost", "Cost of the index scan", Unit.PLAIN, exact=True)
SECONDS = Metric("seconds", "Execution time", Unit.SECONDS, Better.LOWER)
FLIP = Metric("flip_bytes", "Value at which the plan flips", Unit.BYTES, exact=True)
GIST = Metric("gist_build_seconds", "Time to build a GiST index", Unit.SECONDS, Better.LOWER)
PRIVATE = Metric("private_bytes", "Memory of a backend", Unit.BYTES, exact=True)

CREATE = Sql("""
    CREATE TABLE reading AS SELECT hashint4(n) AS key, md5(n::text) AS note
    FROM generate_series(1, {rows}) AS n
""")
INDEX = Sql(
    "CREATE INDEX pgwb_by_key ON {target} ({key}); CREATE VIEW pgwb_sorted AS TABLE {target} "
    "ORDER BY {key}"
)
QUERY = "TABLE pgwb_sorted"
# Boxes, since points have a sorted build from 14 on, which never buffers.
AREAS = Sql("""
    CREATE TABLE pgwb_area AS SELECT box(p, p + point(9, 9)) AS area
    FROM generate_series(1, {rows} / 4) AS n, point(hashint4(n), hashint4(-n)) AS p
""")
BUILD = Sql("CREATE INDEX pgwb_by_area ON pgwb_area USING gist (area)")
SORTABLE = (
    "bigint",
    "integer",
    "uuid",
    "text",
    "timestamp with time zone",
    "numeric",
    "character varying",
    "date",
    "timestamp without time zone",
    "smallint",
)


def settings(case: CaseSpec) -> dict[str, str]:
    return {CACHE.name: f"{case[CACHE] // 8192 * 8}kB", "max_parallel_workers_per_gather": "0"}


def data(case: CaseSpec) -> Iterator[DataStep]:
    if my_data.chosen(case.values):
        yield from my_data.sample_with_column(case.values, *SORTABLE)
        yield INDEX.given(target=Sql("{sample}"), key=Sql("{sample_column}"))
    else:
        yield from (CREATE, INDEX.given(target=Sql("reading"), key=name("key")))
    yield from (AREAS, Vacuum())


def flip_point(trial: Trial) -> int | None:
    """The least value at which the index is chosen, by asking the planner."""
    with closing(trial.connect()) as session:

        def by_index(pages: int) -> bool:
            session.execute(f"BEGIN; SET LOCAL effective_cache_size = {pages}")
            plan = session.plan(QUERY)
            session.execute("ROLLBACK")
            return plan.uses("pgwb_by_key")

        pages = range(1, 2**27)
        least = bisect_left(pages, True, key=by_index)
    return 8192 * pages[least] if 0 < least < len(pages) else None


def build_gist(trial: Trial) -> float:
    with closing(trial.connect({"client_min_messages": "debug1"})) as session:
        session.execute("BEGIN")
        start = time.perf_counter()
        said = session.attempt(BUILD).notices
        seconds = time.perf_counter() - start
        session.execute("ROLLBACK")
    trial.note("buffered", any("buffered GiST build" in notice for notice in said))
    return seconds


def measure(trial: Trial) -> Readings:
    db = trial.db
    db.plan(QUERY)
    # Before the query runs: a sort takes work_mem, whatever this setting is.
    memory = [footprint.private for footprint in trial.backends.footprints([db.pid])]
    _, plan = (db.plan(QUERY, analyze=True) for _ in range(2))
    trial.note("plans", {"query": plan})
    trial.live.sample(done=2)
    with closing(trial.connect({"enable_sort": "off"})) as forced:
        index_cost = forced.plan(QUERY).top.cost
    return {
        SECONDS: plan.seconds,
        COST: plan.top.cost,
        INDEX_COST: index_cost,
        FLIP: flip_point(trial),
        GIST: build_gist(trial),
        PRIVATE: next(iter(memory), None),
    }


def report(run: Run, values: Values) -> Outcome:
    cases = sorted(
        first_server(run),
        key=lambda c: run.spec.cases[c][CACHE.name],
    )
    low, high = cases[0], cases[-1]
    flip = value(run, low, FLIP)
    lead = (
        f"The plan flips from a sort to the index at {CACHE.name} = {spelt(run, low, FLIP)}"
        if flip
        else f"No value of {CACHE.name} flips this query's plan"
    )
    ends = next((c for c in deciding(run) if (c.baseline, c.candidate) == (low, high)), None)
    timed = (
        f" The highest value was {ends.verdict} than the lowest (time {change(ends)})."
        if ends and ends.verdict in (Verdict.BETTER, Verdict.WORSE)
        else " No difference in execution time was shown."
    )
    memory = (
        f" A backend had {spelt(run, low, PRIVATE)} of private memory at the lowest value and "
        f"{spelt(run, high, PRIVATE)} at the highest."
    )
    rows = tuple(
        (
            run.spec.case_name(c),
            noted_plans(run, c)["query"].top.label,
            "buffered" if note(run, c, "buffered") else "plain",
        )
        for c in range(len(run.spec.cases))
    )
    same_cost = value(run, low, INDEX_COST) == value(run, high, INDEX_COST)
    still = (
        "The cost of the index scan did not change. Either the rows are stored in the index's "
        "order, or even the lowest value is larger than the table and its index."
    )
    return Outcome(
        headline=lead + on_server(run),
        conclusion=f"{lead}.{timed}{memory if value(run, low, PRIVATE) else ''}",
        charts=(
            curve_chart(
                run,
                COST,
                INDEX_COST,
                along=CACHE.name,
                log=2,
                title="The planner's estimated cost",
            ),
            curve_chart(run, SECONDS, along=CACHE.name, log=2, title="Measured execution time"),
            *workload_plan_charts(run),
            curve_chart(run, GIST, along=CACHE.name, log=2),
        ),
        tables=(
            Table.keyed("The plan in each case", ("Case", "Plan", "GiST build"), enumerate(rows)),
        ),
        advice=(
            Advice(
                "Try your own query with about three quarters of your RAM. It allocates nothing",
                "SET effective_cache_size = '12GB';\nEXPLAIN (ANALYZE, BUFFERS) SELECT …;",
            ),
        ),
        warnings=(Notice("mechanism", still),) if same_cost else (),
    )


def cost(case: CaseSpec) -> Cost:
    size = data_bytes(case.values)
    return Cost(
        prepare_seconds=0.2 + size / 30e6,
        trial_seconds=0.3 + size / 25e6,
        disk=1.3 * size,
        wal=size / 4,
        connections=2,
    )


EXPERIMENT = Experiment(
    id="effective-cache-size",
    question="What does effective_cache_size really change?",
    about=About(
        topic=Topic.INDEXES,
        summary=(
            "See where the plan flips to an index scan, and whether the query then gets faster."
        ),
        mechanism=(
            "The setting allocates nothing. It tells the planner how much of a table it may expect "
            "to stay cached while an index scan jumps about in it. The higher the value, the "
            "cheaper such a scan looks, until the value covers table and index. The plan that "
            "looks cheaper is not always the faster one. The build of a GiST index also reads it, "
            "to decide when to buffer."
        ),
        keywords=("tune", "planner", "cost", "setting", "parameter", "index scan", "cache"),
        publication=Publication(
            "Cybertec",
            "A higher value lowers the cost of an index scan over rows in random order, steers the "
            "build of GiST indexes, and allocates no memory.",
            "https://www.cybertec-postgresql.com/en/effective_cache_size-what-it-means-in-postgresql/",
        ),
        picture="curve",
    ),
    params=(*my_data.PARAMS, my_data.COLUMN, ROWS, CACHE, *controls.rounds()),
    metrics=(SECONDS, COST, INDEX_COST, FLIP, GIST, PRIVATE),
    cost=cost,
    data=DataSetup(data, location=my_data.location, shared=(CACHE.name,)),
    settings=settings,
    statements=(f"EXPLAIN ANALYZE {QUERY}", BUILD),
    measure=measure,
    report=report,
)
