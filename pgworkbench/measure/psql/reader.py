"""Reading a script as psql does: variables, \\if, \\gset, \\gexec, \\copy, \\ir and \\connect.

psql itself is not used: it would follow a \\connect, read any file and start any program.
"""

from collections import UserDict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from pgworkbench.domain.errors import InputError, Place
from pgworkbench.domain.experiment.kinds import boolean
from pgworkbench.measure.psql.script_files import rows_of, script_lines
from pgworkbench.measure.session import PgSession, TextRows
from pgworkbench.sql.parser import Node
from pgworkbench.sql.psql_copy import read_copy
from pgworkbench.sql.psql_lexer import Backslash, Lexer, SqlToSend
from pgworkbench.sql.splitter import quoted_text, statements
from pgworkbench.sql.statements import tree_of
from pgworkbench.system.folders import lies_in

# They only shape or add to what psql prints. So does any that describes objects, such as \dt.
_OUTPUT_ONLY = {
    *("echo", "qecho", "warn", "timing", "pset", "x", "a", "t", "f", "C", "H", "T", "p", "print"),
    *("l", "l+", "list", "z", "conninfo", "h", "help", "sf", "sf+", "sv", "sv+", "errverbose"),
    *("restrict", "unrestrict", "o", "out"),
}
_OUTSIDE_TRANSACTIONS = ("TransactionStmt", "VacuumStmt", "CreatedbStmt", "DropdbStmt")
_SUCCESS = "00000"
_DEEPEST_INCLUDE = 30
_ROWS_IN_A_BLOCK = 500
_FOLDER_HINT = "Put the file beside the script, and name that folder in script_folder."


@dataclass
class PsqlCommand:
    """A statement for the server. Whoever runs it fills in the last three fields."""

    text: str
    place: Place
    # What the script's last \connect named.
    database: str = ""
    # For a COPY … FROM STDIN. They can be read only until the next command is asked for.
    rows: Iterator[bytes] | None = None
    wants_result: bool = False
    result: TextRows | None = None
    row_count: int = 0
    # Empty unless it failed.
    sqlstate: str = ""

    @cached_property
    def tree(self) -> Node:
        return tree_of(self.text)


@dataclass(frozen=True)
class Connect:
    """A \\connect, which begins a new session."""

    database: str
    place: Place


@dataclass(frozen=True)
class Refused:
    """A psql command that we do not carry out."""

    error: InputError


PsqlStep = PsqlCommand | Connect | Refused


@dataclass
class _Branch:
    is_taken: bool
    # Whether one of its \if's branches has been taken, so that no later one is.
    is_settled: bool


@dataclass
class _File:
    """The state of reading one file."""

    lines: Iterator[tuple[int, str]]
    start: Place
    folder: Path | None
    lexer: Lexer
    depth: int = 0
    branches: list[_Branch] = field(default_factory=list)
    has_quit: bool = False


class _Variables(UserDict[str, str]):
    """psql's variables. `refresh` is called before one about the last statement is looked up."""

    def __init__(self, refresh: Callable[[], None]) -> None:
        super().__init__()
        self._refresh = refresh

    def __contains__(self, name: object) -> bool:
        if name in ("ERROR", "SQLSTATE", "ROW_COUNT"):
            self._refresh()
        return name in self.data

    def __getitem__(self, name: str) -> str:
        if name not in self:
            raise KeyError(name)
        return self.data[name]


