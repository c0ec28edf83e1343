"""From a description and its edits to the bytes of a PNG, SVG or PDF. Any thread may call it."""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import matplotlib
import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.backends.backend_svg import FigureCanvasSVG

from pgworkbench.charts import fonts
from pgworkbench.charts.bar_looks import bar_looks
from pgworkbench.charts.bars import draw_bars
from pgworkbench.charts.edits import edited
from pgworkbench.charts.frame import draw_frame
from pgworkbench.charts.intervals import draw_intervals
from pgworkbench.charts.lines import draw_lines
from pgworkbench.charts.matrix import draw_matrix
from pgworkbench.charts.page import Page
from pgworkbench.charts.plans import draw_plans
from pgworkbench.charts.screen import ScreenPicture
from pgworkbench.charts.style import ChartTheme, Preset, check_scale, preset_named, theme_named
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import BarChart, Chart, IntervalChart, LineChart, MatrixChart
from pgworkbench.domain.units import plural

ImageFormat = Literal["png", "svg", "pdf"]
# Named here, so that a frozen app finds them.
_CANVASES = {"png": FigureCanvasAgg, "svg": FigureCanvasSVG, "pdf": FigureCanvasPdf}
# No date, so that the same chart gives the same bytes.
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": "pgworkbench"},
    "svg": {"Creator": "pgworkbench", "Date": None},
    "pdf": {"Creator": "pgworkbench", "CreationDate": None},
}
# An SVG's reader may lack our faces. These are no wider, so that nothing comes to overlap.
_SVG_FAMILIES = {
    fonts.SANS: "Inter, 'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', sans-serif",
    fonts.MONO: f"'{fonts.MONO}', Menlo, Consolas, monospace",
}
# matplotlib's settings and font caches belong to the whole process.
_LOCK = threading.RLock()


def render(
    chart: Chart,
    kind: ImageFormat,
    edits: ChartEdits | None = None,
    *,
    scale: float = 1,
    footer: str = "",
) -> bytes:
    """The chart as the bytes of a PNG, SVG or PDF file.

    `scale` multiplies a PNG's pixels. `footer` is shown if the edits ask for it.
    """
    edits = edits or ChartEdits()
    preset, theme = preset_named(edits.preset), theme_named(edits.theme)
    check_scale(scale)
    output = io.BytesIO()
    with drawn(chart, edits, preset, theme, footer) as page:
        _CANVASES[kind](page.figure)
        if kind == "png":
            _size_in_pixels(page, scale)
        page.figure.savefig(
            output,
            format=kind,
            dpi=preset.dpi * scale if kind == "png" else 72,
            facecolor="none" if theme.transparent else theme.paper,
            metadata=_METADATA[kind],
        )
    return _portable(output.getvalue().decode()).encode() if kind == "svg" else output.getvalue()


def screen_picture(
    chart: Chart, edits: ChartEdits, preset: Preset, theme: ChartTheme, scale: float, footer: str
) -> ScreenPicture:
    """The chart as pixels for the window, with the hot spots of its values."""
    with drawn(chart, edits, preset, theme, footer) as page:
        canvas = FigureCanvasAgg(page.figure)
        _size_in_pixels(page, scale)
        rgba, (width, height) = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    return ScreenPicture(rgba, width, height, page.spots)


@contextmanager
def drawn(
    chart: Chart, edits: ChartEdits, preset: Preset, theme: ChartTheme, footer: str = ""
) -> Iterator[Page]:
    """The finished page, whose figure is only to be used inside the block."""
    settings = {
        "svg.fonttype": "none",
        "svg.hashsalt": "pgworkbench",
        "pdf.fonttype": 42,
        # Unhinted text is equally wide at every scale, so that one layout serves them all.
        "text.hinting": "none",
        "hatch.linewidth": preset.em * 0.06,
        "agg.path.chunksize": 2000,
    }
    with _LOCK, matplotlib.style.context(["default", settings]):
        # A letter that no installed font has is drawn as a box, and stays text in an SVG.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not sup")
        fonts.register_fonts()
        page = Page(preset, theme)
        original, chart = chart, edited(chart, edits)
        remarks = [chart.credit, _omissions(chart), footer if edits.footer else ""]
        area = draw_frame(page, chart.title, chart.subtitle, remarks)
        match chart:
            case BarChart():
                assert isinstance(original, BarChart)
                draw_bars(page, area, chart, edits, bar_looks(original, edits, theme))
            case LineChart():
                draw_lines(page, area, chart, edits)
            case IntervalChart():
                draw_intervals(page, area, chart, edits)
            case MatrixChart():
                draw_matrix(page, area, chart)
            case _:
                draw_plans(page, area, chart)
        yield page


def _size_in_pixels(page: Page, scale: float) -> None:
    dpi = page.preset.dpi * scale
    # A hair more than the whole pixels, which matplotlib would otherwise round down.
    width, height = ((pixels + 1e-6) / dpi for pixels in page.preset.pixels(scale))
    page.figure.set_dpi(dpi)
    page.figure.set_size_inches(width, height)


def _omissions(chart: Chart) -> str:
    if not isinstance(chart, LineChart) or not (chart.x.log or chart.y.log):
        return ""
    count = sum(
        bool((chart.x.log and x <= 0) or (chart.y.log and y <= 0))
        for line in chart.series
        for x, y in zip(line.x, line.y, strict=False)
        if y is not None and math.isfinite(y)
    )
    if not count:
        return ""
    return f"Not shown on the logarithmic axis: {plural(count, 'point')} at or below zero."


def _portable(svg: str) -> str:
    for family, others in _SVG_FAMILIES.items():
        svg = re.sub(rf"""(<text\b[^>]*?)'{family}'(?:, '[^']*')*""", rf"\1{others}", svg)
    return svg
