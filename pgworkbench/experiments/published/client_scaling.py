"""Where does throughput peak, and does it collapse?"""

from typing import NamedTuple

from pgworkbench.analysis.report.charting import curve_chart, groups, interval_chart
from pgworkbench.analysis.report.headline import bare_claim
from pgworkbench.analysis.report.published import published_line
from pgworkbench.analysis.report.waits import waits_chart
from pgworkbench.analysis.report.wording import change, conclude
from pgworkbench.analysis.statistics.comparisons import compare_pair, deciding
from pgworkbench.analysis.statistics.estimates import value
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, PgbenchTables
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Choice, Count, PgbenchScale
from pgworkbench.domain.experiment.needs import Finding, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import LATENCY, TPS
from pgworkbench.domain.records.outcome import Advice, Comparison, Outcome, Verdict
from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.domain.workload.load import Load, builtin
from pgworkbench.experiments.shared.headlines import clearest

WORKLOAD = Param(
    "workload",
    "Workload",
    Choice(
        ("txid", "select-only", "tpcb-like"),
        {"txid": "SELECT txid_current(); this uses up transaction IDs for good"},
    ),
    default=lambda values: "txid" if values.sandboxes_only else "select-only",
)
CLIENTS = Factor(
    "clients",
    "Clients",
    Count(1, 10_000),
    default=(1, 2, 4, 8, 16, 32, 64),
    quick=(1, 4, 16),
    full=(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1536),
)
SCALE = Param(
    "scale",
    "Size of the data",
    PgbenchScale(),
    default=10,
    quick=1,
    full=100,
    applies=lambda values: values[WORKLOAD] != "txid",
)
TXID = Script("txid", "SELECT txid_current();")
CORES_TO_COLLAPSE = 8
PUBLISHED_AT_1536 = {"15.5": 65_000, "15.6": 300_000}
PUBLICATION = Publication(
    "credativ",
    "On 20 cores, 15.5 and 15.6 were equal up to 128 clients and peaked near 650,000 TPS. At "
    "1,536 clients 15.5 fell to about 65,000, while 15.6, with a fix for lock contention, held "
    "about 300,000.",
    "https://www.credativ.de/en/blog/postgresql-en/quick-benchmark-postgresql-2024q1-release-performance-improvements/",
)


def load(case: CaseSpec) -> Load:
    if case[WORKLOAD] == "txid":
        return Load((TXID,), case[CLIENTS], protocol="prepared")
    return Load((builtin(case[WORKLOAD]),), case[CLIENTS])


def data(case: CaseSpec) -> list[DataStep]:
    return [] if case[WORKLOAD] == "txid" else [PgbenchTables(case[SCALE])]


def measure(trial: Trial) -> Readings:
    result = trial.run_load(load(trial.case))
    return {TPS: result.tps, LATENCY: result.latency_ms}


def enough_cores(server: ServerFacts) -> Finding | None:
    if server.cores is None or server.cores >= CORES_TO_COLLAPSE:
        return None
    return Finding(
        Severity.NOTE,
        f"With {plural(server.cores, 'core')}, this machine is too small to show the published "
        "collapse, which came from 20 cores contending for one lock. It can still show its own "
        "peak.",
        code="few-cores",
    )


class Curve(NamedTuple):
    """One server's highest throughput, and what became of it at the most clients."""

    tps: str
    clients: int
    most_clients: int
    # The fewest clients whose throughput cannot be told from the highest, if any.
    tied_from: int | None
    # The most clients against the peak, if they are worse.
    fall: Comparison | None


def curve_of(run: Run, cases: list[int]) -> Curve:
    clients = {case: int(run.spec.cases[case][CLIENTS.name]) for case in cases}
    peak, last = (
        max(cases, key=lambda c: value(run, c, TPS) or 0),
        max(cases, key=clients.__getitem__),
    )

    def against_peak(case: int) -> Comparison | None:
        # The peak was picked after a look, so every level that could have been picked is counted.
        return compare_pair(run, TPS, (peak, case), len(cases) - 1)

    fewer = filter(None, (against_peak(case) for case in cases if clients[case] < clients[peak]))
    tied = [clients[c.candidate] for c in fewer if c.low and c.verdict is not Verdict.WORSE]
    end = None if peak == last else against_peak(last)
    return Curve(
        f"{format_value(value(run, peak, TPS), Unit.COUNT)} TPS",
        clients[peak],
        clients[last],
        min(tied, default=None),
        end if end and end.verdict is Verdict.WORSE else None,
    )


