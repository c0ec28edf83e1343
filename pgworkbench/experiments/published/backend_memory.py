"""Does this session leak?"""

from collections.abc import Iterator

from pgworkbench.analysis.report.charting import bar_chart, traces_chart
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import note, spelt, value
from pgworkbench.analysis.statistics.fitting import fit_line
from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, DryRun, Vacuum
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataLocation,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import Choice, Count
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.sql_kinds import SqlText
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Scale
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value

VARIANTS = {
    "prepared-statements": ("keep", "deallocate"),
    "jit-inlining": ("inlining", "no-inlining"),
    "custom": ("custom",),
}
SCENARIO = Param("scenario", "Scenario", Choice(tuple(VARIANTS)), default="prepared-statements")


def uses_jit(values: Values) -> bool:
    return values[SCENARIO] == "jit-inlining"


def is_custom(values: Values) -> bool:
    return values[SCENARIO] == "custom"


VARIANT = Factor(
    "variant",
    "Variants",
    Choice(sum(VARIANTS.values(), ())),
    default=lambda values: VARIANTS[values[SCENARIO]],
    advanced=True,
)
ITERATIONS = Param(
    "iterations",
    "Iterations",
    Count(20, 100_000_000),
    default=lambda values: 1000 if uses_jit(values) else 3000,
    quick=lambda values: 240 if uses_jit(values) else 600,
    full=5000,
    help="The first half is warm-up: a healthy backend also grows while its caches fill.",
)
ROWS = Param("rows", "Rows", Count(), default=100, full=100_000, applies=uses_jit)
SETUP = Param("setup", "Set-up SQL", SqlText("setup"), default=Script("setup"), applies=is_custom)
SQL = Param("sql", "SQL to repeat", SqlText("sql"), default=Script("sql"), applies=is_custom)

GROWTH = Metric(
    "growth_per_iteration", "Growth per iteration", Unit.BYTES, Better.LOWER, exact=True
)
RSS_START = Metric("rss_start", "RSS at the start", Unit.BYTES, exact=True)
RSS_END = Metric("rss_end", "RSS at the end", Unit.BYTES, exact=True)
PRIVATE = SeriesKind("private_by_iteration", "Private memory", Unit.BYTES)

PREPARE = Sql("""
    PREPARE lookup_{number} AS
    SELECT c.relname, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = 'pg_am';
    EXECUTE lookup_{number}
""")
DEALLOCATE = Sql("DEALLOCATE lookup_{number}")
JIT_TABLE = Sql("""
    CREATE TABLE item AS SELECT n AS id, n % 100 AS kind FROM generate_series(1, {rows}) AS n
""")
JIT_QUERY = Sql("""
    SELECT (SELECT count(*) FROM item b WHERE b.id = a.id),
           (SELECT count(*) FROM item c WHERE c.kind = a.kind)
    FROM item a WHERE a.id <= 10
""")
SAMPLES = 60
# malloc takes memory in steps of about 132 kB: a step or two prove nothing.
LEAST_GROWTH = 512 * 1024
# A healthy backend climbs for about this many compiled queries.
JIT_WARMUP = 100


def settings(case: CaseSpec) -> dict[str, str]:
    if not uses_jit(case.values):
        return {}
    inline = "0" if case[VARIANT] == "inlining" else "-1"
    costs = {
        "jit_above_cost": "0",
        "jit_inline_above_cost": inline,
        "jit_optimize_above_cost": "-1",
    }
    return {"jit": "on", **costs}


def iteration(case: CaseSpec) -> list[Sql | str]:
    if is_custom(case.values):
        return [case[SQL].sql]
    if uses_jit(case.values):
        return [JIT_QUERY]
    return [PREPARE, DEALLOCATE] if case[VARIANT] == "deallocate" else [PREPARE]


def data(case: CaseSpec) -> Iterator[DataStep]:
    if uses_jit(case.values):
        yield from (JIT_TABLE, Vacuum())
    elif is_custom(case.values):
        if case[SETUP].sql:
            yield case[SETUP]
        yield DryRun((case[SQL],))


