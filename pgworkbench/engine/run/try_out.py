"""Trying some cases of a plan out: their data and their dry run, with nothing stored."""

import uuid
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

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
    *,
    data_only: bool,
) -> list[TriedCase]:
    """Try these cases, which are all on one server, and undo everything. A fault is raised."""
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
        return [_try(servers.by_name[name], case, recorder, data_only) for case in cases]


def _try(server: ServerRun, case: CaseSpec, recorder: Recorder, data_only: bool) -> TriedCase:
    if not server.datasets.has_dataset(case):
        recorder.step("Preparing the data")
        server.datasets.build([case], trials=1)
    if not data_only:
        recorder.step("Trying it")
        return TriedCase(case, server.trials.dry_run(case, is_shown=True), ())
    dataset = server.datasets.dataset(case)
    with server.datasets.access(case, {}) as access:
        session = access.sessions.db
        found = session.query(_TABLES, **dataset.tables) if dataset.dbname or dataset.schema else []
        tables = tuple(
            TableSeen(name, session.query(_COUNT, table=Verbatim(name))[0][0], *sizes)
            for name, *sizes in found
        )
    return TriedCase(case, CaseFindings(), tables)
