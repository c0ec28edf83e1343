"""The kinds of value that make up a user's own experiment: variables, probes, events, variants."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, time
from typing import Any, TypeVar

import msgspec

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.kinds import (
    MAX_LEVELS,
    Choice,
    Count,
    Duration,
    Flag,
    Kind,
    ListOf,
    PartError,
    Text,
)
from pgworkbench.domain.experiment.sql_kinds import (
    Settings,
    SqlText,
    Variants,
    as_list,
    from_json,
    with_distinct_names,
)
from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.runs import Level
from pgworkbench.domain.records.scripts import Script, Variant
from pgworkbench.domain.workload.probes import (
    MAX_PROBES,
    SHORTEST_INTERVAL,
    USUAL_TIMEOUT,
    Probe,
    ProbeColumn,
    Schedule,
)
from pgworkbench.domain.workload.session_events import MAX_EVENTS, SessionEvent

_T = TypeVar("_T")
_D = TypeVar("_D")
# One value, or the levels of a factor.
VariableValue = Level | tuple[Level, ...]

_NAME = re.compile(r"[^\W\d]\w*")
_INTERVAL = Duration(SHORTEST_INTERVAL)


@dataclass(frozen=True)
class Variables(Kind[dict[str, VariableValue]]):
    """psql's variables, by their names in lower case. A list of values makes a factor."""

    def parse(self, raw: object) -> dict[str, VariableValue]:
        raw = (from_json(raw) if raw.strip() else {}) if isinstance(raw, str) else raw
        if not isinstance(raw, Mapping):
            raise InputError("must name variables and their values.", 'Write {"rows": [10, 100]}')
        found: dict[str, VariableValue] = {}
        for spelt, value in raw.items():
            name = str(spelt).strip().lower()
            with _part(name, f'"{name[:40]}"'):
                if not _NAME.fullmatch(name):
                    raise InputError("is not a valid name.", "Use letters, digits and underscores.")
                if name in found:
                    raise InputError("is given twice.", "Keep one of them.")
                is_list = isinstance(value, list | tuple)
                found[name] = ListOf(_Value()).parse(value) if is_list else _Value().parse(value)
        return found

    def dump(self, value: dict[str, VariableValue]) -> dict[str, Any]:
        return {name: list(v) if isinstance(v, tuple) else v for name, v in value.items()}

    def text(self, value: dict[str, VariableValue]) -> str:
        return msgspec.json.encode(value).decode() if value else ""

    def describe(self) -> str:
        return "a JSON object of variables (or --set NAME=VALUE, for one that it has)"

    def overridden(self, value: dict[str, VariableValue], key: str, raw: object) -> object | None:
        if key not in value:
            return None
        return self.dump(value) | {key: _typed(raw, value[key]) if isinstance(raw, str) else raw}


def as_level(text: str) -> Level:
    """Typed text as a value: a number if it is spelt as one would be printed, and else the text."""
    text = text.strip()
    for number in (int, float):
        with suppress(ValueError):
            if str(value := number(text)) == text and math.isfinite(value):
                return value
    return text


def _typed(text: str, before: VariableValue) -> object:
    """A variable's new value from `--set`. Commas part values, unless it held one text before."""
    if text.lstrip().startswith("[") and not isinstance(before, str):
        with suppress(InputError):
            return from_json(text)
    levels = [as_level(word) for word in text.split(",")]
    are_numbers = len(levels) > 1 and not any(isinstance(each, str) for each in (before, *levels))
    return levels if isinstance(before, tuple) or are_numbers else as_level(text)


class _Value(Kind[Level]):
    def parse(self, raw: object) -> Level:
        if isinstance(raw, bool):
            return str(raw).lower()
        if isinstance(raw, date | time):
            return raw.isoformat()
        if isinstance(raw, int) or (isinstance(raw, float) and math.isfinite(raw)):
            return raw
        if not isinstance(raw, str):
            raise InputError("must be a number, a text or a list of them.")
        Text().parse(raw)
        return raw


