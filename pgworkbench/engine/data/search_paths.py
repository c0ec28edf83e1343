"""The search_path of a mix, which has none of the log's sessions and so none of their SETs."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing

from pgworkbench.domain.experiment.data_steps import DryRun
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.sql import Sql, name_list, render
from pgworkbench.domain.workload.saved import (
    SavedScript,
    WorkloadSnapshot,
    as_written,
    samples_of,
    snapshot_of,
)
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.effects import settings_made
from pgworkbench.sql.literals import with_literals
from pgworkbench.sql.shapes import SessionRole, session_role
from pgworkbench.sql.statements import tree_of
from pgworkbench.sql.subjects import relations_of

_MOST_PATHS = 50
_TABLES = Sql("""
    SELECT each, pg_catalog.to_regclass(pg_catalog.quote_ident(each))::oid
    FROM pg_catalog.unnest({names}::text[]) each
""")
_SET_PATH = Sql("SELECT pg_catalog.set_config('search_path', {path}, true)")
_SCHEMAS = "SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))::text"


def take_logged_path(step: DryRun, loader: Loader, dataset: Dataset, recorder: Recorder) -> None:
    """Of the dataset's path and those that the log sets, take the first to find the most tables."""
    snapshot = snapshot_of(step.scripts)
    # A scratch schema has its own path, which keeps the run inside it.
    if not snapshot or step.is_replayed or dataset.schema:
        return
    if not (paths := list(dict.fromkeys(_logged_paths(snapshot)))[:_MOST_PATHS]):
        return
    names = sorted({table for script in snapshot.mix for table in bare_names(script)})
    with closing(loader.connect()) as session:
        found = _tables_by_path(session, paths, names)
    meanings = {table: {each[table] for each in found.values() if table in each} for table in names}
    dataset.ambiguous_tables = {table for table, oids in meanings.items() if len(oids) > 1}
    if best := max(found, key=lambda schemas: len(found[schemas])):
        dataset.logged_path = path = name_list(best)
        message = f"The workload gets a search_path that its log sets: {path}."
        recorder.log("info", message, repeats=path)


def bare_names(script: SavedScript) -> set[str]:
    """The tables that a captured statement names without a schema."""
    return {table for schema, table in relations_of(tree_of(as_written(script).sql)) if not schema}


def _tables_by_path(
    session: PgSession, paths: Iterable[str], names: Collection[str]
) -> dict[tuple[str, ...], dict[str, int]]:
    """The oids of the names, by a path's schemas. The session's own path comes first, as ()."""
    found: dict[tuple[str, ...], dict[str, int]] = {(): _tables(session, names)}
    for path in paths:
        session.query("BEGIN READ ONLY")
        if session.succeeds(render(_SET_PATH, {"path": path})):
            schemas = tuple(schema for (schema,) in session.query(_SCHEMAS))
            found.setdefault(schemas, _tables(session, names))
        session.query("ROLLBACK")
    return found


def _tables(session: PgSession, names: Collection[str]) -> dict[str, int]:
    return {table: oid for table, oid in session.query(_TABLES, names=names) if oid}


def _logged_paths(snapshot: WorkloadSnapshot) -> Iterator[str]:
    for script in filter(_makes_settings, snapshot.replayed):
        texts = {with_literals(call.text, call.parameters or ()) for call in samples_of(script)}
        for tree in map(tree_of, sorted(texts)):
            for setting, values, _ in settings_made(tree):
                if setting == "search_path" and (given := list(filter(None, values))):
                    # SET takes a list of names, and set_config one text that holds the list.
                    yield name_list(given) if tree.kind == "VariableSetStmt" else given[0]


def _makes_settings(script: SavedScript) -> bool:
    is_of_a_session = script.statement.kind is StatementKind.SESSION
    return is_of_a_session and session_role(tree_of(as_written(script).sql)) is SessionRole.SETS
