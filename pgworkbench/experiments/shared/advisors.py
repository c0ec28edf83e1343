"""What the two advisors share: their budget, their two variants, and how statements are timed."""

from collections.abc import Iterator
from dataclasses import replace

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import DataStep, DryRun, KeepFromAutovacuum
from pgworkbench.domain.experiment.declaration import Cost
from pgworkbench.domain.experiment.kinds import Count, Duration
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.records.runs import NO_CHANGE, PROPOSED, VARIANT, Axis
from pgworkbench.domain.workload.load import Alternation, Load
from pgworkbench.experiments.shared import by_statement, workload
from pgworkbench.search.budget import SearchTerms

# What the quickest of workloads needs. A slower one is refused once it has been looked at.
LEAST_BUDGET = 10

BUDGET = Param(
    "budget",
    "Time budget",
    Duration(),
    default=300.0,
    quick=45.0,
    full=1800.0,
    help="The most that the search and its confirmation may take, once the data is made.",
)
ROUNDS = replace(
    controls.ROUNDS,
    kind=Count(2, 1000),
    default=12,
    quick=8,
    full=24,
    help="The fresh rounds that confirm the proposal. A small budget may leave it fewer.",
    advanced=True,
)
MARGIN = replace(
    by_statement.MARGIN,
    help="Nothing is advised unless it is shown to save more than this of the workload's time.",
)
# Their writes are undone with the copy that they ran on.
DATA_PARAMS = by_statement.DATA_PARAMS
METHOD_PARAMS = (ROUNDS, MARGIN, by_statement.TIMEOUT, workload.PROTOCOL, controls.SEED)


def axes(_: Values) -> list[Axis]:
    return [Axis(VARIANT, "Variant", (NO_CHANGE, PROPOSED))]


def round_seconds(values: Values) -> float:
    return min(max(values[BUDGET] / 400, 0.05), 2)


def terms(values: Values) -> SearchTerms:
    return SearchTerms(
        budget=values[BUDGET],
        rounds=values[ROUNDS],
        margin=values[MARGIN] / 100,
        round_seconds=round_seconds(values),
    )


def load(case: CaseSpec) -> Load:
    """The workload's statements, each timed by itself."""
    seconds, timeout = round_seconds(case.values), case[by_statement.TIMEOUT]
    alternation = Alternation(seconds, timeout, retests=1, commits=True)
    return Load(case[workload.SCRIPTS], protocol=workload.protocol(case), alternation=alternation)


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from workload.tables(case)
    yield from workload.vacuum(case.values)
    if not workload.on_existing(case.values):
        # A new ANALYZE of one copy could change a plan, which would pass for a candidate's doing.
        yield KeepFromAutovacuum()
    timeout = case[by_statement.TIMEOUT]
    yield DryRun(
        case[workload.SCRIPTS], workload.protocol(case), keeps_failing=True, timeout=timeout
    )


def cost(case: CaseSpec) -> Cost:
    trial_seconds = round_seconds(case.values)
    return replace(workload.cost_of_data(case), trial_seconds=trial_seconds, connections=5)


def check(values: Values) -> None:
    if values[BUDGET] < LEAST_BUDGET:
        raise values.problem(
            BUDGET.name,
            "The budget is too small for a baseline and a confirmation.",
            f"Give it {LEAST_BUDGET}s at the least, and more if the statements are slow.",
        )
    if values.targets_chosen > 1:
        raise values.problem(
            BUDGET.name, "An advisor works on one server at a time.", "Choose just one."
        )
    by_statement.check_writes(values)
    workload.check(values)
