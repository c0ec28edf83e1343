"""Filling a scratch database from a dump, from a server, or as a clone.

A clone goes through pg_dump too: CREATE DATABASE … TEMPLATE would shut everybody out of the source.
"""

import secrets
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.datacopy.dumps import NO_DUMP, dump_path, dump_steps, restored_bytes, take_dump
from pgworkbench.datacopy.inventory import (
    Inventory,
    differences,
    exempt_from_row_security,
    read_inventory,
)
from pgworkbench.datacopy.restore import RestoreResult, restore
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.data_steps import Fill
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.units import plural, some_of
from pgworkbench.engine.data.inheriting import (
    declared_locale,
    dump_outline,
    inherit_from_dump,
    inherit_from_server,
)
from pgworkbench.engine.planning.estimate import EMPTY_DATABASE
from pgworkbench.engine.sources import source_endpoint, source_session
from pgworkbench.engine.target.poolers import capabilities
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.script_database import Outline, StandIn, outline_of
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.statements import SESSION_COMMANDS, tree_of

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext

_SOURCE = """
    SELECT pg_database_size(current_database()), ARRAY(SELECT extname::text FROM pg_extension),
           (SELECT count(*) FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384),
           current_setting('max_locks_per_transaction')::int
               * (current_setting('max_connections')::int
                  + current_setting('max_prepared_transactions')::int)
"""
_NO_LOCALE = Finding(
    Severity.LACKS,
    "The dump does not name its database's locale, so text sorts as in C, where LIKE 'abc%' can "
    "use a plain index.",
    "Set locale, or dump with --create or -Fc.",
)
_NO_RIGHT = "Use a role that may create this, or a sandbox."
_NO_TABLES = "Check that the server's connection names the database that has your tables."


@dataclass(frozen=True)
class Source:
    """What pre-flight learns of a dump or a database. `bytes` is about what its copy will take."""

    bytes: float
    findings: list[Finding]


def examine(site: TargetServer, fill: Fill) -> Source:
    """Raise InputError unless it can be copied without harm."""
    if fill.dump:
        extensions, size = dump_outline(site, fill).extensions, restored_bytes(dump_path(fill.dump))
    else:
        _refuse_pooler(site, fill.server)
        with source_session(site, fill.server) as session:
            ((whole, extensions, tables, locks),) = session.query(_SOURCE)
        if tables > locks / 2:
            raise InputError(
                f"pg_dump would lock all {tables:,} tables at once, and the server has room for "
                f"about {locks:,} locks: your own sessions could run out.",
                "Raise max_locks_per_transaction, or give a dump or one table.",
            )
        size = max(whole - EMPTY_DATABASE, 0)
    missing = sorted(set(extensions) - site.can.available_extensions)
    lacking = Finding(
        Severity.LACKS,
        f"It lacks extensions that the data has: {', '.join(missing)}. Whatever needs them "
        "will be left out.",
        "Use a server or a folder of binaries that has them, if the workload needs them.",
        "missing-extension",
    )
    findings = [lacking] if missing else []
    if fill.dump and site.sandbox and not declared_locale(site, [fill]):
        findings.append(_NO_LOCALE)
    return Source(size, findings)


def fill(case: "CaseContext", source: Fill) -> None:
    site = case.site
    if source.dump:
        stand_in = _restore(case, source, dump_path(source.dump), dump_outline(site, source))
        inherit_from_dump(case, stand_in)
        return
    # Once for the whole run, so that every case gets the same rows.
    key = ("dump", source.server or site.name)
    path, outline, original = site.venue.once(key, partial(_dumped, site, source.server))
    _restore(case, source, path, outline)
    inherit_from_server(case, source.server)
    with closing(case.aside()) as session:
        for difference in differences(original, read_inventory(session, is_copy=True)):
            case.workspace.differs(difference)


def _dumped(site: TargetServer, server: str) -> tuple[Path, Outline, Inventory]:
    path = take_dump(site, server)
    with source_session(site, server) as session:
        inventory = read_inventory(session)
    with dump_steps(site, path) as steps:
        return path, outline_of(steps), inventory


def _restore(case: "CaseContext", source: Fill, path: Path, outline: Outline) -> StandIn:
    site, stand_in = case.site, StandIn(outline, case.workspace.dbname or "")
    with closing(case.aside()) as session, dump_steps(site, path, session) as steps:
        send = partial(_send_untracked, session) if site.statements_are_tracked else session.query
        guard = SqlGuard(session, case.workspace.bounds, follows_calls=False)
        restored = restore(
            stand_in.steps(steps, is_dump=True), guard, site.on_behalf(session, send)
        )
        if tables := exempt_from_row_security(session):
            how = f"the row security of {some_of(tables)} holds only after SET ROLE"
            case.workspace.differs(how)
    _tell(case, source, restored)
    case.workspace.is_restored = True
    return stand_in


def _tell(case: "CaseContext", source: Fill, restored: RestoreResult) -> None:
    first = next(iter(restored.failures), None)
    if not restored.done:
        why = first.message if first else "it holds no table."
        message = f"Nothing could be restored from {source.dump or 'the source'}: {why}"
        lacks_right = first and first.sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE
        hint = _NO_RIGHT if lacks_right else NO_DUMP if source.dump else _NO_TABLES
        raise InputError(message, hint, cause=first)
    if first:
        count = plural(len(restored.failures), "statement")
        message = f"{count} of the dump failed, first {first.storable}"
        case.workspace.restore_failure = InputError(message, cause=first)
        case.station.warn("restore-incomplete", message, first)
    if cut_off := list(dict.fromkeys(restored.cut_off)):
        named = some_of(cut_off, 10, "; ")
        message = f"Left out of the copy, as it would reach other servers or files: {named}."
        case.workspace.cut_off = message
        case.station.warn("copy-cut-off", message)


def _send_untracked(session: PgSession, statement: str) -> None:
    """Each statement would take an entry of pg_stat_statements. This way all of them take two."""
    if tree_of(statement).kind in SESSION_COMMANDS:
        session.query(statement)
        return
    quote = f"$pgwb_{secrets.token_hex(8)}$"
    session.query(
        f"SELECT FROM set_config('pgworkbench.statement', {quote}{statement}{quote}, true); "
        "DO $$ BEGIN EXECUTE current_setting('pgworkbench.statement'); END $$"
    )


def _refuse_pooler(site: TargetServer, server: str) -> None:
    with source_endpoint(site, server) as endpoint:
        if capabilities(endpoint, site.venue.plan.values, site.stop).pooler:
            raise InputError(
                f"{endpoint.profile.name} is reached through a pooler, such as PgBouncer. "
                "pg_dump's settings would stay on its backends, and break your application.",
                "Connect to the server's own port, or give a dump or one table.",
            )