class Psql:
    """Interprets one run of a script as psql would. It reads files only below `folder`.

    Without a `session` nothing is known of results, and an \\if on one takes its first branch.
    """

    def __init__(
        self,
        folder: Path | None,
        session: PgSession | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._folder, self._session = folder, session
        self.variables = _Variables(self._note_how_it_went)
        self.variables |= {**(_built_in(session) if session else {}), **(variables or {})}
        # For whoever holds commands back: it has to run them, since their outcome is needed now.
        self.catch_up: Callable[[], object] = lambda: None
        self._last: PsqlCommand | None = None
        self._database = ""
        self._previous: SqlToSend | None = None
        self.wanted_a_file = False

    @property
    def stops_at_errors(self) -> bool | None:
        """What the script has asked for with ON_ERROR_STOP, if anything."""
        value = self.variables.get("ON_ERROR_STOP")
        return None if value is None else boolean(value or "on")

    @property
    def needs_each_outcome(self) -> bool:
        """Whether each command must have run before the next one is asked for."""
        return not self._autocommits or self._rolls_back_errors or self.stops_at_errors is False

    @property
    def _autocommits(self) -> bool:
        return boolean(self.variables.get("AUTOCOMMIT", "on")) is not False

    @property
    def _rolls_back_errors(self) -> bool:
        return bool(boolean(self.variables.get("ON_ERROR_ROLLBACK", "off") or "on"))

    def codec(self) -> str:
        return self._session.codec if self._session else "utf-8"

    def steps(self, lines: Iterator[str], start: Place, folder: Path | None) -> Iterator[PsqlStep]:
        """Yield a script's steps. Run each before asking for the next.

        `start` names the script, and `folder` is where it lies.
        """
        for step in self._read(_File(enumerate(lines, 1), start, folder, Lexer(self.variables))):
            if isinstance(step, PsqlCommand) and self._session:
                yield from self._in_savepoint(step, self._session)
                self._last = step
                if step.sqlstate:
                    self.variables["LAST_ERROR_SQLSTATE"] = step.sqlstate
            else:
                yield step

    def _in_savepoint(self, command: PsqlCommand, session: PgSession) -> Iterator[PsqlCommand]:
        """Wrap a command in a savepoint if ON_ERROR_ROLLBACK is on.

        A statement that fails then leaves its transaction whole.
        """
        is_wanted = self._rolls_back_errors and session.in_transaction
        if not is_wanted or command.tree.kind == "TransactionStmt":
            yield command
            return
        yield PsqlCommand("SAVEPOINT pgwb_psql", command.place, command.database)
        yield command
        if session.in_transaction:
            ending = "ROLLBACK TO" if command.sqlstate else "RELEASE"
            yield PsqlCommand(f"{ending} pgwb_psql", command.place, command.database)

    def _note_how_it_went(self) -> None:
        self.catch_up()
        if command := self._last:
            self.variables |= {
                "ERROR": "true" if command.sqlstate else "false",
                "SQLSTATE": command.sqlstate or _SUCCESS,
                "ROW_COUNT": str(command.row_count),
            }

    def _read(self, file: _File) -> Iterator[PsqlStep]:
        for number, line in file.lines:
            place = replace(file.start, line=number)
            if "\0" in line:
                # libpq would send only what stands before it, which is not what was judged.
                raise InputError("this holds a zero byte.", "The file is damaged.", place=place)
            file.lexer.backslash_escapes = bool(self._session and self._session.backslash_escapes)
            for piece in _placed(file.lexer.read(line, number), place):
                if isinstance(piece, SqlToSend):
                    yield from self._send(piece, file)
                else:
                    yield from self._backslash(piece, file, place)
                if file.has_quit:
                    return
        if query := file.lexer.take():
            yield from self._send(query, file)
        if file.branches:
            raise InputError("an \\if has no \\endif.", "Add it.", place=place)

    def _send(self, query: SqlToSend, file: _File) -> Iterator[PsqlCommand]:
        self._previous, command = query, self._command(query, file)
        # The test spares a script of many short statements the parser.
        tree = command.tree if "copy" in query.text.lower() else None
        yield from self._begin_unasked(command)
        if tree and tree.kind == "CopyStmt" and tree["is_from"] and not tree["filename"]:
            rows = takewhile(lambda row: row.rstrip("\r\n") != "\\.", (r for _, r in file.lines))
            blocks = iter(lambda: "".join(islice(rows, _ROWS_IN_A_BLOCK)), "")
            codec = self.codec()
            command.rows = (block.encode(codec, "surrogateescape") for block in blocks)
            yield command
            for _ in rows:  # Those that nobody took are no SQL.
                pass
        else:
            yield command

    def _begin_unasked(self, command: PsqlCommand) -> Iterator[PsqlCommand]:
        """With AUTOCOMMIT off, yield the BEGIN that psql sends for whatever allows one."""
        if not self._autocommits and self._session:
            tree = command.tree
            stands_alone = tree.kind in _OUTSIDE_TRANSACTIONS or tree["concurrent"]
            if not (self._session.in_transaction or stands_alone):
                yield PsqlCommand("BEGIN", command.place, command.database)

    def _command(self, query: SqlToSend, file: _File) -> PsqlCommand:
        return PsqlCommand(query.text, replace(file.start, line=query.line), self._database)

    def _backslash(self, command: Backslash, file: _File, place: Place) -> Iterator[PsqlStep]:
        try:
            if command.starts_shell and file.lexer.active:
                raise InputError("backquotes would start a program.", "Write the value itself.")
            if command.name in ("if", "elif", "else", "endif"):
                self._branch(command, file)
            elif file.lexer.active:
                yield from self._carry_out(command, file, place)
        except InputError as error:
            placed = InputError(error.message, error.hint, place=place)
            if error.place or command.name in ("if", "elif", "else", "endif"):
                raise error if error.place else placed from None
            yield Refused(placed)

    def _carry_out(self, command: Backslash, file: _File, place: Place) -> Iterator[PsqlStep]:
        first, *rest = command.arguments or ("",)
        match command.name:
            case "set" if first:
                self.variables[first] = "".join(rest)
            case "unset":
                self.variables.pop(first, None)
            case "g" | "gx" | "gset" | "gexec":
                yield from self._go(command, file)
            case "copy":
                yield from self._copy(first, file, command.line)
            case "i" | "include" | "ir" | "include_relative":
                relative = command.name in ("ir", "include_relative")
                yield from self._include(first, file.folder if relative else self._folder, file)
            case "c" | "connect":
                self._database = _database_named(command.arguments) or self._database
                yield Connect(self._database, place)
            case "encoding" if first:
                query = SqlToSend(f"SET client_encoding = {quoted_text(first)}", command.line)
                yield self._command(query, file)
            case "r" | "reset":
                file.lexer.take()
            case "q" | "quit":
                file.has_quit = True
            case name if not _only_prints(name, first):
                raise InputError(
                    f"psql's \\{name[:20]} is not supported here.",
                    "Leave it out, or do the same in SQL.",
                )

    def _branch(self, command: Backslash, file: _File) -> None:
        branches = file.branches
        if command.name == "if":
            branches.append(_Branch(False, is_settled=not file.lexer.active))
        elif not branches:
            raise InputError(f"\\{command.name} has no \\if.", "Add one, or take it out.")
        if command.name == "endif":
            branches.pop()
        else:
            branch = branches[-1]
            branch.is_taken = not branch.is_settled and self._holds(command)
            branch.is_settled |= branch.is_taken
        file.lexer.active = all(branch.is_taken for branch in branches)

    def _holds(self, command: Backslash) -> bool:
        if command.name == "else":
            return True
        condition = boolean(" ".join(command.arguments))
        if condition is None and self._session:
            raise InputError(f"\\{command.name} needs true or false.", "Set its variable first.")
        return condition is not False

    def _go(self, order: Backslash, file: _File) -> Iterator[PsqlCommand]:
        if order.name in ("g", "gx") and any(each.startswith("|") for each in order.arguments):
            raise InputError(f"\\{order.name} would start a program.", "End it with a semicolon.")
        if not (query := file.lexer.take() or self._previous):
            return
        if order.name in ("g", "gx"):
            yield from self._send(query, file)
            return
        self._previous, command = query, self._command(query, file)
        command.wants_result = True
        yield from self._begin_unasked(command)
        yield command
        if command.result and order.name == "gset":
            self._store(command.result, "".join(order.arguments[:1]))
        elif command.result:
            for cell in (cell for row in command.result.rows for cell in row if cell):
                yield from (
                    self._command(SqlToSend(s.text, query.line), file) for s in statements(cell)
                )

    def _store(self, result: TextRows, prefix: str) -> None:
        if len(result.rows) != 1:
            raise InputError(f"\\gset needs one row, not {len(result.rows):,}.", "Add LIMIT 1.")
        for column, value in zip(result.columns, result.rows[0], strict=True):
            if value is None:
                self.variables.pop(prefix + column, None)
            else:
                self.variables[prefix + column] = value

    def _copy(self, arguments: str, file: _File, line: int) -> Iterator[PsqlCommand]:
        copy = read_copy(arguments)
        query = SqlToSend(copy.statement, line)
        if copy.file is None:
            yield from self._send(query, file)
            return
        command, path = self._command(query, file), self._path(copy.file, self._folder, file.folder)
        kind = command.tree.option("format")
        is_binary = kind is not None and kind.constant == "binary"
        is_named = command.tree.option("encoding") is not None or self.codec() != "utf-8"
        command.rows = rows_of(path, as_they_are=is_binary or is_named)
        yield from self._begin_unasked(command)
        yield command

    def _include(self, name: str, base: Path | None, outer: _File) -> Iterator[PsqlStep]:
        path = self._path(name, base, outer.folder)
        if outer.depth >= _DEEPEST_INCLUDE:
            start = outer.start
            raise InputError(f"{name} includes itself.", "Take that line out.", place=start)
        with script_lines(path, self.codec) as lines:
            start, lexer = Place(path.name, 1, str(path)), Lexer(self.variables)
            yield from self._read(
                _File(enumerate(lines, 1), start, path.parent, lexer, outer.depth + 1)
            )

    def _path(self, name: str, *bases: Path | None) -> Path:
        """The file of that name in the first of these folders that has one."""
        self.wanted_a_file = True
        if self._folder is None:
            raise InputError(f"it reads {name}, and its folder is not known.", _FOLDER_HINT)
        paths = [base / name.replace("\\", "/") for base in bases if base]
        if not (allowed := [path for path in paths if lies_in(path, self._folder)]):
            raise InputError(
                f"it would read {name}, which is not below the script's own folder.",
                "Put the file there, and name it by a relative path.",
            )
        if not (found := next((path for path in allowed if path.is_file()), None)):
            raise InputError(f"there is no file {allowed[0]}.", "Check its name.")
        return found


def _placed(
    pieces: Iterator[SqlToSend | Backslash], place: Place
) -> Iterator[SqlToSend | Backslash]:
    try:
        yield from pieces
    except InputError as error:
        if error.place:
            raise
        raise InputError(error.message, error.hint, place=place) from None


def _only_prints(name: str, argument: str) -> bool:
    if name in ("o", "out"):
        return not argument.startswith("|")
    return name in _OUTPUT_ONLY or name.startswith("d") or name in ("set", "encoding")


def _database_named(arguments: tuple[str, ...]) -> str:
    """The database that a \\connect names; empty if it stays the same."""
    name = next((each for each in arguments if not each.startswith("-reuse-previous")), "-")
    if name.startswith('"'):
        name = name[1:-1].replace('""', '"')
    if "=" in name or "://" in name:
        try:
            return str(conninfo_to_dict(name).get("dbname", ""))
        except ProgrammingError:
            raise InputError("\\connect cannot be read.", "Name only the database.") from None
    return "" if name == "-" else name.removesuffix(";")


def _built_in(session: PgSession) -> dict[str, str]:
    info = session.connection.info
    return {
        "DBNAME": info.dbname,
        "USER": info.user,
        "ENCODING": "UTF8",
        "LAST_ERROR_SQLSTATE": _SUCCESS,
        "SERVER_VERSION_NUM": str(info.server_version),
        "SERVER_VERSION_NAME": info.parameter_status("server_version") or "",
    }
