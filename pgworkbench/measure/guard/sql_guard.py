"""Checking the user's SQL: with the parser beforehand, and with the server before COMMIT."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, name, name_list
from pgworkbench.measure.catalog.extensions import relations_outside
from pgworkbench.measure.guard import side_effects
from pgworkbench.measure.guard.definitions import DefinitionReader
from pgworkbench.measure.guard.side_effects import SideEffects
from pgworkbench.measure.session import PgSession
from pgworkbench.sql import rules as refusals
from pgworkbench.sql.effects import (
    Definition,
    Reach,
    settings_made,
    trees_run_by,
)
from pgworkbench.sql.mentions import Use
from pgworkbench.sql.parser import Node
from pgworkbench.sql.rules import Rules
from pgworkbench.sql.schemas import bare_relations
from pgworkbench.sql.statements import SESSION_COMMANDS, sql_in, tables_created, tree_of

# pg_shdepend is shared too, but only records who owns the objects of each database.
_OF_THE_SERVER = {
    *("pg_authid", "pg_auth_members", "pg_database", "pg_db_role_setting", "pg_tablespace"),
    *("pg_subscription", "pg_parameter_acl", "pg_replication_origin", "pg_shdescription"),
    "pg_shseclabel",
}
PUBLICATION_CATALOGS = {"pg_publication", "pg_publication_rel", "pg_publication_namespace"}
# Dropping a schema takes none of their rows with it.
_OF_NO_SCHEMA = PUBLICATION_CATALOGS | {
    *("pg_largeobject", "pg_largeobject_metadata", "pg_event_trigger", "pg_default_acl"),
    *("pg_foreign_data_wrapper", "pg_foreign_server", "pg_user_mapping"),
}
_OBJECTS_OUTSIDE = Sql("""
    SELECT o.oid::bigint FROM (
        SELECT oid, relnamespace FROM pg_catalog.pg_class
        UNION ALL SELECT oid, pronamespace FROM pg_catalog.pg_proc
        UNION ALL SELECT oid, typnamespace FROM pg_catalog.pg_type
        UNION ALL SELECT oid, oid FROM pg_catalog.pg_namespace) AS o (oid, namespace)
    JOIN pg_catalog.pg_namespace n ON n.oid = namespace
    WHERE o.oid >= 16384 AND nspname <> {scratch} AND nspname !~ '^pg_'
""")


@dataclass(frozen=True)
class Bounds:
    """Where the user's SQL runs, and so what it may do."""

    rules: Rules
    scratch_schema: str = ""
    # What the database's event triggers write at any DDL, such as an audit table.
    written_by_triggers: frozenset[int] = frozenset()
    # Those that a scratch schema's search path takes in, for their extensions.
    extension_schemas: tuple[str, ...] = ()

    @property
    def search_path(self) -> str:
        return name_list((self.scratch_schema, *self.extension_schemas))


