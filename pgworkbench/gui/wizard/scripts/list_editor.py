"""The field of a workload or of variants: their list, and the editor of the selected one."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtWidgets import QApplication, QListView, QMenu, QSizePolicy

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.params import ValueProblem
from pgworkbench.domain.records.runs import NO_CHANGE
from pgworkbench.domain.records.scripts import Script, Variant
from pgworkbench.experiments.shared.workload import SCRIPTS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.text import label, plain_caption
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.editors import Editor
from pgworkbench.gui.wizard.knowledge import ServerKnowledge
from pgworkbench.gui.wizard.scripts.item_editor import ScriptEditor
from pgworkbench.gui.wizard.scripts.model import ScriptDraft, ScriptListModel
from pgworkbench.gui.wizard.scripts.saved_editor import SavedWorkloadEditor
from pgworkbench.gui.wizard.statement_picker import StatementPicker

_LIST_WIDTH, _LEAST_HEIGHT = 264, 270


class ScriptListEditor(Editor):
    """The editor of a `Scripts` or a `Variants` value."""

    def __init__(
        self, context: AppContext, draft: Draft, knowledge: ServerKnowledge, *, of_variants: bool
    ) -> None:
        super().__init__()
        self._context, self._draft, self._knowledge = context, draft, knowledge
        self._of_variants, self._noun = of_variants, "variant" if of_variants else "script"
        self._problem: WorkbenchError | None = None
        self._is_only_ddl = False
        self.model, self.list = ScriptListModel(self), QListView()
        self.list.setModel(self.model)
        self.list.setAccessibleName(f"{self._noun.capitalize()}s")
        self.list.setUniformItemSizes(True)
        self.list.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.list.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list.setIconSize(QSize(14, 14))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # Before the editor, which shows the proposals once the model has them.
        knowledge.placeholders_read.connect(self._propose)
        self.item = ScriptEditor(context, draft, knowledge, self.model, of_variants=of_variants)
        self.add = button(f"Add a {self._noun}", icon="plus", on_click=self._add_empty)
        self.pick = button("From pg_stat_statements", icon="import", on_click=self._pick)
        self._nothing = label(f"There is no {self._noun} yet.", "muted")
        self.use_saved = button("A saved workload", icon="workloads")
        self.use_saved.setMenu(QMenu(self))
        self.use_saved.hide()
        self._side = side = boxed(
            column((self.list, 100), self.add, self.pick, self.use_saved, STRETCH, spacing=6)
        )
        # It gives way in a narrow form, down to the width of its buttons.
        side.setMaximumWidth(_LIST_WIDTH)
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._nothing.setContentsMargins(0, 8, 0, 0)  # Level with the first button's text.
        self._typed = boxed(row((side, 2), (self.item, 5), (self._nothing, 5), spacing=12))
        self.setLayout(whole := column((self._typed, 1)))
        self.saved = None if of_variants else SavedWorkloadEditor(context)
        if self.saved:
            whole.addWidget(self.saved, 1)
            self.saved.hide()
            self.saved.names_read.connect(self._offer_saved)
            self.saved.edited.connect(self._took_saved)
            self.saved.typing_wanted.connect(self._type_instead)
        self.model.edited.connect(self.changed)
        self.model.completed.connect(self.edited)
        self.list.selectionModel().currentChanged.connect(self._show_current)
        self.item.remove.clicked.connect(self._remove)

    def raw(self) -> object:
        if self.saved and self.saved.snapshot:
            return self.saved.raw()
        return [draft.raw(as_variant=self._of_variants) for draft in self.model.drafts]

    def show_value(self, value: Sequence[Script | Variant]) -> None:
        if self.saved:
            self.saved.show_value([each for each in value[:1] if isinstance(each, Script)])
            if self._show_form():
                return
        self.model.reset_to(map(ScriptDraft.of, value))
        is_bare = [not (each.sql or each.builtin or each.setup) for each in self.model.drafts]
        # Two variants that are both still bare: the second is the one to fill in.
        self.select(1 if is_bare[:2] == [True, True] else 0)
        self._ask_for_proposals()

    def show_problem(self, problem: WorkbenchError | None) -> None:
        is_new, self._problem = str(problem) != str(self._problem), problem
        self.model.mark(problem)
        blamed = [at for at, each in enumerate(self.model.drafts) if each.is_blamed_by(problem)]
        # What the user's own typing caused never takes them away from the script that they chose.
        focus = QApplication.focusWidget() or self.list.window()
        is_working = self.is_touched and self.isAncestorOf(focus)
        if blamed and is_new and not (is_working and isinstance(problem, ValueProblem)):
            self.select(blamed[0])
        if self.model.drafts:
            self.item.show_problem(problem)

    def offer_only_ddl(self) -> None:
        self._is_only_ddl = True
        self.pick.hide()
        self.item.offer_only_ddl()

    def select(self, row: int) -> None:
        """Show that row, or the last if there are fewer."""
        rows = len(self.model.drafts)
        self.item.setVisible(rows > 0)
        self._nothing.setHidden(rows > 0)
        # An empty list would only push the rest of a form out of sight.
        self.list.setVisible(rows > 0)
        self._side.setMinimumHeight(_LEAST_HEIGHT if rows else 0)
        if rows:
            self.list.setCurrentIndex(self.model.index(min(row, rows - 1)))

    def _show_form(self) -> bool:
        """Show the saved workload if there is one, or else the scripts. Return which."""
        is_saved = bool(self.saved and self.saved.snapshot)
        self._typed.setHidden(is_saved)
        if self.saved:
            self.saved.setVisible(is_saved)
        return is_saved

    def _offer_saved(self, names: Sequence[str]) -> None:
        assert self.saved
        menu = self.use_saved.menu()
        menu.clear()
        for name in names:
            menu.addAction(plain_caption(name), partial(self.saved.choose, name))
        self.use_saved.setVisible(bool(names))

    def _took_saved(self) -> None:
        self._show_form()
        self.changed()

    def _type_instead(self) -> None:
        assert self.saved
        self.saved.snapshot = None
        self._show_form()
        if self.model.drafts:
            self.changed()
        else:
            self._add_empty()

    def _ask_for_proposals(self) -> None:
        texts = (each.sql for each in self.model.drafts)
        self._knowledge.want_placeholders(self.model, texts, at_once=True)

    def _propose(self) -> None:
        self.model.propose(self._knowledge.placeholders, self._context.typed_values)

    def _show_current(self, index: QModelIndex) -> None:
        if index.isValid():
            self.item.show_row(index.row())
            self.item.show_problem(self._problem)

    def _add_empty(self) -> None:
        if self._is_only_ddl and not self.model.drafts:
            # The first is the baseline.
            self.model.add([ScriptDraft(NO_CHANGE)])
        name = f"{self._noun} {len(self.model.drafts) + 1}"
        self.model.add([ScriptDraft(name, has_our_name=self._of_variants)])
        self.select(len(self.model.drafts) - 1)
        (self.item.setup if self._of_variants else self.item.sql).editor.setFocus()

    def _pick(self) -> None:
        own = (target.name for target in self._draft.targets if target.kind == "server")
        server = self._knowledge.server or next(own, "")
        StatementPicker(self, self._context, server, self._add_picked).open()

    def _add_picked(self, scripts: Sequence[Script]) -> None:
        """Add the user's statements, in place of the demo's."""
        is_demo = not self._of_variants and SCRIPTS.name not in self._draft.given
        self.model.reset_to(d for d in self.model.drafts if not (d.builtin or is_demo))
        first = len(self.model.drafts)
        self.model.add([ScriptDraft.of(script) for script in scripts])
        self.select(first)
        self._ask_for_proposals()

    def _remove(self) -> None:
        row = self.list.currentIndex().row()
        removed = self.model.drafts[row]

        def undo() -> None:
            self.model.insert(row, removed)
            self.select(row)

        self.model.remove(row)
        self.select(row)
        Toast(self, f"Removed {removed.name}.", ("Undo", undo))
