"""The kinds of value that hold a user's SQL and settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, time
from typing import Any, TypeVar

import msgspec

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.kinds import Count, Kind, ListOf, Text
from pgworkbench.domain.records.scripts import Script, Variant
from pgworkbench.domain.setting_traits import values_in
from pgworkbench.domain.texts import with_own_newlines
from pgworkbench.domain.workload.load import BUILTINS
from pgworkbench.domain.workload.saved import WorkloadSnapshot, snapshot_of

MAX_SCRIPTS = 128  # pgbench's own limit
MAX_LISTED_VALUES = 1000
_T = TypeVar("_T")


@dataclass(frozen=True)
class SqlText(Kind[Script]):
    """SQL to be run as it stands. `title` is what errors call it when it is from no file."""

    title: str

    def parse(self, raw: object) -> Script:
        return _script(raw if isinstance(raw, Mapping) else {"sql": raw}, self.title)

    def dump(self, value: Script) -> Any:
        return value.sql

    def text(self, value: Script) -> str:
        return value.sql

    def describe(self) -> str:
        return "SQL"


@dataclass(frozen=True)
class Scripts(Kind[tuple[Script, ...]]):
    """A workload: a list of scripts, or a snapshot of a saved one.

    The snapshot is dumped as a reference, which the workbench has to resolve before it is parsed.
    """

    def parse(self, raw: object) -> tuple[Script, ...]:
        if isinstance(raw, WorkloadSnapshot):
            if raw.only and not raw.mix:
                names = [each.name for each in replace(raw, only="").mix]
                raise InputError(f'has no statement named "{raw.only}".', suggest(raw.only, names))
            if not raw.mix:
                message = f'is "{raw.workload.name}", all of whose queries are left out.'
                raise InputError(message, "Take some of them in again.")
            return raw.mix
        if reference := saved_reference(raw):
            raise InputError(f'names the saved workload "{reference[0]}", which is not loaded.')
        items = as_list(raw)
        if len(items) > MAX_SCRIPTS:
            raise InputError(f"may have {MAX_SCRIPTS} scripts, not {len(items):,}.")
        names = [f"script {n}" for n in range(1, len(items) + 1)] if items[1:] else ["workload"]
        return with_distinct_names(
            tuple(map(_one_of_several if items[1:] else _script, items, names))
        )

    def dump(self, value: tuple[Script, ...]) -> Any:
        saved = snapshot_of(value)
        return saved.reference if saved else [_plain(script) for script in value]

    def text(self, value: tuple[Script, ...]) -> str:
        if saved := snapshot_of(value):
            return msgspec.json.encode(saved.reference).decode()
        short = value and (value[0].builtin or value[0].sql)
        plain = isinstance(short, str) and not _looks_like_json(short)
        simple = plain and self.dump(self.parse(short)) == self.dump(value)
        return str(short) if simple else msgspec.json.encode(self.dump(value)).decode()

    def describe(self) -> str:
        return f"SQL, one of {', '.join(BUILTINS)}, or a JSON list of scripts"


@dataclass(frozen=True)
class Variants(Kind[tuple[Variant, ...]]):
    """A list of candidates to compare. The first is the baseline."""

    # Whether the experiment takes only their DDL, so that the wizard offers nothing else.
    is_only_ddl: bool = False

    def parse(self, raw: object) -> tuple[Variant, ...]:
        return with_distinct_names(tuple(map(self._variant, as_list(raw), range(1, 10**6))))

    def dump(self, value: tuple[Variant, ...]) -> list[Any]:
        return [
            {
                **(_plain(variant.workload) if variant.workload else {}),
                "name": variant.name,
                **({"setup": variant.setup.sql} if variant.setup else {}),
                **({"undo": variant.undo.sql} if variant.undo else {}),
            }
            for variant in value
        ]

    def text(self, value: tuple[Variant, ...]) -> str:
        return msgspec.json.encode(self.dump(value)).decode()

    def describe(self) -> str:
        return "a JSON list of variants, each with a name and its sql, setup or undo"

    def _variant(self, raw: object, number: int) -> Variant:
        fields = dict(raw) if isinstance(raw, Mapping) else {"sql": raw}
        name = Text().parse(fields.pop("name", "")) or f"variant {number}"
        setup, undo = (
            SqlText(f"{name}, {key}").parse(fields.pop(key, "")) for key in ("setup", "undo")
        )
        own = _script({**fields, "name": name}, name)
        workload, setup_, undo_ = (s if s.sql or s.builtin else None for s in (own, setup, undo))
        return Variant(name, workload, setup_, undo_)


@dataclass(frozen=True)
class Settings(Kind[dict[str, tuple[str, ...]]]):
    """PostgreSQL's settings, each with its values. Servers judge both, in pre-flight."""

    def parse(self, raw: object) -> dict[str, tuple[str, ...]]:
        if isinstance(raw, str):
            pairs = [piece.partition("=") for piece in raw.split(";") if piece.strip()]
            if raw.lstrip().startswith("{"):
                raw = from_json(raw)
            elif all(equals for _, equals, _ in pairs):
                raw = {name: values for name, _, values in pairs}
        if not isinstance(raw, Mapping):
            raise InputError(
                "must name settings and values.", "Write work_mem=4MB,64MB;geqo=on,off"
            )
        found = {}
        for name, values in raw.items():
            if not re.fullmatch(r"[A-Za-z_][\w.]*", name := str(name).strip(), re.ASCII):
                raise InputError(f'cannot hold "{name[:40]}": that is not the name of a setting.')
            listed = values_in(name.lower(), values) if isinstance(values, str) else values
            try:
                found[name.lower()] = ListOf(_SettingValue()).parse(listed)
            except InputError as error:
                raise InputError(f"{name} {error.message}", error.hint) from None
        return found

    def dump(self, value: dict[str, tuple[str, ...]]) -> dict[str, list[str]]:
        return {name: list(values) for name, values in value.items()}

    def text(self, value: dict[str, tuple[str, ...]]) -> str:
        short = ";".join(f"{name}={','.join(values)}" for name, values in value.items())
        is_plain = all(
            values_in(name, ",".join(values)) == list(values) and ";" not in "".join(values)
            for name, values in value.items()
        )
        return short if is_plain else msgspec.json.encode(value).decode()

    def overridden(self, value: dict[str, tuple[str, ...]], key: str, raw: object) -> object | None:
        return {**self.dump(value), key: raw} if key in value else None

    def describe(self) -> str:
        return "settings such as work_mem=4MB,64MB;geqo=on,off (or --set work_mem=4MB,64MB)"


