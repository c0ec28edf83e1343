"""Experiment files: TOML with a table for each concern, and `[parameters]` for the rest."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import String, StringType, Trivia

from pgworkbench.domain.errors import InputError, TrustNeeded, suggest
from pgworkbench.domain.experiment.custom_kinds import CustomVariants
from pgworkbench.domain.experiment.kinds import PathName
from pgworkbench.domain.experiment.request import Origin, Request, Size, SourceFile
from pgworkbench.domain.experiment.sql_kinds import saved_reference
from pgworkbench.domain.records.runs import LONGEST_TITLE
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.formats.toml_lines import KeyPath, Lines, plain_key
from pgworkbench.measure.psql.user_script import reads_files
from pgworkbench.sql.embedded import fits_a_toml_literal
from pgworkbench.system.folders import lies_in
from pgworkbench.system.text_files import read_sql, read_text

VERSION = 1
LARGEST_FILE = 1024**2
# The keys of each table that are parameters under the same name, or under the one after a colon.
_TABLES = {
    "setup": (
        "data",
        "dump",
        "from_server",
        "pgbench_scale:scale",
        "allow_writes",
        "dump_database",
        "script_folder",
        "locale",
    ),
    "work": ("steps",),
    "workload": ("clients", "duration", "warmup", "rate", "protocol", "load_from"),
    "trials": ("rounds", "seed", "margin", "order", "scope"),
    "limits": ("max_disk", "max_memory", "max_lag"),
}
_NAMES = {
    table: {entry.partition(":")[0]: entry.rpartition(":")[2] for entry in entries}
    for table, entries in _TABLES.items()
}
_SCRIPT_KEYS = ("name", "sql", "file", "builtin", "weight", "bindings")
_SAVED_KEYS = ("saved", "worst", "only")
_SQL_KEYS = {
    "setup": ("sql", "file", "reset", "reset_file"),
    "work": ("sql", "file", "before_step", "before_step_file"),
    "workload": (*_SCRIPT_KEYS, "scripts", *_SAVED_KEYS),
}
# Each parameter that is a psql script: its table, its key, and the key that names a file instead.
_SQL = {
    "setup": ("setup", "sql", "file"),
    "reset": ("setup", "reset", "reset_file"),
    "work": ("work", "sql", "file"),
    "before_step": ("work", "before_step", "before_step_file"),
}
_SPACED_KEY = re.compile(r"^[ \xa0]*[\w.-]+[ \xa0]*=[ \xa0]*", re.MULTILINE)
_TARGETS = {"servers": "server", "sandboxes": "sandbox"}
# Parameters that stand at the top under their own names: plain values, and tables.
_AT_THE_TOP = ("description", "decide")
_OWN_TABLES = ("variables", "settings", "search", "variants", "events", "probes")
# In the order in which they are written.
_TOP = ("version", "title", "experiment", "size", *_TARGETS, *_AT_THE_TOP, "variables", "setup")
_TOP += ("work", "workload", *_OWN_TABLES[1:], "trials", "limits", "parameters")
# Any of these makes a file a custom experiment.
_CUSTOM = {"decide", "variables", "work", "probes", "events"}


class FileAccess(Enum):
    """Which of the SQL files that an experiment file names may be read."""

    IN_ITS_FOLDER = auto()
    ANY_SQL_FILE = auto()
    ANY_FILE = auto()


def read_experiment(
    path: Path, reading: FileAccess = FileAccess.ANY_SQL_FILE, *, gets_workload: bool = False
) -> Request:
    """The file's request. If it `gets_workload` from elsewhere, it needs none of its own."""
    # Text from a web page has no-break spaces in its indentation and around its equals signs.
    text = _SPACED_KEY.sub(lambda key: key[0].replace("\xa0", " "), read_text(path, LARGEST_FILE))
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        found = re.search(r" \(at line (\d+)", str(error))
        line = found[1] if found else len(text.splitlines())
        reason = str(error).partition(" (at ")[0]
        raise InputError(
            f"{path}, line {line}: this is not valid TOML ({reason[:1].lower()}{reason[1:]}).",
            'Write text in quotes, as in duration = "5s", and a comment after #. Text with a '
            "backslash, such as a path on Windows, goes in single quotes.",
        ) from None
    return _FileReader(path, Lines(text), reading).request(document, gets_workload)


