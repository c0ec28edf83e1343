"""The scratch space of one dataset, and putting its data back between trials."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.experiment import Space
from pgworkbench.domain.load import Script
from pgworkbench.domain.samples import Copied
from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.domain.undo import Remove, RunReset
from pgworkbench.engine.guest import GUEST
from pgworkbench.engine.placement import Placement
from pgworkbench.engine.removal import close_database
from pgworkbench.engine.site import Site
from pgworkbench.measure import sizes
from pgworkbench.measure.scripts import Command
from pgworkbench.measure.session import SessionOptions
from pgworkbench.measure.sql_guard import Bounds
from pgworkbench.measure.surroundings import STATEMENT_TIMEOUTS

_LOCALE = """
    SELECT format('ENCODING %L LC_COLLATE %L LC_CTYPE %L',
                  pg_encoding_to_char(encoding), datcollate, datctype)
    FROM pg_database WHERE datname = current_database()
"""


class Workspace:
    """The place of one dataset. `prepare` fills it, and `trials` is how many will use it."""

    def __init__(
        self,
        site: Site,
        placement: Placement,
        prepare: Callable[["Workspace"], None],
        *,
        writes: bool,
        trials: int,
        logged: SessionOptions,
    ) -> None:
        self.site, self.space = site, placement.space
        self._bounds = placement.bounds
        self.writes = writes
        # pgbench's :scale.
        self.scale = 1
        # On existing data, the tables that the workload names: they are the ones sampled.
        self.mentioned: set[str] = set()
        self.compiled: dict[str, list[Command]] = {}
        # In a scratch database, where the copy of a user's table is.
        self.search_path = ""
        # The user's own way to put existing data back.
        self.reset: Script | None = None
        self.sample: Copied | None = None
        # A sentence on what its copy lacks, since that would reach other servers or files.
        self.cut_off = ""
        # What data steps have made, for the templates of later ones.
        self.names: dict[str, Verbatim] = {}
        # Its size when last seen.
        self.bytes = 0
        self._prepare, self._trials, self._logged = prepare, trials, logged
        self._template: Remove | None = None
        self._object: Remove | None = None
        self._used = False
        self._may_copy = self.space is Space.DATABASE

    @property
    def dbname(self) -> str | None:
        return self._object.name if self._object and self.space is Space.DATABASE else None

    @property
    def schema(self) -> str | None:
        return self._object.name if self._object and self.space is Space.SCHEMA else None

    @property
    def bounds(self) -> Bounds:
        return replace(self._bounds, scratch_schema=self.schema or "")

    @property
    def settings(self) -> Mapping[str, str]:
        """What keeps a session inside."""
        if self.space in (Space.EXISTING, Space.EXISTING_WRITABLE):
            # On the user's own tables, the limits that the DBA gave the role hold.
            timeouts = self.site.surroundings.timeouts
            found = {k: v for k, v in timeouts.items() if k in STATEMENT_TIMEOUTS}
            if self.space is Space.EXISTING:
                default = "" if self.site.can.pooler else "default_"
                found[f"{default}transaction_read_only"] = "on"
            return found
        path = self.schema or self.search_path
        return {"search_path": path} if path else {}

    @property
    def tables(self) -> Mapping[str, object]:
        """What `sizes.MANY_TABLES` needs to find its tables."""
        which: Sql = sizes.IN_SCHEMA if self.schema else sizes.NAMED
        which = sizes.NOT_CATALOG if self.dbname else which
        which = sizes.CATALOG if self.site.venue.plan.experiment.in_catalogs else which
        return {"which": which, "schema": self.schema, "names": sorted(self.mentioned)}

    def build(self) -> None:
        if self.space is Space.DATABASE:
            self._object = self._create_database("template0")
        elif self.space is Space.SCHEMA:
            with self.site.admin(self._logged) as session:
                self._object = self.site.changes.create(session, "schema")
        self._prepare(self)

    def begin_trial(self) -> None:
        """Every trial begins on the same data."""
        used, self._used = self._used, True
        if reset := self._reset_step():
            self.site.changes.owe(reset)
        if not self.writes:
            return
        if self._may_copy and (self._trials > 1 or self._template):
            self._copy_template()
        elif used and self._object:
            self._drop(self._object)
            self.build()
        if self.site.sandbox:
            # So that no trial pays for writing out what came before it.
            with closing(self.site.connect("admin")) as session:
                session.query("CHECKPOINT")

    def end_trial(self) -> None:
        """A copy goes at once, so that autovacuum does not work on it during others' trials."""
        if reset := self._reset_step():
            self.site.changes.undo(reset)
        if self._template and self._object and self._object != self._template:
            self._drop(self._object)
            self._object = self._template

    def _reset_step(self) -> RunReset | None:
        if not (script := self.reset):
            return None
        return RunReset(script.sql, self.site.can.database, script.file, script.line)

    def _copy_template(self) -> None:
        if not (template := self._template or self._object):
            return
        with self.site.admin() as session:
            close_database(session, template.name)
        try:
            self._object, self._template = self._create_database(template.name), template
        except QueryError as error:
            if error.sqlstate != sqlstates.OBJECT_IN_USE:
                raise
            # A superuser's session is in it. From now on the data is made anew for each trial.
            self._may_copy, self._template = False, None
            self.build()

    def _drop(self, scratch: Remove) -> None:
        try:
            self.site.changes.undo(scratch)
        except QueryError as error:
            # One that somebody still uses stays owed, and is tried again at the end.
            if error.sqlstate != sqlstates.OBJECT_IN_USE:
                raise

    def _create_database(self, template: str) -> Remove:
        with self.site.admin(self._logged) as session:
            # As the server's own database has them: a collation can double the time of a sort.
            (locale,) = session.query(_LOCALE)[0] if template == "template0" else ("",)
            owner = f" OWNER {GUEST}" if self.site.has_guest else ""
            options = f"TEMPLATE {name(template).text} {locale}".strip() + owner
            return self.site.changes.create(session, "database", options)
