"""The scripts or variants of a draft, as typed."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.scripts import Binding, Script, Variant
from pgworkbench.gui.kit.icons import icon

_ROOT = QModelIndex()
_PREVIEW_CHARACTERS = 200
ROW_HEIGHT = 30


@dataclass(frozen=True)
class BindingDraft:
    """A placeholder's values as typed. `source` is the name of one of Binding's fields."""

    source: str = "range"
    text: str = ""

    @classmethod
    def of(cls, binding: Binding) -> Self:
        if binding.range:
            return cls("range", " to ".join(map(str, binding.range)))
        if binding.values:
            listed = io.StringIO()
            csv.writer(listed, lineterminator="").writerow(binding.values)
            return cls("values", listed.getvalue())
        return cls("query", binding.query)

    @cached_property
    def raw(self) -> dict[str, object]:
        """The binding as plain data; empty while there is none to be had from the text."""
        text = self.text.strip()
        if self.source == "range":
            ends = re.fullmatch(r"(-?\d+)\s*(?:to|\.\.|,|-|–)\s*(-?\d+)", text)
            return {"range": [int(ends[1]), int(ends[2])]} if ends else {}
        if not text:
            return {}
        if self.source == "query":
            return {"query": text}
        return {"values": next(csv.reader([text], skipinitialspace=True))}


@dataclass(frozen=True)
class ScriptDraft:
    """A script or a variant as typed, which need not be valid."""

    name: str
    sql: str = ""
    builtin: str = ""
    weight: str = "1"
    # Those of a placeholder that the SQL no longer has are kept, for when it comes back.
    bindings: Mapping[str, BindingDraft] = field(default_factory=dict)
    placeholders: tuple[str, ...] = ()
    # A variant's DDL, and the SQL that takes it back.
    setup: str = ""
    undo: str = ""

    @classmethod
    def of(cls, value: Script | Variant) -> Self:
        if isinstance(value, Variant):
            return replace(
                cls.of(value.workload) if value.workload else cls(value.name),
                name=value.name,
                setup=value.setup.sql if value.setup else "",
                undo=value.undo.sql if value.undo else "",
            )
        bindings = {number: BindingDraft.of(each) for number, each in value.bindings.items()}
        return cls(
            value.name, value.sql, value.builtin, str(value.weight), bindings, tuple(bindings)
        )

    def raw(self, *, as_variant: bool) -> dict[str, object]:
        """As the kinds `Scripts` and `Variants` parse it."""
        raw: dict[str, object] = {"name": self.name.strip()}
        if self.builtin:
            raw["builtin"] = self.builtin
        else:
            used = {n: self.bindings[n].raw for n in self.placeholders if n in self.bindings}
            raw |= {"sql": self.sql, "bindings": {n: each for n, each in used.items() if each}}
        if as_variant:
            return raw | {"setup": self.setup, "undo": self.undo}
        weight = self.weight.strip()
        return raw | {"weight": int(weight) if weight.isdecimal() else weight}

    @property
    def titles(self) -> tuple[str, str, str]:
        """What an error calls its SQL, its setup and its undo."""
        name = self.name.strip()
        return name, f"{name}, setup", f"{name}, undo"

    def is_blamed_by(self, problem: WorkbenchError | None) -> bool:
        """Whether the problem lies in a line of its SQL."""
        return bool(problem and problem.place and problem.place.script in self.titles)


class ScriptListModel(QAbstractListModel):
    """The list of drafts. `edited` is for the user's changes, never for `reset_to`."""

    edited = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.drafts: list[ScriptDraft] = []
        self._problem: WorkbenchError | None = None

    def reset_to(self, drafts: Iterable[ScriptDraft]) -> None:
        self.beginResetModel()
        self.drafts = list(drafts)
        self.endResetModel()

    def change(self, row: int, **fields: Any) -> None:
        """Give one draft new values. Unless that changes what would be run, it is no edit."""
        before = self.drafts[row]
        after = self.drafts[row] = replace(before, **fields)
        self.dataChanged.emit(self.index(row), self.index(row))
        if any(before.raw(as_variant=kind) != after.raw(as_variant=kind) for kind in (False, True)):
            self.edited.emit()

    def add(self, noun: str, texts: Sequence[str]) -> None:
        """Append a draft for each SQL text, under a name that no other has."""
        taken = {draft.name for draft in self.drafts}
        numbered = (f"{noun} {number}" for number in count(len(taken) + 1))
        names = (name for name in numbered if name not in taken)
        self.beginInsertRows(_ROOT, len(self.drafts), len(self.drafts) + len(texts) - 1)
        self.drafts += [ScriptDraft(next(names), sql) for sql in texts]
        self.endInsertRows()
        self.edited.emit()

    def remove(self, row: int) -> None:
        self.reset_to(draft for at, draft in enumerate(self.drafts) if at != row)
        self.edited.emit()

    def insert(self, row: int, draft: ScriptDraft) -> None:
        self.reset_to([*self.drafts[:row], draft, *self.drafts[row:]])
        self.edited.emit()

    def mark(self, problem: WorkbenchError | None) -> None:
        """Put a sign on the draft that a problem lies in."""
        self._problem = problem
        if self.drafts:
            self.dataChanged.emit(self.index(0), self.index(len(self.drafts) - 1))

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.drafts)

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        draft = self.drafts[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            sql = (draft.sql or draft.setup)[:_PREVIEW_CHARACTERS]
            preview = f"pgbench's {draft.builtin}" if draft.builtin else " ".join(sql.split())
            return f"{draft.name}  ·  {preview}" if preview else draft.name
        if role == Qt.ItemDataRole.SizeHintRole:
            return QSize(0, ROW_HEIGHT)
        if role == Qt.ItemDataRole.DecorationRole and draft.is_blamed_by(self._problem):
            return icon("error", "bad")
        return None