class _JsonList(Kind[tuple[_T, ...]]):
    """A list of tables, which `--set` takes as JSON."""

    def text(self, value: tuple[_T, ...]) -> str:
        return msgspec.json.encode(self.dump(value)).decode()


@dataclass(frozen=True)
class Probes(_JsonList[Probe]):
    """A list of probes."""

    def parse(self, raw: object) -> tuple[Probe, ...]:
        return _items(raw, MAX_PROBES, "probe", self._probe)

    def dump(self, value: tuple[Probe, ...]) -> list[Any]:
        return [
            _without_empty(
                sql=probe.script.sql,
                every=_INTERVAL.text(probe.interval) if probe.interval else probe.every,
                timeout=probe.timeout != USUAL_TIMEOUT and _INTERVAL.text(probe.timeout),
                columns={
                    name: _without_empty(**msgspec.to_builtins(column))
                    for name, column in probe.columns.items()
                },
            )
            for probe in value
        ]

    def describe(self) -> str:
        return "a JSON list of probes, each with its sql, every and columns"

    def _probe(self, raw: object, name: str) -> Probe:
        fields = _Fields(raw, ("sql", "every", "timeout", "columns"))
        columns = fields.given.get("columns", {})
        if not isinstance(columns, Mapping):
            raise PartError("columns", "must name its columns.", 'Write columns.NAME.unit = "%".')
        return Probe(
            fields.script(name),
            fields.read("every", _schedule, "end"),
            {str(key).lower(): self._column(str(key), each) for key, each in columns.items()},
            fields.read("timeout", _INTERVAL.parse, USUAL_TIMEOUT),
        )

    def _column(self, name: str, raw: object) -> ProbeColumn:
        with _part(f"columns.{name.lower()}", f'has a column "{name[:40]}" that'):
            fields = _Fields(raw, ("unit", "better", "counter", "label"))
            better = fields.read("better", Choice(tuple(Better)).parse, "")
            return ProbeColumn(
                fields.read("unit", Text().parse, ""),
                Better(better) if better else None,
                fields.read("counter", Flag().parse, False),
                fields.read("label", Text().parse, ""),
            )


def _schedule(raw: object) -> Schedule:
    word = str(raw).strip().lower()
    if word in ("end", "step"):
        return "end" if word == "end" else "step"
    if not word[:1].isdigit():
        raise InputError(f'must be "step", "end" or a time such as "1s", not "{word[:40]}".')
    return _INTERVAL.parse(raw)


@dataclass(frozen=True)
class SessionEvents(_JsonList[SessionEvent]):
    """A list of events."""

    def parse(self, raw: object) -> tuple[SessionEvent, ...]:
        return with_distinct_names(_items(raw, MAX_EVENTS, "event", self._event))

    def dump(self, value: tuple[SessionEvent, ...]) -> list[Any]:
        return [
            _without_empty(
                name=event.name,
                sql=event.script.sql,
                at=not event.at_step and Duration().text(event.at),
                at_step=event.at_step,
                until=event.until and Duration().text(event.until),
                until_step=event.until_step,
            )
            for event in value
        ]

    def describe(self) -> str:
        return "a JSON list of events, each with a name, its sql, and at or at_step"

    def _event(self, raw: object, name: str) -> SessionEvent:
        fields = _Fields(raw, ("name", "sql", "at", "at_step", "until", "until_step"))
        for key in ("at", "until"):
            if key in fields.given and f"{key}_step" in fields.given:
                raise PartError(key, f"has both {key} and {key}_step.", "Keep one of them.")
        event = SessionEvent(
            script=fields.script(fields.read("name", Text().parse, "") or name),
            at=fields.read("at", Duration().parse, 0.0),
            at_step=fields.read("at_step", Count().parse, None),
            until=fields.read("until", Duration().parse, None),
            until_step=fields.read("until_step", Count().parse, None),
        )
        if event.until is not None and event.until <= event.at:
            raise PartError("until", "ends before it begins.", "Give until a later time.")
        if event.until_step and event.until_step <= (event.at_step or 1):
            raise PartError("until_step", "ends before it begins.", "Give until_step a later step.")
        return event


