"""Completion of tables and columns in an editor of SQL.

SqlCompleter(editor, lambda: columns)     # offers as one types, and on Ctrl+Space
"""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QCompleter, QListView

from pgworkbench.gui.kit.code import SqlEditor
from pgworkbench.sql.completion import Columns, completions

# In characters: a longer text would have to be read again at every key.
_LONGEST_TEXT = 20_000
_SHORTEST_WORD = 2
_MOST_OFFERED = 200


class SqlCompleter(QCompleter):
    """A list of names below the cursor. Tab takes one, and so does Enter once one is chosen."""

    def __init__(self, editor: SqlEditor, columns: Callable[[], Columns]) -> None:
        super().__init__(editor)
        self._editor, self._columns, self._word = editor, columns, ""
        self.names, self.list = QStringListModel(self), QListView()
        self.setModel(self.names)
        self.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.setWidget(editor)
        self.setPopup(self.list)
        self.list.setFont(editor.font())
        self.activated.connect(self._insert)
        editor.key_typed.connect(self._typed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_press = event.type() == QEvent.Type.KeyPress
        if is_press and isinstance(event, QKeyEvent) and watched is self.list:
            chosen = self.list.selectionModel().selectedIndexes()
            is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
            if event.key() == Qt.Key.Key_Tab or (is_enter and chosen):
                self.list.hide()
                self._insert(chosen[0].data() if chosen else self.names.stringList()[0])
                return True
        return super().eventFilter(watched, event)

    def _typed(self, event: QKeyEvent) -> None:
        editor, control = self._editor, Qt.KeyboardModifier.ControlModifier
        is_asked = event.key() == Qt.Key.Key_Space and bool(event.modifiers() & control)
        is_erasing = event.key() == Qt.Key.Key_Backspace and self.list.isVisible()
        is_writing = event.text().isalnum() or event.text() in ("_", ".")
        names: list[str] = []
        if (is_asked or is_erasing or is_writing) and len(editor.text) <= _LONGEST_TEXT:
            before = editor.text_before_cursor()
            self._word, names = completions(editor.text, len(before), self._columns())
            is_begun = len(self._word) >= _SHORTEST_WORD or before.endswith(f".{self._word}")
            names = names if is_asked or is_begun else []
        if not names:
            self.list.hide()
            return
        self.names.setStringList(names[:_MOST_OFFERED])
        place = editor.cursorRect().translated(editor.viewport().pos())
        place.setWidth(max(self.list.sizeHintForColumn(0) + 40, 200))
        self.complete(place)
        self.list.clearSelection()

    def _insert(self, name: str) -> None:
        cursor = self._editor.textCursor()
        cursor.movePosition(
            QTextCursor.MoveOperation.Left, QTextCursor.MoveMode.KeepAnchor, len(self._word)
        )
        cursor.insertText(name)
