"""Going through a pgbench script in a session of our own, in a transaction that is rolled back.

pgbench shows neither results nor SQLSTATEs. This does, with the same variables, branches, \\gset
and settings.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from random import Random

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.workload.load import QueryProtocol
from pgworkbench.loadgen.commands import ScriptCommand, with_following
from pgworkbench.loadgen.worker.jobs import Sendable
from pgworkbench.measure.session import PgSession, TextRows
from pgworkbench.sql.effects import settings_made
from pgworkbench.sql.parser import Node
from pgworkbench.sql.pgbench_expressions import Unevaluable, evaluate, spelt
from pgworkbench.sql.pgbench_variables import BUILT_IN, VARIABLE, filled
from pgworkbench.sql.statements import controls_transaction, sql_in, tree_of
from pgworkbench.sql.transactions import is_open_after

_SEARCH_SECONDS = 1
_FALSE = ("0", "false", "NULL")
_CURRENT = Sql("SELECT current_setting({setting}, true)")
_RESTORE = Sql("SELECT set_config({setting}, {value}, true)")


@dataclass(frozen=True)
class Concrete:
    """One statement, with its values. It may hold the user's data: never log it."""

    command: ScriptCommand
    # Which of the command's statements it is.
    piece: int
    text: str
    tree: Node
    # Whether later ones need its result, so that it must be `run`.
    is_stored: bool
    # As the driver sends it, with its values as parameters; None if pgbench sends the text.
    sent: Sendable | None = None

    @cached_property
    def local_settings(self) -> set[str]:
        """The names of the settings that it makes until its transaction ends."""
        return {name for name, _, local in settings_made(self.tree) if name and local}


