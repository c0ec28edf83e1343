"""What should this setting be?"""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from pgworkbench.analysis.report.charting import (
    bar_chart,
    curve_by_level,
    heat_map,
    interval_chart,
    ranking_chart,
)
from pgworkbench.analysis.report.load_report import load_charts, load_tables
from pgworkbench.analysis.report.statement_tables import effect_tables
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.winners import best
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.declaration import DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import SERVER, Axis, Run
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.setting_traits import may_change_results
from pgworkbench.domain.workload.load import builtin
from pgworkbench.experiments.questions.setting_advice import apply_and_revert
from pgworkbench.experiments.shared import workload

SETTINGS = replace(
    workload.SETTINGS,
    default={"synchronous_commit": ("on", "off")},
    advanced=False,
    takes_other_names=True,
)
SCRIPTS = replace(workload.SCRIPTS, default=(builtin("simple-update"),))


def measure(trial: Trial) -> Readings:
    trial.note("origins", trial.setting_origins())
    load = workload.load(trial.case)
    if any(may_change_results(axis.name) for axis in workload.setting_axes(trial.case.values)):
        # Another plan may rightly give other rows, as with LIMIT, but not more.
        workload.note_rows(trial, load, count_only=True)
    workload.run(trial, load)
    return {}


def main_chart(run: Run, metric: Metric, axes: Sequence[Axis]) -> Chart:
    if len(axes) > 1:
        return ranking_chart(run, metric)
    if not axes:
        return bar_chart(run, metric)
    along, title = axes[0].name, f"{metric.label} by {axes[0].name}"
    return curve_by_level(run, metric, axes[0]) or bar_chart(run, metric, along=along, title=title)


def advice(run: Run, values: Values) -> tuple[Advice, ...]:
    """The SQL to apply and revert the winner; none unless a candidate was shown to be better."""
    names = [axis.name for axis in workload.setting_axes(values)]
    if not names or not (winner := best(run, deciding(run))):
        return ()
    levels = run.spec.cases[winner.candidate]
    server = next(info for info in run.spec.servers if info.name == levels[SERVER])
    # From its last trial: the first may be older than a resume, and than this note.
    noted = [trial.notes for trial in run.trials if trial.case == winner.candidate]
    origins = next((notes["origins"] for notes in reversed(noted) if "origins" in notes), None)
    if origins is None:
        return ()
    known = msgspec.convert(origins, dict[str, SettingOrigin])
    fixed = {name: each[0] for name, each in values[SETTINGS].items() if name not in names}
    return apply_and_revert({name: levels[name] for name in names}, known, server, fixed)


def report(run: Run, values: Values) -> Outcome:
    axes, metric = workload.setting_axes(values), workload.metrics(values)[0]
    grid = heat_map(run, metric, axes[-1].name) if axes[1:] else None
    charts = [main_chart(run, metric, axes), grid, interval_chart(run), *load_charts(run)]
    return Outcome(
        charts=tuple(filter(None, charts)),
        tables=(*effect_tables(run), *load_tables(run)),
        advice=advice(run, values),
    )


EXPERIMENT = Experiment(
    id="setting-sweep",
    question="What should this setting be?",
    about=About(
        topic=Topic.OWN,
        keywords=("tune", "tuning", "configuration", "parameter", "guc", "work_mem", "jit", "slow"),
        summary="Try values of any setting on your own workload, and get a verdict on each.",
        mechanism=(
            "Each value runs once in every round, in a new order, so that whatever else the "
            "machine does hits all of them alike. A setting is applied as narrowly as it allows, "
            "to our sessions alone where that works, and is read back as the workload sees it "
            "before each trial. The first value is the baseline."
        ),
        picture="intervals",
    ),
    params=(
        SETTINGS,
        SCRIPTS,
        *workload.DATA_PARAMS,
        *workload.LOAD_PARAMS,
        *controls.load_time(takes_fractions=True),
        *controls.rounds(),
        controls.SCOPE,
    ),
    check=workload.check,
    metrics=workload.metrics,
    axes=workload.setting_axes,
    cost=workload.cost,
    data=DataSetup(
        workload.data,
        location=workload.location,
        shared=workload.varied_settings,
        writes=workload.writes,
    ),
    settings=workload.settings,
    statements=workload.statements,
    measure=measure,
    report=report,
)
