"""One page of the manual, set in the app's theme."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from PySide6.QtCore import QRectF, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QFont,
    QImage,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextLength,
    QTextOption,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from pgworkbench.gui.kit.theme import font, theme, translucent
from pgworkbench.system.paths import resource

_IMAGE = QTextDocument.ResourceType.ImageResource.value
_MARGIN, _CODE_PADDING = 20, 10
_WIDEST_PICTURE = 900
_TEXT_SIZE, _CODE_SIZE = 14, 12


class ManualView(QTextBrowser):
    """Shows Markdown, with its pictures fitted to its width and a search's hits marked."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Manual")
        self.setOpenLinks(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        # If it came and went, it would change the pictures' size, and they would change it.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.document().setUndoRedoEnabled(False)
        self._markdown = ""
        self._terms: Sequence[str] = ()
        self._pictures: dict[str, QImage] = {}
        self._code: list[list[QTextBlock]] = []
        theme().changed.connect(self._follow_theme)

    def show_markdown(self, markdown: str) -> None:
        if markdown != self._markdown:
            self._markdown = markdown
            self._set()
        self.mark(())

    def go_to_heading(self, anchor: str) -> None:
        for block in self._headings():
            if re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-") == anchor:
                self._go_to(block)
                return

    def go_to_hit(self, section: int, terms: Sequence[str]) -> None:
        """Mark the terms, and show the first of them that stands under the heading so numbered."""
        heading, *later = self._headings()[section:]
        end = later[0].position() if later else self.document().characterCount()
        self._go_to(heading)
        hits = (self.document().find(term, heading.position()) for term in terms)
        if hit := next((h for h in hits if not h.isNull() and h.position() <= end), None):
            self.setTextCursor(hit)
            # Qt scrolls no further than it must, which would leave the hit on the last line.
            below = self.cursorRect().bottom() - self.viewport().height() * 2 // 3
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + max(below, 0))
        self.mark(terms)

    def mark(self, terms: Sequence[str]) -> None:
        self._terms, marks = terms, []
        for term in terms:
            hit = self.document().find(term)
            while not hit.isNull():
                marks.append(mark := QTextEdit.ExtraSelection())
                mark.cursor = hit
                mark.format.setBackground(translucent("#F5C518", 0.3 if theme().dark else 0.45))
                hit = self.document().find(term, hit)
        self.setExtraSelections(marks)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != _IMAGE:
            return None
        path = QUrl(name).path()
        self._pictures[path] = QImage(str(resource("docs", path)))
        return self._fitted(self._pictures[path])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._pictures and event.size().width() != event.oldSize().width():
            for path, picture in self._pictures.items():
                self.document().addResource(_IMAGE, QUrl(path), self._fitted(picture))
            self.document().markContentsDirty(0, self.document().characterCount())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint a panel under each piece of code, since a block's own background has no padding."""
        layout, colours = self.document().documentLayout(), theme().colours
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(0.5, 0.5 - self.verticalScrollBar().value())
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.sunken))
            for lines in self._code:
                top = layout.blockBoundingRect(lines[0]).top() - _CODE_PADDING
                bottom = layout.blockBoundingRect(lines[-1]).bottom() + _CODE_PADDING
                width = self.viewport().width() - 2 * _MARGIN
                painter.drawRoundedRect(QRectF(_MARGIN, top, width, bottom - top), 6, 6)
        super().paintEvent(event)

    def _follow_theme(self) -> None:
        scrolled = self.verticalScrollBar().value()
        self._set()
        self.mark(self._terms)
        self.verticalScrollBar().setValue(scrolled)

    def _set(self) -> None:
        document = self.document()
        self._pictures, self._code = {}, []
        document.clear()
        text = font(_TEXT_SIZE)
        text.setFeature(QFont.Tag("calt"), 0)  # Or else `--` and `>=` would join into one sign.
        document.setDefaultFont(text)
        document.setMarkdown(self._markdown)
        document.setDocumentMargin(_MARGIN)
        # One edit, so that the page is not laid out again for each change.
        edit = QTextCursor(document)
        edit.beginEditBlock()
        # In a table's cell, Qt leaves the backslash before a bar that stands in code.
        bar = document.find("\\|")
        while not bar.isNull():
            if bar.currentTable():
                bar.insertText("|")
            bar = document.find("\\|", bar)
        for is_code, group in groupby(self._blocks(), _is_code):
            if is_code:
                self._code.append(list(group))
                _set_code(self._code[-1])
            else:
                for block in group:
                    _set_text(block)
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                _set_table(frame)
        edit.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def _fitted(self, picture: QImage) -> QImage:
        if picture.isNull():
            return picture
        ratio, room = self.devicePixelRatioF(), self.viewport().width() - 2 * _MARGIN - 2
        width = max(min(room, picture.width(), _WIDEST_PICTURE), 1)
        smooth = Qt.TransformationMode.SmoothTransformation
        fitted = picture.scaledToWidth(int(width * ratio), smooth)
        fitted.setDevicePixelRatio(ratio)
        return fitted

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().firstBlock()
        while block.isValid():
            yield block
            block = block.next()

    def _headings(self) -> list[QTextBlock]:
        return [block for block in self._blocks() if block.blockFormat().headingLevel()]

    def _go_to(self, heading: QTextBlock) -> None:
        # Coming from the end leaves the heading at the top.
        self.moveCursor(QTextCursor.MoveOperation.End)
        self.setTextCursor(QTextCursor(heading))


