"""Everything that can be found out before anything is changed."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pgworkbench.domain import controls, needs
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import Space, settled
from pgworkbench.domain.filling import Fill
from pgworkbench.domain.load import Load, Script
from pgworkbench.domain.needs import Finding, Severity
from pgworkbench.domain.params import Cell
from pgworkbench.domain.runs import Levels
from pgworkbench.domain.samples import TableSample
from pgworkbench.domain.sql import name
from pgworkbench.domain.tools import Command
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.engine import filling, samples
from pgworkbench.engine.plan import smaller
from pgworkbench.engine.programs import locate
from pgworkbench.engine.scopes import Knob, choose_scopes
from pgworkbench.engine.site import SPARE_CONNECTIONS, Site
from pgworkbench.engine.workspace import chosen_space
from pgworkbench.measure.offers import Offer
from pgworkbench.sql import review as sql_review

_WAL_KEPT = 1024**3
_POOLED = Finding(
    Severity.LACKS,
    "A pooler stands in between: its cost is in every figure, and each statement carries its "
    "own SET LOCAL.",
    "Connect to the server's own port to measure the server alone.",
    code="pooler",
)


@dataclass(frozen=True, kw_only=True)
class Readiness:
    """One server's pre-flight result."""

    server: str
    findings: tuple[Finding, ...]
    version: str = ""
    sandbox: bool = False
    # The name that has to be typed, if it is a production server.
    production: str | None = None
    space: Space | None = None
    cases: tuple[Levels, ...] = ()
    knobs: dict[str, Knob] = field(default_factory=dict)
    # For the wizard: what each of its settings could be tried at.
    offers: dict[str, Offer] = field(default_factory=dict)

    @property
    def blocker(self) -> InputError | None:
        for found in self.findings:
            if found.severity is Severity.BLOCKS:
                return InputError(f"{self.server}: {found.message}", found.fix)
        return None


def check_site(site: Site, *, reviewed: bool) -> Readiness:
    """Until the run is `reviewed`, no load host is reached: a stranger's file may have named it."""
    plan = site.venue.plan
    cells, findings = _runnable(site)
    knobs: dict[str, Knob] = {}
    try:
        knobs = choose_scopes(site, cells)
        _check_scripts(site, cells)
        findings += _check_steps(site, cells)
    except InputError as error:
        findings.append(Finding(Severity.BLOCKS, error.message, error.hint))
    findings = [*_space(site), *findings, *_room(site), *_unseen_standbys(site)]
    if site.can.pooler:
        findings.append(_POOLED)
    if site.ground.no_memory and all(f.message != site.ground.no_memory.message for f in findings):
        findings.append(site.ground.no_memory)
    if not reviewed and (address := plan.values.get(controls.LOAD_FROM, "")):
        message = f"pgbench will run on {address}, which is tried when the run starts."
        findings.append(Finding(Severity.NOTE, message, "Over SSH or TLS it gets the password."))
    elif any(isinstance(step, Load) for cell in cells for step in plan.statements(cell)):
        try:
            _ = site.generator
        except InputError as error:
            findings.append(Finding(Severity.BLOCKS, error.message, error.hint))
    return Readiness(
        server=site.name,
        findings=tuple(
            sorted(dict.fromkeys(findings), key=lambda f: list(Severity).index(f.severity))
        ),
        version=site.can.version,
        sandbox=site.sandbox is not None,
        production=site.production or None,
        space=chosen_space(site),
        cases=tuple(cell.levels for cell in cells),
        knobs=knobs,
    )


def data_folder(site: Site) -> Path | None:
    """Somewhere on the server's data disk, if that is a disk of this machine."""
    if site.sandbox:
        return site.sandbox.data
    if site.can.local:
        with site.admin() as session:
            shown = session.attempt("SHOW data_directory")
        with suppress(OSError):
            if shown.ok and shutil.disk_usage(shown.rows[0][0]):
                return Path(shown.rows[0][0])
    return None


