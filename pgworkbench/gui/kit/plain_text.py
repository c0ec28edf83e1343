"""A text area that takes megabytes without holding up the window."""

from PySide6.QtCore import QMimeData, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from pgworkbench.gui.kit.highlight import SqlHighlighter

# In characters. Longer text has no colours, which are worked out in Python for every line.
_MOST_HIGHLIGHTED = 20_000
# So much goes into the document in one turn of the event loop.
_SLICE, _HIGHLIGHTED_SLICE = 20_000, 4000
# Qt lays a line out as a whole, so a longer one is shown cut, and the text cannot be edited.
LONGEST_LINE = 20_000
_SELECTABLE = (
    Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
)


class PlainText(QPlainTextEdit):
    """A text area whose `text` is whole at once, while its document is filled slice by slice.

    `edited` is for the user's changes, and `filled` follows the last slice.
    """

    edited = Signal()
    filled = Signal()

    def __init__(self, *, editable: bool, sql: bool) -> None:
        super().__init__()
        self._editable, self.text, self.has_cut_lines = editable, "", False
        # The document's text after the last change, and what is still to go into it.
        self._in_document, self._pending = "", ""
        self._position, self._is_filling = 0, False
        # What Undo brings back after a large paste, which Qt's own history does not hold.
        self._replaced: str | None = None
        self._highlighter = SqlHighlighter(self.document()) if sql else None
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._add_slice)
        self.setReadOnly(not editable)
        if editable:
            self.textChanged.connect(self._notice_edit)

    def set_text(self, text: str) -> None:
        self.text, self._pending, self._position = text, _with_short_lines(text), 0
        self.has_cut_lines, self._is_filling = self._pending is not text, True
        self._replaced = None
        self.setUndoRedoEnabled(False)
        self.clear()
        self._choose_highlighting()
        self._add_slice()

    def shown_lines(self, most: int) -> int:
        """The lines that the text takes up when it is wrapped, counted up to `most`."""
        lines, block = 0, self.document().firstBlock()
        while block.isValid() and lines < most:
            self.blockBoundingRect(block)  # This lays it out.
            lines += max(block.lineCount(), 1)
            block = block.next()
        return min(lines, most)

    def insertFromMimeData(self, source: QMimeData) -> None:
        pasted = source.text()
        if len(pasted) <= _SLICE:
            super().insertFromMimeData(source)
            return
        cursor = self.textCursor()
        before = self._between(0, cursor.selectionStart())
        after = self._between(cursor.selectionEnd(), self.document().characterCount() - 1)
        self._replace(before + pasted.replace("\r\n", "\n") + after)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Add what a text with cut lines allows: to be copied, deleted or pasted over whole."""
        keys = QKeySequence.StandardKey
        may_replace = self._editable and self.has_cut_lines and self._is_all_selected()
        may_restore = self._replaced is not None and not self.document().isUndoAvailable()
        if self.has_cut_lines and self._is_all_selected() and event.matches(keys.Copy):
            QApplication.clipboard().setText(self.text)
        elif may_restore and event.matches(keys.Undo):
            self.set_text(self._replaced or "")
            self.edited.emit()
        elif may_replace and event.matches(keys.Paste):
            self._replace(QApplication.clipboard().text().replace("\r\n", "\n"))
        elif may_replace and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._replace("")
        else:
            super().keyPressEvent(event)

    def _replace(self, text: str) -> None:
        """Make an edit of the user's that is too large for Qt."""
        before = self.text
        self.set_text(text)
        self._replaced = before
        self.edited.emit()

    def _is_all_selected(self) -> bool:
        cursor = self.textCursor()
        return (
            cursor.selectionEnd() - cursor.selectionStart() == self.document().characterCount() - 1
        )

    def _add_slice(self) -> None:
        start = self._position
        size = _HIGHLIGHTED_SLICE if self._is_highlighted() else _SLICE
        # Up to the end of a line, so that no line is laid out twice.
        self._position = self._pending.find("\n", start + size) + 1 or len(self._pending)
        end = QTextCursor(self.document())
        end.movePosition(QTextCursor.MoveOperation.End)
        end.insertText(self._pending[start : self._position])
        if start == 0:
            self.moveCursor(QTextCursor.MoveOperation.Start)
        if self._position < len(self._pending):
            self.setReadOnly(True)
            self._timer.start()
            return
        self._timer.stop()
        self._pending, self._is_filling = "", False
        self.setReadOnly(self.has_cut_lines or not self._editable)
        if self._editable and self.has_cut_lines:
            self.setTextInteractionFlags(_SELECTABLE)
        self.setUndoRedoEnabled(self._editable)
        self._in_document = self._document_text() if self._editable else ""
        self.filled.emit()

    def _notice_edit(self) -> None:
        # To Qt, new colours are a change of text too.
        if not self._is_filling and (text := self._document_text()) != self._in_document:
            self.text = self._in_document = text
            self._choose_highlighting()
            self.edited.emit()

    def _is_highlighted(self) -> bool:
        return self._highlighter is not None and len(self.text) <= _MOST_HIGHLIGHTED

    def _choose_highlighting(self) -> None:
        wanted = self.document() if self._is_highlighted() else None
        if self._highlighter and self._highlighter.document() is not wanted:
            self._highlighter.setDocument(wanted)

    def _document_text(self) -> str:
        # toPlainText would turn a no-break space into a plain one, also inside a literal.
        return _with_newlines(self.document().toRawText())

    def _between(self, start: int, end: int) -> str:
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return _with_newlines(cursor.selectedText())


def _with_newlines(raw: str) -> str:
    """Qt's text with a newline for each Return and each Shift+Return."""
    return raw.replace("\u2029", "\n").replace("\u2028", "\n")


def _with_short_lines(text: str) -> str:
    """The very same text if no line is too long, or else a copy in which those are cut."""
    lines = text.split("\n")
    if max(map(len, lines)) <= LONGEST_LINE:
        return text
    return "\n".join(
        line if len(line) <= LONGEST_LINE else f"{line[:1000]}… ({len(line):,} characters)"
        for line in lines
    )