def _is_code(block: QTextBlock) -> bool:
    return block.blockFormat().hasProperty(QTextFormat.Property.BlockCodeFence)


def _set_code(lines: Sequence[QTextBlock]) -> None:
    for block in lines:
        shape = block.blockFormat()
        shape.setNonBreakableLines(False)
        shape.setLeftMargin(_CODE_PADDING + 2)
        shape.setRightMargin(_CODE_PADDING + 2)
        shape.setTopMargin(2 * _CODE_PADDING if block == lines[0] else 0)
        shape.setBottomMargin(2 * _CODE_PADDING + 4 if block == lines[-1] else 0)
        QTextCursor(block).setBlockFormat(shape)
        _restyle(block, block.position(), block.length() - 1, _code_format())


def _set_text(block: QTextBlock) -> None:
    shape, cursor = block.blockFormat(), QTextCursor(block)
    pieces = [
        (each.start, each.length, QTextCharFormat(each.format)) for each in block.textFormats()
    ]
    if level := shape.headingLevel():
        shape.setTopMargin(0 if level == 1 else 22)
        shape.setBottomMargin(8)
    elif not cursor.currentTable():
        shape.setTopMargin(0 if block.textList() else 6)
        shape.setBottomMargin(5 if block.textList() else 10)
    if not any(style.isImageFormat() for _, _, style in pieces):
        shape.setLineHeight(112, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
    cursor.setBlockFormat(shape)
    for start, length, style in pieces:
        new = _code_format() if style.fontFixedPitch() else QTextCharFormat()
        if level:
            new.setProperty(QTextFormat.Property.FontSizeAdjustment, max(3 - level, 0))
        if style.isAnchor():
            new.setForeground(QColor(theme().colours.accent_text))
        if new.propertyCount():
            _restyle(block, block.position() + start, length, new)


def _code_format() -> QTextCharFormat:
    style, mono = QTextCharFormat(), font(_CODE_SIZE, mono=True)
    style.setFontFamilies(mono.families())
    style.setFontPointSize(mono.pointSizeF())
    return style


def _restyle(block: QTextBlock, start: int, length: int, style: QTextCharFormat) -> None:
    cursor = QTextCursor(block)
    cursor.setPosition(start)
    cursor.setPosition(start + length, QTextCursor.MoveMode.KeepAnchor)
    cursor.mergeCharFormat(style)


def _set_table(table: QTextTable) -> None:
    colours, shape = theme().colours, table.format()
    shape.setBorder(0)
    shape.setBorderCollapse(True)
    shape.setCellSpacing(0)
    shape.setCellPadding(7)
    shape.setTopMargin(6)
    shape.setBottomMargin(14)
    # Its columns' widths are rounded, and so could add up to more than the page.
    shape.setWidth(QTextLength(QTextLength.Type.PercentageLength, 99.5))
    table.setFormat(shape)
    for row in range(table.rows()):
        for column in range(table.columns()):
            cell = table.cellAt(row, column)
            style = cell.format().toTableCellFormat()
            style.setBottomBorder(1)
            style.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            style.setBottomBorderBrush(QColor(colours.border if row else colours.border_strong))
            if row == 0:
                style.setBackground(QColor(colours.sunken))
            cell.setFormat(style)
