"""Which settings should I change?"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from msgspec import structs

from pgworkbench.analysis.report.advised import advised_outcome
from pgworkbench.analysis.report.confirmation import advised_changes, proposal_of
from pgworkbench.analysis.report.setting_tables import rules_of_thumb_sentence, setting_tables
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.kinds import Choice, TrialLength, boolean
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.experiment.request import Size
from pgworkbench.domain.experiment.sql_kinds import Settings
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.changes import SettingChange
from pgworkbench.domain.records.metrics import CALL_TIME, P99, TPS, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import VARIANT, Run
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.workload.load import Load
from pgworkbench.experiments.questions.setting_advice import apply_and_revert
from pgworkbench.experiments.shared import advisors, by_statement, workload
from pgworkbench.search.settings.space import USUAL, SettingSpace
from pgworkbench.search.settings.strategy import SettingSearch

EXAMPLE = (
    Script(
        "balance",
        "SELECT abalance FROM pgbench_accounts WHERE aid = $1",
        weight=500,
        bindings={"1": Binding(range=(1, 100_000))},
    ),
    Script(
        "accounts by digits",
        "SELECT count(*) FROM (SELECT aid * 7 % 99991, sum(abalance), avg(abalance) "
        "FROM pgbench_accounts WHERE aid <= 100000 GROUP BY 1) AS digits",
    ),
)


def is_load(values: Values) -> bool:
    return values[OBJECTIVE] != "time"


SCRIPTS = replace(
    workload.SCRIPTS,
    default=EXAMPLE,
    help="The settings are tuned for these statements alone. A weight is a number of calls.",
)
OBJECTIVE = Param(
    "objective",
    "Tune for",
    Choice(
        ("time", "tps", "p99"),
        {
            "time": "the time of all calls, with each statement timed by itself",
            "tps": "the transactions per second of several clients",
            "p99": "the slowest 1% of several clients' transactions",
        },
    ),
    default="time",
)
SEARCH = Param(
    "search",
    "Settings to search",
    Settings(),
    default=dict[str, tuple[str, ...]](),
    help="With none, the usual ones are searched. Give values, a range such as 4MB..64MB, auto or "
    "skip. Add usual = on to search the usual ones as well.",
    advanced=True,
)
SETTINGS = replace(
    workload.SETTINGS,
    label="Settings to start from",
    help="Give one value for each, in place of the server's own.",
)
CLIENTS = replace(workload.CLIENTS, applies=is_load)
RATE = replace(workload.RATE, applies=lambda values: values[OBJECTIVE] == "p99", advanced=True)
DURATION = replace(
    controls.DURATION,
    kind=TrialLength(),
    default=lambda values: min(max(round(values[advisors.BUDGET] / 150), 1), 20),
    quick=None,
    full=None,
    applies=is_load,
    advanced=True,
)
WARMUP = replace(
    controls.WARMUP, default=lambda values: int(values[DURATION]) // 4, applies=is_load
)
LOAD_PARAMS: tuple[Param[Any], ...] = (CLIENTS, RATE, DURATION, WARMUP)


def strategy(values: Values) -> SettingSearch:
    terms = advisors.terms(values)
    if is_load(values):
        terms = replace(terms, is_load=True, round_seconds=values[DURATION] + values[WARMUP])
    return SettingSearch(terms, SettingSpace(values[SEARCH]), values[controls.MAX_MEMORY])


def metrics(values: Values) -> tuple[Metric, ...]:
    if not is_load(values):
        return (CALL_TIME,)
    deciding = TPS if values[OBJECTIVE] == "tps" else P99
    return tuple(dict.fromkeys([deciding, *workload.metrics(values)]))


def load(case: CaseSpec) -> Load:
    return workload.load(case) if is_load(case.values) else advisors.load(case)


def data(case: CaseSpec) -> Iterable[DataStep]:
    return workload.data(case) if is_load(case.values) else advisors.data(case)


def cost(case: CaseSpec) -> Cost:
    return workload.cost(case) if is_load(case.values) else advisors.cost(case)


def measure(trial: Trial) -> Readings:
    workload.run(trial, workload.load(trial.case))
    return {}


def check(values: Values) -> None:
    for name, given in values[SETTINGS].items():
        if given[1:]:
            message = f"{name} has several values, and the search starts from one."
            raise values.problem(f"settings.{name}", message, "List them under search.")
    if USUAL in values[SEARCH] and boolean(values[SEARCH][USUAL][0]) is None:
        raise values.problem(f"search.{USUAL}", f"{USUAL} must be on or off.")
    if not ((space := SettingSpace(values[SEARCH])).named or space.optional):
        raise values.problem(SEARCH.name, "No setting is left to search.", "Name one.")
    for param in LOAD_PARAMS:
        # A stored run has every parameter, with the presets of the size that it had.
        presets = [param.preset(replace(values, size=size)) for size in Size]
        is_own = param.name in values.given and values[param] not in presets
        if is_own and param.applies and not param.applies(values):
            message = f"{param.name} has no effect with objective = {values[OBJECTIVE]}."
            raise values.problem(param.name, message, "Leave it out, or choose another objective.")
    advisors.check(values)


def advice(run: Run, values: Values) -> tuple[Advice, ...]:
    advised = advised_changes(run)
    wanted = {c.name: c.value for each in advised if isinstance(c := each.change, SettingChange)}
    origins = {each.change.name: each.origin for each in advised if each.origin}
    if not origins:
        return ()
    fixed = {name: each[0] for name, each in values[SETTINGS].items() if name not in wanted}
    apply, revert = apply_and_revert(wanted, origins, run.spec.servers[0], fixed)
    return Advice("To apply", apply.sql), Advice("To revert", revert.sql)


def report(run: Run, values: Values) -> Outcome:
    outcome = advised_outcome(
        run, "setting", "settings", "Your settings are fine for this workload"
    )
    return structs.replace(
        outcome,
        conclusion=f"{outcome.conclusion} {rules_of_thumb_sentence(proposal_of(run))}".strip(),
        tables=(*setting_tables(run), *outcome.tables),
        advice=advice(run, values),
        warnings=(*outcome.warnings, *(() if is_load(values) else by_statement.without_rows(run))),
    )


EXPERIMENT = Experiment(
    id="auto-tune",
    question="Which settings should I change?",
    about=About(
        topic=Topic.OWN,
        keywords=(
            *("tune", "tuning", "tuner", "pgtune", "advisor", "recommend", "optimize"),
            *("configuration", "parameter", "guc", "work_mem", "shared_buffers", "slow"),
        ),
        summary="Find the fewest changes of settings that pay for your workload, and prove them.",
        mechanism=(
            "It tries the settings that it can change here without touching anybody else: in our "
            "own sessions on a server, and with reloads and restarts in a sandbox. Each value "
            "takes turns with the best so far. Then each change is put back to see whether it "
            "pays, and the rest are advised only if fresh rounds confirm the gain. Memory is "
            "guarded, and durability is never traded unless you list such a setting."
        ),
        picture="curve",
    ),
    params=(
        SCRIPTS,
        *advisors.DATA_PARAMS,
        advisors.BUDGET,
        OBJECTIVE,
        *LOAD_PARAMS,
        SEARCH,
        SETTINGS,
        *advisors.METHOD_PARAMS,
    ),
    check=check,
    metrics=metrics,
    axes=advisors.axes,
    cost=cost,
    data=DataSetup(data, location=workload.location, shared=(VARIANT,), writes=workload.writes),
    settings=workload.settings,
    strategy=strategy,
    statements=lambda case: [load(case)],
    measure=measure,
    report=report,
)