@dataclass(frozen=True)
class Assignments(Settings):
    """Another experiment's parameters, written like settings."""

    def describe(self) -> str:
        return "parameters such as rows=1000;clients=1,8 (or --set rows=1000)"


class _SettingValue(Text):
    def parse(self, raw: object) -> str:
        return ("on" if raw else "off") if isinstance(raw, bool) else super().parse(raw)


def saved_reference(raw: object) -> tuple[str, int, str] | None:
    """The name of the saved workload that a value stands for, with its `worst` and its `only`."""
    if isinstance(raw, WorkloadSnapshot):
        return raw.workload.name, raw.worst, raw.only
    if isinstance(raw, str) and re.match(r'\s*\{\s*"saved"', raw):
        raw = from_json(raw)
    if not (isinstance(raw, Mapping) and "saved" in raw):
        return None
    try:
        return (
            str(raw["saved"]),
            Count(minimum=0).parse(raw.get("worst", 0)),
            str(raw.get("only", "")),
        )
    except InputError as error:
        raise InputError(f"worst {error.message}", error.hint) from None


def from_json(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise InputError(f"is broken JSON: {error}.") from None


def _looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def as_list(raw: object) -> Sequence[object]:
    if isinstance(raw, str) and _looks_like_json(raw):
        raw = from_json(raw)
    return raw if isinstance(raw, list | tuple) else [raw] if raw != "" else []


def _script(raw: object, name: str) -> Script:
    if isinstance(raw, str):
        raw = {"builtin": raw.strip()} if raw.strip() in BUILTINS else {"sql": raw}
    if not isinstance(raw, Mapping):
        raise InputError("must be SQL.")
    keys = [key for key in Script.__struct_fields__ if key != "variables"]
    if unknown := next((key for key in raw if key not in keys), None):
        raise InputError(f'has the unknown key "{unknown}".', suggest(unknown, keys))
    try:
        given = {"name": raw.get("builtin") or name, **raw}
        script = msgspec.convert(given | _bound_as_text(given.get("bindings")), Script)
    except msgspec.ValidationError as error:
        raise InputError(f"has a wrong value: {str(error).replace('$.', '')}.") from None
    _check(script)
    sql = with_own_newlines(script.sql.removeprefix("\ufeff"))
    return msgspec.structs.replace(script, sql=sql if sql.strip() else "")


def _one_of_several(raw: object, name: str) -> Script:
    """A script of a longer list, whose errors say which one it is."""
    try:
        return _script(raw, name)
    except InputError as error:
        own = raw.get("name") if isinstance(raw, Mapping) else None
        raise InputError(f'{error.message} That is in "{own or name}".', error.hint) from None


def _bound_as_text(bindings: object) -> dict[str, object]:
    """A script's `bindings` field, with TOML's booleans, dates and times turned into text.

    The server reads such values from their text.
    """

    def text(value: object) -> object:
        if isinstance(value, date | time):
            return value.isoformat()
        return str(value).lower() if isinstance(value, bool) else value

    def converted(binding: object) -> object:
        if isinstance(binding, Mapping) and isinstance(binding.get("values"), list):
            return {**binding, "values": list(map(text, binding["values"]))}
        return binding

    if not isinstance(bindings, Mapping):
        return {}
    return {"bindings": {number: converted(each) for number, each in bindings.items()}}


def _check(script: Script) -> None:
    Text().parse(script.sql)
    if script.builtin and script.builtin not in BUILTINS:
        raise InputError(f'has no built-in "{script.builtin}".', suggest(script.builtin, BUILTINS))
    if script.builtin and script.sql:
        raise InputError(f'gives "{script.name}" both SQL and a built-in.', "Keep one of them.")
    if not 1 <= script.weight <= 1_000_000:
        raise InputError(f"must have weights from 1 to 1,000,000, not {script.weight}.")
    for number, binding in script.bindings.items():
        sources = [binding.range, binding.values, binding.query.strip()]
        if len([each for each in sources if each]) != 1 or not number.isdecimal():
            raise InputError(f"must bind ${number} to one of: a range, values, a query.")
        if binding.range and not -(2**62) < binding.range[0] <= binding.range[1] < 2**62:
            raise InputError(f"must give ${number} a range from low to high.")
        if len(binding.values) > MAX_LISTED_VALUES:
            raise InputError(
                f"may list {MAX_LISTED_VALUES:,} values for ${number}.", "Use a range."
            )


def _plain(script: Script) -> dict[str, Any]:
    """A script as plain data, without its file's name: a stored run must not depend on a file."""
    bare = msgspec.structs.replace(script, file="", line=1)
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(bare))
    return plain


def with_distinct_names(items: tuple[_T, ...]) -> tuple[_T, ...]:
    names = [getattr(item, "name", "") for item in items]
    if "" in names:
        raise InputError("must give each one a name.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f'has the name "{twice}" twice.', "Rename one of them.")
    return items