class Rehearsal:
    """Steps through a compiled script in our own session, any number of times."""

    def __init__(
        self,
        commands: list[ScriptCommand],
        session: PgSession,
        protocol: QueryProtocol,
        scale: int,
    ) -> None:
        self.commands, self.session = commands, session
        self._protocol, self._scale = protocol, scale
        # What the last statement returned, for a \gset after it.
        self.result: TextRows | None = None

    @property
    def varies(self) -> bool:
        """Whether two draws can differ."""
        return any(VARIABLE.search(command.text) for command in self.commands)

    def prepared_texts(self, _draw: int, /) -> set[bytes]:
        """The texts of those of a draw's statements that are sent as prepared ones."""
        return set()

    @contextmanager
    def drawn(self, draw: int, *, read_only: bool = False) -> Iterator[Iterator[Concrete]]:
        """Yield the script's statements for one draw of values, and roll back what is left open.

        Run each before asking for the next. Scripts that draw from the same range get the same
        value in the same `draw`.
        """
        self.session.query("BEGIN READ ONLY" if read_only else "BEGIN")
        # Only a savepoint of the script's own can fail the whole transaction.
        with suppress(QueryError):
            yield self._in_transactions(self._statements(draw))
        if self.session.in_transaction:
            self.session.query("ROLLBACK")

    def run(self, statement: Concrete) -> QueryError | None:
        """Run a statement, and return its error, if any.

        One that fails is rolled back, so that the script can go on.
        """
        if statement.tree.kind == "TransactionStmt":  # A savepoint of the script's own.
            return self.session.attempt(statement.text).error
        try:
            with self.savepoint(keep=True):
                self.result = self.session.texts(statement.text, most=2)
        except QueryError as error:
            return error
        return None

    @contextmanager
    def savepoint(self, *, keep: bool) -> Iterator[None]:
        self.session.query("SAVEPOINT pgwb_statement")
        try:
            yield
        except QueryError:
            self.session.query("ROLLBACK TO pgwb_statement")
            raise
        self.session.query(f"{'RELEASE' if keep else 'ROLLBACK TO'} pgwb_statement")

    def _statements(self, draw: int) -> Iterator[Concrete]:
        variables = dict.fromkeys(BUILT_IN, "0") | {"scale": str(self._scale)}
        # For each open \if: whether its present branch is taken, and whether any has been.
        branches: list[tuple[bool, bool]] = []
        evaluated = Counter[str]()

        def value(expression: str) -> str:
            key = "".join(expression.split())
            evaluated[key] += 1
            return spelt(evaluate(expression, variables, Random(f"{draw} {evaluated[key]} {key}")))

        with suppress(Unevaluable, IndexError):
            for command, following in with_following(self.commands):
                _, *words = command.text.replace("\\\n", " ").split(None, 1)
                if command.meta in ("if", "elif", "else", "endif"):
                    outer = all(taken for taken, _ in branches)
                    settled = not outer if command.meta == "if" else branches.pop()[1]
                    if command.meta != "endif":
                        taken = not settled and (not words or value(words[0]) not in _FALSE)
                        branches.append((taken, settled or taken))
                elif not all(taken for taken, _ in branches):
                    continue
                elif command.meta == "set":
                    variable, expression = words[0].split(None, 1)
                    variables[variable] = value(expression)
                elif not command.meta:
                    yield from self._pieces(command, following, variables)

    def _pieces(
        self, command: ScriptCommand, following: ScriptCommand | None, variables: dict[str, str]
    ) -> Iterator[Concrete]:
        storing = following if following and following.stores else None
        pieces = list(sql_in(command.text))
        for number, piece in enumerate(pieces):
            text = filled(piece.whole, variables, as_parameters=self._protocol != "simple")
            if len(list(sql_in(text))) != 1:  # A value has made two statements of it.
                raise Unevaluable
            is_stored = bool(storing and (storing.meta == "aset" or piece is pieces[-1]))
            self.result = None
            yield Concrete(command, number, text, tree_of(text), is_stored)
            if storing and is_stored:
                variables |= self._stored(storing)

    def _stored(self, storing: ScriptCommand) -> dict[str, str]:
        result, prefix = self.result, "".join(storing.text.split()[1:2])
        if storing.meta == "gset" and (result is None or result.count != 1):
            raise Unevaluable
        if not (result and result.rows):
            return {}
        values = zip(result.columns, result.rows[-1], strict=True)
        return {prefix + column: value or "" for column, value in values}

    def _in_transactions(self, statements: Iterator[Concrete]) -> Iterator[Concrete]:
        """Pass the statements on, and imitate the script's BEGIN, COMMIT and ROLLBACK.

        Our transaction never commits, so what a COMMIT or a ROLLBACK would end is ended by hand.
        """
        session, is_open = self.session, False
        before: dict[str, str | None] = {}
        for statement in statements:
            tree, was_open = statement.tree, is_open
            is_open = is_open_after(tree, was_open)
            if before and not was_open and statement.piece == 0:
                for setting, value in before.items():
                    session.attempt(_RESTORE, setting=setting, value=value)
                before.clear()
            if is_open and not was_open:
                session.attempt("SAVEPOINT pgwb_transaction")
            elif was_open and tree["kind"] == "TRANS_STMT_ROLLBACK":
                session.attempt("ROLLBACK TO pgwb_transaction")
            if not controls_transaction(tree):
                for setting in statement.local_settings:
                    before.setdefault(setting, session.query(_CURRENT, setting=setting)[0][0])
                yield statement


def first_refusal(
    script: Rehearsal, failed: ScriptCommand, *, read_only: bool
) -> tuple[ScriptCommand, str]:
    """The SQLSTATE of a command that failed in pgbench; empty if it does not fail again.

    pgbench blames the end of a pipeline for any statement in it, so the command comes back too.
    """
    deadline = time.monotonic() + _SEARCH_SECONDS
    for draw in count():
        with script.drawn(draw, read_only=read_only) as statements:
            for statement in statements:
                error = script.run(statement)
                if error and (failed.meta or statement.command.is_same(failed)):
                    return statement.command, error.sqlstate
        if not script.varies or time.monotonic() > deadline:
            break
    return failed, ""
