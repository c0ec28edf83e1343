"""What does a connection really cost?"""

from statistics import fmean

from pgworkbench.analysis.report.charting import curve_chart, metrics_chart
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import first_server, narrowed, spelt, value
from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import PgbenchTables
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.kinds import ByteSize, Choice, Count
from pgworkbench.domain.experiment.needs import Finding, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value, plural, significant
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.experiments.shared.headlines import on_server

CONNECTIONS = Factor(
    "connections",
    "Connections",
    Count(1, 10_000),
    default=(5, 20, 50),
    quick=(5, 20),
    full=(10, 100, 500),
)
STATE = Factor("state", "State", Choice(("idle", "after-work")), default=("idle", "after-work"))
IN_WORDS = {"idle": "when idle", "after-work": "after running queries"}
MEMORY = Param(
    "memory",
    "Memory for connections",
    ByteSize(minimum=1024**2),
    default=8 * 1024**3,
    help="The RAM that is left after shared buffers and the operating system's cache.",
)

PRIVATE = Metric("private_bytes", "Private memory", Unit.BYTES, exact=True)
RSS = Metric("rss", "RSS", Unit.BYTES, exact=True)
PSS = Metric("pss", "PSS", Unit.BYTES, exact=True)
PAGE_TABLES = Metric("page_table_bytes", "Page tables", Unit.BYTES, exact=True)
RSS_SUM = Metric("rss_sum", "Sum of RSS", Unit.BYTES, exact=True)
PSS_SUM = Metric("pss_sum", "Sum of PSS", Unit.BYTES, exact=True)

SCALE = 2
# By the index, as a large sequential scan would stay in a small ring of buffers.
WORK = Sql("""
    SELECT sum(abalance) FROM pgbench_accounts WHERE aid <= 100000;
    SELECT max(filler) FROM (SELECT * FROM pgbench_accounts WHERE aid < 9000
        ORDER BY -aid) AS sorted;
    SELECT count(*) FROM information_schema.columns
""")
BY_INDEX = {"enable_seqscan": "off", "max_parallel_workers_per_gather": "0"}


def shows_shares(server: ServerFacts) -> Finding | None:
    if server.platform.has_procfs or not server.capabilities.local:
        return None
    message = f"{server.platform.name} tells neither PSS nor page tables, so they are left out."
    return Finding(Severity.LACKS, message, code="no-smaps")


def measure(trial: Trial) -> Readings:
    pids = []
    for number in range(trial[CONNECTIONS]):
        session = trial.connect(BY_INDEX)
        if trial[STATE] == "after-work":
            session.execute(WORK)
        pids.append(session.pid)
        if number % (trial[CONNECTIONS] // 20 + 1) == 0:
            trial.live.sample(done=trial[CONNECTIONS] // 20 + 1)
            trial.live.progress(number / trial[CONNECTIONS])
    if len(found := trial.backends.footprints(pids)) < len(pids):
        raise InvalidTrial("mechanism", "The memory of some backends could not be read.")
    shares = [each.pss for each in found if each.pss is not None]
    tables = [each.page_tables for each in found if each.page_tables is not None]
    if tables and not shares:
        trial.warn(
            "no-smaps", "PSS is not available: only the server's own account may read smaps."
        )
    return {
        PRIVATE: round(fmean(each.private for each in found)),
        RSS: round(fmean(each.rss for each in found)),
        PSS: round(fmean(shares)) if shares else None,
        PAGE_TABLES: round(fmean(tables)) if tables else None,
        RSS_SUM: sum(each.rss for each in found),
        PSS_SUM: sum(shares) or None,
    }


def report(run: Run, values: Values) -> Outcome:
    most = max(values[CONNECTIONS])
    cases = first_server(run, connections=most)
    last = cases[-1]
    own = {c: (value(run, c, PRIVATE) or 0) + (value(run, c, PAGE_TABLES) or 0) for c in cases}
    costs = [
        f"{format_value(own[c], Unit.BYTES)} {IN_WORDS[str(run.spec.cases[c][STATE.name])]}"
        for c in cases
    ]
    truth = value(run, last, PSS_SUM) or most * own[last]
    factor = significant((value(run, last, RSS_SUM) or 0) / truth, 2)
    fitting = int(values[MEMORY] / own[last])
    fullest = narrowed(run, connections=most)
    sums = [metric for metric in (RSS_SUM, PSS_SUM) if value(run, last, metric)]
    return Outcome(
        headline=(
            f"A connection costs {costs[-1]}{on_server(run)}, "
            f"while its RSS shows {spelt(run, last, RSS)}"
        ),
        conclusion=(
            f"A connection costs {listing(costs)}. The RSS of {plural(most, 'connection')} adds up "
            f"to {spelt(run, last, RSS_SUM)}, which is {factor} times what they really use. About "
            f"{fitting:,} connections fit in {format_value(values[MEMORY], Unit.BYTES)}, not "
            "counting work_mem and what your queries cache."
        ),
        charts=(
            metrics_chart(
                fullest, "backend", "One backend, by three measures", (RSS, PSS, PRIVATE)
            ),
            curve_chart(
                run,
                *sums,
                along=CONNECTIONS.name,
                title="How far the sum of RSS overstates memory use",
            ),
        ),
        advice=(
            Advice(
                "See the private memory of your own backends, as a superuser on Linux",
                "SELECT pid, state, substring(pg_read_file('/proc/' || pid || '/status', 0, "
                "9999, true)\n                             FROM "
                "'RssAnon:\\s*(\\d+)')::bigint AS kb\nFROM pg_stat_activity ORDER BY 3 DESC "
                "NULLS LAST LIMIT 20;",
            ),
        ),
        extras={"connections_that_fit": fitting},
    )


def cost(case: CaseSpec) -> Cost:
    each = 0.05 if case[STATE] == "after-work" else 0.012
    return Cost(
        prepare_seconds=0.7,
        trial_seconds=0.2 + case[CONNECTIONS] * each,
        disk=SCALE * pgbench_tables.BYTES_PER_SCALE,
        connections=case[CONNECTIONS],
    )


EXPERIMENT = Experiment(
    id="connection-memory",
    question="What does a connection really cost?",
    about=About(
        topic=Topic.MEMORY,
        summary="Most of the memory that top shows for a backend is shared. Measure the rest.",
        mechanism=(
            "A backend's RSS includes every page of shared buffers that it has ever touched, so "
            "the sum over all backends counts the same memory many times. PSS divides each shared "
            "page among the processes that use it, so its sum is right. What one more connection "
            "adds is its private memory and its page tables."
        ),
        keywords=("memory", "ram", "max_connections", "idle", "pool size", "rss", "oom", "sizing"),
        publication=Publication(
            "credativ",
            "Read from smaps, a connection's own memory is a small part of its RSS: the rest is "
            "shared.",
        ),
    ),
    params=(CONNECTIONS, STATE, MEMORY),
    metrics=(PRIVATE, RSS, PSS, PAGE_TABLES, RSS_SUM, PSS_SUM),
    across=None,
    needs=(needs.backend_memory, shows_shares),
    cost=cost,
    data=DataSetup((PgbenchTables(SCALE),), shared=(CONNECTIONS.name, STATE.name)),
    series=(SeriesKind("tps", "Connections per second", Unit.PER_SECOND, "tps"),),
    statements=(WORK,),
    measure=measure,
    report=report,
)
