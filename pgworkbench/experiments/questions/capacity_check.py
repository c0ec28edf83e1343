"""Does this server hold my load?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pgworkbench.analysis.report.charting import curve_chart, groups
from pgworkbench.analysis.report.load_report import load_charts, load_tables
from pgworkbench.analysis.report.tables import estimate_cell, metric_column
from pgworkbench.analysis.report.wording import in_sentence, listing
from pgworkbench.analysis.statistics.estimates import estimate
from pgworkbench.analysis.statistics.intervals import short_of_rate
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.declaration import DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.kinds import Count, Number
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Guide
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, TPS, Metric
from pgworkbench.domain.records.outcome import FAILED_TRANSACTIONS, INVALID_TRIALS, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Column, Table
from pgworkbench.domain.units import format_value
from pgworkbench.domain.workload.load import Load
from pgworkbench.experiments.shared import workload

RATE = Factor(
    "rate",
    "Transactions per second to try",
    Count(1, 10_000_000),
    default=(500, 1000, 2000, 4000),
    quick=(500, 1000, 2000),
    help="Transactions arrive at random at this rate, whether or not the server keeps up.",
)
CLIENTS = replace(
    workload.CLIENTS, default=16, quick=4, help="Use the size of your connection pool."
)
TARGETS = {
    metric: Param(
        metric.name,
        f"Target for the {in_sentence(metric)}",
        Number(0, 3_600_000, "ms"),
        # A target that the user names takes the place of ours.
        default=(lambda values: 0.0 if {"p50_ms", "p95_ms"} & values.given else 20.0)
        if metric is P99
        else 0.0,
        help="Latency includes the wait for a free client. Use 0 for no target.",
        advanced=metric is not P99,
    )
    for metric in (P99, P95, P50)
}
MET, MISSED, OPEN = "met", "missed", "inconclusive"
FAILURES = (FAILED_TRANSACTIONS, INVALID_TRIALS)


def targets(values: Values) -> dict[Metric, float]:
    return {metric: values[param] for metric, param in TARGETS.items() if values[param]}


def load(case: CaseSpec) -> Load:
    return workload.load(case, rate=case[RATE])


def measure(trial: Trial) -> Readings:
    workload.run(trial, load(trial.case))
    return {}


def judge(run: Run, case: int, values: Values) -> str:
    """Whether a rate's targets were MET, MISSED or are still OPEN.

    They are met or missed only if the whole interval says so. A rate with failures is missed.
    """
    if any(case in c.cases for c in run.outcome.caveats if c.code in FAILURES):
        return MISSED
    rate, delivered = float(run.spec.cases[case][RATE.name]), estimate(run, case, TPS)
    duration = values[controls.DURATION]
    if delivered and short_of_rate(delivered.value, rate, duration * len(delivered.trials)):
        return MISSED
    found = [(estimate(run, case, metric), most) for metric, most in targets(values).items()]
    if any(e and e.low is not None and e.low > most for e, most in found):
        return MISSED
    return MET if all(e and e.high is not None and e.high <= most for e, most in found) else OPEN


def highest_held(verdicts: dict[int, str]) -> int | None:
    """The highest rate that met its targets. One above a rate that was missed does not count."""
    limit = min((rate for rate, verdict in verdicts.items() if verdict == MISSED), default=math.inf)
    return max((rate for rate, v in verdicts.items() if v == MET and rate < limit), default=None)


def sentence(name: str, verdicts: dict[int, str], goal: str) -> str:
    held = highest_held(verdicts)
    above = {rate: v for rate, v in sorted(verdicts.items()) if rate > (held or 0)}
    clauses = [
        f"{listing([f'{rate:,}/s' for rate in rates])} {words}"
        for verdict, words in ((OPEN, "would need more rounds"), (MISSED, "missed the target"))
        if (rates := [rate for rate, v in above.items() if v == verdict])
    ]
    lead = f"held {held:,} transactions per second" if held else "was not shown to hold any rate"
    return f"{name} {lead} with {goal}; {'; '.join(clauses) or 'no higher rate was tried'}."


def headline(held: Mapping[str, int | None], goal: str) -> str:
    """`held` is the highest rate that each server, or each value of a setting, held."""
    ranked = sorted(held, key=lambda name: -(held[name] or 0))
    most, least = held[ranked[0]], held[ranked[-1]]
    if not most:
        return f"No rate was shown to hold with {goal}"
    if most == least:
        who = "Every case" if ranked[1:] else "The server"
        return f"{who} held {most:,} transactions per second with {goal}"
    other = f"{least:,}" if least else "no rate"
    return f"{ranked[0]} was shown to hold {most:,} TPS, and {ranked[-1]} {other}"


def report(run: Run, values: Values) -> Outcome:
    wanted = targets(values)
    goal = listing([f"{in_sentence(m)} under {format_value(t, m.unit)}" for m, t in wanted.items()])
    sentences, rows, extras, highest = [], [], [], {}
    for name, cases in groups(run, run.spec.axis(RATE.name)):
        rates = {rate: c for rate, c in zip(values[RATE], cases, strict=True) if c is not None}
        verdicts = {rate: judge(run, case, values) for rate, case in rates.items()}
        sentences.append(sentence(name, verdicts, goal))
        highest[name] = highest_held(verdicts)
        for rate, case in rates.items():
            figures = [estimate_cell(estimate(run, case, m)) for m in (TPS, *wanted)]
            rows.append((case, (run.spec.case_name(case), *figures, verdicts[rate])))
            held = rate == highest[name]
            extras.append({"factors": run.spec.cases[case], "result": verdicts[rate], "best": held})
    guides = [Guide(f"Target for the {in_sentence(m)}", most) for m, most in wanted.items()]
    title = "Latency at each requested rate"
    charts = (
        curve_chart(run, P99, P95, P50, along=RATE.name, title=title, guides=guides),
        curve_chart(run, TPS, along=RATE.name, title="TPS achieved at each requested rate"),
    )
    columns: Sequence[Column | str] = (
        "Case",
        Column("Achieved", TPS.unit),
        *map(metric_column, wanted),
        "Target",
    )
    return Outcome(
        headline=headline(highest, goal if len(wanted) == 1 else "every latency target met"),
        conclusion=" ".join(sentences),
        charts=(*charts, *load_charts(run)),
        tables=(Table.keyed("Each rate against the target", columns, rows), *load_tables(run)),
        extras={"rates": extras},
    )


def check(values: Values) -> None:
    if not targets(values):
        raise values.problem(P99.name, "No latency target is set.", "Give one, such as p99_ms=20.")
    workload.check(values)


EXPERIMENT = Experiment(
    id="capacity-check",
    question="Does this server hold my load?",
    about=About(
        topic=Topic.OWN,
        summary="Step up a fixed arrival rate until the latency misses your target.",
        mechanism=(
            "Real users do not wait for each other. A benchmark that sends the next transaction "
            "only when the last one is back slows down with the server, and so hides its stalls. "
            "Here transactions arrive at a fixed rate, and their time in the queue counts. A rate "
            "holds when the whole 95% interval of the latency lies under the target."
        ),
        keywords=("capacity", "load test", "stress", "sizing", "sla", "p99", "tps", "throughput"),
        picture="curve",
    ),
    params=(
        RATE,
        *TARGETS.values(),
        workload.SCRIPTS,
        *workload.DATA_PARAMS,
        CLIENTS,
        workload.PROTOCOL,
        *controls.load_time(),
        *controls.rounds(),
        workload.SETTINGS,
        controls.SCOPE,
    ),
    check=check,
    metrics=(P99, P95, P50, LATENCY, TPS, workload.WAL, workload.TEMP),
    axes=workload.setting_axes,
    across=None,
    cost=workload.cost,
    data=DataSetup(
        workload.data,
        location=workload.location,
        shared=lambda values: [RATE.name, *workload.varied_settings(values)],
        writes=workload.writes,
    ),
    settings=workload.settings,
    statements=lambda case: [load(case)],
    measure=measure,
    report=report,
)
