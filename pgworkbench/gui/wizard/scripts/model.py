"""The scripts or variants of a draft, as typed."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import TYPE_CHECKING, Any, Self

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
from pgworkbench.gui.kit.text import plain_tooltip
from pgworkbench.sql.script_names import UNNAMED_CHANGE

if TYPE_CHECKING:
    from pgworkbench.measure.preview.placeholders import Placeholder

_ROOT = QModelIndex()
_PREVIEW_CHARACTERS = 600
ROW_HEIGHT = 30
# By a placeholder's number: the source and the text of its BindingDraft.
Typed = Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class BindingDraft:
    """A placeholder's values as typed. `source` is the name of one of Binding's fields."""

    source: str = "range"
    text: str = ""
    # Whether we proposed it, so that it may follow the SQL until the user changes it.
    is_proposed: bool = False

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
    # Whether we made up the variant's name, so that it follows its SQL until the user types one.
    has_our_name: bool = False

    @classmethod
    def of(cls, value: Script | Variant) -> Self:
        if isinstance(value, Variant):
            return replace(
                cls.of(value.workload) if value.workload else cls(value.name),
                name=value.name,
                has_our_name=value.name == UNNAMED_CHANGE,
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

    @property
    def lacks_values(self) -> bool:
        return any(n not in self.bindings or not self.bindings[n].raw for n in self.placeholders)

    def with_proposals(self, known: "Mapping[str, Placeholder]", typed: Typed) -> Self:
        """The draft with values for each unbound placeholder: those typed before, or ours."""
        earlier = {number: BindingDraft(*each) for number, each in typed.items()}
        own = {number: each for number, each in self.bindings.items() if not each.is_proposed}
        proposed = {
            number: replace(BindingDraft.of(each.proposal), is_proposed=True)
            for number, each in known.items()
            if each.proposal
        }
        placeholders = tuple(sorted({*known, *self.placeholders}, key=int))
        return replace(self, bindings=proposed | earlier | own, placeholders=placeholders)

    def is_blamed_by(self, problem: WorkbenchError | None) -> bool:
        """Whether the problem lies in a line of its SQL."""
        return bool(problem and problem.place and problem.place.script in self.titles)


class ScriptListModel(QAbstractListModel):
    """The list of drafts. `edited` is for the user's changes, and `completed` for ours.

    Neither is for `reset_to`.
    """

    edited = Signal()
    completed = Signal()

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

    def propose(
        self, known: "Mapping[str, Mapping[str, Placeholder]]", typed: Mapping[str, Typed]
    ) -> None:
        """Fill in the values that are proposed for these texts' placeholders."""
        before = self.drafts
        self.drafts = [
            d.with_proposals(known[d.sql], typed.get(d.sql, {})) if d.sql in known else d
            for d in before
        ]
        if [d.raw(as_variant=False) for d in before] != [
            d.raw(as_variant=False) for d in self.drafts
        ]:
            self.completed.emit()
        self.mark(self._problem)

    def add(self, drafts: Sequence[ScriptDraft]) -> None:
        """Append drafts. One whose name is taken gets a number."""
        self.beginInsertRows(_ROOT, len(self.drafts), len(self.drafts) + len(drafts) - 1)
        for draft in drafts:
            self.drafts.append(replace(draft, name=self.free_name(draft.name)))
        self.endInsertRows()
        self.edited.emit()

    def free_name(self, wanted: str, for_row: int | None = None) -> str:
        """That name, with a number if another draft has it."""
        taken = {draft.name for row, draft in enumerate(self.drafts) if row != for_row}
        names = chain([wanted], (f"{wanted} ({number})" for number in count(2)))
        return next(name for name in names if name not in taken)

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
            return draft.name
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(
                f"{draft.name}\n\n{draft.sql or draft.setup}"[:_PREVIEW_CHARACTERS].strip()
            )
        if role == Qt.ItemDataRole.SizeHintRole:
            return QSize(0, ROW_HEIGHT)
        if role == Qt.ItemDataRole.DecorationRole and draft.lacks_values:
            return icon("warning", "warn")
        if role == Qt.ItemDataRole.DecorationRole and draft.is_blamed_by(self._problem):
            return icon("error", "bad")
        return None