def _runnable(site: Site) -> tuple[list[Cell], list[Finding]]:
    plan = site.venue.plan
    cells, findings = [], []
    for cell in plan.cells(site.name):
        unmet = [f for need in settled(plan.experiment.needs, cell) if (f := need(site.ground))]
        findings += unmet
        if all(found.severity is not Severity.SKIPS for found in unmet):
            cells.append(cell)
    kept = {(name, level) for cell in cells for name, level in cell.levels.items()}
    lost = {axis.name for axis in plan.axes[1:] for x in axis.levels if (axis.name, x) not in kept}
    # Where servers are compared, one that lacks a level is part of the answer.
    asked_for = lost & plan.values.given and len(plan.axes[0].levels) == 1
    severity = Severity.BLOCKS if asked_for or not cells else Severity.SKIPS
    return cells, [
        Finding(severity, found.message, found.fix, found.code or "case-skipped")
        if found.severity is Severity.SKIPS
        else found
        for found in findings
    ]


def _space(site: Site) -> Iterator[Finding]:
    space = chosen_space(site)
    need = {Space.SCHEMA: needs.create_schema, Space.DATABASE: needs.create_database}.get(space)
    if need and (unmet := need(site.ground)):
        yield unmet


def _room(site: Site) -> Iterator[Finding]:
    plan = site.venue.plan
    estimate, size = plan.estimate(), plan.values.size
    wanted, free = estimate.connections + SPARE_CONNECTIONS, site.can.free_connections
    if wanted > free and not site.can.pooler:
        yield Finding(
            Severity.BLOCKS,
            f"The run needs {wanted:,} connections ({estimate.connections:,} clients and "
            f"{SPARE_CONNECTIONS} of its own), and {free:,} are free.",
            "Use fewer clients, or raise max_connections.",
        )
    needed = format_value(estimate.disk, Unit.BYTES)
    if estimate.disk > plan.disk_limit():
        limit = format_value(plan.values[controls.MAX_DISK], Unit.BYTES)
        message = f"The run needs about {needed} of disk, and max_disk allows {limit}."
        yield Finding(Severity.BLOCKS, message, f"{smaller(size)}, or raise max_disk.")
    if folder := data_folder(site):
        sharing = len(plan.targets) if site.sandbox else 1
        total = sharing * (estimate.disk + min(estimate.wal / len(plan.targets), _WAL_KEPT))
        if total > (room := shutil.disk_usage(folder).free):
            yield Finding(
                Severity.BLOCKS,
                f"The run needs about {format_value(total, Unit.BYTES)} of disk with its WAL, and "
                f"{format_value(room, Unit.BYTES)} are free.",
                f"{smaller(size)}, or free some space.",
            )
    elif estimate.disk > 1024**3:
        message = f"The server's free disk space cannot be seen, and the run needs about {needed}."
        yield Finding(Severity.NOTE, message, "Make sure that it has that much.")


def _unseen_standbys(site: Site) -> Iterator[Finding]:
    with site.admin() as session:
        hidden = session.query("SELECT FROM pg_stat_replication WHERE state IS NULL")
    if hidden and site.venue.plan.space is not Space.EXISTING:
        message = "This role cannot see how far the standbys lag, so max_lag cannot stop the run."
        yield Finding(
            Severity.LACKS, message, f"GRANT pg_read_all_stats TO {name(site.can.role).text};"
        )


def _check_steps(site: Site, cells: Sequence[Cell]) -> Iterator[Finding]:
    """The steps that are no SQL, each once."""
    steps = [step for cell in cells for step in site.venue.plan.statements(cell)]
    for program in dict.fromkeys(step.program for step in steps if isinstance(step, Command)):
        locate(site, program)
    for step in dict.fromkeys(s for s in steps if isinstance(s, Fill | TableSample)):
        if isinstance(step, Fill):
            yield from filling.check(site, step)
        else:
            yield from samples.check(site, step)


def _check_scripts(site: Site, cells: Sequence[Cell]) -> None:
    plan, space = site.venue.plan, chosen_space(site)
    scripts: dict[tuple[str, str], Script] = {}
    for step in (step for cell in cells for step in plan.statements(cell)):
        found = step.scripts if isinstance(step, Load) else [step] * isinstance(step, Script)
        scripts |= {(s.name, s.sql): s for s in found if isinstance(s, Script)}
    with site.admin() as session:
        schemas = [schema for (schema,) in session.query("SELECT nspname::text FROM pg_namespace")]
    for script in scripts.values():
        if not site.sandbox:
            sql_review.check_server_wide(script)
        if space is Space.SCHEMA:
            sql_review.check_confined(script, schemas)
        if space is Space.EXISTING:
            sql_review.check_read_only(script)
