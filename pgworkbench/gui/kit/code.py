"""SQL and commands, to read and to write.

view = CodeView(sql, max_lines=12); view.set_text(other)      # as tall as its text
CodeView(command, sql=False)
editor = SqlEditor(text, name="Script"); editor.edited.connect(...); editor.text
editor.mark_error(3, 'column "x" does not exist')             # from 1; gone at the next edit
"""

import math

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QApplication, QTextEdit, QWidget

from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.plain_text import PlainText
from pgworkbench.gui.kit.text import set_tooltip
from pgworkbench.gui.kit.theme import font, restyle, theme

_GUTTER = 34
_CONTROL = Qt.KeyboardModifier.ControlModifier


class CodeView(PlainText):
    """Read-only code with a Copy button. With `max_lines=None` it fills the room that it has."""

    def __init__(
        self, text: str = "", *, max_lines: int | None = 14, sql: bool = True, name: str = "Code"
    ) -> None:
        super().__init__(editable=False, sql=sql)
        self._max_lines = max_lines
        self.setTabChangesFocus(True)
        self.setAccessibleName(name)
        self.setFont(font(12, mono=True))
        self.setViewportMargins(0, 0, 28, 0)
        self.copy_button = icon_button("copy", "Copy", self._copy_all)
        self.copy_button.setParent(self)
        self._copied = QTimer(self, singleShot=True, interval=1500)
        self._copied.timeout.connect(self._offer_copy)
        self.filled.connect(self._fit)
        self.set_text(text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.copy_button.adjustSize()
        self.copy_button.move(self.viewport().geometry().right(), 3)
        self._fit()

    def _fit(self) -> None:
        if self._max_lines is None:
            return
        self.ensurePolished()
        text = self.shown_lines(self._max_lines) * math.ceil(QFontMetricsF(self.font()).height())
        frame = self.contentsMargins()
        self.setFixedHeight(text + frame.top() + frame.bottom() + 10)

    def _copy_all(self) -> None:
        # A log grows by appendPlainText, and so has its text in the document alone.
        QApplication.clipboard().setText(self.text or self.toPlainText())
        self.copy_button.setIcon(icon("check", "good"))
        self._copied.start()

    def _offer_copy(self) -> None:
        self.copy_button.setIcon(icon("copy"))


class SqlEditor(PlainText):
    """An editor of SQL with line numbers. `error` is the marked line and its message, if any."""

    # It carries a key's event, once the key has had its effect.
    key_typed = Signal(object)

    def __init__(self, text: str = "", *, name: str = "SQL") -> None:
        super().__init__(editable=True, sql=True)
        self.error: tuple[int, str] | None = None
        self._gutter = _Gutter(self)
        self.setTabChangesFocus(True)
        self.setAccessibleName(name)
        self.setFont(font(12, mono=True))
        self.setTabStopDistance(4 * self.fontMetrics().horizontalAdvance(" "))
        self.setViewportMargins(_GUTTER, 0, 0, 0)
        self.setMinimumHeight(96)
        self.set_text(text)
        self.updateRequest.connect(self._scrolled)
        self.edited.connect(self.clear_error)
        self.filled.connect(self._move_error)
        theme().changed.connect(self._show_error)

    def mark_error(self, line: int, message: str) -> None:
        self.error = (min(max(line, 1), self.text.count("\n") + 1), message)
        self._show_error()

    def text_before_cursor(self) -> str:
        return self._between(0, self.textCursor().position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Space or not event.modifiers() & _CONTROL:
            super().keyPressEvent(event)
        self.key_typed.emit(event)

    def clear_error(self) -> None:
        if self.error:
            self.error = None
            self._show_error()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        text = self.viewport().geometry()
        self._gutter.setGeometry(text.left() - _GUTTER, text.top(), _GUTTER, text.height())

    def _scrolled(self) -> None:
        self._gutter.update()

    def _move_error(self) -> None:
        """Mark a line that was not in the document yet when its error came."""
        if self.error:
            self._show_error()

    def _show_error(self) -> None:
        line, message = self.error or (0, "")
        marks = []
        if 0 < line <= self.blockCount():
            mark = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self.document().findBlockByNumber(line - 1))
            mark.format.setBackground(QColor(theme().colours.bad_soft))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            marks.append(mark)
        self.setExtraSelections(marks)
        set_tooltip(self, message)
        restyle(self, invalid=bool(line))


class _Gutter(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        editor, colours = self.parent(), theme().colours
        assert isinstance(editor, SqlEditor)
        block = editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(editor.font())
            while block.isValid():
                top = editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top()
                if top > self.height():
                    break
                number = block.blockNumber() + 1
                wrong = editor.error is not None and editor.error[0] == number
                painter.setPen(QColor(colours.bad if wrong else colours.faint))
                box = QRect(0, round(top), _GUTTER - 8, editor.fontMetrics().height())
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, str(number))
                block = block.next()