def measure(trial: Trial) -> Readings:
    db, total, steps = trial.db, trial[ITERATIONS], iteration(trial.case)
    if uses_jit(trial.case.values):
        plan = db.plan(JIT_QUERY, analyze=True)
        if not plan.jit_functions or plan.jit_inlined != (trial[VARIANT] == "inlining"):
            raise InvalidTrial(
                "mechanism", "EXPLAIN shows that the query was not compiled as asked."
            )
    start, batch = trial.backends.memory(db.pid), -(-total // SAMPLES)
    points = [(0, start)]
    trial.live.sample()
    for done in range(0, total, batch):
        last = min(done + batch, total)
        for number in range(done, last):
            for statement in steps:
                db.execute(statement, number=number)
        trial.live.sample(done=last - done)
        points.append((last, trial.backends.memory(db.pid)))
        trial.live.progress(last / total)
    for number, memory in points:
        trial.live.trace(PRIVATE, number, memory.private)
    warm = [(number, memory.private) for number, memory in points if number >= total / 2]
    growth, _ = fit_line(*zip(*warm, strict=True))
    trial.note("grows", growth * total / 2 > LEAST_GROWTH)
    if is_too_short(trial.case.values):
        trial.warn(
            "not-steady", f"JIT needs {2 * JIT_WARMUP} iterations to tell warm-up from a leak."
        )
    return {GROWTH: round(growth), RSS_START: start.rss, RSS_END: points[-1][1].rss}


def is_too_short(values: Values) -> bool:
    return uses_jit(values) and values[ITERATIONS] / 2 < JIT_WARMUP


def headline(run: Run, values: Values) -> str:
    cases = range(len(run.spec.cases))
    if is_too_short(values):
        return f"{values[ITERATIONS]:,} iterations are too few to tell JIT's warm-up from a leak"
    if not (growing := [case for case in cases if note(run, case, "grows")]):
        return f"The backend's private memory stayed flat over {values[ITERATIONS]:,} iterations"
    worst = max(growing, key=lambda case: value(run, case, GROWTH) or 0)
    claim = f"Memory grows by {spelt(run, worst, GROWTH)} per iteration"
    if len(cases) > 1:
        claim += f' with "{run.spec.case_name(worst)}"'
    if len(flat := [case for case in cases if case not in growing]) == 1:
        claim += f', and stays flat with "{run.spec.case_name(flat[0])}"'
    return claim


def report(run: Run, values: Values) -> Outcome:
    findings = []
    for case in range(len(run.spec.cases)):
        rate = format_value(value(run, case, GROWTH), Unit.BYTES)
        verdict = f"grows by {rate} per iteration" if note(run, case, "grows") else "stays flat"
        findings.append(f'{verdict} with "{run.spec.case_name(case)}"')
    return Outcome(
        headline=headline(run, values),
        conclusion=f"Over {values[ITERATIONS]:,} iterations, private memory {listing(findings)}.",
        charts=(
            traces_chart(
                run, PRIVATE, Scale("Iterations", Unit.COUNT), "Private memory of one backend"
            ),
            bar_chart(run, GROWTH, along="variant", title="Growth per iteration, after warm-up"),
        ),
        advice=(
            Advice(
                "In the session that grows, see where its memory is (14 and later)",
                "SELECT name, count(*), pg_size_pretty(sum(total_bytes))\n"
                "FROM pg_backend_memory_contexts\n"
                "GROUP BY 1 ORDER BY sum(total_bytes) DESC LIMIT 10;",
            ),
        ),
    )


def statements(case: CaseSpec) -> list[DeclaredStep]:
    if is_custom(case.values):
        return [case[SQL]]
    return [step.given(number=0) for step in iteration(case) if isinstance(step, Sql)]


def check(values: Values) -> None:
    if not set(values[VARIANT]) <= set(own := VARIANTS[values[SCENARIO]]):
        message = f"The variants of {values[SCENARIO]} are {listing(own)}."
        raise values.problem(VARIANT.name, message)
    if is_custom(values) and not values[SQL].sql:
        raise values.problem(SQL.name, "The custom scenario has no SQL.", "Give the SQL to repeat.")


def cost(case: CaseSpec) -> Cost:
    each = 0.04 + case[ROWS] * 1e-6 if uses_jit(case.values) else 0.0012
    disk = 40 * case[ROWS] if uses_jit(case.values) else 0
    return Cost(prepare_seconds=0.1, trial_seconds=0.3 + case[ITERATIONS] * each, disk=disk)


EXPERIMENT = Experiment(
    id="backend-memory",
    question="Does this session leak?",
    about=About(
        topic=Topic.MEMORY,
        summary="Repeat a statement in one connection and watch that backend's own memory.",
        mechanism=(
            "A backend's RSS rises whenever it touches shared buffers, so RSS alone proves "
            "nothing. A leak shows in private memory that keeps growing once the caches are warm. "
            "Statements that are prepared and never deallocated do that on every version; JIT "
            "inlining did it until it was fixed."
        ),
        keywords=("memory leak", "oom", "out of memory", "rss", "jit", "prepared statements"),
        publication=Publication(
            "credativ",
            "Over 5,000 executions of a query compiled with inlining, a backend of 15.5 grew from "
            "100 to 600 MB, while one of 15.6 stayed near 100 MB.",
        ),
        picture="lines",
    ),
    params=(SCENARIO, ITERATIONS, ROWS, SETUP, SQL, VARIANT),
    check=check,
    metrics=(GROWTH, RSS_START, RSS_END),
    across=None,
    needs=lambda case: (
        [needs.backend_memory, needs.jit] if uses_jit(case.values) else [needs.backend_memory]
    ),
    cost=cost,
    data=DataSetup(
        data,
        location=lambda values: (
            DataLocation.DATABASE_IF_ALLOWED if is_custom(values) else DataLocation.SCHEMA
        ),
        shared=("variant",),
    ),
    settings=settings,
    series=(PRIVATE, SeriesKind("tps", "Iterations per second", Unit.PER_SECOND, "tps")),
    statements=statements,
    measure=measure,
    report=report,
)
