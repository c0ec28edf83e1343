"""Setting up what happens beside a trial's work or load."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.domain.workload.probes import ProbeSetup
from pgworkbench.domain.workload.session_events import SessionEvent
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.trial.events import EventSession, TrialEvents
from pgworkbench.engine.trial.live import TrialSeries
from pgworkbench.engine.trial.probes import TrialProbes
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.catalog.other_work import Marks, OtherWork, other_work
from pgworkbench.measure.catalog.usage import any_may_write, wait_for_exit
from pgworkbench.measure.psql.timed import ScriptTiming
from pgworkbench.sql.psql_variables import filled_in
from pgworkbench.sql.statements import may_write


@dataclass(frozen=True, kw_only=True)
class Beside:
    """Makes one trial's probes and events."""

    server: TargetServer
    dataset: Dataset
    sessions: CaseSessions
    sampler: Sampler
    series: TrialSeries
    results: TrialResults
    recorder: Recorder
    script_folder: Path | None
    # The case's probes, as its dry run found them.
    probe_setups: Sequence[ProbeSetup]

    def probes(self) -> TrialProbes:
        stop = self.server.stop
        return TrialProbes(self.probe_setups, self.sessions, self.series, self.results, stop)

    def events(self, events: Sequence[SessionEvent]) -> TrialEvents:
        return TrialEvents(events, self._open, self.sampler, self.results, self.server.stop)

    def writers(self, events: TrialEvents) -> list[EventSession]:
        """Those of the events that have begun, and may have written."""
        return [
            each
            for each in events.sessions
            if each.began is not None
            and (may_write(filled_in(each.event.script)) or self.hides_writes(each.scripts.timing))
        ]

    def hides_writes(self, timing: ScriptTiming) -> bool:
        """Whether a script may have written rows that its command tags do not count."""
        with self.sampler.borrowed() as session:
            return timing.hides_writes or any_may_write(session, timing.functions)

    def wait_for_statistics(self, *open_pids: int) -> None:
        """Wait until the statistics of our backends that have been closed can be read."""
        server, pids = self.server, [*self.sessions.open_pids, *open_pids]
        with self.sampler.borrowed() as session:
            wait_for_exit(session, server.application_name, pids, server.stop)
            wait_until_readable(session, server.stop)

    def marks(self) -> Marks | None:
        """A reading from which `others_since` counts."""
        with self.sampler.borrowed() as session:
            return None if self.server.sandbox else Marks.read(session)

    def others_since(self, marks: Marks | None) -> OtherWork:
        """Whether sessions that are not ours may have a share in WAL or temporary files."""
        if self.server.sandbox:
            return OtherWork(False, False)
        with self.sampler.borrowed() as session:
            ours = self.server.application_name
            others = other_work(session, marks, ours, we_wrote=self.dataset.writes)
        if others.may_have_written or others.may_have_spilled:
            message = "Others used the server, so WAL or temporary files are not shown as ours."
            self.recorder.log("info", message, repeats=message)
        return others

    def _open(self, event: SessionEvent) -> EventSession:
        bounds, folder = self.dataset.bounds, self.script_folder
        return EventSession(event, self.server, self.sessions, bounds, folder, self.recorder)
