"""Variants that bring only DDL, each to a copy of the data of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgworkbench.domain.experiment.data_steps import Analyze, DataStep
from pgworkbench.domain.experiment.params import CaseSpec, Values
from pgworkbench.domain.experiment.sql_kinds import Variants
from pgworkbench.domain.records.runs import VARIANT, Axis
from pgworkbench.experiments.shared import workload

VARIANTS = replace(
    workload.VARIANTS,
    kind=Variants(is_only_ddl=True),
    help="Each one gets its own DDL, such as an index. The others are compared with the first.",
    advanced=True,
)


def axes(values: Values) -> list[Axis]:
    """The variants, if there are any, and the settings that vary."""
    names = tuple(variant.name for variant in values[VARIANTS])
    return [*([Axis(VARIANT, "Variant", names)] if names else []), *workload.setting_axes(values)]


def data(case: CaseSpec, before_ddl: Sequence[DataStep] = ()) -> Iterator[DataStep]:
    """The case's tables and DDL. `before_ddl` runs in every case if any has DDL."""
    has_own_ddl = any(variant.setup for variant in case[VARIANTS])
    yield from workload.tables(case)
    yield from before_ddl if has_own_ddl else ()
    for variant in case[VARIANTS]:
        if variant.setup and variant.name == case.levels[VARIANT]:
            yield variant.setup
    yield from [Analyze(keeps_dead_rows=True)] if has_own_ddl else workload.vacuum(case.values)


def check(values: Values) -> None:
    for variant in values[VARIANTS]:
        if variant.workload:
            message = f'"{variant.name}" has a statement of its own, and all run the same workload.'
            raise values.problem(VARIANTS.name, message, "Give it only DDL.")
        if variant.setup and workload.on_existing(values):
            message = f'"{variant.name}" has DDL, which never runs on your own tables.'
            raise values.problem(VARIANTS.name, message, "Run it on a clone.")
