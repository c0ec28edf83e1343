"""The scratch space of one dataset, and putting its data back between trials."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.locales import Locale
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.undo import Remove, RunReset
from pgworkbench.domain.samples import Copied
from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.engine.preflight.location import LocationChoice
from pgworkbench.engine.target.guest import GUEST
from pgworkbench.engine.target.removal import close_database
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure import sizes
from pgworkbench.measure.catalog.surroundings import STATEMENT_TIMEOUTS
from pgworkbench.measure.guard.sql_guard import Bounds
from pgworkbench.measure.pgbench.scripts import PgbenchCommand
from pgworkbench.measure.session import SessionOptions

# How the server says that it has no such locale, provider or option.
_NO_SUCH_LOCALE = ("42809", "22023", "0A000", "42601", "42P17")


class Dataset:
    """The place of one dataset. `prepare` fills it, and `trials` is how many will use it."""

    def __init__(
        self,
        site: TargetServer,
        placement: LocationChoice,
        prepare: Callable[["Dataset"], None],
        *,
        writes: bool,
        trials: int,
        locale: Locale,
        logged: SessionOptions,
    ) -> None:
        self.site, self.space = site, placement.space
        self._bounds = placement.bounds
        self.writes = writes
        # Whether its workload has passed the dry run, and whether writes were committed to it.
        self.is_tried = self.is_spoilt = False
        # pgbench's :scale.
        self.scale = 1
        # On existing data, the tables that the workload names: they are the ones sampled.
        self.mentioned: set[str] = set()
        self.compiled: dict[str, list[PgbenchCommand]] = {}
        # The settings of the database that it stands for. Never store or log their values.
        self.inherited: dict[str, str] = {}
        # The source's values of those settings that the run gives values of its own.
        self.overridden: dict[str, str] = {}
        # That of its scratch database, which may be only the nearest to the one that is wanted.
        self.locale = self._wanted_locale = locale
        # The user's own way to put existing data back.
        self.reset: Script | None = None
        self.sample: Copied | None = None
        # A sentence on what its copy lacks, since that would reach other servers or files.
        self.cut_off = ""
        self.is_restored = False
        self.restore_failure: InputError | None = None
        # Each other way in which it is not like its source.
        self.differences: list[str] = []
        # The tables whose dead rows stay; None until it is first analyzed.
        self.unvacuumed: set[str] | None = None
        self.kept_from_autovacuum: set[str] = set()
        # Whether it has been put back for a trial that writes.
        self.is_being_written = False
        self.is_analyzed_for_each_trial = False
        # What data steps have made, for the templates of later ones.
        self.names: dict[str, Verbatim] = {}
        # Its size when last seen.
        self.bytes = 0
        self._prepare, self._trials, self._logged = prepare, trials, logged
        self._template: Remove | None = None
        self._object: Remove | None = None
        self._used = False
        self._may_copy = self.space is DataLocation.DATABASE

    @property
    def dbname(self) -> str | None:
        return self._object.name if self._object and self.space is DataLocation.DATABASE else None

    @property
    def schema(self) -> str | None:
        return self._object.name if self._object and self.space is DataLocation.SCHEMA else None

    @property
    def bounds(self) -> Bounds:
        return replace(self._bounds, scratch_schema=self.schema or "")

    @property
    def settings(self) -> Mapping[str, str]:
        """What keeps a session inside."""
        if self.space in (DataLocation.EXISTING, DataLocation.EXISTING_WRITABLE):
            # On the user's own tables, the limits that the DBA gave the role hold.
            timeouts = self.site.surroundings.timeouts
            found = {k: v for k, v in timeouts.items() if k in STATEMENT_TIMEOUTS}
            if self.space is DataLocation.EXISTING:
                default = "" if self.site.can.pooler else "default_"
                found[f"{default}transaction_read_only"] = "on"
            return found
        return self.inherited | ({"search_path": self.bounds.search_path} if self.schema else {})

    @property
    def tables(self) -> Mapping[str, object]:
        """What `sizes.MANY_TABLES` needs to find its tables."""
        which: Sql = sizes.IN_SCHEMA if self.schema else sizes.NAMED
        which = sizes.NOT_CATALOG if self.dbname else which
        which = sizes.CATALOG if self.site.venue.plan.experiment.in_catalogs else which
        return {"which": which, "schema": self.schema, "names": sorted(self.mentioned)}

    def differs(self, how: str) -> None:
        """Note a way in which the copy is not like its source."""
        self.differences += [] if how in self.differences else [how]

    def build(self) -> None:
        self.inherited, self.unvacuumed, self.kept_from_autovacuum = {}, None, set()
        self.is_being_written = False
        if self.space is DataLocation.DATABASE:
            self._object = self._create_empty_database()
        elif self.space is DataLocation.SCHEMA:
            with self.site.admin(self._logged) as session:
                self._object = self.site.changes.create(session, "schema")
        self._prepare(self)
        self.is_tried = True
        if self.is_spoilt:
            self._rebuild()

    def found_written(self) -> None:
        """A trial has changed data that no dry run did. From now on it is put back."""
        self.writes = self.is_spoilt = True

    def begin_trial(self) -> None:
        """Every trial begins on the same data."""
        used, self._used = self._used, True
        if reset := self._reset_step():
            self.site.changes.owe(reset)
        if not self.writes:
            return
        is_copied = self._may_copy and (self._trials > 1 or self._template)
        if self.is_spoilt or (used and not is_copied):
            self._rebuild()
        if is_copied:
            self._copy_template()
        self.is_being_written = True
        if self.kept_from_autovacuum:
            # What the workload writes is autovacuum's to clean up, as it would be anywhere.
            with closing(self.site.connect("aside", self.dbname)) as session:
                for table in self.kept_from_autovacuum:
                    session.query(f"ALTER TABLE {table} RESET (autovacuum_enabled)")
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

    def _rebuild(self) -> None:
        self.is_spoilt = False
        if self._object:
            self._drop(self._object)
            self.build()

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

    def _create_empty_database(self) -> Remove:
        """A collation can double the time of a sort, and decides which indexes LIKE can use."""
        wanted, site = self._wanted_locale, self.site
        # Only some builds have ICU, and those that are compared must sort alike.
        *nearer, last = wanted.nearest(with_icu=len(site.venue.plan.targets) == 1)
        for self.locale in [*nearer, last]:
            try:
                created = self._create_database("template0", self.locale.options(site.can.major))
                break
            except QueryError as error:
                if error.sqlstate not in _NO_SUCH_LOCALE or self.locale is last:
                    raise
        if str(self.locale).lower().replace("-", "") != str(wanted).lower().replace("-", ""):
            self.differs(f"it sorts text by {self.locale}, since the server lacks {wanted}")
        return created

    def _create_database(self, template: str, locale: str = "") -> Remove:
        with self.site.admin(self._logged) as session:
            owner = f" OWNER {GUEST}" if self.site.has_guest else ""
            options = f"TEMPLATE {name(template).text} {locale}".strip() + owner
            return self.site.changes.create(session, "database", options)
