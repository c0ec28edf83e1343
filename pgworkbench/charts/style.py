"""Page sizes and colour themes, and how a series is told from the others."""

from dataclasses import dataclass

from pgworkbench.charts.palette import series_colour, tone_colour
from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.charts import Bars, Line, Tone


@dataclass(frozen=True)
class Preset:
    """A page size for exported charts.

    Lengths are in points. `em` is the size of ordinary labels; `dpi` is a PNG's at scale 1.
    """

    label: str
    width: float
    height: float
    em: float
    dpi: float
    # The size of the smallest type that can still be read there.
    smallest: float
    # The share of the usual margin that is left around the chart.
    margin: float = 1

    def pixels(self, scale: float = 1) -> tuple[int, int]:
        return round(self.width * self.dpi * scale / 72), round(self.height * self.dpi * scale / 72)


@dataclass(frozen=True)
class ChartTheme:
    """The colours of a chart's background, text and grid."""

    label: str
    dark: bool
    paper: str
    ink: str
    muted: str
    grid: str
    transparent: bool = False

    def tone(self, tone: Tone) -> str:
        return tone_colour(tone, dark=self.dark)


PRESETS = {
    "slide": Preset("Slide, 16:9", 960, 540, 18, 144, 8),
    "blog": Preset("Blog", 800, 480, 13, 144, 7.5),
    "square": Preset("Square", 540, 540, 13, 144, 7),
    "print": Preset("Print, 6.5 × 4 in", 468, 288, 8.5, 300, 4.5),
}
_LIGHT = (False, "#FFFFFF", "#101828", "#5B6577", "#E4E7EC")
_DARK = (True, "#12161F", "#F2F4F7", "#A3ACBC", "#2B3240")
THEMES = {
    "light": ChartTheme("Light", *_LIGHT),
    "dark": ChartTheme("Dark", *_DARK),
    "transparent": ChartTheme("Transparent, dark text", *_LIGHT, transparent=True),
    "transparent-dark": ChartTheme("Transparent, light text", *_DARK, transparent=True),
}

Dash = tuple[float, ...]
DASHED: Dash = (3.0, 2.2)
DASH_DOTTED: Dash = (7.0, 2.0, 1.2, 2.0)
DOTTED: Dash = (0.1, 2.2)
_MARKERS = "osD^vPX<>ph"
_HATCHES = ("", "..", "", "\\\\\\", "", "xx", "", "---", "", "|||")
# Past these counts, colour alone no longer tells series apart.
MANY_LINES = 4
_MANY_BARS = 6


@dataclass(frozen=True)
class Pen:
    """How one series is drawn. Published series are `hollow`."""

    colour: str
    dash: Dash = ()
    marker: str = ""
    hatch: str = ""
    hollow: bool = False


def pen_for(series: Bars | Line, among: int, theme: ChartTheme, colour: str | None) -> Pen:
    """The pen for a series in a chart of `among` series.

    Marker and hatch go by the series' colour slot, so they too stay with it from chart to chart.
    """
    slot = series.colour
    colour = colour or series_colour(slot, dark=theme.dark)
    marker = _MARKERS[slot % len(_MARKERS)] if among > 1 else "o"
    if series.published:
        return Pen(colour, DOTTED, marker, "////", hollow=True)
    if isinstance(series, Line):
        return Pen(colour, DASHED if series.style == "dashed" else (), marker)
    return Pen(colour, (), marker, _HATCHES[slot % len(_HATCHES)] if among > _MANY_BARS else "")


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f'There is no preset "{name}".', suggest(name, PRESETS))
    return PRESETS[name]


def theme_named(name: str) -> ChartTheme:
    if name not in THEMES:
        raise InputError(f'There is no theme "{name}".', suggest(name, THEMES))
    return THEMES[name]


def check_scale(scale: float) -> None:
    if not 0.1 <= scale <= 8:
        raise InputError(f"A scale of {scale:g} is out of range.", "Choose one from 0.1 to 8.")
