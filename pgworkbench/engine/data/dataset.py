"""The scratch space of one dataset, and putting its data back between trials."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from msgspec import structs

from pgworkbench.datacopy.copy_report import CopyReport
from pgworkbench.datacopy.samples import CopiedSample
from pgworkbench.datacopy.source_database import SourceDatabase
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.experiment.declaration import EXISTING_DATA, DataLocation
from pgworkbench.domain.locales import Locale
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.setting_origins import OF_THE_SOURCE, SettingOrigin
from pgworkbench.domain.records.undo import Remove, RunReset
from pgworkbench.domain.sql import Sql, name
from pgworkbench.engine.preflight.location import LocationChoice
from pgworkbench.engine.target.guest import GUEST
from pgworkbench.engine.target.removal import close_database
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.loadgen.commands import ScriptCommand
from pgworkbench.loadgen.driver.binding import BoundScript
from pgworkbench.loadgen.driver.feed import CapturedFeed
from pgworkbench.measure import sizes
from pgworkbench.measure.catalog.column_sums import ColumnSums
from pgworkbench.measure.catalog.surroundings import STATEMENT_TIMEOUTS
from pgworkbench.measure.guard.sql_guard import Bounds
from pgworkbench.measure.session import SessionOptions

# How the server says that it has no such locale, provider or option.
_NO_SUCH_LOCALE = ("42809", "22023", "0A000", "42601", "42P17")


@dataclass
class VacuumState:
    """How a dataset's tables have been vacuumed and analyzed since it was made."""

    # The tables whose dead rows stay; None until it is first analyzed.
    unvacuumed: set[str] | None = None
    kept_from_autovacuum: set[str] = field(default_factory=set)
    # Whether it has been put back for a trial that writes.
    is_being_written: bool = False
    is_analyzed_for_each_trial: bool = False


@dataclass(repr=False)
class PreparedScripts:
    """The scripts as the generators get them, which depends on the data's types and plans."""

    commands: dict[str, list[ScriptCommand]] = field(default_factory=dict)
    bound: dict[str, BoundScript] = field(default_factory=dict)
    feeds: dict[str, CapturedFeed] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    """What is known of a dataset before it is made."""

    choice: LocationChoice
    # Whether its trials are expected to change it, and how many will use it.
    writes: bool
    trials: int
    locale: Locale
    # Whether ICU may stand in for a locale that the server lacks.
    may_use_icu: bool
    in_catalogs: bool
    keeps_statistics: bool
    # One that is made by the same steps, and whose database is copied in place of running them.
    original: "Dataset | None" = None