def write_experiment(request: Request) -> str:
    """The request as the text of an experiment file. `request.values` must be plain data."""
    head: dict[str, Any] = {"version": VERSION, "experiment": request.experiment}
    head |= {"title": request.title} if request.title else {}
    head |= {"size": request.size.value} if request.size is not Size.STANDARD else {}
    for target in request.targets:
        key = next(key for key, kind in _TARGETS.items() if kind == target.kind)
        head.setdefault(key, []).append(target.name)
    tables: dict[str, Any] = {}
    for name, value in request.values.items():
        if name in (*_AT_THE_TOP, *_OWN_TABLES):
            tables[name] = value
        elif name == "scripts" and (saved := saved_reference(value)):
            given = zip(_SAVED_KEYS, saved, strict=True)
            tables.setdefault("workload", {}).update({key: each for key, each in given if each})
        elif name == "scripts" and isinstance(value, str):
            # The name of an experiment's own example.
            tables.setdefault("parameters", {})[name] = value
        else:
            table, key = _place_of(name)
            tables.setdefault(table, {})[key] = value
    ordered = {key: tables[key] for key in _TOP if key in tables}
    return tomlkit.dumps(_readable(head | ordered))


class _FileReader:
    def __init__(self, path: Path, lines: Lines, reading: FileAccess) -> None:
        self._path, self._lines, self._reading = path, lines, reading
        self._values: dict[str, object] = {}
        self._at: dict[str, int] = {}
        # Of the scripts that read files of their own.
        self._script_folders: list[Path] = []

    def request(self, document: Mapping[str, Any], gets_workload: bool) -> Request:
        self._check_version({plain_key(key): value for key, value in document.items()})
        top = self._table(document, (), _TOP)
        for table, names in _NAMES.items():
            found = self._table(top.get(table, {}), (table,), [*names, *_SQL_KEYS.get(table, ())])
            for key in filter(names.__contains__, found):
                self._take(names[key], found[key], table, key)
            if table == "workload":
                self._read_workload(found)
            else:
                self._read_sql(found, table)
        self._read_rest(top)
        self._read_custom(top)
        if self._script_folders and "script_folder" not in self._values:
            self._values["script_folder"] = os.path.commonpath(self._script_folders)
        experiment, targets = self._experiment(top, gets_workload), tuple(self._targets(top))
        return Request(
            experiment,
            self._values,
            targets,
            self._size(top.get("size", Size.STANDARD)),
            self._title(top.get("title", "")),
            SourceFile(self._path, self._at),
            Origin(dict(self._values), targets, self._path.parent),
        )

    def _check_version(self, top: Mapping[str, Any]) -> None:
        version = top.get("version", VERSION)
        if str(version) != str(VERSION):
            raise self._error(
                ("version",),
                f"this pgworkbench reads experiment files of version {VERSION}, not {version}.",
                'Update pgworkbench. PostgreSQL\'s versions go in sandboxes = ["17"].',
            )

    def _read_sql(self, table: Mapping[str, Any], table_name: str) -> None:
        for name, (home, *keys) in _SQL.items():
            # A reset is stored in the journal and run from there, so it reads no other file.
            read = self._sql if name == "reset" else self._psql_script
            if home == table_name and (sql := read(table, (home,), *keys)):
                self._take(name, sql, home, next(key for key in keys if key in table))

    def _read_custom(self, top: Mapping[str, Any]) -> None:
        for name in filter(top.__contains__, _AT_THE_TOP):
            self._take(name, top[name], name)
        if "variables" in top:
            self._take("variables", self._table(top["variables"], ("variables",)), "variables")
        for name in filter(top.__contains__, ("probes", "events")):
            self._take(name, self._with_scripts(top[name], (name,)), name)

    def _with_scripts(self, raw: object, place: KeyPath) -> list[dict[str, object]]:
        """A list of probes or of events, with the SQL of each read."""
        found = []
        for at, item in self._array(raw, place):
            table = self._table(item, at)
            if isinstance(columns := table.get("columns"), Mapping):
                table["columns"] = {
                    name: self._table(each, (*at, "columns", plain_key(name)))
                    for name, each in columns.items()
                }
            sql = self._psql_script(table, at, "sql", "file")
            table.pop("file", None)
            found.append(table | {"sql": sql} if sql else table)
        return found

    def _read_workload(self, table: Mapping[str, Any]) -> None:
        own = {key: value for key, value in table.items() if key in _SCRIPT_KEYS}
        if saved := {key: table[key] for key in _SAVED_KEYS if key in table}:
            at = ("workload", next(iter(saved)))
            if own or "scripts" in table or "saved" not in saved:
                raise self._error(at, "saved must name the only workload.", 'Write saved = "NAME".')
            self._take("scripts", saved, *at)
            return
        scripts = [self._script(own, ("workload",))] if own else []
        for place, raw in self._array(table.get("scripts", []), ("workload", "scripts")):
            scripts.append(self._script(self._table(raw, place, _SCRIPT_KEYS), place))
        if scripts or "scripts" in table:
            self._take("scripts", scripts, "workload", next(iter(own), "scripts"))

    def _read_rest(self, top: Mapping[str, Any]) -> None:
        for name in filter(top.__contains__, ("settings", "search")):
            self._take(name, dict(_dotted(self._table(top[name], (name,)))), name)
        if "variants" in top:
            listed = self._array(top["variants"], ("variants",))
            self._take("variants", [self._variant(*each) for each in listed], "variants")
        for name in filter(top.__contains__, _OWN_TABLES):
            self._at |= {".".join(map(str, at)): line for at, line in self._lines.under(name)}
        for key, value in self._table(top.get("parameters", {}), ("parameters",)).items():
            self._take(key, value, "parameters", key)

    def _variant(self, place: KeyPath, raw: object) -> dict[str, object]:
        scripts = {key: f"{key}_file" for key in ("setup", "undo", "work")}
        known = [*_SCRIPT_KEYS, *scripts, *scripts.values(), *CustomVariants.OWN_KEYS]
        table = self._table(raw, place, known)
        own = {key: value for key, value in table.items() if key in _SCRIPT_KEYS}
        found: dict[str, object] = {
            key: self._psql_script(table, place, key, file) for key, file in scripts.items()
        }
        found["variables"] = self._table(table.get("variables", {}), (*place, "variables"))
        found["settings"] = dict(
            _dotted(self._table(table.get("settings", {}), (*place, "settings")))
        )
        found["events"] = self._with_scripts(table.get("events", []), (*place, "events"))
        return self._script(own, place) | {key: value for key, value in found.items() if value}

    def _script(self, table: Mapping[str, Any], place: KeyPath) -> dict[str, object]:
        script = {key: value for key, value in table.items() if key not in ("sql", "file")}
        if isinstance(script.get("builtin"), str):
            script["builtin"] = script["builtin"].strip().lower()
        if "bindings" in script:
            bound = self._table(script["bindings"], (*place, "bindings"))
            script["bindings"] = {
                key.lstrip("$"): self._table(each, (*place, "bindings", key))
                for key, each in bound.items()
            }
        return script | self._sql(table, place, "sql", "file")

    def _psql_script(
        self, table: Mapping[str, Any], place: KeyPath, key: str, file_key: str
    ) -> dict[str, object]:
        found = self._sql(table, place, key, file_key)
        if found and reads_files(str(found["sql"])):
            self._script_folders.append(Path(str(found["file"])).absolute().parent)
        return found

    def _sql(
        self, table: Mapping[str, Any], place: KeyPath, key: str, file_key: str
    ) -> dict[str, object]:
        """The SQL that is given inline or by a file; empty if there is none.

        It comes with its origin, so that an error in it names the right line.
        """
        if key in table and file_key in table:
            raise self._error((*place, file_key), f"{key} and {file_key} are both given.", _ONE)
        if key in table:
            line = self._lines.of_text(*place, key)
            return {"sql": table[key], "file": str(self._path), "line": line}
        if file_key not in table:
            return {}
        file = self._beside(table[file_key])
        if not self._may_read(file):
            line = self._lines.of(*place, file_key)
            raise TrustNeeded(
                f"{self._path}, line {line}: it asks to read {file}, which is outside its folder.",
                "If you trust it, add --yes.",
            )
        try:
            return {"sql": read_sql(file), "file": str(file)}
        except InputError as error:
            raise self._error((*place, file_key), error.message, error.hint) from None

    def _experiment(self, top: Mapping[str, Any], gets_workload: bool) -> str:
        values = self._values
        if not (name := top.get("experiment")):
            of_variants = {plain_key(key) for each in top.get("variants", ()) for key in each}
            is_custom = _CUSTOM & set(top) or of_variants & {*CustomVariants.OWN_KEYS, "work_file"}
            if not (gets_workload or {"scripts", "variants", "work"} & set(values)):
                hint = 'Add [work] or a [workload], with sql, file or saved, or experiment = "ID".'
                raise self._error((), "this file has no workload.", hint)
            name = "capacity-check" if isinstance(values.get("rate"), list) else "setting-sweep"
            name = "query-comparison" if "variants" in values else name
            name = "auto-tune" if "search" in values else name
            name = "custom" if is_custom else name
            values.setdefault("settings", {})
        try:
            experiment = find_experiment(str(name))
        except InputError as error:
            raise self._error(("experiment",), error.message, error.hint) from None
        for param in experiment.params:
            if isinstance(given := values.get(param.name), str) and (
                given.lower().endswith(".toml") or (given and isinstance(param.kind, PathName))
            ):
                values[param.name] = str(self._beside(given).absolute())
        return experiment.id

    def _targets(self, top: Mapping[str, Any]) -> Iterator[Target]:
        for key in filter(_TARGETS.__contains__, top):
            for name in top[key] if isinstance(top[key], list) else [top[key]]:
                # As a number, 15.10 would be read as 15.1.
                if isinstance(name, bool) or not isinstance(name, str | int):
                    raise self._error((key,), f"{key} must be text.", 'Write "15.10", in quotes.')
                yield Target("server" if key == "servers" else "sandbox", str(name))

    def _title(self, raw: object) -> str:
        if len(title := " ".join(str(raw).split())) > LONGEST_TITLE:
            message = f"the title has {len(title):,} characters, and may have {LONGEST_TITLE}."
            raise self._error(("title",), message, "Shorten it.")
        return title

    def _size(self, raw: object) -> Size:
        word, sizes = str(raw).strip().lower(), [size.value for size in Size]
        if word not in sizes:
            raise self._error(("size",), f'size cannot be "{word[:40]}".', suggest(word, sizes))
        return Size(word)

    def _table(self, raw: object, place: KeyPath, known: Collection[str] = ()) -> dict[str, Any]:
        where = ".".join(part for part in place if isinstance(part, str))
        if not isinstance(raw, Mapping):
            raise self._error(place, f"{where} must be a table.", f"Begin it with [{where}].")
        found: dict[str, Any] = {}
        for spelt, value in raw.items():
            if (key := plain_key(spelt)) in found:
                raise self._error((*place, key), f'"{key}" is given twice.', _ONE)
            if known and key not in known:
                homes = [f"It belongs in [{t}]." for t, names in _NAMES.items() if key in names]
                message = f'the key "{spelt}" is unknown{f" in [{where}]" if where else ""}.'
                raise self._error((*place, key), message, next(iter(homes), suggest(key, known)))
            found[key] = value
        return found

    def _array(self, raw: object, place: KeyPath) -> list[tuple[KeyPath, object]]:
        if not isinstance(raw, list):
            where = ".".join(map(str, place))
            raise self._error(place, f"{where} must be a list.", f"Begin each with [[{where}]].")
        return [((*place, index), item) for index, item in enumerate(raw)]

    def _take(self, name: str, value: object, *place: str) -> None:
        if name in self._values:
            raise self._error(place, f'"{name}" is given twice.', _ONE)
        self._values[name], self._at[name] = value, self._lines.of(*place)

    def _may_read(self, file: Path) -> bool:
        is_sql = (
            self._reading is FileAccess.ANY_SQL_FILE and file.resolve().suffix.lower() == ".sql"
        )
        return is_sql or self._reading is FileAccess.ANY_FILE or lies_in(file, self._path.parent)

    def _beside(self, name: object) -> Path:
        text = str(name).replace("\\", "/").replace("\0", "")
        return Path.home() / text[2:] if text.startswith("~/") else self._path.parent / text

    def _error(self, place: KeyPath, message: str, hint: str) -> InputError:
        return InputError(f"{self._path}, line {self._lines.of(*place)}: {message}", hint)


