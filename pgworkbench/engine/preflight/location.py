"""Where on a server a run's data can live without harm, and what SQL may do there."""

import secrets
from dataclasses import dataclass, replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.data_steps import DryRun, TableSample
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import name
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.extensions import Extensions, read_extensions
from pgworkbench.measure.guard.event_triggers import rehearse_ddl
from pgworkbench.measure.guard.sql_guard import Bounds
from pgworkbench.sql.rules import Rules

# The steps that may need the database's extensions.
_OF_THE_USER = (Script, DryRun, TableSample)
_OTHER_SCHEMAS = """
    SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$'
"""


@dataclass(frozen=True)
class LocationChoice:
    space: DataLocation
    bounds: Bounds
    findings: tuple[Finding, ...] = ()


def choose_location(site: TargetServer) -> LocationChoice:
    space, around = site.venue.plan.space, site.surroundings
    if space in (DataLocation.EXISTING, DataLocation.EXISTING_WRITABLE):
        return _on_existing(site, space)
    if around.read_only_by_default and not site.can.standby:
        return LocationChoice(DataLocation.SCHEMA, Bounds(_rules(site)), (_read_only_role(site),))
    # Publications, slots and event triggers belong to one database, and a new one has none.
    watched = around.captures_all or around.event_triggers
    if space is DataLocation.SCHEMA and not (watched or site.has_guest):
        return _in_schema(site, None)
    obstacle = needs.create_database(site.ground) or _closed_by_hba(site)
    if obstacle and space is not DataLocation.DATABASE:
        return _in_schema(site, obstacle)
    return LocationChoice(
        DataLocation.DATABASE, Bounds(_rules(site)), (obstacle,) if obstacle else ()
    )


def _rules(site: TargetServer) -> Rules:
    return Rules(shared_server=not site.sandbox, pooled=site.can.pooler)


def _on_existing(site: TargetServer, space: DataLocation) -> LocationChoice:
    around, read_only = site.surroundings, space is DataLocation.EXISTING
    rules = Rules(
        shared_server=True,
        pooled=site.can.pooler,
        read_only=read_only,
        change_capture=next(iter(around.captures_all + around.captures_schemas), ""),
    )
    refused = around.read_only_by_default and not read_only
    return LocationChoice(space, Bounds(rules), (_read_only_role(site),) if refused else ())


def _in_schema(site: TargetServer, no_database: Finding | None) -> LocationChoice:
    """`no_database` says why a scratch database is no way out."""
    around, written = site.surroundings, frozenset[int]()
    way_out = f"Use a sandbox, or allow a scratch database: {no_database and no_database.fix}"
    finding = needs.create_schema(site.ground)
    with site.admin() as session:
        schemas = frozenset(schema for (schema,) in session.query(_OTHER_SCHEMAS))
        has_users_sql = any(isinstance(s, _OF_THE_USER) for s in site.venue.plan.all_steps())
        extensions = read_extensions(session) if has_users_sql else Extensions()
        if around.captures_all:
            message = (
                f"Any new table in this database is sent on by {around.captures_all[0]}, and a "
                "scratch table could stop its subscribers for good."
            )
            finding = Finding(Severity.BLOCKS, message, way_out)
        elif around.event_triggers and not finding:
            try:
                written = rehearse_ddl(session)
                triggers = ", ".join(around.event_triggers)
                finding = Finding(
                    Severity.NOTE, f"Event triggers will see the run's DDL: {triggers}."
                )
            except InputError as error:
                finding = Finding(Severity.BLOCKS, error.explanation, way_out)
    rules = replace(_rules(site), other_schemas=schemas, shared_objects=extensions.objects)
    bounds = Bounds(rules, written_by_triggers=written, extension_schemas=extensions.schemas)
    return LocationChoice(DataLocation.SCHEMA, bounds, (finding,) if finding else ())


def _closed_by_hba(site: TargetServer) -> Finding | None:
    """pg_hba.conf is asked before the database is looked for, so one that is missing will tell."""
    if site.sandbox:
        return None
    try:
        site.endpoint.connect(dbname=f"pgwb_{secrets.token_hex(6)}", stop=site.stop).close()
    except InputError as error:
        if error.sqlstate != sqlstates.INVALID_CATALOG_NAME:
            return Finding(
                Severity.BLOCKS,
                "This role may log in to its own database, but not to a scratch database.",
                f'In pg_hba.conf, add a line for {site.can.role} with the database "all".',
            )
    return None


def _read_only_role(site: TargetServer) -> Finding:
    role = name(site.can.role).text
    return Finding(
        Severity.BLOCKS,
        "This role's transactions are read-only by default, and the run has to write.",
        "Use a sandbox, or read-only existing data, or: "
        f"ALTER ROLE {role} SET default_transaction_read_only = off;",
    )
