"""Sending a bound script through a session of our own: to look at it, and for its dry run."""

from collections.abc import Iterator, Sequence

from pgworkbench.domain.errors import QueryError
from pgworkbench.loadgen.commands import ScriptCommand
from pgworkbench.loadgen.driver.binding import BoundScript, encoded
from pgworkbench.loadgen.driver.generator import said_by_server
from pgworkbench.loadgen.driver.parameter_types import TypeFinder
from pgworkbench.loadgen.generator import LoadOutput, RefusedStatement
from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.loadgen.rehearsal import Concrete, Rehearsal
from pgworkbench.loadgen.worker.jobs import Sendable, Spelling
from pgworkbench.loadgen.worker.mix import LEFT_OPEN
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.splitter import rewrite
from pgworkbench.sql.statements import tree_of


class BoundRehearsal(Rehearsal):
    """The rehearsal of one of the driver's scripts. A parameter becomes a literal of its type."""

    def __init__(self, script: BoundScript, session: PgSession) -> None:
        super().__init__(script.commands, session, "simple", scale=1)
        self._script, self._finder = script, TypeFinder(session)
        self._type_names: dict[bytes, list[str]] = {}
        self._drawn: dict[int, Sequence[Sendable]] = {}
        self._concrete: dict[tuple[int, int], Concrete] = {}

    @property
    def varies(self) -> bool:
        return self._script.varies

    def prepared_texts(self, draw: int, /) -> set[bytes]:
        return {sent.text for sent in self._sendables(draw) if sent.is_prepared}

    def _statements(self, draw: int) -> Iterator[Concrete]:
        for at, (command, sent) in enumerate(
            zip(self.commands, self._sendables(draw), strict=True)
        ):
            if (draw, at) not in self._concrete:
                text = self._written_out(sent)
                self._concrete[draw, at] = Concrete(command, 0, text, tree_of(text), False, sent)
            yield self._concrete[draw, at]

    def _sendables(self, draw: int) -> Sequence[Sendable]:
        if draw not in self._drawn:
            self._drawn[draw] = self._script.statements(draw)
        return self._drawn[draw]

    def _written_out(self, sent: Sendable) -> str:
        text = decoded(sent.text).rstrip("; \t\n")
        if not sent.parameters:
            return text
        if sent.text not in self._type_names:
            oids = self._finder.described(text, sent.types)
            self._type_names[sent.text] = self._finder.names(oids) if oids else []
        literals = [decoded(Spelling.STRING.of(value)) for value in sent.parameters]
        if names := self._type_names[sent.text]:
            literals = [f"(({one})::{name})" for one, name in zip(literals, names, strict=False)]
        by_mark = {f"${number}": literal for number, literal in enumerate(literals, 1)}
        return rewrite(text, lambda token: by_mark.get(token.text))


def send_once(script: BoundScript, commands: list[ScriptCommand], session: PgSession) -> LoadOutput:
    """Send the commands as the driver would, with one draw of values for the script's own.

    The output's lines are the server's notices, and its refusal counts in `commands`.
    """
    own = dict(zip(script.commands, script.statements(0), strict=True))
    lines: list[str] = []
    refused = None
    for at, command in enumerate(commands):
        sent = own.get(command) or Sendable(encoded(command.text))
        text = decoded(sent.text)
        try:
            lines += session.send_with(text, sent.parameters, sent.types, sent.controls_transaction)
        except QueryError as error:
            line = text.count("\n", 0, max(error.position or 0, 0)) + 1
            refused = RefusedStatement(0, at, error.sqlstate, error.detail, line)
            break
    if session.in_transaction:
        session.query("ROLLBACK")
        said = said_by_server(LEFT_OPEN.said)
        refused = refused or RefusedStatement(0, len(commands) - 1, "", said)
    return LoadOutput(2 if refused else 0, None, lines, LatencyLog(), refused=refused)


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")
