"""Which of my statements will change?"""

from collections.abc import Iterator
from dataclasses import replace

from pgworkbench.analysis.report.charting import bar_chart
from pgworkbench.analysis.report.statement_charts import changed_plan_charts, changes_chart
from pgworkbench.analysis.report.statement_tables import effect_tables
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.data_steps import (
    DataStep,
    DryRun,
    KeepFromAutovacuum,
    NoteColumnSums,
)
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, SandboxSetup
from pgworkbench.domain.experiment.kinds import Duration
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.records.metrics import CALL_TIME
from pgworkbench.domain.records.outcome import ACCESS_NOT_TESTED, Notice, Outcome
from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.units import some_of
from pgworkbench.domain.workload.load import Alternation, Load
from pgworkbench.domain.workload.saved import SavedScript, WorkloadSnapshot, as_written, snapshot_of
from pgworkbench.experiments.questions.version_comparison import USUAL_VERSIONS
from pgworkbench.experiments.shared import by_statement, ddl_variants, workload
from pgworkbench.experiments.shared.by_statement import DATA_PARAMS, MARGIN, TIMEOUT, without_rows
from pgworkbench.sql.mentions import restricts_access
from pgworkbench.sql.shapes import SessionRole, session_role
from pgworkbench.sql.statements import tree_of
from pgworkbench.sql.subjects import is_about_the_server

ACCOUNT = {"1": Binding(range=(1, 100_000))}
EXAMPLE = (
    Script("balance", "SELECT abalance FROM pgbench_accounts WHERE aid = $1", "", 500, ACCOUNT),
    Script(
        "deposit",
        "UPDATE pgbench_accounts SET abalance = abalance + 10 WHERE aid = $1",
        weight=100,
        bindings=ACCOUNT,
    ),
    Script(
        "accounts by digits",
        "SELECT aid % 5000, count(*) FROM pgbench_accounts WHERE aid <= 20000 GROUP BY 1",
    ),
    Script("tellers", "SELECT bid, sum(tbalance) FROM pgbench_tellers GROUP BY bid", weight=20),
)
# What a call is taken to cost where no log says, in seconds.
USUAL_CALL = 0.005


def example_settings(values: Values) -> dict[str, tuple[str, ...]]:
    """Something to compare, as long as nothing is the user's own."""
    is_own = values.targets_chosen > 1 or {SCRIPTS.name, VARIANTS.name} & values.given
    return {} if is_own else {"work_mem": ("4MB", "64kB")}


SCRIPTS = replace(
    workload.SCRIPTS,
    default=EXAMPLE,
    help="Each statement or transaction is compared by itself. Its weight is its number of calls.",
)
SETTINGS = replace(
    workload.SETTINGS,
    default=example_settings,
    help="Give a setting several values to compare them. Between servers, none is needed.",
    advanced=False,
    takes_other_names=True,
)
VARIANTS = replace(ddl_variants.VARIANTS, advanced=False)
ROUND_TIME = Param(
    "duration",
    "Time for each round",
    Duration(0.01, 3600),
    default=1.0,
    quick=0.5,
    full=5.0,
    help="The statements share it. A round of many statements, or of slow ones, takes longer.",
)
ROUNDS = replace(
    controls.ROUNDS,
    quick=6,
    help="They find the suspects, which then get twice as many rounds of their own.",
)


def scripts(case: CaseSpec) -> tuple[Script, ...]:
    """The workload, with a saved one's queries of the catalogs, which an upgrade often breaks."""
    saved = snapshot_of(case[SCRIPTS])
    return (*case[SCRIPTS], *(about_the_server(saved) if saved and saved.is_whole else ()))


def about_the_server(saved: WorkloadSnapshot) -> list[SavedScript]:
    others = (s for s in saved.replayed if s.statement.kind is StatementKind.SESSION and s.weight)
    trees = ((script, tree_of(as_written(script).sql)) for script in others)
    return [s for s, t in trees if is_about_the_server(t) and session_role(t) is SessionRole.NONE]


