"""Trying some cases of a plan out: their data and their dry run, with nothing stored."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pgworkbench.domain.events import Event, Progress
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.runs import SERVER
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.data.case_dry_run import CaseFindings
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.run.open_servers import OpenServers
from pgworkbench.engine.run.run_queue import queue_turn
from pgworkbench.engine.run.server_run import ServerRun
from pgworkbench.system.paths import QUEUE_FOLDER

_T = TypeVar("_T")
_TABLES = Sql("""
    SELECT c.oid::regclass::text, pg_table_size(c.oid), pg_indexes_size(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND {which} ORDER BY 2 DESC, 1 LIMIT 50
""")
_COUNT = Sql("SELECT count(*) FROM {table}")


@dataclass(frozen=True)
class TableSeen:
    """A scratch table as the set-up left it."""

    name: str
    rows: int
    table_bytes: int
    index_bytes: int


@dataclass(frozen=True)
class TriedCase:
    """What came of trying one case."""

    case: CaseSpec
    findings: CaseFindings
    tables: tuple[TableSeen, ...]


def try_out(
    plan: Plan,
    cases: Sequence[CaseSpec],
    resources: Resources,
    stop: Stop,
    progress: ReportProgress,
    look: Callable[[ServerRun, CaseSpec], _T],
) -> list[_T]:
    """Make each case's data, `look` at it, and undo everything. A fault is raised.

    The cases are all on one server.
    """
    uid, name = uuid.uuid4().hex, str(cases[0].levels[SERVER])
    library = resources.library

    def emit(event: Event) -> None:
        if isinstance(event, Progress):
            progress(event.step, None)

    recorder = Recorder(library.runs, emit, stop)
    servers = OpenServers(plan, resources, uid, (), recorder, stop)
    with ExitStack() as stack:
        stack.enter_context(library.owners.holding(uid))
        servers.check_sources()
        folder, machines = library.path.parent / QUEUE_FOLDER, servers.machines()
        waiting = partial(recorder.step, "Waiting for a run on the same machine")
        stack.enter_context(
            queue_turn(folder, library.owners, uid, machines, stop, lambda _: waiting())
        )
        stack.enter_context(closing(servers)).enter(name, plan.targets[name])
        server, found = servers.by_name[name], []
        for case in cases:
            if not server.datasets.has_dataset(case):
                recorder.step("Preparing the data")
                server.datasets.build([case], trials=1)
            recorder.step("Trying it")
            found.append(look(server, case))
        return found


def with_dry_run(server: ServerRun, case: CaseSpec) -> TriedCase:
    """Try the case's work, events and probes."""
    return TriedCase(case, server.trials.dry_run(case, is_shown=True), ())


def with_tables(server: ServerRun, case: CaseSpec) -> TriedCase:
    """List the tables that the case's set-up made."""
    dataset = server.datasets.dataset(case)
    with server.datasets.access(case, {}) as access:
        session = access.sessions.db
        found = session.query(_TABLES, **dataset.tables) if dataset.dbname or dataset.schema else []
        tables = tuple(
            TableSeen(name, session.query(_COUNT, table=Verbatim(name))[0][0], *sizes)
            for name, *sizes in found
        )
    return TriedCase(case, CaseFindings(), tables)
