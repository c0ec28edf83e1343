"""Giving a server a case's settings, and reading them back."""

from collections.abc import Mapping
from contextlib import suppress

from pgworkbench.domain.errors import InputError, InvalidTrial, WorkbenchError
from pgworkbench.domain.events import Paused
from pgworkbench.domain.records.undo import RestoreByHand, RestoreSetting
from pgworkbench.domain.sql import Sql, name
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target import undo
from pgworkbench.engine.target.restarts import restart_by_command
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.varied_settings import Scope, VariedSetting
from pgworkbench.measure.catalog.settings import read_settings, runs_with
from pgworkbench.measure.session import ConnectionLost, PgSession

_ALTER = Sql("ALTER SYSTEM SET {setting} = {value}")


class SettingsApplier:
    def __init__(
        self, site: TargetServer, knobs: Mapping[str, VariedSetting], recorder: Recorder
    ) -> None:
        self._site, self._knobs, self._recorder = site, knobs, recorder
        self._stored: dict[str, str] = {}

    @property
    def slow(self) -> bool:
        """Whether a change costs the user so much that trials should go in blocks."""
        costly = (Scope.BY_HAND,) if self._site.sandbox else (Scope.BY_HAND, Scope.RESTART)
        return any(knob.scope in costly for knob in self._knobs.values())

    def in_session(self, wanted: Mapping[str, str]) -> dict[str, str]:
        return self._of(wanted, Scope.SESSION)

    def apply(self, wanted: Mapping[str, str]) -> None:
        """Make the server-wide changes. They stay until the next case's, or the end of the run."""
        site, restarts = self._site, self._of(wanted, Scope.RESTART)
        self._alter_system(self._of(wanted, Scope.RELOAD))
        if restarts and site.sandbox:
            # Also when nothing changes, so that every trial begins equally cold.
            self._recorder.log("info", f"Restart with {_spelt(restarts)}", repeats=_spelt(restarts))
            site.sandbox.restart(restarts)
        elif self._alter_system(restarts):
            self._recorder.log("info", f"Running the restart command of {site.name}")
            restart_by_command(site.endpoint, site.stop)
        if by_hand := self._of(wanted, Scope.BY_HAND):
            for setting in by_hand:
                found = self._knobs[setting].setting
                site.changes.owe(RestoreByHand(found.name, found.shown))
            self._wait_for(by_hand)

    def finish(self) -> None:
        """Wait until the user has put back what they changed for us."""
        knobs = self._knobs.items()
        if first := {key: k.setting.shown for key, k in knobs if k.scope is Scope.BY_HAND}:
            self._wait_for(first, " back")

    def verify(self, wanted: Mapping[str, str], session: PgSession) -> None:
        """`session` must be like the workload's: the admin may well see another value."""
        for key, found in read_settings(session, *wanted).items():
            value = next(value for setting, value in wanted.items() if setting.lower() == key)
            if found.pending_restart or not runs_with(session, found, value):
                why = f"{found.override} overrides it" if found.override else "it did not take"
                why = "it is waiting for a restart" if found.pending_restart else why
                raise InvalidTrial(
                    "setting-ignored",
                    f"{found.name} should be {value}, but the workload sees {found.shown}: {why}.",
                )

    def _of(self, wanted: Mapping[str, str], scope: Scope) -> dict[str, str]:
        return {key: value for key, value in wanted.items() if self._knobs[key].scope is scope}

    def _alter_system(self, wanted: Mapping[str, str]) -> bool:
        changed = {key: value for key, value in wanted.items() if self._stored.get(key) != value}
        if not changed:
            return False
        with self._site.admin() as session:
            for key, value in changed.items():
                knob = self._knobs[key]
                found, restart = knob.setting, knob.scope is Scope.RESTART
                if key not in self._stored:
                    previous = session.value(undo.STORED, it=found.name)
                    step = RestoreSetting(found.name, previous, knob.values, found.shown, restart)
                    self._site.changes.owe(step)
                self._stored[key] = value
                session.execute_alone(_ALTER, setting=name(found.name), value=value)
                self._recorder.log("sql", f"ALTER SYSTEM SET {key} = {value}", repeats=(key, value))
            undo.reload(session)
        return True

    def _wait_for(self, wanted: Mapping[str, str], back: str = "") -> None:
        asked = False
        while not self._has(wanted):
            if not asked:
                text = (
                    f"On {self._site.name}, set{back} {_spelt(wanted)}, and restart it if need be. "
                    "The run goes on by itself once the server shows that."
                )
                self._recorder.log("info", text)
                self._recorder.emit(Paused(text))
                asked = True
            self._site.stop.sleep(1)
        if asked:
            self._recorder.emit(Paused(""))

    def _has(self, wanted: Mapping[str, str]) -> bool:
        with suppress(ConnectionLost, InputError):
            self._site.endpoint.reopen(self._site.stop)
            with self._site.admin() as session:
                found = read_settings(session, *wanted)
                if len(found) < len(wanted):
                    raise WorkbenchError(f"{self._site.name} no longer has {_spelt(wanted)}.")
                return all(
                    runs_with(session, found[key.lower()], value) for key, value in wanted.items()
                )
        return False


def _spelt(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items())
