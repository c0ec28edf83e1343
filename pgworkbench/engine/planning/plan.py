"""From an experiment and its values to cases, a method and an estimate. Nothing is reached."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Literal, cast

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.cluster import Layout
from pgworkbench.domain.experiment.data_steps import (
    DataStep,
    DryRun,
    Reset,
    UserSql,
    flattened,
    stand_ins,
)
from pgworkbench.domain.experiment.declaration import (
    DataLocation,
    DeclaredStep,
    Experiment,
    evaluate,
)
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Values
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.experiment.request import Size
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.runs import SERVER, Axis, Level, Levels, Method
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.workload.load import Load
from pgworkbench.engine.planning.estimate import CostEstimate, estimate_run

MAX_CASES = 256
_LEAST_DISK_LIMIT = 5 * 1024**3


@dataclass(frozen=True, kw_only=True)
class Plan:
    experiment: Experiment
    values: Values
    # By each one's level of `server`. A connection string here may hold a password.
    targets: Mapping[str, Target] = field(repr=False)
    axes: tuple[Axis, ...]
    metrics: tuple[Metric, ...]
    method: Method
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

    @property
    def space(self) -> DataLocation:
        return evaluate(self.experiment.space, self.values)

    @property
    def script_folder(self) -> Path | None:
        """The only place where the user's set-up may read files."""
        folder = self.values.get(controls.SCRIPT_FOLDER, "")
        return Path(folder).expanduser().absolute() if folder else None

    def cells(self, server: str) -> list[CaseSpec]:
        names = [axis.name for axis in self.axes[1:]]
        return [
            CaseSpec(self.values, {SERVER: server, **dict(zip(names, levels, strict=True))})
            for levels in product(*(axis.levels for axis in self.axes[1:]))
        ]

    def dataset(self, levels: Levels) -> tuple[Level, ...]:
        """Equal for cases that share their data."""
        shared = evaluate(self.experiment.shared, self.values)
        return tuple(level for name, level in levels.items() if name not in shared)

    def settings(self, cell: CaseSpec) -> Mapping[str, str]:
        return self.experiment.settings(cell) if self.experiment.settings else {}

    def data(self, cell: CaseSpec) -> Iterable[DataStep]:
        return evaluate(self.experiment.data, cell)

    def steps(self, cell: CaseSpec) -> Iterator[DeclaredStep]:
        """All that a case runs, for the review and for pre-flight. A Script is the user's SQL."""
        names: dict[str, Verbatim] = {}
        for declared in (*self.data(cell), *evaluate(self.experiment.statements, cell)):
            is_trial_step = isinstance(declared, Load | ProgramCall | Layout)
            for step in [declared] if is_trial_step else flattened(cast(DataStep, declared)):
                names |= stand_ins(step)
                if isinstance(step, UserSql):
                    yield Script(step.title, render(step.template, names))
                else:
                    yield step.given(**names) if isinstance(step, Sql) else step

    def all_steps(self) -> list[DeclaredStep]:
        return [step for cell in self.cells("") for step in self.steps(cell)]

    def user_scripts(self) -> list[Script]:
        """The user's SQL, each text once."""
        found: list[Script] = []
        for step in self.all_steps():
            if isinstance(step, DryRun):
                found += step.scripts
                bindings = [each for script in step.scripts for each in script.bindings.values()]
                found += [Script("sampling query", binding.query) for binding in bindings]
            elif isinstance(step, Script | Reset):
                found.append(step.script if isinstance(step, Reset) else step)
        return list({script.sql: script for script in found if script.sql}.values())

    def estimate(self) -> CostEstimate:
        """Without asking a server. A review has a better one."""
        return estimate_run(self, {})

    def trial_seconds(self, cell: CaseSpec) -> float:
        """With the time to put the data back."""
        cost = self.experiment.cost(cell)
        again = evaluate(self.experiment.writes, cell) and self.method.rounds > 1
        return cost.trial_seconds + again * cost.prepare_seconds + 0.1

    def disk_limit(self) -> float:
        chosen = self.values.get(controls.MAX_DISK, 0)
        return chosen or max(3 * self.estimate().disk, _LEAST_DISK_LIMIT)


def make_plan(
    experiment: Experiment, values: Values, targets: Mapping[str, Target], **stored: Any
) -> Plan:
    axes = (
        Axis(SERVER, "Server", tuple(targets)),
        *(param.axis(values) for param in experiment.params if isinstance(param, Factor)),
        *(experiment.axes(values) if experiment.axes else ()),
    )
    if len(targets) < experiment.least_servers:
        raise InputError(
            f"{experiment.id} compares {experiment.least_servers} or more servers.",
            "Choose another server or sandbox as well.",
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
    method = Method(
        rounds=values.get(controls.ROUNDS, 1),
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
        **stored,
    )


def smaller(size: Size) -> str:
    """The way out of a run that does not fit."""
    return "Make the data smaller" if size is Size.QUICK else "Choose a smaller size"


def _across(experiment: Experiment, values: Values, axes: Sequence[Axis]) -> tuple[str, ...]:
    if experiment.across is None:
        return ()
    wanted = evaluate(experiment.across, values) or [axis.name for axis in axes[1:]]
    varying = [axis.name for axis in axes if len(axis.levels) > 1]
    return tuple([name for name in varying if name in wanted] or varying)