class CustomVariant(Variant, frozen=True):
    """A variant of a user's own experiment. Its variables and settings override those by name."""

    # In place of the experiment's work.
    work: Script | None = None
    variables: dict[str, Level] = {}  # noqa: RUF012 - a Struct copies it
    settings: dict[str, str] = {}  # noqa: RUF012
    # Besides the experiment's.
    events: tuple[SessionEvent, ...] = ()


@dataclass(frozen=True)
class CustomVariants(_JsonList[CustomVariant]):
    """A list of variants. The first is the baseline."""

    OWN_KEYS = ("work", "variables", "settings", "events")

    def parse(self, raw: object) -> tuple[CustomVariant, ...]:
        return with_distinct_names(_items(raw, MAX_LEVELS, "variant", self._variant))

    def dump(self, value: tuple[CustomVariant, ...]) -> list[Any]:
        return [
            usual
            | _without_empty(
                work=variant.work and variant.work.sql,
                variables=variant.variables,
                settings=variant.settings,
                events=SessionEvents().dump(variant.events),
            )
            for variant, usual in zip(value, Variants().dump(value), strict=True)
        ]

    def describe(self) -> str:
        return (
            "a JSON list of variants, each with a name and its work, variables, settings or events"
        )

    def _variant(self, raw: object, name: str) -> CustomVariant:
        fields = _Fields(raw, ())
        shared = {key: each for key, each in fields.given.items() if key not in self.OWN_KEYS}
        (usual,) = Variants().parse([shared | {"name": shared.get("name") or name}])
        work = fields.read("work", SqlText(f"{usual.name}, work").parse, None)
        variables = fields.read("variables", Variables().parse, dict[str, VariableValue]())
        settings = fields.read("settings", Settings().parse, dict[str, tuple[str, ...]]())
        several = [f"variables.{key}" for key, each in variables.items() if isinstance(each, tuple)]
        several += [f"settings.{key}" for key, each in settings.items() if len(each) > 1]
        if several:
            message = f"gives {several[0].partition('.')[2]} a list."
            raise PartError(several[0], message, "In a variant, give it one value.")
        return CustomVariant(
            **msgspec.structs.asdict(usual),
            work=work if work and work.sql else None,
            variables={key: each for key, each in variables.items() if not isinstance(each, tuple)},
            settings={key: each[0] for key, each in settings.items()},
            events=fields.read("events", SessionEvents().parse, ()),
        )


class _Fields:
    """The keys of one table, read so that an error names its key. Empty text is no value."""

    def __init__(self, raw: object, known: Collection[str]) -> None:
        if not isinstance(raw, Mapping):
            raise InputError("must be a table of keys and values.")
        self.given = {str(key): value for key, value in raw.items() if value not in ("", None)}
        for key in self.given:
            if known and key not in known:
                raise PartError(key, f'has the unknown key "{key[:40]}".', suggest(key, known))

    def read(self, key: str, parse: Callable[[object], _T], otherwise: _D) -> _T | _D:
        with _part(key, f"has a wrong value: {key}"):
            return parse(self.given[key]) if key in self.given else otherwise

    def script(self, name: str) -> Script:
        script = self.read("sql", SqlText(name).parse, None)
        if not (script and script.sql):
            raise InputError("has no SQL.", "Type its SQL, or remove it.")
        return script


def _items(raw: object, most: int, noun: str, parse: Callable[[object, str], _T]) -> tuple[_T, ...]:
    listed = as_list(raw)
    if len(listed) > most:
        raise InputError(f"may number {most}, not {len(listed):,}.")
    found = []
    for index, item in enumerate(listed):
        with _part(str(index), f"cannot be read: {noun} {index + 1}"):
            found.append(parse(item, f"{noun} {index + 1}"))
    return tuple(found)


@contextmanager
def _part(key: str, words: str) -> Iterator[None]:
    """Make an error in the block one of the part `key`, with `words` before its message."""
    try:
        yield
    except InputError as error:
        path = f"{key}.{error.path}" if isinstance(error, PartError) else key
        raise PartError(path, f"{words} {error.message}", error.hint) from None


def _without_empty(**fields: object) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value}
