"""Redacting a private copy of the library, so that no page of the file keeps a secret."""

import sqlite3
from collections.abc import Callable
from typing import Any

import msgspec

from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import LogLine, RunSpec
from pgworkbench.library.redaction import Redactor

# Plain text or JSON, by table. The journal and the saved servers must stay as they are.
_TEXTS = {
    "run": ("title", "conclusion", "headline", "parameters", "servers", "tags", "notes"),
    "detail": ("unavailable", "chart_edits"),
    "trial": ("record",),
    "mark": ("record",),
    "statement": ("record",),
}


def scrub(copy: sqlite3.Connection) -> None:
    """Redact every run, the deleted ones too. A failure leaves the copy unfit for use."""
    # A journal would be one more file with the old pages.
    copy.execute("PRAGMA journal_mode = OFF")
    with copy:
        runs = copy.execute("SELECT id, experiment, parameters FROM run").fetchall()
        for run_id, experiment, parameters in runs:
            _scrub_run(copy, run_id, Redactor(experiment, parameters))
    # Free pages, and the unused parts of others, hold what was deleted or overwritten.
    copy.execute("VACUUM")


def _scrub_run(copy: sqlite3.Connection, run_id: int, redact: Redactor) -> None:
    def rewrite(table: str, column: str, change: Callable[..., str], *more: str) -> None:
        owner = "id" if table == "run" else "run_id"
        query = f"SELECT {', '.join(['rowid', column, *more])} FROM {table} WHERE {owner} = ?"
        for row, old, *others in copy.execute(query, (run_id,)).fetchall():
            if isinstance(old, str) and (new := change(old, *others)) != old:
                copy.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (new, row))

    def record(text: str, kind: Any) -> str:
        try:
            old = msgspec.json.decode(text, type=kind)
        except msgspec.DecodeError:
            return redact(text)  # A run that does not open must not cost the others their backup.
        return text if (new := redact(old)) == old else msgspec.json.encode(new).decode()

    for table, columns in _TEXTS.items():
        # The copy that is kept before a migration lacks the newer columns.
        present = {name for _, name, *_ in copy.execute(f"PRAGMA table_info({table})")}
        for column in present.intersection(columns):
            rewrite(table, column, redact)
    rewrite("detail", "spec", lambda text: record(text, RunSpec))
    rewrite("detail", "outcome", lambda text: record(text, Outcome))
    rewrite("log", "text", lambda text, kind: redact(LogLine(0, kind, text)).text, "kind")