class Dataset:
    """The data of one or more cases: a scratch schema or database, or the user's own tables.

    `fill` runs its data steps. It is called again whenever the data has to be made anew.
    """

    def __init__(
        self,
        server: TargetServer,
        options: DatasetOptions,
        fill: Callable[["Dataset"], None],
        log_sql: Callable[[str], None],
    ) -> None:
        self.location, self.writes = options.choice.location, options.writes
        # That of its scratch database, which may be only the nearest to the one that is wanted.
        self.locale = options.locale
        self.copy, self.vacuum = CopyReport(), VacuumState()
        # Whether its workload has passed the dry run, and whether writes were committed to it.
        self.is_tried = self.is_spoilt = False
        # pgbench's :scale.
        self.scale = 1
        # On existing data, the tables that the workload names: they are the ones sampled.
        self.mentioned: set[str] = set()
        self.prepared = PreparedScripts()
        # The SQLSTATEs of the statements that its dry run left out, by their names.
        self.refusals: dict[str, str] = {}
        # The settings of the database that it stands for. Never store or log their values.
        self.inherited: dict[str, str] = {}
        # The search_path that a saved workload brings. What fills the data runs without it.
        self.logged_path = ""
        # The names that are one table under one of the log's paths, and another under another.
        self.ambiguous_tables: set[str] = set()
        # The source's values of those settings that the run gives values of its own.
        self.overridden: dict[str, str] = {}
        # The database that it was copied from, if it was.
        self.source: SourceDatabase | None = None
        # The user's own way to put existing data back.
        self.reset: Script | None = None
        self.sample: CopiedSample | None = None
        # The objects that data steps have made or chosen, by their keys in templates.
        self.names: dict[str, str] = {}
        # Those of its tables when a step asked for them.
        self.noted_sums: ColumnSums | None = None
        # Its size when last seen.
        self.bytes = 0
        self._server, self._options, self._fill = server, options, fill
        self._logged = SessionOptions(log=lambda _, text: log_sql(text))
        self._template: Remove | None = None
        self._object: Remove | None = None
        self._used = False
        self._may_copy = self.location is DataLocation.DATABASE and not options.keeps_statistics
        self._original = options.original if self._may_copy else None
        self._may_copy &= not self._original

    @property
    def dbname(self) -> str | None:
        return (
            self._object.name if self._object and self.location is DataLocation.DATABASE else None
        )

    @property
    def schema(self) -> str | None:
        return self._object.name if self._object and self.location is DataLocation.SCHEMA else None

    @property
    def bounds(self) -> Bounds:
        return replace(self._options.choice.bounds, scratch_schema=self.schema or "")

    @property
    def settings(self) -> Mapping[str, str]:
        """The settings that keep a session inside it."""
        path = self.bounds.search_path if self.schema else self.logged_path
        own_path = {"search_path": path} if path else {}
        if self.location in EXISTING_DATA:
            # On the user's own tables, the limits that the DBA gave the role hold.
            timeouts = self._server.surroundings.timeouts
            found = {k: v for k, v in timeouts.items() if k in STATEMENT_TIMEOUTS}
            if self.location is DataLocation.EXISTING:
                default = "" if self._server.capabilities.pooler else "default_"
                found[f"{default}transaction_read_only"] = "on"
            return found | own_path
        return self.inherited | own_path

    @property
    def tables(self) -> Mapping[str, object]:
        """The template values with which a query such as `sizes.MANY_TABLES` finds its tables."""
        which: Sql = sizes.IN_SCHEMA if self.schema else sizes.NAMED
        which = sizes.NOT_CATALOG if self.dbname else which
        which = sizes.CATALOG if self._options.in_catalogs else which
        return {"which": which, "schema": self.schema, "names": sorted(self.mentioned)}

    def origins_in_source(self, origins: Mapping[str, SettingOrigin]) -> dict[str, SettingOrigin]:
        """In a sandbox, the origins with those values that the source's database or role has."""
        found = dict(origins)
        stored_by = self.source.traits.stored_by if self.source else {}
        for key, shown in (self.inherited | self.overridden).items():
            if self._server.sandbox and key in found:
                found[key] = structs.replace(
                    found[key], source=OF_THE_SOURCE, shown=shown, stored_by=stored_by.get(key, "")
                )
        return found

    def build(self) -> None:
        """Create its schema or database, and fill it."""
        if self._original and self._copy_original(self._original):
            return
        self.inherited, self.logged_path, self.vacuum = {}, "", VacuumState()
        if self.location is DataLocation.DATABASE:
            self._object = self._create_empty_database()
        elif self.location is DataLocation.SCHEMA:
            with self._server.admin(self._logged) as session:
                self._object = self._server.undo_log.create(session, "schema")
        self._fill(self)
        self.is_tried = True
        if self.is_spoilt:
            self._rebuild()

    def found_written(self) -> None:
        """Note that a trial changed the data, though no dry run did. From now on it is put back."""
        self.writes = self.is_spoilt = True

    def renew(self) -> None:
        """Undo what has been written since it was made. `end_trial` must come before the next."""
        used, self._used = self._used, True
        if not self.writes:
            return
        is_copied = self._may_copy and (self._options.trials > 1 or self._template)
        if self.is_spoilt or (used and not is_copied):
            self._rebuild()
        if is_copied:
            self._copy_template()

    def begin_trial(self) -> None:
        """Put the data back if need be, so that every trial begins with the same data."""
        if reset := self._reset_step():
            self._server.undo_log.register(reset)
        self.renew()
        if not self.writes:
            return
        self.vacuum.is_being_written = True
        if self.vacuum.kept_from_autovacuum:
            # What the workload writes is autovacuum's to clean up, as it would be anywhere.
            with closing(self._server.connect("side", self.dbname)) as session:
                for table in self.vacuum.kept_from_autovacuum:
                    session.query(f"ALTER TABLE {table} RESET (autovacuum_enabled)")
        if self._server.sandbox:
            # So that no trial pays for writing out what came before it.
            with closing(self._server.connect("admin")) as session:
                session.query("CHECKPOINT")

    def end_trial(self) -> None:
        """Run the user's reset, or drop the trial's copy before autovacuum can work on it."""
        if reset := self._reset_step():
            self._server.undo_log.undo(reset)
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
        return RunReset(script.sql, self._server.capabilities.database, script.file, script.line)

    def _copy_template(self) -> None:
        if not (template := self._template or self._object):
            return
        with self._server.admin() as session:
            close_database(session, template.name)
        try:
            self._object, self._template = self._create_database(template.name), template
        except QueryError as error:
            if error.sqlstate != sqlstates.OBJECT_IN_USE:
                raise
            # A superuser's session is in it. From now on the data is made anew for each trial.
            self._may_copy, self._template = False, None
            self.build()

    def _copy_original(self, original: "Dataset") -> bool:
        """Become a copy of the original as it was made, unless that state is no longer at hand."""
        source = original._template if original.writes else original._object
        if not source:
            return False
        try:
            self._object = self._create_database(source.name)
        except QueryError as error:
            if error.sqlstate != sqlstates.OBJECT_IN_USE:
                raise
            return False
        self.locale, self.scale, self.is_tried = original.locale, original.scale, True
        self.inherited, self.logged_path = original.inherited, original.logged_path
        self.mentioned, self.vacuum = original.mentioned, original.vacuum
        return True

    def _drop(self, scratch: Remove) -> None:
        try:
            self._server.undo_log.undo(scratch)
        except QueryError as error:
            # One that somebody still uses stays in the undo log, and is tried again at the end.
            if error.sqlstate != sqlstates.OBJECT_IN_USE:
                raise

    def _create_empty_database(self) -> Remove:
        """Create the scratch database, in the nearest locale that the server has.

        The locale can double a sort's time, or disable an index.
        """
        wanted, server = self._options.locale, self._server
        *nearer, last = wanted.nearest(with_icu=self._options.may_use_icu)
        for self.locale in [*nearer, last]:
            try:
                created = self._create_database(
                    "template0", self.locale.options(server.capabilities.major)
                )
                break
            except QueryError as error:
                if error.sqlstate not in _NO_SUCH_LOCALE or self.locale is last:
                    raise
        if str(self.locale).lower().replace("-", "") != str(wanted).lower().replace("-", ""):
            self.copy.add_difference(
                f"it sorts text by {self.locale}, since the server lacks {wanted}"
            )
        return created

    def _create_database(self, template: str, locale: str = "") -> Remove:
        with self._server.admin(self._logged) as session:
            owner = f" OWNER {GUEST}" if self._server.has_guest else ""
            options = f"TEMPLATE {name(template).text} {locale}".strip() + owner
            return self._server.undo_log.create(session, "database", options)
