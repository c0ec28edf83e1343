"""The manual, read from the pages that ship with the app."""

from itertools import groupby

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QKeyEvent, QKeySequence, QPainter, QShortcut
from PySide6.QtWidgets import (
    QDialog,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from pgworkbench.domain.units import plural
from pgworkbench.gui.kit.controls import SearchField
from pgworkbench.gui.kit.layout import boxed, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.kit.theme import font, theme
from pgworkbench.gui.shell.manual_contents import (
    ManualPage,
    ManualSection,
    matching,
    read_pages,
    search_terms,
    sections_of,
)
from pgworkbench.gui.shell.manual_view import ManualView
from pgworkbench.system.paths import resource

# A topic's file; and a hit's three lines: its section, its page and an excerpt.
_FILE, _LINES = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_LINE_HEIGHT, _TOPIC_HEIGHT = 17, 26


class Manual(QDialog):
    """The manual's window: the topics, or the hits of a search, beside the chosen page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("pgworkbench manual")
        self.resize(1160, 680)
        self._pages = {page.file: page for page in read_pages(resource("docs"))}
        self._sections = [each for page in self._pages.values() for each in sections_of(page)]
        self._found: list[ManualSection] = []
        self._query = ""
        self.search, self.page = SearchField("Search the manual (Ctrl+F)"), ManualView()
        self.topics, self.hits = _list("Topics"), _list("Matching sections")
        self.count = label(role="muted")
        self.hits.setItemDelegate(_HitPainter(self.hits))
        self._topics = self._list_topics()
        side = boxed(column(self.search, self.count, (self.topics, 1), (self.hits, 1), spacing=8))
        side.setFixedWidth(280)
        self.setLayout(row(side, (self.page, 1), spacing=14, margins=14))
        self.topics.currentItemChanged.connect(self._show_topic)
        self.hits.currentRowChanged.connect(self._show_hit)
        self.hits.itemClicked.connect(self._show_current_hit)
        self.search.searched.connect(self._search)
        self.page.anchorClicked.connect(self._follow)
        QShortcut(QKeySequence.StandardKey.Find, self, self._focus_search)
        self._show_lists()
        self.topics.setCurrentItem(next(iter(self._topics.values())))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Let Enter and the arrows go through the hits while the search field has the focus."""
        steps = {Qt.Key.Key_Return: 1, Qt.Key.Key_Enter: 1, Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}
        if not (step := steps.get(Qt.Key(event.key()))) or self.focusWidget() is not self.search:
            super().keyPressEvent(event)
        elif self.search.text().strip() != self._query:
            self._search(self.search.text())
        elif self._found:
            self.hits.setCurrentRow((self.hits.currentRow() + step) % len(self._found))

    def _list_topics(self) -> dict[str, QListWidgetItem]:
        items = {}
        for group, pages in groupby(self._pages.values(), lambda page: page.group):
            heading = QListWidgetItem(group, self.topics)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            for page in pages:
                items[page.file] = QListWidgetItem(page.title, self.topics)
                items[page.file].setData(_FILE, page.file)
        self.topics.setItemDelegate(_TopicPainter(self.topics))
        return items

    def _focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _search(self, text: str) -> None:
        if (query := text.strip()) == self._query:
            return
        self._query, self._found = query, matching(self._sections, query) if query else []
        self.hits.clear()
        for section in self._found:
            lines = [section.heading, section.page.title, section.excerpt(query)]
            item = QListWidgetItem(self.hits)
            item.setData(_LINES, lines)
            item.setData(Qt.ItemDataRole.AccessibleTextRole, ". ".join(lines))
        found = plural(len(self._found), "section")
        self.count.setText(f"Found in {found}" if self._found else "No section has these words.")
        self._show_lists()
        self.page.mark(())
        self.hits.setCurrentRow(0)

    def _show_lists(self) -> None:
        self.topics.setHidden(bool(self._query))
        self.hits.setHidden(not self._query)
        self.count.setHidden(not self._query)

    def _show_topic(self, item: QListWidgetItem | None) -> None:
        if item and (file := item.data(_FILE)):
            self.page.show_markdown(self._pages[file].markdown)

    def _show_hit(self, index: int) -> None:
        if 0 <= index < len(self._found):
            section = self._found[index]
            self._open(section.page)
            self.page.go_to_hit(section.number, search_terms(self._query))

    def _show_current_hit(self) -> None:
        """Go back to it, after the reader has scrolled away or followed a link."""
        self._show_hit(self.hits.currentRow())

    def _open(self, page: ManualPage) -> None:
        self.topics.setCurrentItem(self._topics[page.file])

    def _follow(self, url: QUrl) -> None:
        if not url.isRelative():
            QDesktopServices.openUrl(url)
            return
        if url.path() in self._pages:
            self._open(self._pages[url.path()])
        self.page.go_to_heading(url.fragment())


def _list(name: str) -> QListWidget:
    made = QListWidget()
    made.setAccessibleName(name)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
    return made


_Index = QModelIndex | QPersistentModelIndex


class _TopicPainter(QStyledItemDelegate):
    """Paints the name of a group as a heading, and its topics under it."""

    def sizeHint(self, _option: QStyleOptionViewItem, _index: _Index) -> QSize:
        return QSize(0, _TOPIC_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        painter.save()
        if index.data(_FILE):
            option.rect.adjust(8, 0, 0, 0)
            super().paint(painter, option, index)
        else:
            painter.setFont(font(11.5, bold=True))
            painter.setPen(QColor(theme().colours.muted))
            place = option.rect.adjusted(8, 0, 0, -2)
            painter.drawText(place, Qt.AlignmentFlag.AlignBottom, index.data())
        painter.restore()


class _HitPainter(QStyledItemDelegate):
    def sizeHint(self, _option: QStyleOptionViewItem, _index: _Index) -> QSize:
        return QSize(0, 3 * _LINE_HEIGHT + 12)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        super().paint(painter, option, index)
        colours, place = theme().colours, option.rect.adjusted(10, 6, -8, 0)
        fonts = (font(13, bold=True), font(12), font(12))
        pens = (colours.text, colours.accent_text, colours.muted)
        painter.save()
        for text, face, pen in zip(index.data(_LINES), fonts, pens, strict=True):
            painter.setFont(face)
            painter.setPen(QColor(pen))
            metrics = painter.fontMetrics()
            fitting = metrics.elidedText(text, Qt.TextElideMode.ElideRight, place.width())
            painter.drawText(place, Qt.TextFlag.TextSingleLine, fitting)
            place.translate(0, _LINE_HEIGHT)
        painter.restore()
