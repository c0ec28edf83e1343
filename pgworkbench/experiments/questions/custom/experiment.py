"""What do I want to find out?"""

from dataclasses import replace

from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.needs import Need
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.work import Work
from pgworkbench.experiments.questions.custom import cases, checks, metrics, params, report
from pgworkbench.experiments.shared import workload
from pgworkbench.experiments.shared.stalls import EVENT_SECONDS, LONGEST_STALL, event_seconds

# Nothing tells how long the user's SQL takes until it has run.
_GUESSED_SECONDS, _GUESSED_SECONDS_PER_STEP = 1.0, 0.1


def measure(trial: Trial) -> Readings:
    if cases.settings_of(trial.case):
        trial.note("origins", trial.setting_origins())
    measured = cases.measured_of(trial.case)
    if isinstance(measured, Work):
        return metrics.readings_of(trial.work(measured))
    result = workload.run(trial, measured)
    return {LONGEST_STALL: result.longest_stall, EVENT_SECONDS: event_seconds(result.events)}


def cost(case: CaseSpec) -> Cost:
    measured, usual = cases.measured_of(case), workload.cost(case, writing=cases.writes(case))
    beside = len(measured.probes) + len(measured.events)
    if isinstance(measured, Load):
        return replace(usual, connections=usual.connections + beside)
    return Cost(
        prepare_seconds=usual.prepare_seconds,
        trial_seconds=_GUESSED_SECONDS + measured.steps * _GUESSED_SECONDS_PER_STEP,
        disk=usual.disk,
        connections=2 + beside,
    )


def needs_of(case: CaseSpec) -> list[Need]:
    measured = cases.measured_of(case)
    is_plain_load = isinstance(measured, Load) and not (measured.probes or measured.events)
    return [] if is_plain_load else [needs.own_sessions]


EXPERIMENT = Experiment(
    id=params.ID,
    question="Build my own experiment",
    about=About(
        topic=Topic.OWN,
        summary="Use your own data, SQL and measurements, and get charts that you can publish.",
        mechanism=(
            "Time a fixed amount of work, or a workload that runs for a while. Variables, variants "
            "and settings make the cases. A probe turns any query into metrics and charts, and an "
            "event is a second session that acts in between. Every trial starts from the data as "
            "the set-up left it."
        ),
        keywords=("custom", "benchmark", "script", "blog", "probe", "bloat", "vacuum", "bulk load"),
        picture="lines",
    ),
    params=params.PARAMS,
    check=checks.check,
    metrics=metrics.metrics,
    axes=cases.axes,
    across=cases.across,
    needs=needs_of,
    cost=cost,
    data=DataSetup(
        cases.data,
        location=workload.location,
        shared=cases.sharing_data,
        writes=cases.writes,
        keeps_statistics=cases.keeps_statistics,
    ),
    settings=cases.settings_of,
    series=metrics.series,
    statements=lambda case: [cases.measured_of(case)],
    measure=measure,
    report=report.report,
)
