"""The servers that a run has open: checking each, preparing its data, and leaving it clean."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import partial

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.data_steps import DataStep, DryRun, Fill, TableSample
from pgworkbench.domain.experiment.declaration import evaluate
from pgworkbench.domain.experiment.needs import Severity
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import SERVER, RunSpec
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.setting_traits import shapes_data
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.inheriting import inherit_from_server, wanted_locale
from pgworkbench.engine.data.sessions import CaseContext
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.preflight.checks import check_site
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.server_run import Station
from pgworkbench.engine.sampling.limits import guards
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import Venue, open_target
from pgworkbench.measure.pgbench.bindings import Sampled
from pgworkbench.measure.session import SessionOptions


class Stations:
    """`confirmed` holds the names of production servers that the user has typed."""

    def __init__(self, venue: Venue, recorder: Recorder, confirmed: Collection[str]) -> None:
        self._venue, self._recorder, self._confirmed = venue, recorder, confirmed
        self._sampled: Sampled = {}
        self._stacks: dict[str, ExitStack] = {}
        self.open: dict[str, Station] = {}
        # For the run's warnings.
        self.notices: list[Notice] = []

    def enter(self, name: str, target: Target) -> Station:
        """Raise InputError unless the run can go ahead there."""
        stack = self._stacks[name] = ExitStack()
        site = stack.enter_context(open_target(self._venue, name, target))
        readiness = check_site(site, reviewed=True)
        if readiness.blocker:
            raise readiness.blocker
        self.require_typed([readiness.production] if readiness.production else [])
        for found in readiness.findings:
            text = f"{name}: {found.message} {found.fix}".strip()
            self._recorder.log("info" if found.severity is Severity.NOTE else "warning", text)
            if found.code:
                self.notices.append(Notice(found.code, f"{name}: {found.message}"))
        self.open[name] = Station(site, readiness, self._recorder, self._sampled, self.notices)
        return self.open[name]

    def require_typed(self, production: Iterable[str]) -> None:
        for name in set(production) - set(self._confirmed):
            raise InputError(
                f"{name} is a production server, and its name was not typed.",
                "Confirm it in the review step, or with --confirm NAME.",
            )

    def leave(self, names: Iterable[str] | None = None) -> None:
        """Undo every change, and let go. What cannot be undone becomes a warning."""
        for name in list(self._stacks if names is None else names):
            with self._stacks.pop(name):
                station = self.open.pop(name, None)
                for problem in station.site.changes.undo_all() if station else ():
                    text = f"{name}: {problem.message} `pgworkbench cleanup` will try again."
                    self._recorder.problem(WorkbenchError(text, cause=problem))
                    self.notices.append(Notice("cleanup-pending", text))

    def explain(self, error: WorkbenchError) -> WorkbenchError:
        """Add what the servers know about a lost connection."""
        more = " ".join(filter(None, (s.site.why_lost() for s in self.open.values())))
        return WorkbenchError(f"{error.message} {more}".strip(), error.hint, cause=error)

    def prepare(self, spec: RunSpec, slots: Sequence[ScheduledTrial]) -> None:
        """Build every dataset that the slots need, so that no trial runs before a bad one shows."""
        plan = self._venue.plan
        cells = {slot.case: CaseSpec(plan.values, spec.cases[slot.case]) for slot in slots}
        uses = Counter(plan.dataset(cells[slot.case].levels) for slot in slots)
        missing: dict[object, list[CaseSpec]] = {}
        for _, cell in sorted(cells.items()):
            if (key := plan.dataset(cell.levels)) not in self.of(cell).workspaces:
                missing.setdefault(key, []).append(cell)
        times = [plan.experiment.cost(sharing[0]).prepare_seconds for sharing in missing.values()]
        self._recorder.pace.expect(sum(times))
        for number, (sharing, seconds) in enumerate(zip(missing.values(), times, strict=True), 1):
            count = f" {number} of {len(missing)}" if len(missing) > 1 else ""
            self._recorder.step(f"Preparing the data{count}", max(seconds, 0.01))
            self._build(sharing, uses[plan.dataset(sharing[0].levels)])

    def of(self, cell: CaseSpec) -> Station:
        return self.open[str(cell.levels[SERVER])]

    def _build(self, sharing: Sequence[CaseSpec], trials: int) -> None:
        plan, station = self._venue.plan, self.of(sharing[0])
        station.site.changes.own_sessions(station.site.application_name)
        workspace = Dataset(
            station.site,
            station.placement,
            partial(self._fill, station, sharing[0]),
            writes=any(evaluate(plan.experiment.writes, cell) for cell in sharing),
            # A search may come back for more.
            trials=trials + bool(plan.experiment.search),
            locale=wanted_locale(station.site, plan.data(sharing[0])),
            logged=SessionOptions(log=lambda _, text: self._recorder.log("sql", text, "scratch")),
        )
        station.workspaces[plan.dataset(sharing[0].levels)] = workspace
        station.budget.workspaces.append(workspace)
        workspace.build()
        if workspace.differences:
            message = f"The copy is not like its source: {'; '.join(workspace.differences)}."
            station.warn("copy-differs", message)

    def _fill(self, station: Station, cell: CaseSpec, workspace: Dataset) -> None:
        plan, probes = self._venue.plan, guards(station.budget)
        steps, settings = list(plan.data(cell)), plan.settings(cell)
        in_session = station.tuning.in_session(settings)
        shaping = {key: value for key, value in in_session.items() if shapes_data(key)}
        # When data is made again for a trial, that trial's settings are in force, and stay.
        will_try = not workspace.is_tried and any(isinstance(step, DryRun) for step in steps)
        if will_try and (station.site.sandbox or any(map(shapes_data, settings))):
            station.tuning.apply(settings)
        with (
            CaseContext(station, workspace, cell, shaping) as case,
            Sampler(workspace, self._recorder, probes, lambda *_: None) as watcher,
        ):
            watcher.begin()
            if workspace.dbname and not (station.site.sandbox or _is_filled(steps)):
                inherit_from_server(case, "", with_path=False)
            for done, step in enumerate(steps):
                case.progress(done / len(steps))
                # The workload is tried as it will run. Its work_mem is no concern of the set-up.
                case.own_settings = in_session if isinstance(step, DryRun) else shaping
                case.run([step])
            watcher.step()


def _is_filled(steps: Sequence[DataStep]) -> bool:
    """Whether its settings come with its data."""
    return any(isinstance(s, Fill) or (isinstance(s, TableSample) and s.server) for s in steps)
