"""A generator's output as a trial's result, and as evidence for the validity checks."""

from collections.abc import Sequence

from pgworkbench.domain.experiment.sql_kinds import MAX_SCRIPTS
from pgworkbench.domain.records.evidence import LoadSeen
from pgworkbench.domain.workload.load import Load, LoadResult, ScriptResult
from pgworkbench.loadgen.generator import Invocation, LoadOutput
from pgworkbench.loadgen.pgbench.scripts import round_trips
from pgworkbench.loadgen.summary import Summary
from pgworkbench.loadgen.worker.jobs import MixScript


def load_result(load: Load, output: LoadOutput, summary: Summary) -> LoadResult:
    log = output.log
    numbers: dict[str, int | None] = {"": None} if load.latencies else {}
    if load.latencies and len(load.scripts) > 1:
        numbers |= {script.name: n for n, script in enumerate(load.scripts) if log.count(n)}
    # A long trial logs only a sample.
    scale = summary.transactions / max(log.count(), 1)
    return LoadResult(
        tps=summary.tps or 0.0,
        # The summary rounds to a microsecond, which is 3% of a fast transaction.
        latency_ms=log.mean_ms() or summary.latency_ms or 0.0,
        stddev_ms=log.stddev_ms() or summary.latency_stddev_ms,
        transactions=summary.transactions,
        scripts={
            name: ScriptResult(
                round(log.count(n) * scale),
                log.mean_ms(n),
                log.stddev_ms(n),
                log.histogram(n) if (n or 0) < MAX_SCRIPTS else None,
            )
            for name, n in numbers.items()
        },
        replay=output.replay,
    )


def load_evidence(invocation: Invocation, output: LoadOutput, ticks: Sequence[float]) -> LoadSeen:
    """Describe a load for the validity checks, also one that aborted."""
    load, summary = invocation.load, output.summary or Summary()
    sent = [*map(round_trips, invocation.texts), *map(_statements_in, invocation.mix)]
    sent = sent or [1] * len(load.scripts)
    built_in = {"tpcb-like": 7, "simple-update": 5, "select-only": 1}
    statements = [n or built_in.get(s.builtin, 1) for n, s in zip(sent, load.scripts, strict=True)]
    weights = [script.weight for script in load.scripts]
    return LoadSeen(
        clients=load.clients,
        seconds=invocation.seconds,
        rate=load.rate,
        is_replay=load.replay is not None,
        builtins=tuple(script.builtin for script in load.scripts if script.builtin),
        scale=invocation.scale,
        round_trips=sum(n * w for n, w in zip(statements, weights, strict=True))
        / max(sum(weights), 1),
        tps=summary.tps,
        latency_ms=summary.latency_ms,
        lag_ms=summary.lag_ms,
        transactions=summary.transactions,
        failed=summary.failed,
        retried=summary.retried,
        skipped=summary.skipped,
        # A hundred are enough to see a trend.
        ticks=tuple(ticks[:: len(ticks) // 100 + 1]),
        busiest_thread=output.busiest_thread,
        all_threads=output.all_threads,
        hosts=output.hosts,
    )


def _statements_in(script: MixScript | None) -> int:
    return len(script.statements_for([low for low, _ in script.ranges])) if script else 0
