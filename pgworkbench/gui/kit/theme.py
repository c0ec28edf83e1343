"""Light and dark: two palettes, the shipped fonts and one style sheet over Fusion.

theme().apply("system")                 # once the QApplication exists, and on a user's choice
painter.setPen(theme().colours.muted)   # read colours when painting, never keep them
theme().changed.connect(self._redraw)   # a bound method of a QObject, so that it disconnects
restyle(field, invalid=True)            # set a property that the style sheet selects on
"""

import tomllib
from dataclasses import asdict, dataclass
from functools import cache
from string import Template
from typing import Literal, cast

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from pgworkbench.charts.palette import series_colour
from pgworkbench.system.paths import resource

Mode = Literal["light", "dark", "system"]
_FAMILY = "Inter"
_MONO = "JetBrains Mono"


@dataclass(frozen=True)
class Colours:
    """A theme's palette, as `#RRGGBB`.

    A `_soft` colour is the background for text in the plain one.
    """

    window: str
    rail: str
    surface: str
    sunken: str
    hover: str
    border: str
    border_strong: str
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_hover: str
    accent_soft: str
    accent_text: str
    on_accent: str
    # The focus ring of something that is filled with the accent.
    ring: str
    good: str
    good_soft: str
    warn: str
    warn_soft: str
    bad: str
    bad_soft: str


class Theme(QObject):
    """The app's current theme. It emits `changed` when its colours change."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.mode: Mode = "light"
        self.dark = False
        self.colours = _read_colours(dark=False)
        self._installed = False

    def apply(self, mode: Mode) -> None:
        app = cast(QApplication, QApplication.instance())
        system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = mode == "dark" or (mode == "system" and system_dark)
        self.mode = mode
        if not self._installed:
            self._install(app)
        elif dark == self.dark:
            return
        self.dark, self.colours = dark, _read_colours(dark=dark)
        app.setPalette(_palette(self.colours))
        sheet = Template(resource("themes", "style.qss").read_text(encoding="utf-8"))
        folder = resource("themes").as_posix()
        app.setStyleSheet(sheet.substitute(asdict(self.colours), folder=folder, mono=_MONO))
        # After the style sheet, which brings back the fonts that Windows and macOS have for menus
        # and tables.
        app.setFont(font())
        self.changed.emit()

    def series(self, slot: int) -> str:
        """The colour of a data series."""
        return series_colour(slot, dark=self.dark)

    def _install(self, app: QApplication) -> None:
        self._installed = True
        for file in sorted(resource("fonts").glob("*.?tf")):
            QFontDatabase.addApplicationFont(str(file))
        app.setStyle("Fusion")
        app.styleHints().colorSchemeChanged.connect(self._follow_system)

    def _follow_system(self) -> None:
        self.apply(self.mode)


@cache
def theme() -> Theme:
    return Theme()


def font(pixels: float = 13, *, bold: bool = False, mono: bool = False) -> QFont:
    """A shipped font, for painting by hand."""
    made = QFont(_MONO if mono else _FAMILY)
    # In points, since parts of Qt warn about a font that has only a pixel size.
    made.setPointSizeF(pixels * 72 / QApplication.primaryScreen().logicalDotsPerInchY())
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    made.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    made.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    # A ligature would make one sign of >= and of ->, which are two in SQL.
    made.setFeature(QFont.Tag("calt"), 0)
    return made


def translucent(colour: str, opacity: float) -> QColor:
    made = QColor(colour)
    made.setAlphaF(opacity)
    return made


def restyle(widget: QWidget, **properties: object) -> None:
    """Set properties, and have the style sheet look at the widget again."""
    for name, value in properties.items():
        widget.setProperty(name, value)
    widget.style().unpolish(widget)
    widget.style().polish(widget)
    QWidget.update(widget)


def _read_colours(*, dark: bool) -> Colours:
    file = resource("themes", "dark.toml" if dark else "light.toml")
    return Colours(**tomllib.loads(file.read_text(encoding="utf-8")))


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.surface), QColor(colours.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (colours.text, texts),
        (colours.surface, (role.Base, role.ToolTipBase)),
        (colours.sunken, (role.AlternateBase,)),
        (colours.faint, (role.PlaceholderText,)),
        (colours.accent, (role.Highlight, role.Accent)),
        (colours.on_accent, (role.HighlightedText,)),
        (colours.accent_text, (role.Link, role.LinkVisited)),
        (colours.border, (role.Mid, role.Midlight)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return palette
