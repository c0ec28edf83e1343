"""The database that a script creates and connects to, whose place a scratch database takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.locales import Locale
from pgworkbench.measure.psql.reader import Connect, PsqlCommand, PsqlStep
from pgworkbench.sql.parser import Node
from pgworkbench.sql.settings import assignment, value_given
from pgworkbench.sql.statements import new_tables

_ABOUT_A_DATABASE = ("CreatedbStmt", "DropdbStmt", "AlterDatabaseStmt", "AlterDatabaseSetStmt")


@dataclass(frozen=True)
class Outline:
    """What a script says before its tables. `database` is empty if it connects to none."""

    database: str = ""
    locale: Locale | None = None
    extensions: tuple[str, ...] = ()
    # Whether the user named the database, so that the others may be passed over.
    is_chosen: bool = False


def outline_of(steps: Iterable[PsqlStep], wanted: str = "") -> Outline:
    """Read a script's outline from its steps.

    Raise InputError if it fills several databases, and `wanted` names none of them. It reads only
    as far as the first table, unless other databases have shown by then.
    """
    locales: dict[str, Locale | None] = {}
    extensions: list[tuple[str, str]] = []
    filled: list[str] = []
    last, holds_bytes = "", False
    for step in steps:
        if isinstance(step, Connect):
            locales.setdefault(last := step.database, None)
        elif isinstance(step, PsqlCommand):
            tree = step.tree
            if tree.kind == "CreatedbStmt":
                locales[tree["dbname"]] = _locale(tree)
            elif tree.kind == "CreateExtensionStmt":
                extensions.append((last, tree["extname"]))
            elif tree.kind == "VariableSetStmt" and tree["name"] == "client_encoding":
                holds_bytes |= (value_given(tree) or "").upper() == "SQL_ASCII"
            elif last not in filled and next(new_tables(tree), None):
                filled.append(last)
                if last == wanted if wanted else len(locales) < 2:
                    break
    database = _chosen([name for name in filled if name], wanted) if filled or wanted else last
    locale = locales.get(database) or (Locale("SQL_ASCII") if holds_bytes else None)
    own = tuple(name for where, name in extensions if where in ("", database))
    return Outline(database, locale, own, is_chosen=bool(wanted))


@dataclass
class StandIn:
    """Lets the scratch database stand in for the one that a script creates.

    It passes on the steps that belong there, and keeps the settings that the script gives its
    database and its roles.
    """

    outline: Outline
    # The scratch database's own name, which a script can learn from :DBNAME.
    scratch: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    role_settings: dict[str, dict[str, str]] = field(default_factory=dict)

    def steps(self, steps: Iterable[PsqlStep], *, is_dump: bool) -> Iterator[PsqlStep]:
        for step in steps:
            if isinstance(step, Connect):
                yield from self._connect(step)
            elif not isinstance(step, PsqlCommand):
                yield step
            elif self._takes(step.tree, is_dump):
                continue
            elif step.database in ("", self.outline.database, self.scratch):
                yield step
            elif not self.outline.is_chosen and next(new_tables(step.tree), None):
                raise _several([self.outline.database, step.database])
            elif not is_dump:
                # Such as the roles that a set-up makes before it has its database.
                yield step

    def _connect(self, step: Connect) -> Iterator[PsqlCommand]:
        if not self.outline.database:
            self.outline = replace(self.outline, database=step.database)
        if step.database == self.outline.database:
            # As a new session would have them.
            sets = (assignment(*each) for each in self.settings.items())
            yield from (PsqlCommand(text, step.place) for text in ("RESET ALL", *sets))

    def _takes(self, tree: Node, is_dump: bool) -> bool:
        """Whether a statement is about the script's database as a whole, and so is not run."""
        if tree.kind == "AlterRoleSetStmt" and is_dump:
            if tree["database"] in (None, self.outline.database):
                role = tree.child("role")["rolename"]
                _note(tree, self.role_settings.setdefault(role, {}) if role else self.settings)
            return True
        if tree.kind not in _ABOUT_A_DATABASE:
            return False
        unnamed = is_dump and not self.outline.database
        is_ours = unnamed or tree["dbname"] in (self.outline.database, self.scratch)
        if is_ours and tree.kind == "AlterDatabaseSetStmt":
            _note(tree, self.settings)
        return is_ours


def _note(tree: Node, settings: dict[str, str]) -> None:
    change = tree.child("setstmt")
    if change["kind"] == "VAR_RESET_ALL":
        settings.clear()
    elif (value := value_given(change)) is not None:
        settings[change["name"].lower()] = value
    else:
        settings.pop((change["name"] or "").lower(), None)


def _locale(tree: Node) -> Locale:
    given = {each["defname"]: each.child("arg").constant for each in tree.children("options")}
    provider, both = (given.get("locale_provider") or "libc").lower(), given.get("locale")
    own = given.get("icu_locale") or given.get("builtin_locale") or both
    return Locale(
        given.get("encoding") or "UTF8",
        given.get("lc_collate") or both or "C",
        given.get("lc_ctype") or both or "C",
        provider,
        "" if provider == "libc" else own or "",
        given.get("icu_rules") or "",
    )


def _chosen(filled: list[str], wanted: str) -> str:
    if wanted and wanted not in filled:
        hint = f"Choose from: {', '.join(filled)}." if filled else "Leave dump_database out."
        raise InputError(f"The dump has no database {wanted} that holds tables.", hint)
    if not wanted and len(filled) > 1:
        raise _several(filled)
    return wanted or "".join(filled)


def _several(names: list[str]) -> InputError:
    return InputError(
        f"This SQL fills several databases: {', '.join(names)}.",
        "Name the one to use in dump_database. A set-up must be given as a dump for that.",
    )
