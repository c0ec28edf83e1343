"""Running a script once, in a transaction that is rolled back unless its call commits."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from psycopg.pq.abc import PGresult

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.loadgen.driver.binding import encoded
from pgworkbench.loadgen.driver.rehearsal import decoded
from pgworkbench.loadgen.executions.calls import Call
from pgworkbench.loadgen.executions.digests import RowDigest
from pgworkbench.loadgen.executions.wire import Wire
from pgworkbench.loadgen.rehearsal import Concrete, Rehearsal
from pgworkbench.loadgen.worker.jobs import Sendable, Spelling
from pgworkbench.measure.plans import EXPLAIN_TIMED, read_plan
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.ordering import ordering_of
from pgworkbench.sql.statements import QUERIES

# The server weighs a generic plan only after so many executions of a prepared statement.
_CUSTOM_PLANS = 5
_EXPLAIN = "EXPLAIN (FORMAT JSON) "
_EXPLAIN_VERBOSE = "EXPLAIN (VERBOSE, FORMAT JSON) "
_COMMIT = Sendable(b"COMMIT")
_UNLOCK = Sendable(b"SELECT pg_catalog.pg_advisory_unlock_all()")


@dataclass
class Executed:
    """What one execution of a script gave. The mappings are by the place of each statement."""

    seconds: float = 0
    error: QueryError | None = None
    # What was sent from where the server placed the error. It may hold the user's values.
    failed_text: str = field(default="", repr=False)
    # How many of the writes before it in its transaction failed.
    failed_before: int = 0
    rows: dict[int, RowDigest] = field(default_factory=dict)
    plans: dict[int, QueryPlan] = field(default_factory=dict)
    # The same as EXPLAIN gave them, with their conditions, which hold the user's values.
    explained: dict[int, Any] = field(default_factory=dict, repr=False)


# Sends a statement for its rows or its plan, which it adds to the execution under that place.
# It returns whether that has run the statement.
_Look = Callable[[Concrete, Sendable, int, Executed], bool]


# By the place of a statement: what makes the text to send in place of its own.
Rewrites = Mapping[int, Callable[[str], str]]


class Executor:
    """Executes scripts in one session. Its rehearsals must be of that session."""

    def __init__(self, session: PgSession, *, read_only: bool, is_pooled: bool) -> None:
        self.session, self._read_only, self._is_pooled = session, read_only, is_pooled
        self._wire = Wire(session)
        self._settled: set[bytes] = set()

    def close(self) -> None:
        self._wire.close()
        self.session.close()

    def timed(self, script: Rehearsal, call: Call) -> Executed:
        return self._execute(script, call, None)

    def fetched(self, script: Rehearsal, call: Call, rewrites: Rewrites | None = None) -> Executed:
        """Execute it for its rows."""
        return self._execute(script, call, partial(self._fetch, rewrites or {}))

    def explained(self, script: Rehearsal, call: Call, *, analyze: bool) -> Executed:
        """Execute it for its plans, or without `analyze` only as far as the plans need."""
        explain = EXPLAIN_TIMED if analyze else _EXPLAIN
        return self._execute(script, call, partial(self._explain, explain))

    def described(self, script: Rehearsal, call: Call) -> Executed:
        """Execute it as far as its plans need, for the names of their schemas and columns too."""
        return self._execute(script, call, partial(self._explain, _EXPLAIN_VERBOSE))

    def observed(self, script: Rehearsal, call: Call, observe: Callable[[], object]) -> Executed:
        """Execute it, and call `observe` in its transaction before and, if it works, after it."""
        self._settle(script, call)
        return self._execute_once(script, call, None, observe)

    def _execute(self, script: Rehearsal, call: Call, look: _Look | None) -> Executed:
        self._settle(script, call)
        return self._execute_once(script, call, look)

    def _settle(self, script: Rehearsal, call: Call) -> None:
        """Run a prepared statement until it has the plan that it keeps in an application."""
        texts = set() if self._is_pooled else script.prepared_texts(call.draw)
        for _ in range(_CUSTOM_PLANS if texts - self._settled else 0):
            if self._execute_once(script, replace(call, commits=False), None).error:
                break
        self._settled |= texts

    def _execute_once(
        self,
        script: Rehearsal,
        call: Call,
        look: _Look | None,
        observe: Callable[[], object] = lambda: None,
    ) -> Executed:
        found = Executed()
        with script.drawn(call.draw, read_only=self._read_only) as statements:
            try:
                found.failed_before = sum(not self._repeat(text) for text in call.earlier)
                observe()
                only_planned = None
                for place, statement in enumerate(statements):
                    if only_planned:
                        # What follows may depend on it, as on a set_config().
                        self._wire.send(only_planned)
                    only_planned = self._run(script, statement, place, found, look)
                observe()
                if call.commits:
                    found.seconds += self._wire.send(_COMMIT)
            except QueryError as error:
                found.error = error
        if not self._is_pooled:
            # They outlast the ROLLBACK, and the next case's session would wait for them.
            self._wire.send(_UNLOCK)
        return found

    def _repeat(self, earlier: str) -> bool:
        """Run what came before a call. If it fails, as for a row that exists, it is undone."""
        self.session.query("SAVEPOINT pgwb_earlier")
        if not (has_worked := self.session.succeeds(earlier)):
            self.session.query("ROLLBACK TO pgwb_earlier")
        return has_worked

    def _run(
        self,
        script: Rehearsal,
        statement: Concrete,
        place: int,
        found: Executed,
        look: _Look | None,
    ) -> Sendable | None:
        """Send one statement. Return it if it was only planned."""
        sent = statement.sent or Sendable(encoded(statement.text))
        sent = sent._replace(is_prepared=False) if self._is_pooled else sent
        if statement.command.number is None and statement.is_stored:  # Our own look-up of values.
            script.result = self.session.texts(statement.text, most=2)
        elif statement.is_stored:
            # Its result goes into the script's variables, so a look at it is a run of its own.
            if look:
                with script.savepoint(keep=False):
                    look(statement, sent, place, found)
            start = time.perf_counter()
            script.result = self.session.texts(statement.text, most=2)
            found.seconds += 0 if look else time.perf_counter() - start
        elif look:
            return None if look(statement, sent, place, found) else sent
        else:
            found.seconds += self._wire.send(sent)
        return None

    def _fetch(
        self, rewrites: Rewrites, statement: Concrete, sent: Sendable, place: int, found: Executed
    ) -> bool:
        digest = found.rows[place] = RowDigest(ordering_of(statement.tree))
        if place in rewrites:
            text = rewrites[place](decoded(sent.text))
            sent = sent._replace(text=encoded(text), is_prepared=False)
        try:
            found.seconds += self._wire.send(sent, digest.add)
        except QueryError as error:
            found.failed_text = decoded(sent.text)[error.position - 1 :] if error.position else ""
            raise
        return True

    def _explain(
        self, explain: str, statement: Concrete, sent: Sendable, place: int, found: Executed
    ) -> bool:
        def take(result: PGresult) -> None:
            if result.ntuples:
                document = json.loads(decoded(result.get_value(0, 0) or b""))
                found.plans[place], found.explained[place] = (
                    read_plan(document),
                    document[0]["Plan"],
                )

        if statement.tree.kind not in QUERIES:
            self._wire.send(sent)
            return True
        if sent.is_prepared:
            values = b", ".join(map(Spelling.STRING.of, sent.parameters or ()))
            execute = b"EXECUTE " + self._wire.name_of(sent)
            sent = Sendable(b"%s (%s)" % (execute, values) if values else execute)
        self._wire.send(sent._replace(text=explain.encode() + sent.text), take)
        return explain == EXPLAIN_TIMED