def claim(curve: Curve) -> str:
    best = f"{curve.tps} with {plural(curve.clients, 'client')}"
    if curve.tied_from:
        best += f" (tied with {curve.tied_from:,})"
    if curve.fall:
        return f"peaked at {best}, and fell at {curve.most_clients:,}"
    if curve.clients == curve.most_clients:
        return f"reached {best}, the most that were tried"
    return f"reached {best}; no fall was shown at {curve.most_clients:,}"


def sentence(name: str, curve: Curve) -> str:
    return f"{name} {claim(curve)}{f' ({change(curve.fall)})' if curve.fall else ''}."


def headline(run: Run, curves: list[Curve]) -> str:
    if len(curves) == 1:
        return f"Throughput {claim(curves[0])}"
    if not (found := clearest(run, deciding(run))):
        return "No difference between the servers was shown at any number of clients"
    clients = int(run.spec.cases[found.candidate][CLIENTS.name])
    return f"{bare_claim(run, found)} with {plural(clients, 'client')}"


def report(run: Run, values: Values) -> Outcome:
    lines = groups(run, run.spec.axis(CLIENTS.name))
    curves = {name: curve_of(run, [c for c in cases if c is not None]) for name, cases in lines}
    conclusion = " ".join(sentence(name, curve) for name, curve in curves.items())
    if len(lines) > 1:
        alike = all(c.verdict in (Verdict.EQUIVALENT, Verdict.INCONCLUSIVE) for c in deciding(run))
        conclusion += (
            " No difference between the servers was shown." if alike else f" {conclude(run)}"
        )
    published = [
        published_line(f"{name}, 20 cores", {1536: tps}, slot)
        for slot, (name, tps) in enumerate(PUBLISHED_AT_1536.items())
        if values[WORKLOAD] == "txid" and max(values[CLIENTS]) >= 1024
    ]
    throughput = curve_chart(
        run,
        TPS,
        along=CLIENTS.name,
        log=2,
        title=f"Throughput by number of clients ({values[WORKLOAD]})",
        extra=published,
        credit=PUBLICATION.chart_credit if published else "",
    )
    latency = curve_chart(run, LATENCY, along=CLIENTS.name, log=2)
    return Outcome(
        headline=headline(run, list(curves.values())),
        conclusion=conclusion,
        charts=tuple(filter(None, [throughput, waits_chart(run), latency, interval_chart(run)])),
        advice=(
            Advice(
                "Count your active sessions by wait event. If they exceed the peak, use a pooler",
                "SELECT wait_event_type, wait_event, count(*) FROM pg_stat_activity\n"
                "WHERE state = 'active' GROUP BY 1, 2 ORDER BY 3 DESC;",
            ),
        ),
    )


def cost(case: CaseSpec) -> Cost:
    seconds, workload = case[controls.DURATION] + case[controls.WARMUP], case[WORKLOAD]
    scale = 0 if workload == "txid" else case[SCALE]
    xids = seconds * {"txid": 30_000, "tpcb-like": 1000}.get(workload, 0) * min(case[CLIENTS], 8)
    return Cost(
        prepare_seconds=0.1 + scale * pgbench_tables.SECONDS_PER_SCALE,
        trial_seconds=seconds + 0.1 + case[CLIENTS] * 0.004,
        disk=scale * pgbench_tables.BYTES_PER_SCALE,
        wal=xids * (40 if workload == "txid" else 600),
        xids=xids,
        connections=case[CLIENTS],
    )


EXPERIMENT = Experiment(
    id="client-scaling",
    question="Where does throughput peak, and does it collapse?",
    about=About(
        topic=Topic.MEMORY,
        summary="Add clients until throughput stops rising, and see whether it then falls.",
        mechanism=(
            "Throughput rises with clients until the cores are busy. Beyond that, sessions mostly "
            "wait for each other, and where they all want the same lock the total can fall far "
            "below the peak. The peak tells you how large a connection pool should be."
        ),
        keywords=("tps", "concurrency", "pool size", "max_connections", "contention", "lock"),
        publication=PUBLICATION,
        picture="curve",
    ),
    params=(WORKLOAD, CLIENTS, SCALE, *controls.load_time(5, 1, 5), *controls.rounds()),
    sandboxes=SandboxSetup(("15.5", "15.6")),
    metrics=(TPS, LATENCY),
    across=(SERVER,),
    needs=lambda case: [enough_cores] if case[WORKLOAD] == "txid" else [],
    cost=cost,
    data=DataSetup(data, shared=(CLIENTS.name,), writes=lambda case: case[WORKLOAD] == "tpcb-like"),
    statements=lambda case: [load(case)],
    measure=measure,
    report=report,
)
