"""Preparing a case's loads for our own driver."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.units import plural, some_of
from pgworkbench.domain.workload.load import Load, QueryProtocol, Replaying
from pgworkbench.domain.workload.saved import SavedScript
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import CommonWorkload, Loader
from pgworkbench.engine.data.screening import CapturedGuard
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.loadgen.commands import ScriptCommand
from pgworkbench.loadgen.driver.binding import BoundScript, bind, encoded
from pgworkbench.loadgen.driver.feed import CapturedFeed
from pgworkbench.loadgen.driver.rehearsal import BoundRehearsal, send_once
from pgworkbench.loadgen.generator import Invocation, LoadGenerator, LoadOutput, Route
from pgworkbench.loadgen.rehearsal import Rehearsal
from pgworkbench.loadgen.worker.jobs import CapturedScript, MixScript, SettingsPrefix
from pgworkbench.measure.session import PgSession, Prefix

TYPES_GUESSED, CALLS_LEFT_OUT = "types-guessed", "calls-left-out"


class DriverLoader(Loader):
    """The loader of a run whose loads our driver makes."""

    title = "The driver"

    def __init__(
        self,
        server: TargetServer,
        dataset: Dataset,
        sessions: CaseSessions,
        common: CommonWorkload,
        recorder: Recorder,
    ) -> None:
        super().__init__(server, dataset, sessions, common)
        self._recorder = recorder

    @property
    def generator(self) -> LoadGenerator:
        return self._server.driver

    def commands(self, script: Script, protocol: QueryProtocol) -> list[ScriptCommand]:
        return self._bound(script, protocol).commands

    def rehearsal_in(
        self, session: PgSession, script: Script, protocol: QueryProtocol
    ) -> Rehearsal:
        return BoundRehearsal(self._bound(script, protocol), session)

    def invocation(self, load: Load, seconds: float | None, seed: int) -> tuple[Invocation, Route]:
        self._server.driver.prepare(load.clients)
        prefix = _for_workers(self._split(load)[1])
        bare = Invocation(load, (), seconds, seed, self._dataset.scale, prefix=prefix)
        if load.replay:
            return replace(bare, feed=self._feed(load, load.replay)), self._route_of(load)
        with self.sharing_a_session():
            bound = {
                each.name: self._bound(each, load.protocol) for each in self.kept(load.scripts)
            }
        self._tell_guesses({name: each.guessed for name, each in bound.items() if each.guessed})
        mix = [self._sent(load, bound.get(script.name)) for script in load.scripts]
        return replace(bare, mix=tuple(mix)), self._route_of(load)

    def run_once(self, load: Load, commands: list[ScriptCommand]) -> LoadOutput:
        (script,) = load.scripts
        bound = self._bound(script, load.protocol)
        with self._session_for(script) as session:
            return send_once(bound, commands, session)

    def failure(
        self, load: Load, commands: list[ScriptCommand] | None, output: LoadOutput
    ) -> tuple[WorkbenchError, ScriptCommand | None]:
        if not (refused := output.refused):
            return WorkbenchError(" ".join(output.lines)), None
        script = load.scripts[refused.script]
        commands = commands or self.commands(script, load.protocol)
        failed = commands[min(refused.statement, len(commands) - 1)]
        lines = max(refused.line - 1 - failed.lines_before, 0)
        # A captured call's lines need not be those of the statement.
        place = script.place(failed.line + min(lines, failed.text.count("\n")))
        is_captured = isinstance(script, SavedScript) and script.statement.has_values
        # A terminal's output often ends up in a log, which must not get a captured value.
        may_quote = not is_captured or sqlstates.is_about_names(refused.sqlstate)
        return self._refusal(refused.sqlstate, place, refused.said if may_quote else ""), failed

    def _bound(self, script: Script, protocol: QueryProtocol) -> BoundScript:
        key, known = repr((script, protocol)), self._dataset.prepared.bound
        if key not in known:
            with self._session_for(script) as session:
                known[key] = bind(script, protocol, session, self.common.sampled)
        return known[key]

    def _sent(self, load: Load, bound: BoundScript | None) -> MixScript | None:
        sent = bound.sent if bound else None
        may_prepare = load.protocol == "prepared" or not self._server.capabilities.pooler
        if may_prepare or not isinstance(sent, CapturedScript):
            return sent
        calls = [[each._replace(is_prepared=False) for each in call] for call in sent.calls]
        return replace(sent, calls=calls)

    def _feed(self, load: Load, replay: Replaying) -> CapturedFeed:
        known = self._dataset.prepared.feeds
        if (key := repr(replay)) not in known:
            scripts = [
                each
                if isinstance(each, SavedScript) and each.name not in self.common.left_out
                else None
                for each in load.scripts
            ]
            feed = CapturedFeed(replay, scripts, may_prepare=not self._server.capabilities.pooler)
            with closing(self.connect()) as session:
                allows = CapturedGuard(session, self._dataset.bounds).allows
                feed.prepare(session, allows, self._server.stop)
            self._tell_guesses(feed.guessed)
            if feed.refused:
                counts = [f'{plural(n, "call")} of "{name}"' for name, n in feed.refused.items()]
                reason = "Left out, since they make settings that cannot be made here"
                self._recorder.warn_once(CALLS_LEFT_OUT, f"{reason}: {some_of(counts)}.")
            known[key] = feed
        return known[key]

    def _tell_guesses(self, guessed: Mapping[str, Mapping[str, str]]) -> None:
        named = [
            f'${number} of "{script}" as {kind}'
            for script, types in guessed.items()
            for number, kind in types.items()
        ]
        if named:
            self._recorder.warn_once(
                TYPES_GUESSED,
                f"Where the server cannot tell a type, it is guessed from the values: "
                f"{some_of(named)}. "
                "To change one, add a cast, or set its type in the saved workload.",
            )


def _for_workers(prefix: Prefix) -> SettingsPrefix | None:
    if not prefix.text():
        return None
    return SettingsPrefix(
        comment=encoded(Prefix(prefix.application_name).text()),
        commands=encoded(Prefix("", prefix.settings).text()),
        query=encoded(prefix.query()),
    )
