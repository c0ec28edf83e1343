"""One run from its place in the queue to its outcome."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from itertools import count

from pgworkbench.analysis.report.caveats import why_no_answer
from pgworkbench.domain.errors import Cancelled, InputError, WorkbenchError
from pgworkbench.domain.events import Event, Finished, Started
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.runs import SERVER, Run, Status
from pgworkbench.domain.records.series import CPU_SERIES, RSS_SERIES, SIZE_SERIES, TPS_SERIES
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import plural
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.schedule import ScheduledTrial, resumed, schedule
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.open_servers import Stations
from pgworkbench.engine.run.run_queue import turn
from pgworkbench.engine.run.specs import first_header, first_spec, with_station
from pgworkbench.engine.run.summary import sum_up
from pgworkbench.engine.sources import production_sources
from pgworkbench.engine.target.server import Resources, Venue, machine_of
from pgworkbench.engine.trial.context import TrialContext
from pgworkbench.measure.session import ConnectionLost
from pgworkbench.system.awake import kept_awake
from pgworkbench.system.paths import QUEUE_FOLDER

_NOTHING_TO_SAMPLE = {
    TPS_SERIES.name: "This experiment runs no transactions that could be counted.",
    SIZE_SERIES.name: "This run works on no table.",
    RSS_SERIES.name: "No backend lived long enough to be sampled.",
}


class Runner:
    """With `earlier`, it goes on with that run."""

    def __init__(
        self,
        plan: Plan,
        resources: Resources,
        uid: str,
        stop: Stop,
        emit: Callable[[Event], None],
        confirmed: Collection[str] = (),
        earlier: Run | None = None,
    ) -> None:
        self._plan, self._stop, self._earlier = plan, stop, earlier
        self._library, self._store = resources.library, resources.library.runs
        self._recorder = Recorder(self._store, emit, stop)
        self._venue = Venue(plan, resources, uid, stop, self._recorder.aside)
        self._stations = Stations(self._venue, self._recorder, confirmed)
        self._spec = earlier.spec if earlier else first_spec(plan)
        # A trial that was cut short left samples under its number, but no record.
        used = (
            [*(t.index for t in earlier.trials), *(s.trial for s in earlier.series)]
            if earlier
            else []
        )
        self._indexes = count(max(used, default=-1) + 1)
        self._measuring = False
        self._first_problem: WorkbenchError | None = None

    def run(self) -> Finished:
        """It never raises: whatever happens, what was measured is kept and the rest is undone."""
        with self._recorder, ExitStack() as held:
            status, error = self._attempt(lambda: self._work(held))
            self._recorder.aside("Cleaning up", None)
            _, problem = self._attempt(self._stations.leave)
            try:
                return self._close(status, error or problem)
            except WorkbenchError as unsaved:
                return Finished(self._recorder.run_id, Status.FAILED, error or unsaved)

    def _attempt(self, work: Callable[[], None]) -> tuple[Status, WorkbenchError | None]:
        try:
            work()
        except Cancelled:
            return Status.CANCELLED, None
        except ConnectionLost as error:
            return Status.FAILED, self._stations.explain(error)
        except WorkbenchError as error:
            return Status.FAILED, error
        except OSError as error:
            return Status.FAILED, WorkbenchError(f"{error.strerror or error}.", "Check the disks.")
        except Exception as error:
            return Status.FAILED, self._recorder.unexpected(error)
        return Status.COMPLETED, None

    def _work(self, held: ExitStack) -> None:
        plan, venue, owners = self._plan, self._venue, self._library.owners
        held.enter_context(owners.holding(venue.uid))
        held.enter_context(kept_awake())
        held.enter_context(venue.stack)
        self._recorder.step("Checking the servers")
        self._stations.require_typed(production_sources(venue))
        machines = {machine_of(venue, target) for target in plan.targets.values()}
        queue = self._library.path.parent / QUEUE_FOLDER
        held.enter_context(turn(queue, owners, venue.uid, machines, self._stop, self._waiting))
        # Servers first: they fail fast, while a sandbox may mean a download.
        for name in sorted(plan.targets, key=lambda name: plan.targets[name].kind == "sandbox"):
            self._stations.enter(name, plan.targets[name])
        self._include(list(plan.targets))
        self._measure(self._begin())
        while plan.experiment.search and (stage := plan.experiment.search(self._so_far())):
            self._stations.leave(set(self._stations.open) - set(stage.versions))
            for version in stage.versions:
                if version not in self._stations.open:
                    self._stations.enter(version, Target("sandbox", version))
            self._include(stage.versions)
            self._announce()
            first = max(trial.round for trial in self._so_far().trials) + 1
            self._measure(self._schedule(stage.versions, range(first, first + stage.rounds)))
        for station in self._stations.open.values():
            station.tuning.finish()

    def _waiting(self, ahead: int) -> None:
        self._recorder.aside(f"Queued behind {plural(ahead, 'run')} on the same machine", None)

    def _include(self, names: Sequence[str]) -> None:
        for name in names:
            self._spec = with_station(self._spec, self._stations.open[name])

    def _schedule(self, names: Collection[str], rounds: range) -> list[ScheduledTrial]:
        cases = [i for i, levels in enumerate(self._spec.cases) if levels[SERVER] in names]
        return schedule(cases, rounds, self._spec.method)

    def _begin(self) -> list[ScheduledTrial]:
        """Put the run in the library, and say what is left to do."""
        method, earlier = self._spec.method, self._earlier
        slots = self._schedule(self._plan.targets, range(method.rounds))
        if earlier:
            slots, trials = resumed(slots, earlier.trials, method)
            self._store.reopen(earlier.header.id, trials)
            timed = {kind.name for kind in earlier.spec.series if kind.panel}
            times = [float(series.x[-1]) for series in earlier.series if series.name in timed]
            times += [line.at for line in earlier.log]
            self._recorder.attach(earlier.header.id, max(times, default=0) + 1)
            self._recorder.seen |= {series.name for series in earlier.series}
            self._recorder.log("info", f"Resumed, with {plural(len(slots), 'trial')} to go.")
        else:
            new = Run(header=first_header(self._plan, self._spec, self._venue.uid), spec=self._spec)
            self._recorder.attach(self._store.add(new)[0], 0)
        self._announce()
        return slots

    def _announce(self) -> None:
        if self._recorder.run_id is not None:
            self._recorder.emit(Started(self._recorder.run_id, self._spec))
        grounds = [station.site.ground for station in self._stations.open.values()]
        if all(ground.no_memory for ground in grounds) and (why := grounds[0].no_memory):
            self._recorder.lacking(RSS_SERIES.name, f"{why.message} {why.fix}")
            self._recorder.lacking(
                CPU_SERIES.name, f"The server's machine cannot be seen. {why.fix}"
            )
        self._recorder.describe(self._spec)

    def _measure(self, slots: Sequence[ScheduledTrial]) -> None:
        plan, spec, recorder = self._plan, self._spec, self._recorder
        cells = [CaseSpec(plan.values, levels) for levels in spec.cases]
        seconds = [plan.trial_seconds(cell) for cell in cells]
        recorder.pace.expect(sum(seconds[slot.case] for slot in slots))
        self._stations.prepare(spec, slots)
        self._measuring = True
        for number, slot in enumerate(slots, 1):
            step = f"Trial {number} of {len(slots)}: {spec.case_name(slot.case)}"
            recorder.step(step, seconds[slot.case])
            recorder.log("info", step)
            cell = cells[slot.case]
            station = self._stations.of(cell)
            workspace = station.workspaces[plan.dataset(cell.levels)]
            station.tuning.apply(plan.settings(cell))
            workspace.begin_trial()
            with TrialContext(
                station, workspace, cell, slot, next(self._indexes), spec.method.seed
            ) as trial:
                record = trial.measured()
            self._first_problem = self._first_problem or trial.problem
            recorder.trial(record)
            workspace.end_trial()
            for name, reason in _NOTHING_TO_SAMPLE.items():
                if name not in recorder.seen and record.invalid is None:
                    recorder.lacking(name, reason)

    def _so_far(self) -> Run:
        self._recorder.flush()
        return self._store.load(self._recorder.run_id or 0)

    def _close(self, status: Status, error: WorkbenchError | None) -> Finished:
        run_id = self._recorder.run_id
        if run_id is None:
            return Finished(None, status, error)
        untouched = all(notice.code != "cleanup-pending" for notice in self._stations.notices)
        if isinstance(error, InputError) and not (self._measuring or self._earlier) and untouched:
            self._recorder.run_id = None
            self._store.discard(run_id)
            return Finished(None, status, error)
        if error:
            self._recorder.log("error", error.storable)
        self._recorder.describe(self._spec)
        run = self._so_far()
        if status is Status.COMPLETED and (why := why_no_answer(run)):
            status, error = Status.FAILED, WorkbenchError(why, cause=self._first_problem)

        def finish() -> None:
            outcome = sum_up(run, self._plan, status, error, self._stations.notices)
            self._store.finish(run_id, status, outcome)

        if problem := self._attempt(finish)[1]:
            # A fault in an experiment's report must not cost the measurements.
            status, error = Status.FAILED, problem
            finish()
            self._recorder.flush()
        self._attempt(lambda: self._store.compact(run_id))
        return Finished(run_id, status, error)
