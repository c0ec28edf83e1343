"""Which release changed it? It runs another experiment, on the releases that a search asks for."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import msgspec

from pgworkbench.analysis.report.charting import bar_chart
from pgworkbench.analysis.report.plan_charts import workload_plan_charts
from pgworkbench.analysis.report.wording import in_sentence
from pgworkbench.analysis.statements.noted_plans import trial_plans
from pgworkbench.domain.errors import InvalidTrial, QueryError, WorkbenchError, suggest
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, Tolerated
from pgworkbench.domain.experiment.declaration import Experiment, Readings, SandboxSetup, evaluate
from pgworkbench.domain.experiment.kinds import Count, Text
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.experiment.search import Lookup, Search
from pgworkbench.domain.experiment.sql_kinds import Assignments
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import SERVER, Run, TrialRecord
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.saved import snapshot_of
from pgworkbench.experiments.shared import workload
from pgworkbench.search.bisection import Bisection, Gauge, Position, adjacent, numbers

GOOD = Param("good", "Release before the change", Text("15.5"), default="12")
BAD = Param("bad", "Release after the change", Text("16"), default="13")
SUBJECT = Param(
    "subject",
    "Experiment",
    Text("slow-report.toml"),
    default="btree-duplicates",
    help="The id of a built-in experiment, or the path of an experiment file.",
)
METRIC = Param(
    "metric",
    "What changed",
    Text("tps"),
    default="",
    help='Name one of its metrics, or "plan", or "error". Leave it empty for its main metric.',
)
GIVEN = Param(
    "subject_values",
    "Parameters of that experiment",
    Assignments(),
    default=dict[str, tuple[str, ...]](),
    takes_other_names=True,
)
ROUNDS = replace(
    controls.ROUNDS, quick=4, help="Each step of the search takes this many, if it compares times."
)
SCRIPTS = replace(
    workload.SCRIPTS,
    default=(),
    help="For an experiment that takes a workload. Leave it empty to use that experiment's own.",
    advanced=True,
)
MOST_ROUNDS = Param(
    "max_rounds",
    "Maximum rounds per step",
    Count(2, 1000),
    default=lambda values: min(3 * values[ROUNDS], 1000),
    help="An inconclusive step gets more rounds, up to this many.",
    advanced=True,
)
ERROR = Metric("error", "Error", Unit.PLAIN, Better.LOWER, exact=True)


def plans_of(trial: TrialRecord) -> Hashable:
    return tuple(plan.shape for plan in trial_plans(trial).values()) or None


def catching_errors(subject: Experiment) -> Experiment:
    """The subject, changed so that an error is recorded as the finding and the run goes on."""
    refused: dict[object, WorkbenchError] = {}
    own_measure = subject.measure
    assert own_measure

    def data(case: CaseSpec) -> list[DataStep]:
        remember = partial(refused.__setitem__, case.levels[SERVER])
        return [Tolerated(list(evaluate(subject.data.steps, case)), remember)]

    def measure(trial: Trial) -> Readings:
        found = refused.get(trial.case.levels[SERVER])
        try:
            if found is None:
                return {**own_measure(trial), ERROR: 0}
        except (InvalidTrial, QueryError) as error:
            found = error
        trial.note("error", found.message)
        trial.live.problem(found)
        return {ERROR: 1}

    return replace(subject, data=replace(subject.data, steps=data), measure=measure)


def compose(values: Values, lookup: Lookup) -> tuple[Experiment, Values]:
    given: dict[str, object] = {name: ",".join(each) for name, each in values[GIVEN].items()}
    given |= {limit.name: values[limit] for limit in controls.LIMITS if limit.name in values.given}
    if scripts := values[SCRIPTS]:
        given[SCRIPTS.name] = snapshot_of(scripts) or values.dumped(SCRIPTS)
    subject, own = lookup.subject(values[SUBJECT], given)
    if not isinstance(subject, Experiment) or subject.strategy:
        raise values.problem(
            SUBJECT.name, "A search cannot be its own subject.", "Choose another experiment."
        )
    if not subject.measure:
        message = f"{subject.id} compares its cases all at once, so it cannot be bisected."
        raise values.problem(SUBJECT.name, message, "Choose version-comparison.")
    metrics = {metric.name: metric for metric in evaluate(subject.metrics, own)}
    wanted = values[METRIC].lower() or next(iter(metrics))
    if wanted not in (known := [*metrics, "plan", "error"]):
        message = f'{subject.id} has no metric "{wanted}".'
        raise values.problem(METRIC.name, message, suggest(wanted, known))
    metric = ERROR if wanted == "error" else metrics.get(wanted) or next(iter(metrics.values()))
    finding = plans_of if wanted == "plan" else None
    gauge = Gauge(metric, values[ROUNDS], max(values[MOST_ROUNDS], values[ROUNDS]), finding)
    strategy = Bisection(gauge, lookup.releases)
    composed = replace(
        catching_errors(subject) if metric is ERROR else subject,
        id=EXPERIMENT.id,
        question=EXPERIMENT.question,
        metrics=tuple(dict.fromkeys([metric, *metrics.values()])),
        across=(SERVER,),
        about=replace(subject.about, publication=None),
        sandboxes=replace(subject.sandboxes, versions=(values[GOOD], values[BAD])),
        strategy=lambda _: strategy,
        report=lambda run, _: report(run, gauge, strategy.position(run)),
    )
    method = {"rounds": strategy.rounds, "margin": values[controls.MARGIN], "order": "interleaved"}
    return composed, replace(own, by_name={**own.by_name, **method})


def answer(what: str, found: Position, low: str, high: str) -> str:
    if found.differ is None:
        return f"This run cannot tell whether {what} differs between {low} and {high}."
    if not found.differ:
        return f"{low} and {high} do not differ in {what}, so there is no release to look for."
    if not found.undecided and adjacent(low, high):
        return (
            f"{high} is the first release in which {what} changed; {low} is the last without the "
            "change."
        )
    why = "conda-forge has no build of the releases in between"
    why = (
        f"{found.undecided} could not be shown to have the change or to lack it"
        if found.undecided
        else why
    )
    return f"The change in {what} came after {low} and no later than {high}: {why}."


def headline(what: str, found: Position, low: str, high: str) -> str:
    if found.differ is None:
        return f"This run cannot tell whether {what} differs between {low} and {high}"
    if not found.differ:
        return f"{low} and {high} do not differ in {what}"
    if not found.undecided and adjacent(low, high):
        return f"PostgreSQL {high} changed {what}"
    return f"A release between {low} and {high} changed {what}"


def report(run: Run, gauge: Gauge, found: Position) -> Outcome:
    exact = {server.name: server.version for server in run.spec.servers}
    low, high = exact[found.low], exact[found.high]
    in_order = tuple(sorted(exact, key=lambda name: numbers(exact[name])))
    axes = (msgspec.structs.replace(run.spec.axes[0], levels=in_order), *run.spec.axes[1:])
    ordered = replace(run, spec=msgspec.structs.replace(run.spec, axes=axes))
    chart = bar_chart(ordered, gauge.metric, along=SERVER, title=f"{gauge.metric.label} by release")
    # A server asked for as "13" runs that series' newest release, and stands where that belongs.
    chart = msgspec.structs.replace(chart, categories=tuple(exact[name] for name in in_order))
    errors = {
        run.spec.case_name(t.case): t.notes["error"] for t in run.trials if "error" in t.notes
    }
    what = "the plan" if gauge.finding else f"the {in_sentence(gauge.metric)}"
    what = "the error status" if gauge.metric is ERROR else what
    return Outcome(
        headline=headline(what, found, low, high),
        conclusion=answer(what, found, low, high),
        charts=(*(workload_plan_charts(run) if gauge.finding else ()), chart),
        tables=(
            Table.keyed("Errors", ("Case", "Message"), zip(errors, errors.items(), strict=True)),
        ),
        extras={
            "first_changed": high if found.differ else None,
            "last_unchanged": low if found.differ else None,
        },
    )


def check(values: Values) -> None:
    for param in (GOOD, BAD):
        if not re.fullmatch(r"\d\d(\.\d{1,2})?", values[param]):
            message = f'{param.name} must be a version, not "{values[param][:40]}".'
            raise values.problem(param.name, message, "Write 15, or 15.5.")
    if values[GOOD] == values[BAD]:
        raise values.problem(
            BAD.name, "good and bad are the same.", "Give two releases that differ."
        )


EXPERIMENT = Search(
    id="version-bisect",
    question="Which release changed it?",
    about=About(
        topic=Topic.OWN,
        summary="Bisect the releases between two versions to find the one that changed a result.",
        mechanism=(
            "Give an experiment and two releases on which it differs: in a time, a size, a plan or "
            "an error. The release halfway between them is fetched and measured, which tells the "
            "half that holds the change, and so on. This assumes one change. A fix that was "
            "back-patched is best searched for within one major version."
        ),
        keywords=("regression", "upgrade", "minor version", "slower", "plan change", "bug"),
    ),
    params=(GOOD, BAD, SUBJECT, METRIC, GIVEN, SCRIPTS, ROUNDS, MOST_ROUNDS, controls.MARGIN),
    check=check,
    sandboxes=SandboxSetup(lambda values: (values[GOOD], values[BAD])),
    compose=compose,
)