def load(case: CaseSpec) -> Load:
    protocol = workload.protocol(case)
    return Load(
        scripts(case), protocol=protocol, alternation=Alternation(case[ROUND_TIME], case[TIMEOUT])
    )


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from ddl_variants.data(case, before_ddl=[NoteColumnSums()])
    if not workload.on_existing(case.values):
        # Writes that are rolled back leave dead rows, which must stay alike on both sides.
        yield KeepFromAutovacuum()
    yield DryRun(scripts(case), workload.protocol(case), keeps_failing=True, timeout=case[TIMEOUT])


def versions(values: Values) -> tuple[str, ...]:
    return USUAL_VERSIONS[:1] if varying(values) else USUAL_VERSIONS


def varying(values: Values) -> list[str]:
    return [axis.name for axis in ddl_variants.axes(values) if axis.levels[1:]]


def check(values: Values) -> None:
    by_statement.check_writes(values)
    ddl_variants.check(values)
    workload.check(values)
    if values.targets_chosen == 1 and not varying(values):
        raise values.problem(
            SETTINGS.name,
            "There is nothing to compare.",
            "Give a setting two values, add variants with DDL, or choose a second server.",
        )


def call_seconds(script: Script) -> float:
    statement = script.statement if isinstance(script, SavedScript) else None
    logged = statement and statement.total_ms and statement.total_ms / 1000 / statement.calls
    return logged + 0.0005 if logged else USUAL_CALL


def cost(case: CaseSpec) -> Cost:
    # A round executes each statement a few times. The suspects' rounds come on top.
    least = 5 * sum(map(call_seconds, case[SCRIPTS]))
    return replace(
        workload.cost_of_data(case),
        trial_seconds=1.5 * least + 1.5 * case[ROUND_TIME],
        connections=2 * min(len(varying(case.values)) * 2 or 1, 8),
    )


def untested_access(values: Values) -> Iterator[Notice]:
    if names := [v.name for v in values[VARIANTS] if v.setup and restricts_access(v.setup.sql)]:
        yield Notice(
            ACCESS_NOT_TESTED,
            f"The DDL of {some_of(names)} changes row security or revokes a privilege. That may "
            "not show here, since the statements ran as the owner of the tables.",
        )


def report(run: Run, values: Values) -> Outcome:
    whole = bar_chart(run, CALL_TIME, title="The whole workload: the mean time of a call")
    return Outcome(
        charts=tuple(filter(None, [changes_chart(run), whole, *changed_plan_charts(run)])),
        tables=effect_tables(run),
        warnings=(*without_rows(run), *untested_access(values)),
    )


EXPERIMENT = Experiment(
    id="statement-impact",
    question="Which of my statements will change?",
    about=About(
        topic=Topic.OWN,
        keywords=(
            *("upgrade", "migration", "regression", "plan", "explain", "slower", "breaks"),
            *("performance analyzer", "before and after", "ticket", "workload"),
        ),
        summary="What an upgrade, a setting or DDL makes slower, breaks or changes.",
        mechanism=(
            "Each statement runs by itself, with the same values on every side, and the sides take "
            "turns execution by execution. Its errors, rows and plans are compared as well as its "
            "time. What looks slower or faster is measured again in fresh rounds before it is "
            "named. Writes are rolled back, and run only on a copy."
        ),
        picture="plans",
    ),
    params=(
        SCRIPTS,
        SETTINGS,
        VARIANTS,
        *DATA_PARAMS,
        ROUND_TIME,
        ROUNDS,
        MARGIN,
        TIMEOUT,
        workload.PROTOCOL,
        controls.SEED,
        controls.SCOPE,
    ),
    check=check,
    sandboxes=SandboxSetup(versions),
    metrics=(CALL_TIME,),
    axes=ddl_variants.axes,
    across=lambda values: [SERVER, *varying(values)],
    cost=cost,
    data=DataSetup(data, location=workload.location, shared=workload.varied_settings),
    settings=workload.settings,
    statements=lambda case: [load(case)],
    measure=None,
    report=report,
)
