"""Comparing separate runs. They share no rounds, so every comparison is unpaired.

Their trials are pooled into one run with the factors `run` and `case`, to which the usual
estimates, verdicts, charts and tables apply.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from pgworkbench.analysis.cross_run.differences import differences_table
from pgworkbench.analysis.cross_run.matching import case_labels, like_cases
from pgworkbench.analysis.cross_run.overlays import overlays
from pgworkbench.analysis.report.caveats import with_caveats
from pgworkbench.analysis.report.charting import bar_chart, interval_chart
from pgworkbench.analysis.report.findings import with_findings
from pgworkbench.analysis.report.outcome import caveat_warnings, judged, with_failures_placed
from pgworkbench.analysis.report.tables import (
    comparison_key,
    interval_cell,
    metric_cell,
    results_table,
    verdict_cell,
)
from pgworkbench.analysis.report.wording import conclude, listing
from pgworkbench.analysis.statistics.comparisons import worse_scripts
from pgworkbench.analysis.statistics.fairness import attempts
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.charts import BarChart, Chart, LineChart
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Notice, Outcome
from pgworkbench.domain.records.runs import Axis, Method, Run, RunSpec, Status
from pgworkbench.domain.records.tables import (
    CHANGE_COLUMN,
    INTERVAL_COLUMN,
    Column,
    ColumnKind,
    Table,
)

MOST_RUNS = 12
_LONGEST_TITLE = 48
UNPAIRED = Notice(
    "unpaired",
    "These runs were not interleaved, so they are compared as unpaired. Whatever changed between "
    "them, such as other load on the machine, is part of the difference and not of the interval.",
)


@dataclass(frozen=True)
class RunComparison:
    """Several runs and the result of comparing them.

    `pooled` is one run of all their trials, and has the outcome. `origins` gives each of its cases
    as (index in `runs`, case).
    """

    runs: tuple[Run, ...]
    pooled: Run
    origins: tuple[tuple[int, int], ...]
    differences: Table

    @property
    def outcome(self) -> Outcome:
        return self.pooled.outcome


def compare_runs(runs: Sequence[Run]) -> RunComparison:
    """Compare each later run with the first."""
    metrics, names = _shared_metrics(runs), [f"Run {run.header.id}" for run in runs]
    origins = [
        (place, case)
        for place, run in enumerate(runs)
        for case in range(len(run.spec.cases))
        if attempts(run, case)
    ]
    pooled = _pool(runs, names, origins, metrics)
    pairs = [
        (origins.index((0, before)), origins.index((place, after)))
        for place, run in enumerate(runs[1:], 1)
        for before, after in like_cases(runs[0].spec, run.spec)
        if (0, before) in origins and (place, after) in origins
    ]
    pooled = judged(pooled, pairs, same_data=False)
    caveats = pooled.outcome.caveats
    titled = dict(zip(names, _titled(runs), strict=True))
    differences = differences_table(runs, list(titled.values()))
    charts = (
        *with_findings(pooled, list(_result_charts(pooled))),
        *overlays(runs, origins, pooled.spec),
    )
    outcome = Outcome(
        conclusion=with_caveats(caveats, _conclude(pooled, pairs)),
        caveats=caveats,
        comparisons=pooled.outcome.comparisons,
        charts=tuple(_renamed(chart, titled) for chart in charts),
        tables=tuple(t for t in (_ratios(pooled), results_table(pooled), differences) if t.rows),
        warnings=(UNPAIRED, *caveat_warnings(caveats), *_warnings(runs)),
    )
    return RunComparison(tuple(runs), replace(pooled, outcome=outcome), tuple(origins), differences)


def measured_metrics(run: Run) -> list[Metric]:
    """The metrics with a value in some valid trial, the deciding one first."""
    names = {name for trial in run.trials if not trial.invalid for name in trial.values}
    found = [metric for metric in run.spec.metrics if metric.name in names]
    return sorted(found, key=lambda metric: metric.name != run.spec.method.primary)


def _shared_metrics(runs: Sequence[Run]) -> tuple[Metric, ...]:
    """The first run's metrics that another run has too.

    Those that all runs have, and that can be judged, come first.
    """
    first, *others = measured = [measured_metrics(run) for run in runs]
    for run, metrics in zip(runs, measured, strict=True):
        if not metrics:
            raise InputError(f"Run {run.header.id} has no valid trial.", "Leave it out.")
    shared = {
        metric: [
            m for each in others for m in each if (m.name, m.unit) == (metric.name, metric.unit)
        ]
        for metric in first
    }
    for run, metrics in zip(runs[1:], others, strict=True):
        if not any(twin in metrics for twins in shared.values() for twin in twins):
            sides = (listing([metric.name for metric in side]) for side in (first, metrics))
            raise InputError(
                f"Runs {runs[0].header.id} and {run.header.id} have no metric in common: "
                f"one measured {next(sides)}, the other {next(sides)}.",
                "Compare runs of one experiment, or of experiments that measure the same thing.",
            )
    ranked = sorted(shared, key=lambda metric: (-len(shared[metric]), metric.better is None))
    return tuple(
        structs.replace(metric, exact=metric.exact and all(twin.exact for twin in shared[metric]))
        for metric in ranked
        if shared[metric]
    )


def _titled(runs: Sequence[Run]) -> list[str]:
    """A name for each run, with its title where the titles differ and it is short enough.

    A title is given whole or not at all: a part of it could slip past an export's mask.
    """
    telling = len({run.header.title for run in runs}) > 1
    return [
        f"Run {h.id}: {h.title}" if telling and len(h.title) <= _LONGEST_TITLE else f"Run {h.id}"
        for h in (run.header for run in runs)
    ]


def _renamed(chart: Chart, names: Mapping[str, str]) -> Chart:
    """The chart with the runs' titles on each bar or line that stands for a whole run."""
    if isinstance(chart, BarChart):
        chart = structs.replace(chart, categories=tuple(names.get(c, c) for c in chart.categories))
    if isinstance(chart, BarChart | LineChart):
        series = (structs.replace(s, name=names.get(s.name, s.name)) for s in chart.series)
        return structs.replace(chart, series=tuple(series))
    return chart


