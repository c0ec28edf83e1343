"""A workload from SQL files. A line such as `-- name: login, weight 30` begins a script."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.sql_kinds import MAX_SCRIPTS
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.records.workloads import LineCounts, StatementKind, WorkloadStatement
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import some_of
from pgworkbench.domain.workload.saved import HEAVIEST, IN_A_MIX
from pgworkbench.formats.workloads.call_recorder import CallRecorder
from pgworkbench.formats.workloads.logs import ReadWorkload, never_run
from pgworkbench.formats.workloads.statement_table import Counted, StatementTable, ranked
from pgworkbench.library.captures import CaptureWriter
from pgworkbench.sql.literals import values_apart, without_comments
from pgworkbench.sql.parser import parse
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.pgbench_variables import needs_pgbench
from pgworkbench.sql.rules import check_workload
from pgworkbench.sql.shapes import StatementShape, digest_of, shape_of
from pgworkbench.sql.splitter import placeholders, statements, tokens
from pgworkbench.sql.statements import may_write, tree_of
from pgworkbench.sql.transactions import is_open_after
from pgworkbench.system.text_files import read_sql

_NAME_LINE = re.compile(r"^[ \t]*--[ \t]*name[ \t]*:(.*)$", re.IGNORECASE | re.MULTILINE)
# A remark in parentheses, and what sqlc puts after a name.
_REMARK = re.compile(r"\(.*\)|\s:\w+\s*$")
_ANY_VALUES = Binding(values=(0,))
_WEIGHT = re.compile(r"[,;]\s*weight\b[\s:=]*(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class _Part:
    """A script of a file. One that has no name is merged with those that are like it."""

    script: Script
    is_named: bool


def read_sql_files(
    files: Sequence[tuple[Path, bool]], writer: CaptureWriter, stop: Stop
) -> ReadWorkload:
    """Read the files, each with whether it was found in a folder."""
    parts, lines, empty = list[_Part](), 0, 0
    for path, is_in_folder in files:
        stop.check()
        text = read_sql(path)
        parts += _parts_of(text, path, is_in_folder)
        lines += len(text.splitlines())
        empty += sum(not line.strip() for line in text.splitlines())
    if not parts:
        raise InputError(f"{some_of([path.name for path, _ in files])}: there is no SQL in it.")
    for part in parts:
        # Its placeholders can get their values later.
        unbound = dict.fromkeys(placeholders(part.script.sql), _ANY_VALUES)
        check_workload(structs.replace(part.script, bindings=unbound))
    by_pgbench = any(needs_pgbench(part.script) for part in parts)
    found = ranked(_as_they_are(parts) if by_pgbench else _with_values_apart(parts, writer, stop))
    if not any(each.kind in IN_A_MIX for each in found):
        message = f"{some_of([path.name for path, _ in files])}: it has no query or change of rows."
        raise InputError(message, "Give DDL and data as a run's set-up or dump.")
    return ReadWorkload(
        statements=found,
        lines=LineCounts(lines - empty, empty, 0, {"empty": empty} if empty else {}),
        warnings=tuple(_warnings(found)),
    )


def _parts_of(text: str, path: Path, is_in_folder: bool) -> Iterator[_Part]:
    quoted = [
        (t.start, t.start + len(t.text)) for t in tokens(text, comments=True) if "\n" in t.text
    ]
    names = [n for n in _NAME_LINE.finditer(text) if not any(a < n.start() < b for a, b in quoted)]
    whole = Script(storable(path.name.partition(".sql")[0] or path.name), text, file=str(path))
    if not names and (is_in_folder or needs_pgbench(whole)):
        yield from [_Part(whole, is_named=True)] if statements(text) else ()
        return
    yield from _unnamed(structs.replace(whole, sql=text[: names[0].start()] if names else text))
    for found, end in zip(names, [*(each.start() for each in names[1:]), len(text)], strict=False):
        line = text.count("\n", 0, found.start()) + 1
        name, weight = _name_and_weight(found[1], f"{path}, line {line}")
        if not statements(sql := text[found.end() + 1 : end]):
            raise InputError(
                f'{path}, line {line}: "{name}" has no SQL.', "Add it, or remove the name."
            )
        yield _Part(Script(name, sql, weight=weight, file=str(path), line=line + 1), is_named=True)


def _name_and_weight(text: str, place: str) -> tuple[str, int]:
    name, weight = _REMARK.sub("", text), "1"
    if found := _WEIGHT.search(name):
        name, weight = name[: found.start()], found[1].strip()
    if not (weight.isascii() and weight.isdecimal() and len(weight) < 11) or not (
        1 <= int(weight) <= HEAVIEST
    ):
        message = f'{place}: a weight is a whole number from 1, not "{weight[:20]}".'
        raise InputError(message, "Write it as in: -- name: login, weight 30")
    if not (name := " ".join(name.split())):
        raise InputError(f"{place}: the name is empty.", "Write it as in: -- name: login")
    return name, int(weight)


def _unnamed(file: Script) -> Iterator[_Part]:
    """Each statement by itself, but those between a BEGIN and its end together."""
    together, is_open = [], False
    found = statements(file.sql)
    for statement in found:
        together.append(statement)
        is_open = is_open_after(tree_of(statement.text), is_open)
        if not is_open or statement is found[-1]:
            sql = ";\n".join(each.whole for each in together)
            yield _Part(structs.replace(file, sql=sql, line=together[0].line), is_named=False)
            together = []


def _with_values_apart(
    parts: Sequence[_Part], writer: CaptureWriter, stop: Stop
) -> Iterator[WorkloadStatement]:
    table = StatementTable()
    recorder = CallRecorder(table, writer)
    session, first_parts = recorder.new_session(), dict[Counted, _Part]()
    for number, part in enumerate(parts):
        stop.check()
        shape = _shape_of(part.script)
        if part.is_named:
            # By its name, so that it keeps its id when its file is edited.
            own = digest_of(part.script.name)
            shape = replace(shape, id=digest_of(f"{own} {number}") if own in table.by_id else own)
        first_parts.setdefault(counted := table.of(shape), part)
        text = part.script.sql.strip() if counted.is_kept else ""
        recorder.rows.append([0, session, counted.number, 0, text, "", 0])
    recorder.flush(has_whole_seconds=False)
    recorder.finish(is_complete=False)
    for counted, part in first_parts.items():
        found = counted.record(is_timed=False)
        found = structs.replace(found, lacks=tuple(placeholders(part.script.sql)))
        named = structs.replace(found, name=part.script.name, calls=part.script.weight)
        yield named if part.is_named else found


def _shape_of(script: Script) -> StatementShape:
    found = statements(script.sql)
    for statement in (each for each in found if not parse(each.text)):
        raise InputError(
            "PostgreSQL's parser cannot read this statement.",
            "Correct it. A placeholder is written $1.",
            place=script.place(statement.line),
        )
    shapes = [shape_of(each.whole) for each in found]
    if not shapes[1:]:
        return shapes[0]
    sql = without_passwords(values_apart(without_comments(script.sql))[0])
    shape = StatementShape(digest_of(" ".join(each.id for each in shapes)), sql, StatementKind.READ)
    if not any(each.kind in IN_A_MIX for each in shapes):
        return replace(shape, kind=StatementKind.OTHER, reason="it has no query or change of rows")
    return replace(shape, kind=StatementKind.WRITE) if may_write(script) else shape


def _as_they_are(parts: Sequence[_Part]) -> Iterator[WorkloadStatement]:
    """The scripts for pgbench, which cannot take their values from elsewhere."""
    if len(parts) > MAX_SCRIPTS:
        raise InputError(
            f"With pgbench's commands in it, a workload may have {MAX_SCRIPTS} scripts, not "
            f"{len(parts):,}.",
            "Leave some out, or write placeholders such as $1 in place of \\set.",
        )
    for number, script in enumerate(part.script for part in parts):
        yield WorkloadStatement(
            id=digest_of(f"{script.name} {number}"),
            name=script.name,
            sql=without_passwords(script.sql.strip()),
            kind=StatementKind.WRITE if may_write(script) else StatementKind.READ,
            calls=script.weight,
            lacks=tuple(placeholders(script.sql)),
        )


def _warnings(found: Sequence[WorkloadStatement]) -> Iterator[Notice]:
    if never := [each for each in found if each.kind is StatementKind.OTHER]:
        yield never_run(never)
    if alone := [each.name for each in found if each.kind is StatementKind.SESSION]:
        yield Notice(
            "session-statements",
            f"These mean nothing by themselves, and are not run: {some_of(alone)}. Put each under "
            "the name of the script that needs it.",
        )
