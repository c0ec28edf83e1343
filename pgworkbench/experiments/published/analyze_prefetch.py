"""Does prefetching speed up ANALYZE?"""

from pgworkbench.analysis.report.charting import bar_chart, groups, interval_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.wording import change, tie_sentence
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import spelt
from pgworkbench.analysis.statistics.winners import best, find_winner
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import PgbenchTables
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Count, PgbenchScale
from pgworkbench.domain.experiment.needs import Finding, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.experiments.shared.headlines import on_server, was_warned

LEVELS = (0, 1, 5, 10, 20, 50, 100, 500)
CONCURRENCY = Factor(
    "maintenance_io_concurrency",
    "maintenance_io_concurrency",
    Count(0, 1000),
    default=LEVELS,
    quick=(0, 10, 100),
)
SCALE = Param("scale", "Size of the data", PgbenchScale(), default=50, quick=10, full=1000)
TARGET = Param(
    "statistics_target",
    "Statistics target",
    Count(1, 10_000),
    default=lambda values: 1000 if values[SCALE] >= 1000 else max(values[SCALE] // 5, 1),
    help=(
        "ANALYZE samples 300 pages per unit. Keep the sample a small part of the table, or the "
        "kernel's read-ahead hides the effect."
    ),
)
SECONDS = Metric("seconds", "Time for ANALYZE", Unit.SECONDS, Better.LOWER)
READ = Metric("read_bytes", "Read from disk", Unit.BYTES, exact=True)

ANALYZE = "ANALYZE pgbench_accounts"
FIRST_FILE = "SELECT pg_relation_filepath('pgbench_accounts')"
# From 18 on other processes read for a backend, so all of them count.
BYTES_READ = r"""
    SELECT sum(substring(pg_read_file('/proc/' || pid || '/io', 0, 4096, true)
                         FROM '\nread_bytes: (\d+)')::bigint)::bigint
    FROM pg_stat_activity
"""
PUBLICATION = Publication(
    "credativ",
    "At scale 1000, 13 took about 20 s whatever the setting. 14 took 24.7 s at 0, 5.8 s at 10 and "
    "2.8 s at 500.",
    "https://www.credativ.de/en/blog/postgresql-en/quick-benchmark-analyze-vs-maintenance_io_concurrency-reduce-replication-lag/",
)
PUBLISHED = {
    "13": (19.6, 21.6, 19.6, 21.1, 21.5, 20.5, 20.2, 20.5),
    "14": (24.7, 29.8, 8.7, 5.8, 4.1, 3.4, 3.0, 2.8),
}


def settings(case: CaseSpec) -> dict[str, str]:
    return {
        CONCURRENCY.name: str(case[CONCURRENCY]),
        "default_statistics_target": str(case[TARGET]),
    }


def can_evict(server: ServerFacts) -> Finding | None:
    if server.platform.evicts_files:
        return None
    message = f"This run needs a cold cache, and {server.platform.name} lets no program empty it."
    return Finding(Severity.BLOCKS, message, "Run it on Linux.")


def restart_cold(trial: Trial) -> None:
    """Empty shared buffers, and drop the table's files from the system's cache."""
    first = trial.sandbox.data_folder / trial.db.value(FIRST_FILE)
    segments_and_forks = first.parent.glob(f"{first.name}[._]*")
    with trial.sandbox.stopped(evict=[first, *segments_and_forks]):
        pass


def bytes_read(trial: Trial) -> int | None:
    """What the server's processes have really read from disk so far, if that can be told."""
    found = trial.db.attempt(BYTES_READ).rows
    return found[0][0] if found else None


def measure(trial: Trial) -> Readings:
    sampled = min(300 * trial[TARGET] * 8192, trial.db.size("pgbench_accounts").table)
    restart_cold(trial)
    db, before = trial.db, bytes_read(trial)
    seconds = db.execute(ANALYZE)
    after = bytes_read(trial)
    read = None if before is None or after is None else after - before
    if read is None or read < sampled / 2:
        why = "disk reads cannot be counted" if read is None else "the table stayed in memory"
        trial.warn("cache-warm", f"This machine cannot show the effect on a cold cache: {why}.")
    return {SECONDS: seconds, READ: read}


def headline(run: Run) -> str:
    if gain := best(run, deciding(run)):
        before, after = (spelt(run, case, SECONDS) for case in (gain.baseline, gain.candidate))
        setting = f"{CONCURRENCY.name} = {run.spec.cases[gain.candidate][CONCURRENCY.name]}"
        return f"{setting} cuts ANALYZE from {before} to {after}{on_server(run, gain.candidate)}"
    doubt = "; the cache may have been warm" if was_warned(run, "cache-warm") else ""
    return f"{CONCURRENCY.name} was not shown to speed up ANALYZE{doubt}"


def report(run: Run, values: Values) -> Outcome:
    findings = []
    for server, cases in groups(run, run.spec.axis(CONCURRENCY.name)):
        found = find_winner(run, [c for c in deciding(run) if c.candidate in cases])
        if not found:
            findings.append(f"On {server}, no value was shown to beat {values[CONCURRENCY][0]}.")
            continue
        gain = found.comparison
        findings.append(
            f"On {server}, ANALYZE fell from {spelt(run, gain.baseline, SECONDS)} to "
            f"{spelt(run, gain.candidate, SECONDS)} at "
            f"{run.spec.cases[gain.candidate][CONCURRENCY.name]} ({change(gain)})."
        )
        if found.tied:
            findings.append(tie_sentence(run, found))
    theirs = {v: dict(zip(map(str, LEVELS), times, strict=True)) for v, times in PUBLISHED.items()}
    ours = bar_chart(run, SECONDS, along=CONCURRENCY.name, title="ANALYZE on a cold cache")
    charts = with_published(ours, theirs, PUBLICATION, alike=values[SCALE] == 1000, at="scale 1000")
    winner = best(run, deciding(run))
    level = run.spec.cases[winner.candidate][CONCURRENCY.name] if winner else None
    sql = f"SET {CONCURRENCY.name} = {level};\nANALYZE;"
    return Outcome(
        headline=headline(run),
        conclusion=" ".join(findings),
        charts=tuple(filter(None, [*charts, interval_chart(run)])),
        advice=(Advice("For the ANALYZE after an upgrade or a restore", sql),) if winner else (),
    )


def cost(case: CaseSpec) -> Cost:
    scale = case[SCALE]
    return Cost(
        prepare_seconds=0.2 + scale * pgbench_tables.SECONDS_PER_SCALE,
        trial_seconds=0.4 + case[TARGET] * 0.04,
        disk=scale * pgbench_tables.BYTES_PER_SCALE,
    )


EXPERIMENT = Experiment(
    id="analyze-prefetch",
    question="Does prefetching speed up ANALYZE?",
    about=About(
        topic=Topic.OPERATIONS,
        summary=(
            "Time ANALYZE on a cold cache, as after an upgrade, with more and more prefetching."
        ),
        mechanism=(
            "ANALYZE reads pages that are scattered over the whole table. Up to PostgreSQL 13 it "
            "waits for each one before it asks for the next. From 14 on it tells the kernel which "
            "pages are coming, as many as maintenance_io_concurrency allows, so a disk that can do "
            "several reads at once finishes far sooner. Each trial restarts the sandbox and evicts "
            "the table from the operating system's cache."
        ),
        keywords=("maintenance_io_concurrency", "statistics", "pg_upgrade", "tune", "slow", "i/o"),
        publication=PUBLICATION,
    ),
    params=(CONCURRENCY, SCALE, TARGET, *controls.rounds(quick=4)),
    sandboxes=SandboxSetup(("13", "14"), settings={"autovacuum": "off"}),
    metrics=(SECONDS, READ),
    across=(CONCURRENCY.name,),
    needs=(
        needs.sandbox("restarts the server to empty its cache"),
        can_evict,
        needs.version(13, "maintenance_io_concurrency"),
    ),
    cost=cost,
    data=DataSetup(lambda case: [PgbenchTables(case[SCALE])], shared=(CONCURRENCY.name,)),
    settings=settings,
    statements=(ANALYZE,),
    measure=measure,
    report=report,
)
