"""Where on a server a run's data can live without harm, and what SQL may do there."""

import secrets
from dataclasses import dataclass, replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.data_steps import DryRun, TableSample
from pgworkbench.domain.experiment.declaration import EXISTING_DATA, DataLocation
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import name
from pgworkbench.engine.planning.plan import Plan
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
    """Where a run's data will live on one server, and what the user's SQL may do there."""

    location: DataLocation
    bounds: Bounds
    findings: tuple[Finding, ...] = ()


def choose_location(server: TargetServer, plan: Plan) -> LocationChoice:
    """The location that the plan asks for, or the safe one that comes nearest."""
    location, surroundings = plan.location, server.surroundings
    if location in EXISTING_DATA:
        return _on_existing(server, location)
    if surroundings.read_only_by_default and not server.capabilities.standby:
        return LocationChoice(
            DataLocation.SCHEMA, Bounds(_rules(server)), (_read_only_role(server),)
        )
    # Publications, slots and event triggers belong to one database, and a new one has none.
    watched = surroundings.captures_all or surroundings.event_triggers
    if location is DataLocation.SCHEMA and not (watched or server.has_guest):
        return _in_schema(server, plan, None)
    obstacle = needs.create_database(server.facts) or _closed_by_hba(server)
    if obstacle and location is not DataLocation.DATABASE:
        return _in_schema(server, plan, obstacle)
    return LocationChoice(
        DataLocation.DATABASE, Bounds(_rules(server)), (obstacle,) if obstacle else ()
    )


def _rules(server: TargetServer) -> Rules:
    return Rules(shared_server=not server.sandbox, pooled=server.capabilities.pooler)


def _on_existing(server: TargetServer, location: DataLocation) -> LocationChoice:
    surroundings, read_only = server.surroundings, location is DataLocation.EXISTING
    rules = Rules(
        shared_server=True,
        pooled=server.capabilities.pooler,
        read_only=read_only,
        change_capture=next(iter(surroundings.captures_all + surroundings.captures_schemas), ""),
    )
    refused = surroundings.read_only_by_default and not read_only
    return LocationChoice(location, Bounds(rules), (_read_only_role(server),) if refused else ())


def _in_schema(server: TargetServer, plan: Plan, no_database: Finding | None) -> LocationChoice:
    """Choose a scratch schema. `no_database` says why a scratch database cannot be used."""
    surroundings, written = server.surroundings, frozenset[int]()
    way_out = f"Use a sandbox, or allow a scratch database: {no_database and no_database.fix}"
    finding = needs.create_schema(server.facts)
    with server.admin() as session:
        schemas = frozenset(schema for (schema,) in session.query(_OTHER_SCHEMAS))
        has_users_sql = any(isinstance(s, _OF_THE_USER) for s in plan.all_steps())
        extensions = read_extensions(session) if has_users_sql else Extensions()
        if surroundings.captures_all:
            message = (
                f"Any new table in this database is replicated by {surroundings.captures_all[0]}, "
                "and a scratch table could stop its subscribers for good."
            )
            finding = Finding(Severity.BLOCKS, message, way_out)
        elif surroundings.event_triggers and not finding:
            try:
                written = rehearse_ddl(session)
                triggers = ", ".join(surroundings.event_triggers)
                finding = Finding(
                    Severity.NOTE, f"Event triggers will see the run's DDL: {triggers}."
                )
            except InputError as error:
                finding = Finding(Severity.BLOCKS, error.explanation, way_out, error=error)
    rules = replace(_rules(server), other_schemas=schemas, shared_objects=extensions.objects)
    bounds = Bounds(rules, written_by_triggers=written, extension_schemas=extensions.schemas)
    return LocationChoice(DataLocation.SCHEMA, bounds, (finding,) if finding else ())


def _closed_by_hba(server: TargetServer) -> Finding | None:
    """Why the role could not log in to a scratch database, if it could not."""
    # pg_hba.conf is asked before the database is looked for, so one that is missing will tell.
    if server.sandbox:
        return None
    try:
        server.endpoint.connect(dbname=f"pgwb_{secrets.token_hex(6)}", stop=server.stop).close()
    except InputError as error:
        if error.sqlstate != sqlstates.INVALID_CATALOG_NAME:
            return Finding(
                Severity.BLOCKS,
                "This role may log in to its own database, but not to a scratch database.",
                f"In pg_hba.conf, add a line for {server.capabilities.role} "
                'with the database "all".',
            )
    return None


def _read_only_role(server: TargetServer) -> Finding:
    role = name(server.capabilities.role).text
    return Finding(
        Severity.BLOCKS,
        "This role's transactions are read-only by default, and the run has to write.",
        "Use a sandbox, or read-only existing data, or: "
        f"ALTER ROLE {role} SET default_transaction_read_only = off;",
    )
