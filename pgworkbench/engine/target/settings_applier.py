"""Giving a server a case's settings, and reading them back."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from msgspec import structs

from pgworkbench.domain.errors import InputError, InvalidTrial, WorkbenchError
from pgworkbench.domain.events import Paused
from pgworkbench.domain.experiment.settings import Setting
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.records.undo import RestoreByHand, RestoreSetting
from pgworkbench.domain.sql import Sql, name
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target import undo
from pgworkbench.engine.target.restarts import restart_by_command
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.settings import read_settings, runs_with, setting_origin
from pgworkbench.measure.session import ConnectionLost, PgSession

_ALTER = Sql("ALTER SYSTEM SET {setting} = {value}")


class Scope(StrEnum):
    """How a setting is given its value. The text is for the review."""

    SESSION = "in our sessions"
    RELOAD = "with ALTER SYSTEM and a reload"
    RESTART = "with a restart"
    BY_HAND = "by you, while the run waits"


@dataclass(frozen=True)
class VariedSetting:
    """A setting that the run changes: its state before the run, and its scope."""

    setting: Setting
    scope: Scope


class SettingsApplier:
    """Applies a case's settings to one server, and reads them back.

    The cases give values to the `varied` settings, and a search may give any to the `searched`.
    """

    def __init__(
        self,
        server: TargetServer,
        varied: Mapping[str, VariedSetting],
        searched: Mapping[str, VariedSetting],
        recorder: Recorder,
    ) -> None:
        self._server, self._recorder = server, recorder
        self._varied, self._known = varied, {**searched, **varied}
        # Those that the last case gave a value, which the next may have to take back.
        self._in_force: set[str] = set()
        # What ALTER SYSTEM has stored, and the step in the undo log that takes it back.
        self._stored: dict[str, str] = {}
        self._restores: dict[str, RestoreSetting] = {}

    @property
    def slow(self) -> bool:
        """Whether a change costs the user so much that trials should go in blocks."""
        costly = (Scope.BY_HAND,) if self._server.sandbox else (Scope.BY_HAND, Scope.RESTART)
        return any(varied.scope in costly for varied in self._varied.values())

    def in_session(self, wanted: Mapping[str, str]) -> dict[str, str]:
        return self._of(wanted, Scope.SESSION)

    def needs_restart(self, wanted: Mapping[str, str]) -> bool:
        return bool(self._of(wanted, Scope.RESTART))

    def apply(self, wanted: Mapping[str, str]) -> None:
        """Make the server-wide changes, as far as they differ from what is in force.

        They stay until the next case's, or the end of the run.
        """
        wanted, self._in_force = self._with_originals(wanted), set(wanted)
        server, restarts = self._server, self._of(wanted, Scope.RESTART)
        self._alter_system(self._of(wanted, Scope.RELOAD))
        if restarts and server.sandbox:
            # Also when nothing changes, so that every trial begins equally cold.
            self._recorder.log(
                "info", f"Restart with {_listed(restarts)}", repeats=_listed(restarts)
            )
            server.sandbox.restart(restarts)
        elif self._alter_system(restarts):
            self._recorder.log("info", f"Running the restart command of {server.name}")
            restart_by_command(server.endpoint, server.stop)
        if by_hand := self._of(wanted, Scope.BY_HAND):
            for setting in by_hand:
                found = self._varied[setting].setting
                server.undo_log.register(RestoreByHand(found.name, found.shown))
            self._wait_for(by_hand)

    def finish(self) -> None:
        """Wait until the user has put back what they changed for us."""
        original = {
            key: varied.setting.shown
            for key, varied in self._varied.items()
            if varied.scope is Scope.BY_HAND
        }
        if original:
            self._wait_for(original, " back")

    def verify(self, wanted: Mapping[str, str], session: PgSession) -> None:
        """Raise InvalidTrial unless `session`, which is like the workload's, has these values."""
        for key, found in read_settings(session, *wanted).items() if wanted else ():
            value = next(value for setting, value in wanted.items() if setting.lower() == key)
            if found.pending_restart or not runs_with(session, found, value):
                why = f"{found.override} overrides it" if found.override else "it did not take"
                why = "it is waiting for a restart" if found.pending_restart else why
                raise InvalidTrial(
                    "setting-ignored",
                    f"{found.name} should be {value}, but the workload sees {found.shown}: {why}.",
                )

    def origins(self) -> dict[str, SettingOrigin]:
        """Each varied or searched setting as the server had it before the run."""
        allowed = self._server.surroundings.allows_alter_system
        with self._server.admin() as session:
            return {
                key: setting_origin(session, varied.setting, allowed)
                for key, varied in self._known.items()
            }

    def _with_originals(self, wanted: Mapping[str, str]) -> dict[str, str]:
        """These settings, and the server's own value for each that only other cases give one."""
        others = (*self._varied, *sorted(self._in_force))
        return {key: self._known[key].setting.shown for key in others} | dict(wanted)

    def _of(self, wanted: Mapping[str, str], scope: Scope) -> dict[str, str]:
        return {key: value for key, value in wanted.items() if self._known[key].scope is scope}

    def _alter_system(self, wanted: Mapping[str, str]) -> bool:
        changed = {key: value for key, value in wanted.items() if self._stored.get(key) != value}
        if not changed:
            return False
        with self._server.admin() as session:
            for key, value in changed.items():
                found = self._known[key].setting
                self._journal(key, value, session)
                self._stored[key] = value
                session.execute_alone(_ALTER, setting=name(found.name), value=value)
                self._recorder.log("sql", f"ALTER SYSTEM SET {key} = {value}", repeats=(key, value))
            undo.reload(session)
        return True

    def _journal(self, key: str, value: str, session: PgSession) -> None:
        """Store how to take a value back, before it is set."""
        varied, earlier = self._known[key], self._restores.get(key)
        if earlier and value in earlier.ours:
            return
        if earlier:
            step = structs.replace(earlier, ours=(*earlier.ours, value))
        else:
            found, restart = varied.setting, varied.scope is Scope.RESTART
            previous = session.value(undo.STORED, it=found.name)
            step = RestoreSetting(found.name, previous, (value,), found.shown, restart)
        self._server.undo_log.register(step, in_place_of=earlier)
        self._restores[key] = step

    def _wait_for(self, wanted: Mapping[str, str], back: str = "") -> None:
        asked = False
        while not self._has(wanted):
            if not asked:
                text = (
                    f"On {self._server.name}, set{back} {_listed(wanted)}, and restart it if need "
                    "be. The run goes on by itself once the server shows that."
                )
                self._recorder.log("info", text)
                self._recorder.emit(Paused(text))
                asked = True
            self._server.stop.sleep(1)
        if asked:
            self._recorder.emit(Paused(""))

    def _has(self, wanted: Mapping[str, str]) -> bool:
        with suppress(ConnectionLost, InputError):
            self._server.endpoint.reopen(self._server.stop)
            with self._server.admin() as session:
                found = read_settings(session, *wanted)
                if len(found) < len(wanted):
                    raise WorkbenchError(f"{self._server.name} no longer has {_listed(wanted)}.")
                return all(
                    runs_with(session, found[key.lower()], value) for key, value in wanted.items()
                )
        return False


def _listed(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items())