_ONE = "Keep one of them."


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """The values of nested tables, by their dotted names.

    TOML reads an extension's setting, such as auto_explain.log_analyze, as a table.
    """
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _place_of(name: str) -> tuple[str, str]:
    places = {param: (t, key) for t, names in _NAMES.items() for key, param in names.items()}
    places |= {name: (table, key) for name, (table, key, _) in _SQL.items()}
    return (places | {"scripts": ("workload", "scripts")}).get(name, ("parameters", name))


def _readable(value: Any) -> Any:
    """The value prepared for TOML, so that SQL of several lines stays several lines."""
    if isinstance(value, dict):
        return {key: _readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_readable(item) for item in value]
    if isinstance(value, str) and "\n" in value and fits_a_toml_literal(value):
        # Made directly: tomlkit's parser takes a minute for a large set-up.
        return String(StringType.MLL, value, f"\n{value}", Trivia())
    return value


def experiment_file_bytes(text: str) -> bytes:
    """An experiment file's text for the disk. Raise InputError if it could not be read back."""
    data = text.encode()
    if len(data) > LARGEST_FILE:
        size, most = (format_value(each, Unit.BYTES) for each in (len(data), LARGEST_FILE))
        raise InputError(
            f"With its SQL, the experiment file would have {size}, and one may have {most}.",
            'Save it without the large SQL, and name that in it with file = "NAME.sql".',
        )
    return data
