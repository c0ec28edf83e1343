"""Rewriting the texts of plain data, also those quoted in a command, in TOML or in JSON.

A run holds its SQL in all of these forms. Whatever is not changed keeps its spelling.
"""

import dataclasses
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, TypeVar, cast

import msgspec

from pgworkbench.domain.records.runs import LogLine, RunSpec

TextEdit = Callable[[str], str]
_T = TypeVar("_T")
_JSON_STRING = r'"(?>(?:[^"\\\n]+|\\.)*)"'
_TOML_TEXT = re.compile(
    r"'''(?s:.*?)'{3,5}" r'|"""(?s:\\.|[^\\])*?"{3,5}' rf"|{_JSON_STRING}|'[^'\n]*'|#.*"
)
# shlex.split takes seconds over a set-up of a megabyte.
_SHELL_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_SHELL_PART = re.compile(_SHELL_QUOTED, re.DOTALL)
_SHELL_WORD = re.compile(rf"""(?:{_SHELL_QUOTED}|[^\s'"\\]+)+""", re.DOTALL)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def rewrite_texts(value: _T, change: TextEdit) -> _T:
    """A copy of a run, a part of one or any plain data, with `change` applied to every text."""
    return cast(_T, _rewritten(value, change))


def texts_in(value: object) -> list[str]:
    """Each different text that `rewrite_texts` would pass on, in order."""
    found: dict[str, str] = {}
    _rewritten(value, lambda text: found.setdefault(text, text))
    return list(found)


def in_command(command: str, change: TextEdit) -> str:
    """A shell command with each word changed. In `--set name=value`, only the value changes."""
    if _SHELL_WORD.sub("", command).strip():
        # The log cuts a long command short, perhaps inside a quote.
        return change(command.replace("'\"'\"'", "'"))
    words = [_SHELL_PART.sub(_unquoted, word) for word in _SHELL_WORD.findall(command)]
    changed = []
    for before, word in zip(["", *words], words, strict=False):
        name, equals, value = word.partition("=") if before == "--set" else ("", "", word)
        changed.append(name + equals + _in_text(value, change))
    return command if changed == words else shlex.join(changed)


def in_toml(document: str, change: TextEdit) -> str:
    """A TOML document, with each string and comment changed."""

    def rewritten(found: re.Match[str]) -> str:
        try:
            old = tomllib.loads(f"text = {found[0]}")["text"]
        except tomllib.TOMLDecodeError:
            return change(found[0])
        if (new := _in_text(old, change)) == old:
            return found[0]
        if "\n" in new and fits_a_toml_literal(new):
            return f"'''\n{new}'''"
        return _quoted(new)

    try:
        tomllib.loads(document)
    except (tomllib.TOMLDecodeError, RecursionError):
        return change(document)
    return _TOML_TEXT.sub(rewritten, document)


def fits_a_toml_literal(text: str) -> bool:
    """Whether the text can stand as it is between TOML's three single quotes."""
    return not ("'''" in text or text.endswith("'") or _CONTROL_CHARACTER.search(text))


def _rewritten(value: Any, change: TextEdit) -> Any:
    if isinstance(value, str):
        return value if isinstance(value, Enum) else _in_text(value, change)
    if isinstance(value, tuple | list):
        if all(isinstance(item, float) for item in value):
            return value
        return type(value)(_rewritten(item, change) for item in value)
    if isinstance(value, Mapping):
        return {_rewritten(key, change): _rewritten(item, change) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **_fields(value, value.__struct_fields__, change))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = tuple(field.name for field in dataclasses.fields(value))
        return dataclasses.replace(value, **_fields(value, names, change))
    return value


def _fields(record: Any, names: tuple[str, ...], change: TextEdit) -> dict[str, Any]:
    readers: dict[str, Callable[[Any, TextEdit], Any]] = {}
    if isinstance(record, RunSpec):
        readers = {"command": in_command, "experiment_file": in_toml}
    elif isinstance(record, LogLine) and record.kind == "command":
        readers = {"text": in_command}
    return {name: readers.get(name, _rewritten)(getattr(record, name), change) for name in names}


def _in_text(text: str, change: TextEdit) -> str:
    """Apply `change` to a text, or to each of its strings if it is JSON."""
    # A workload on the command line is JSON.
    if not text.lstrip().startswith(("[", "{")):
        return change(text)
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return change(text)

    def rewritten(found: re.Match[str]) -> str:
        old = json.loads(found[0])
        return found[0] if (new := _in_text(old, change)) == old else _quoted(new)

    return re.sub(_JSON_STRING, rewritten, text)


def _unquoted(part: re.Match[str]) -> str:
    if part[0][0] == "\\":
        return part[0][1:]
    inside = part[0][1:-1]
    return inside if part[0][0] == "'" else re.sub(r'\\(["\\$`])', r"\1", inside)


def _quoted(text: str) -> str:
    """A string that both JSON and TOML read."""
    quoted = json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    return quoted.encode(errors="backslashreplace").decode()