class SqlGuard:
    """Keeps the SQL of one session inside its bounds.

    With `follows_calls`, it also checks the stored SQL of routines, views, triggers and the like.
    """

    def __init__(self, session: PgSession, bounds: Bounds, *, follows_calls: bool = True) -> None:
        self.session, self.rules, self._bounds = session, bounds.rules, bounds
        self.confined = self.rules.other_schemas is not None
        uses = self._uses_to_follow() if follows_calls else ()
        self._reader = DefinitionReader(session, uses, fixed_path=self.confined)
        # Those that are known to end with the transaction. None stands for any.
        self._local_settings: set[str | None] = set(map(str.lower, session.prefix.settings))

    @property
    def watches_objects(self) -> bool:
        """Whether `judge` needs locks and schemas, which take longer to read."""
        return self.confined or self.rules.read_only

    def check_workload(self, script: Script) -> None:
        for statement in sql_in(script.sql):
            place = script.place(statement.line)
            self.check(statement.text, place)
            self._check_names(statement.text, place, tables_created(script.sql))
        sampling = replace(self.rules, read_only=True) if self.rules.shared_server else self.rules
        for number, binding in script.bindings.items():
            place = Place(f"The sampling query for ${number} of {script.name}", 1)
            for statement in sql_in(binding.query):
                sampling.check_statement(statement.text, place, self._definitions)

    def check(self, text: str, place: Place) -> set[Reach]:
        """Raise InputError if the parser sees a rule broken. Return how far the statement goes."""
        if self.rules == Rules():
            return set()
        return {each.reach for each in self.rules.check_statement(text, place, self._definitions)}

    def run(
        self,
        text: str,
        place: Place,
        send: Callable[[str], object],
        commit: Callable[[str], object] | None = None,
    ) -> set[Reach]:
        """Run one statement with `send`, so that what breaks a rule is never committed.

        `commit` sends the COMMIT of a statement that stood alone. Return how far it goes.
        """
        reaches, session = self.check(text, place), self.session
        alone, tree = not session.in_transaction, tree_of(text)
        harmless = tree.kind in SESSION_COMMANDS
        if self._sees_other_schemas and tree.kind == "DropStmt" and not tree["concurrent"]:
            # DROP … IF EXISTS must not find the user's object of that name.
            only, whole = name(self._bounds.scratch_schema).text, self._bounds.search_path
            text = f"SET LOCAL search_path = {only}; {text}\n; SET LOCAL search_path = {whole}"
        else:
            self._check_names(text, place)
        if not self.rules.shared_server or harmless or (alone and Reach.COMMITS in reaches):
            send(text)
            return reaches
        if self.confined:
            # Asked now, while a table that the statement drops is still there.
            _ = self._outside
        if alone:
            session.query("BEGIN")
        try:
            read = partial(side_effects.read, session, with_settings=self.rules.pooled)
            before = read(with_objects=False)
            send(text)
            self.judge(before, read(with_objects=self.confined), place)
        except (InputError, QueryError) as error:
            # A transaction of the script's own stays failed, so that its rest is not run alone.
            if alone or isinstance(error, InputError):
                session.query("ROLLBACK")
            if not (alone and error.sqlstate in sqlstates.NEEDS_OWN_TRANSACTION):
                raise
            if Reach.UNKNOWN in reaches:
                raise refusals.unchecked_error(place) from None
            send(text)
        else:
            if alone:
                (commit or session.query)("COMMIT")
        return reaches

    def judge(self, before: SideEffects, after: SideEffects, place: Place) -> None:
        """Raise InputError if what happened between two readings breaks a rule."""
        changed = after.catalogs_changed_since(before)
        if found := changed & _OF_THE_SERVER:
            raise refusals.server_wide_error(place, f"it changes {min(found)}")
        if self.rules.read_only:
            if changed:
                raise refusals.writes_error(place, f"it changes {min(changed)}")
            takes_advisory = after.advisory_locks > before.advisory_locks
            if takes_advisory or any(lock.blocks_others for lock in after.locks):
                raise refusals.writes_error(place, "it takes a lock that others would wait for")
            if before.read_only_by_default and not after.read_only_by_default:
                raise refusals.writes_error(place, "it turns default_transaction_read_only off")
        if self.confined and (what := self._trespass(changed, after)):
            raise refusals.outside_error(place, what)
        made = {setting for setting, _ in after.settings.items() - before.settings.items()}
        if (unexplained := made - self._local_settings) and None not in self._local_settings:
            what = f"it sets {min(unexplained)}, perhaps for the session"
            raise refusals.inherited_error(place, what)

    @property
    def _sees_other_schemas(self) -> bool:
        return bool(self._bounds.scratch_schema and self._bounds.extension_schemas)

    def _check_names(self, text: str, place: Place, made: Collection[str] = ()) -> None:
        """Raise InputError if an unqualified name would find a table outside the scratch schema.

        The user's own tables may lie beside an extension, and so be on the search path.
        """
        if not self._sees_other_schemas:
            return
        trees = [tree for tree, _ in trees_run_by(text, self._definitions)]
        names = bare_relations(trees) - set(made)
        if found := relations_outside(self.session, names, self._bounds.scratch_schema):
            raise refusals.outside_error(place, found[0])

    def _trespass(self, changed: set[str], after: SideEffects) -> str:
        if found := changed & _OF_NO_SCHEMA:
            return f"it changes {min(found)}"
        locks = [each for each in after.locks if each.oid not in self._bounds.written_by_triggers]
        for schema in (*after.schemas_written, *(lock.schema for lock in locks)):
            if schema and schema != self._bounds.scratch_schema and not schema.startswith("pg_"):
                return f"it changes something in {schema}"
        gone = any(lock.oid in self._outside for lock in locks)
        return "it drops or alters another object" if gone else ""

    @cached_property
    def _outside(self) -> set[int]:
        found = self.session.query(_OBJECTS_OUTSIDE, scratch=self._bounds.scratch_schema)
        return {oid for (oid,) in found}

    def _uses_to_follow(self) -> tuple[Use, ...]:
        if self.confined:
            # All else in a scratch schema was judged when it was made.
            return ("routine",)
        reading: tuple[Use, ...] = ("routine", "operator", "type", "read")
        # The server refuses a write before any trigger of it fires.
        return reading if self.rules.read_only else (*reading, "write")

    def _definitions(self, trees: Sequence[Node]) -> list[Definition]:
        made = (each for tree in trees for each in settings_made(tree))
        self._local_settings |= {setting for setting, _, local in made if local}
        return self._reader.read(trees)
