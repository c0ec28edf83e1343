"""Trying one piece of a user's own experiment: which cases show it, and what to say of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.request import Piece, Request
from pgworkbench.domain.records.tables import Cell, Column, Quantity, Table
from pgworkbench.domain.units import Unit, plural
from pgworkbench.domain.workload.work import Work
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.run.specs import first_spec
from pgworkbench.engine.run.try_out import TriedCase
from pgworkbench.experiments.questions.custom import cases as custom_cases
from pgworkbench.experiments.questions.custom import params
from pgworkbench.measure.psql.timed import ScriptTiming

_MOST_CASES = 8


def reduced(request: Request, piece: Piece) -> Request:
    """The request without the later pieces, whose faults must not keep this one from a try."""
    values = dict(request.values)
    if piece is not Piece.PROBES:
        values |= {params.PROBES.name: []}
    values.pop(params.DECIDE.name, None)
    if piece is Piece.DATA:
        listed = values.get(params.VARIANTS.name)
        kept = ("name", "setup", "variables", "settings")
        variants = [
            {key: each[key] for key in kept if key in each}
            for each in (listed if isinstance(listed, list) else [])
        ]
        values |= {"measured": params.FIXED, "work": "SELECT", "variants": variants}
        values |= {"scripts": [], "events": [], "before_step": ""}
    return replace(request, values=values, is_partial=True)


def cases_for(plan: Plan, piece: Piece) -> list[CaseSpec]:
    """The cases that show a piece, on the first server. Raise InputError if a try could do harm."""
    if plan.location is DataLocation.EXISTING_WRITABLE:
        raise InputError("A try never writes to your own tables.", "Try it on a clone.")
    return plan.cases(next(iter(plan.targets)))[: _MOST_CASES if piece is Piece.CASES else 1]


def table_of(plan: Plan, piece: Piece, tried: Sequence[TriedCase]) -> Table:
    """What the try showed. Its title says so in a sentence."""
    first = tried[0]
    name = _name(plan, first.case)
    whose = f" for {name}" if name else ""
    if piece is Piece.DATA:
        sizes = (Column("Table size", Unit.BYTES), Column("Index size", Unit.BYTES))
        rows = ((t.name, (t.name, t.rows, t.table_bytes, t.index_bytes)) for t in first.tables)
        title = f"The data is ready{whose}, with {plural(len(first.tables), 'table')}."
        return Table.keyed(title, ("Table", Column("Rows", Unit.COUNT), *sizes), rows)
    if piece is Piece.PROBES:
        return _readings(first, whose)
    columns = (
        *("Case", "What ran", Column("Time", Unit.SECONDS)),
        *(Column("Statements", Unit.COUNT), Column("Rows written", Unit.COUNT)),
    )
    ran = [(_name(plan, each.case) or "the only one", *row) for each in tried for row in _ran(each)]
    title = f"It runs{whose}." if piece is Piece.WORK else f"Tried {plural(len(tried), 'case')}."
    return Table.keyed(f"{title} One try is no measurement.", columns, enumerate(ran))


def _name(plan: Plan, case: CaseSpec) -> str:
    spec = first_spec(plan)
    return spec.name_of(case.levels) if any(axis.levels[1:] for axis in plan.axes[1:]) else ""


def _ran(tried: TriedCase) -> Iterator[tuple[Cell, ...]]:
    measured, found = custom_cases.measured_of(tried.case), tried.findings
    if found.first_step:
        is_stepwise = isinstance(measured, Work) and measured.steps > 1
        yield "Step 1" if is_stepwise else "The work", *_figures(found.first_step)
    else:
        yield "Each script once, rolled back", "", "", ""
    for name, timing in found.events.items():
        yield f"{name}, alone", *(_figures(timing) if timing else ("cut short", "", ""))


def _figures(timing: ScriptTiming) -> tuple[Cell, ...]:
    return timing.seconds, timing.statements, "not counted" if timing.hides_writes else timing.rows


def _readings(tried: TriedCase, whose: str) -> Table:
    found, rows = tried.findings, []
    for probe, columns in found.probes:
        for name in columns:
            reading = found.readings.get(name)
            cell = (
                "no reading" if reading is None else Quantity(reading, unit=probe.metric(name).unit)
            )
            rows.append((name, (name, cell, probe.script.name)))
    when = "after the first step" if found.first_step else "before any load"
    title = f"The probes' readings{whose}, {when}. A counter shows its total."
    return Table.keyed(
        title if rows else "It runs, and has no probe.", ("Column", Column("Value"), "Probe"), rows
    )
