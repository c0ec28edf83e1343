"""The manual, read from the pages that ship with the app."""

import re

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from pgworkbench.gui.kit.layout import row
from pgworkbench.system.paths import resource

_FIRST = "manual.md"
_PICTURE_WIDTH = 680


class Manual(QDialog):
    """The manual's window: the list of topics beside the chosen page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("pgworkbench manual")
        self.resize(1000, 680)
        self._files = sorted(resource("docs").glob("*.md"), key=lambda f: (f.name != _FIRST, f))
        self.topics, self.page = QListWidget(), _Page()
        self.topics.setAccessibleName("Topics")
        self.topics.setFixedWidth(250)
        self.topics.setSpacing(1)
        self.topics.ensurePolished()  # Or else its rows are laid out without their padding.
        for file in self._files:
            self.topics.addItem(file.read_text(encoding="utf-8").partition("\n")[0].lstrip("# "))
        self.topics.currentRowChanged.connect(self._show)
        self.page.anchorClicked.connect(self._follow)
        self.setLayout(row(self.topics, (self.page, 1), spacing=14, margins=14))
        self.topics.setCurrentRow(0)

    def _show(self, index: int) -> None:
        self.page.setMarkdown(self._files[index].read_text(encoding="utf-8"))

    def _follow(self, url: QUrl) -> None:
        names = [file.name for file in self._files]
        if not url.isRelative():
            QDesktopServices.openUrl(url)
        elif url.path() in names:
            self.topics.setCurrentRow(names.index(url.path()))
        self.page.go_to_heading(url.fragment())


class _Page(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Manual")
        self.setOpenLinks(False)
        self.document().setDocumentMargin(18)

    def go_to_heading(self, anchor: str) -> None:
        block = self.document().firstBlock()
        while anchor and block.isValid():
            spelt = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and spelt == anchor:
                self.moveCursor(QTextCursor.MoveOperation.End)
                self.setTextCursor(QTextCursor(block))
            block = block.next()

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return None
        ratio, image = self.devicePixelRatioF(), QImage(str(resource("docs", QUrl(name).path())))
        if not image.isNull():
            smooth = Qt.TransformationMode.SmoothTransformation
            image = image.scaledToWidth(round(_PICTURE_WIDTH * ratio), smooth)
            image.setDevicePixelRatio(ratio)
        return image
