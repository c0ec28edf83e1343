"""How small a change can this machine detect?"""

import math
from collections.abc import Sequence
from statistics import stdev

from pgworkbench.analysis.report.charting import interval_chart, subtitle
from pgworkbench.analysis.report.wording import in_sentence
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import by_round, valid_trials
from pgworkbench.analysis.statistics.intervals import MAX_ROUNDS, rounds_to_detect
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.declaration import DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Line, LineChart, Scale
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Outcome, Verdict
from pgworkbench.domain.records.runs import Axis, Run
from pgworkbench.domain.records.tables import Column, Table
from pgworkbench.domain.units import Unit, significant
from pgworkbench.experiments.shared import workload
from pgworkbench.experiments.shared.headlines import on_server

PERCENTS = (1, 5, 10)
TOO_FEW = "It takes at least two complete rounds to measure the noise"


def measure(trial: Trial) -> Readings:
    workload.run(trial, workload.load(trial.case))
    return {}


def rounds_chart(run: Run, metric: Metric) -> LineChart:
    cases = range(len(run.spec.cases))
    found = [sorted(by_round(valid_trials(run, case), metric).items()) for case in cases]
    lines = [
        Line(
            name=run.spec.case_name(case),
            colour=case,
            x=tuple(number + 1 for number, _ in points),
            y=tuple(value for _, value in points),
        )
        for case, points in enumerate(found)
    ]
    return LineChart(
        name="rounds",
        title="The same case against itself",
        subtitle=subtitle(run, Metric(metric.name, metric.label, metric.unit, exact=True)),
        series=tuple(lines),
        x=Scale("Round", Unit.COUNT),
        y=Scale(metric.label, metric.unit),
    )


def report(run: Run, values: Values) -> Outcome:
    metric = workload.metrics(values)[0]
    sentences, headlines, rows, extras = [], [], [], []
    for pair in deciding(run):
        a, b = (by_round(valid_trials(run, c), metric) for c in (pair.baseline, pair.candidate))
        if len(logs := [math.log(b[number] / a[number]) for number in a.keys() & b.keys()]) < 2:
            continue
        spread, name = stdev(logs), run.spec.cases[pair.baseline]["server"]
        needed = {p: rounds_to_detect(math.log1p(p / 100), spread) for p in PERCENTS}
        one, five, ten = (f"{n:,}" if n else f"over {MAX_ROUNDS:,}" for n in needed.values())
        percent = f"{significant(100 * spread, 2)}%"
        sentences.append(
            f"On {name}, identical trials typically differ by {percent} in {in_sentence(metric)}. "
            f"Detecting a change of 10% takes {ten} rounds, 5% takes {five}, and 1% takes {one}."
        )
        headlines.append(
            f"Identical trials differ by about {percent}{on_server(run, pair.baseline)}; "
            f"detecting a 5% change takes {five} rounds"
        )
        if pair.verdict in (Verdict.BETTER, Verdict.WORSE):
            sentences.append(
                "The two identical cases seemed to differ, which happens by chance in one run "
                "out of twenty."
            )
        counts = (count or f"over {MAX_ROUNDS:,}" for count in needed.values())
        # Two figures, as in the sentence: it is a rough one.
        rows.append((name, (str(name), float(f"{100 * spread:.2g}"), *counts)))
        rounds = {str(percent): count for percent, count in needed.items()}
        extras.append({"server": name, "spread": spread, "rounds_needed": rounds})
    columns: Sequence[Column | str] = (
        "Server",
        Column("Spread", Unit.PERCENT),
        *(Column(f"Rounds for {percent}%", Unit.COUNT) for percent in PERCENTS),
    )
    return Outcome(
        headline=headlines[0] if headlines else TOO_FEW,
        conclusion=" ".join(sentences) or f"{TOO_FEW}.",
        charts=tuple(filter(None, [rounds_chart(run, metric), interval_chart(run)])),
        tables=(
            Table.keyed("Rounds needed for an 80% chance of detecting a change", columns, rows),
        ),
        extras={"noise": extras},
    )


EXPERIMENT = Experiment(
    id="noise-check",
    question="How small a change can this machine detect?",
    about=About(
        topic=Topic.OWN,
        summary="Run one case against itself, to learn how many rounds a real question needs.",
        mechanism=(
            "Two runs of the same workload never agree exactly. Other processes, caches, CPU "
            "clocks and the kernel all add noise, and a single run cannot show a gain that is "
            "smaller than that noise. This experiment measures the noise between paired trials, "
            "and works out how many rounds it takes to detect a change of 1%, 5% or 10%."
        ),
        keywords=("noise", "variance", "jitter", "repeatable", "benchmark", "baseline", "a/a test"),
        picture="lines",
    ),
    params=(
        workload.SCRIPTS,
        *workload.DATA_PARAMS,
        *workload.LOAD_PARAMS,
        *controls.load_time(10, 1, 60),
        *controls.rounds(10, 6, 20),
    ),
    check=workload.check,
    metrics=workload.metrics,
    axes=lambda _: [Axis("arm", "Arm", ("a", "b"))],
    cost=workload.cost,
    data=DataSetup(
        workload.data, location=workload.location, shared=("arm",), writes=workload.writes
    ),
    statements=workload.statements,
    measure=measure,
    report=report,
)
