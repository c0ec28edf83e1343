"""From an experiment and its values to cases and a method. No server is reached."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal, cast

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import (
    DataStep,
    DryRun,
    UserSql,
    flattened,
    stand_ins,
)
from pgworkbench.domain.experiment.declaration import (
    DataLocation,
    DeclaredStep,
    Described,
    Experiment,
    evaluate,
    psql_scripts,
)
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Values
from pgworkbench.domain.experiment.programs import Program, ProgramCall
from pgworkbench.domain.experiment.request import Size
from pgworkbench.domain.experiment.strategy import SearchSpace, Strategy
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.runs import SERVER, Axis, Level, Levels, Method
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import WorkloadSnapshot, snapshot_of
from pgworkbench.domain.workload.work import Work
from pgworkbench.loadgen.choice import uses_driver
from pgworkbench.search.grid import Grid
from pgworkbench.sql.psql_variables import filled_in

MAX_CASES = 256


@dataclass(frozen=True, kw_only=True)
class Plan:
    """An experiment with its values, cases and method: all that a run will do."""

    experiment: Experiment
    values: Values
    # By each one's level of `server`. A connection string here may hold a password.
    targets: Mapping[str, Target] = field(repr=False)
    axes: tuple[Axis, ...]
    metrics: tuple[Metric, ...]
    method: Method
    strategy: Strategy
    # What the library is told: none of it holds a password.
    title: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    stored_targets: tuple[Target, ...] = ()
    command: str = ""
    experiment_file: str = ""
    # What a file or a stored run wants, and the user has not allowed. With any, nothing is reached.
    asks: tuple[str, ...] = ()
    # Whether it has SQL, settings or a dump that may be a stranger's, and that nobody confirmed.
    unconfirmed: bool = False
    # The uid of the run that it goes on with.
    resumes: str = ""

    @cached_property
    def space(self) -> SearchSpace:
        """All that its strategy may touch beyond its cases."""
        return self.strategy.bounds()

    @property
    def location(self) -> DataLocation:
        return evaluate(self.experiment.data.location, self.values)

    @property
    def detects_pooler(self) -> bool:
        """Whether to detect a pooler. False if the user says that there is none."""
        return self.values.get(controls.POOLER, "detect") == "detect"

    @property
    def script_folder(self) -> Path | None:
        """The only place where the user's set-up may read files."""
        folder = self.values.get(controls.SCRIPT_FOLDER, "")
        return Path(folder).expanduser().absolute() if folder else None

    @cached_property
    def workload_scripts(self) -> list[Script]:
        """The scripts of each case's loads."""
        declared = (evaluate(self.experiment.statements, case) for case in self.cases(""))
        loads = (step for steps in declared for step in steps if isinstance(step, Load))
        return [script for load in loads for script in load.scripts]

    @cached_property
    def alternating_load(self) -> Load | None:
        """The load at whose statements the cases take turns, if it has one."""
        return _alternating_load(self.experiment, self.cases("")[0])

    @cached_property
    def uses_driver(self) -> bool:
        """Whether our own driver makes its loads, and not pgbench."""
        has_load_hosts = bool(self.values.get(controls.LOAD_FROM, ""))
        is_brief = not self.alternating_load and self.values.get(controls.DURATION, 1) < 1
        return uses_driver(self.workload_scripts, has_load_hosts=has_load_hosts, is_brief=is_brief)

    @property
    def snapshot(self) -> WorkloadSnapshot | None:
        """The saved workload that it runs, if any."""
        return snapshot_of(self.workload_scripts)

    def cases(self, server: str) -> list[CaseSpec]:
        names = [axis.name for axis in self.axes[1:]]
        return [
            CaseSpec(self.values, {SERVER: server, **dict(zip(names, levels, strict=True))})
            for levels in product(*(axis.levels for axis in self.axes[1:]))
        ]

    def dataset_key(self, levels: Levels) -> tuple[Level, ...]:
        """A key that is equal for cases that share their data."""
        shared = evaluate(self.experiment.data.shared, self.values)
        return tuple(level for name, level in levels.items() if name not in shared)

    def writes(self, case: CaseSpec) -> bool:
        """Whether its trials change their data, as far as the declaration can tell."""
        return evaluate(self.experiment.data.writes, case)

    def settings(self, case: CaseSpec) -> Mapping[str, str]:
        own = self.experiment.settings(case) if self.experiment.settings else {}
        return {**own, **case.candidate.settings}

    def data(self, case: CaseSpec) -> Iterable[DataStep]:
        return evaluate(self.experiment.data.steps, case)

    def steps(self, case: CaseSpec) -> Iterator[DeclaredStep]:
        """All that a case runs, for the review and for pre-flight. A Script is the user's SQL."""
        names: dict[str, Verbatim] = {}
        for declared in (*self.data(case), *evaluate(self.experiment.statements, case)):
            is_trial_step = isinstance(declared, Load | Work | ProgramCall | Described)
            for step in [declared] if is_trial_step else flattened(cast(DataStep, declared)):
                names |= stand_ins(step)
                if isinstance(step, UserSql):
                    yield Script(step.title, render(step.template, names))
                else:
                    yield step.given(**names) if isinstance(step, Sql) else step

    def measured(self, case: CaseSpec) -> Work | Load | None:
        """The case's work, or its load if that has probes or events. Either gets a dry run."""
        for step in evaluate(self.experiment.statements, case):
            if isinstance(step, Work) or (isinstance(step, Load) and (step.probes or step.events)):
                return step
        return None

    def all_steps(self) -> list[DeclaredStep]:
        return [step for case in self.cases("") for step in self.steps(case)]

    def programs(self) -> set[Program]:
        """The client programs that its steps name."""
        return {step.program for step in self.all_steps() if isinstance(step, ProgramCall)}

    def user_scripts(self) -> list[Script]:
        """The user's SQL, each text once."""
        found: list[Script] = []
        for step in self.all_steps():
            if isinstance(step, DryRun):
                found += step.scripts
                bindings = [each for script in step.scripts for each in script.bindings.values()]
                found += [Script("sampling query", binding.query) for binding in bindings]
            else:
                found += map(filled_in, psql_scripts(step))
        return list({script.sql: script for script in found if script.sql}.values())

    def trial_seconds(self, case: CaseSpec) -> float:
        """The expected time of one trial, and of putting its data back."""
        cost = self.experiment.cost(case)
        is_rebuilt = self.writes(case) and self.method.rounds > 1
        return cost.trial_seconds + (cost.prepare_seconds if is_rebuilt else 0) + 0.1