def _pool(
    runs: Sequence[Run],
    names: Sequence[str],
    origins: Sequence[tuple[int, int]],
    metrics: tuple[Metric, ...],
) -> Run:
    labels = case_labels([run.spec for run in runs])
    cases = [(names[place], labels[place][case]) for place, case in origins]
    spec = RunSpec(
        experiment="comparison",
        question=f"How do runs {listing([str(run.header.id) for run in runs])} compare?",
        axes=(
            Axis("run", "Run", tuple(names)),
            Axis("case", "Case", tuple(dict.fromkeys(label for _, label in cases))),
        ),
        cases=tuple({"run": name, "case": label} for name, label in cases),
        metrics=metrics,
        method=Method(
            order="sequential",
            margin=runs[0].spec.method.margin,
            primary=metrics[0].name,
            across=("run",),
        ),
        servers=tuple(server for run in runs for server in run.spec.servers),
    )
    units = [{metric.name: metric.unit for metric in run.spec.metrics} for run in runs]
    trials = tuple(
        structs.replace(
            trial,
            case=index,
            values={
                metric.name: trial.values[metric.name]
                for metric in metrics
                if metric.name in trial.values and units[place].get(metric.name) is metric.unit
            },
        )
        for index, (place, case) in enumerate(origins)
        for trial in attempts(with_failures_placed(runs[place]), case)
    )
    return Run(
        header=structs.replace(runs[0].header, title=spec.question), spec=spec, trials=trials
    )


def _conclude(pooled: Run, pairs: Sequence[tuple[int, int]]) -> str:
    if not pairs:
        return "These runs have no case in common, so they are shown side by side, with no ratios."
    if not pooled.outcome.comparisons:
        return f"Nothing here can be judged as better or worse. {conclude(pooled)}"
    return f"{conclude(pooled).replace('This run cannot', 'The figures cannot')} Compared unpaired."


def _ratios(pooled: Run) -> Table:
    spec = pooled.spec
    wholes = [c for c in pooled.outcome.comparisons if not c.part]
    rows = (
        (
            comparison_key(c),
            (
                spec.case_name(c.candidate),
                spec.case_name(c.baseline),
                metric_cell(pooled, c),
                "from zero" if c.ratio is None else c.ratio,
                "–" if c.ratio is None else c.ratio,
                interval_cell(c) or ("exact" if spec.metric(c.metric).exact else "too few trials"),
                verdict_cell(c),
            ),
        )
        for c in (*wholes, *worse_scripts(pooled))
    )
    ratio = Column("Ratio", kind=ColumnKind.RATIO)
    columns = ("Candidate", "Baseline", "Metric", ratio, CHANGE_COLUMN, INTERVAL_COLUMN, "Verdict")
    return Table.keyed("Ratios, unpaired", columns, rows)


def _result_charts(pooled: Run) -> Iterator[Chart]:
    along = "case" if len(pooled.spec.axis("case").levels) > 1 else "run"
    for place, metric in enumerate(pooled.spec.metrics):
        bars = bar_chart(pooled, metric, along=along)
        remark = " · ".join(filter(None, [bars.subtitle, "separate runs, unpaired"]))
        yield structs.replace(bars, subtitle=remark)
        if place == 0 and not metric.exact and (verdicts := interval_chart(pooled)):
            yield structs.replace(verdicts, subtitle=remark)


def _warnings(runs: Sequence[Run]) -> Iterator[Notice]:
    for run in runs:
        name = f"Run {run.header.id}"
        if run.header.status is not Status.COMPLETED:
            message = f"{name} is not complete ({run.header.status}); its finished trials are used."
            yield Notice("incomplete", message)
        for warning in run.outcome.warnings:
            yield Notice(warning.code, f"{name}: {warning.message}")
