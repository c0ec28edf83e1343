"""Measuring a fixed amount of work: its steps, with their probes and events."""

from contextlib import closing

from pgworkbench.domain.errors import InputError, InvalidTrial
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.work import Work, WorkResult, at_step
from pgworkbench.engine.target.work_process import WorkSession
from pgworkbench.engine.trial.beside import Beside
from pgworkbench.engine.trial.events import TrialEvents
from pgworkbench.engine.trial.work_meter import WorkMeter
from pgworkbench.measure.host.backend_peak import BackendPeak
from pgworkbench.measure.psql.timed import ScriptTiming
from pgworkbench.measure.session import PgSession

_FAILED = "work-failed"
_LEFT_OPEN = "left-open"
_WENT_ON = "went-on"


def run_work(work: Work, beside: Beside) -> WorkResult:
    """Run one trial's work. Raise InvalidTrial if it fails, or a probe or an event does."""
    server, recorder = beside.server, beside.recorder
    for script in work.scripts:
        recorder.log("sql", f"-- {script.name}\n{script.sql}", repeats=script.sql)
    with (
        beside.probes() as probes,
        beside.events(work.events) as events,
        # In the server's own database, where its snapshots hold back no clean-up of a scratch one.
        closing(server.connect("sampler")) as observer,
    ):
        events.connect()
        beside.wait_for_statistics()
        meter = WorkMeter(work, beside, events)
        steps = _Steps(work, beside, meter, events, observer)
        probes.step = 0
        probes.begin()
        beside.sampler.begin()
        beside.results.evidence["began"] = recorder.now()
        events.start_clock()
        for number in range(1, work.steps + 1):
            probes.step = number
            steps.run(number)
            if number < work.steps:
                probes.after_step()
            recorder.estimator.reach(number / work.steps)
        probes.stop_clocks()
        result = meter.result(events.finish())
        if work.events:
            beside.wait_for_statistics()
        probes.finish()
    return result


class _Steps:
    """Runs each step in a new session, as `psql -f` in a loop would."""

    def __init__(
        self, work: Work, beside: Beside, meter: WorkMeter, events: TrialEvents, observer: PgSession
    ) -> None:
        self._work, self._beside, self._meter, self._events = work, beside, meter, events
        self._server, self._observer, dataset = beside.server, observer, beside.dataset
        self._process = self._server.work_process
        self._login = self._server.work_login(
            dataset.dbname, beside.sessions.settings, dataset.bounds, beside.script_folder
        )
        # Where nothing else happens between steps, the counters need be read only around them all.
        has_step_probes = any(probe.every == "step" for probe in work.probes)
        self._counts_each = has_step_probes or bool(work.before_step or work.events)

    def run(self, number: int) -> None:
        work, meter, events = self._work, self._meter, self._events
        events.end_before(number)
        with self._process.session(self._login) as pid:
            events.work_pid, peak = pid, self._peak_of(pid)
            if work.before_step:
                with peak.paused():
                    self._run_script(work.before_step, number)
                self._process.call(WorkSession.flush_statistics)
            events.begin_before(number)
            if self._counts_each or number == 1:
                self._beside.wait_for_statistics(pid)
                meter.start_counting()
            with peak, meter.step(number) as note:
                note(self._run_script(work.script, number))
                if commit := self._process.call(WorkSession.commit_if_open):
                    note(commit)
                    message = "The work left a transaction open. It was committed, within its time."
                    self._beside.results.warn(_LEFT_OPEN, message)
            meter.note_peak(peak.read())
        if self._counts_each or number == work.steps:
            self._beside.wait_for_statistics()
            meter.stop_counting()

    def _peak_of(self, pid: int) -> BackendPeak:
        server = self._server
        return BackendPeak(server.machine, self._observer, server.application_name, pid)

    def _run_script(self, script: Script, step: int) -> ScriptTiming:
        try:
            timing = self._process.call(WorkSession.run, at_step(script, step))
        except InputError as error:
            if not error.sqlstate:
                raise  # Such as the guard's refusal, which every other trial would meet too.
            raise InvalidTrial(
                _FAILED, f"Step {step} failed. {error.message}", cause=error
            ) from None
        for failure in timing.failures[:1]:
            self._beside.results.warn(_WENT_ON, f"It went on after errors, first {failure.message}")
        return timing