def make_plan(
    experiment: Experiment, values: Values, targets: Mapping[str, Target], **stored: Any
) -> Plan:
    axes = (
        Axis(SERVER, "Server", tuple(targets)),
        *(param.axis(values) for param in experiment.params if isinstance(param, Factor)),
        *(experiment.axes(values) if experiment.axes else ()),
    )
    if (cases := math.prod(len(axis.levels) for axis in axes)) > MAX_CASES:
        sizes = " × ".join(f"{len(a.levels)} of {a.name}" for a in axes if len(a.levels) > 1)
        raise InputError(
            f"That makes {cases:,} cases ({sizes}), and a run may have {MAX_CASES}.",
            "Give fewer values, or split it into several runs.",
        )
    metrics = tuple(evaluate(experiment.metrics, values))
    blocks = values.get(controls.ORDER, "interleaved") == "blocks"
    order: Literal["blocks", "interleaved"] = "blocks" if blocks else "interleaved"
    rounds, first = values.get(controls.ROUNDS, 1), {axis.name: axis.levels[0] for axis in axes[1:]}
    load = _alternating_load(experiment, CaseSpec(values, {SERVER: "", **first}))
    strategy = experiment.strategy(values) if experiment.strategy else Grid(rounds)
    method = Method(
        rounds=rounds,
        confirming_rounds=load.alternation.retests * rounds if load and load.alternation else 0,
        budget=strategy.bounds().budget,
        seed=values.get(controls.SEED, 0) or secrets.randbelow(999_999_999) + 1,
        order=order,
        margin=values.get(controls.MARGIN, 3.0) / 100,
        primary=metrics[0].name,
        across=_across(experiment, values, axes),
    )
    return Plan(
        experiment=experiment,
        values=values,
        targets=targets,
        axes=axes,
        metrics=metrics,
        method=method,
        strategy=strategy,
        **stored,
    )


def smaller(size: Size) -> str:
    """The advice for a run that does not fit, as the start of a sentence."""
    return "Make the data smaller" if size is Size.QUICK else "Choose a smaller size"


def _alternating_load(experiment: Experiment, case: CaseSpec) -> Load | None:
    may_alternate = experiment.strategy or not experiment.measure
    steps = evaluate(experiment.statements, case) if may_alternate else ()
    return next((step for step in steps if isinstance(step, Load) and step.alternation), None)


def _across(experiment: Experiment, values: Values, axes: Sequence[Axis]) -> tuple[str, ...]:
    if experiment.across is None:
        return ()
    wanted = evaluate(experiment.across, values) or [axis.name for axis in axes[1:]]
    varying = [axis.name for axis in axes if len(axis.levels) > 1]
    return tuple([name for name in varying if name in wanted] or varying)
