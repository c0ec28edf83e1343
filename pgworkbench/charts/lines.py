"""Curves, with their bands, trials and marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from pgworkbench.analysis.report.reduce import min_max
from pgworkbench.charts import notes, rulers
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.frame import LegendKey, draw_legend
from pgworkbench.charts.page import BOTTOM, DETAIL, GRID, LEFT, SHADE, Box, Page, TextLabel, mixed
from pgworkbench.charts.readings import reading
from pgworkbench.charts.rulers import Ruler, numbers
from pgworkbench.charts.style import DASH_DOTTED, DASHED, DOTTED, MANY_LINES, Pen, pen_for
from pgworkbench.domain.records.chart_edits import Annotation, ChartEdits
from pgworkbench.domain.records.charts import ChartStanding, Line, LineChart, Tone
from pgworkbench.domain.records.series import Floats, Mark, MarkKind
from pgworkbench.domain.units import format_value

# Up to this many points, each gets a marker.
_SPARSE = 24
# Up to this many points, a single curve has its values written.
_LABELLED = 12
# Pixel columns for all the curves of a chart together, which keeps an SVG under 1 MB.
_COLUMNS = 9000
# The points that tell their values to the pointer, for all the curves of a chart together.
_SPOTS = 900
_MARKS = {
    MarkKind.WARMUP: ("warm-up", Tone.NEUTRAL),
    MarkKind.CHECKPOINT: ("checkpoint", Tone.WARN),
    MarkKind.AUTOVACUUM: ("autovacuum", Tone.GOOD),
    MarkKind.FOREIGN_LOAD: ("other load", Tone.BAD),
}


@dataclass(frozen=True)
class _Curve:
    series: Line
    name: str
    pen: Pen
    x: Floats
    y: Floats
    low: Floats
    high: Floats
    # The single trials, as two rows: x and y.
    trials: Floats
    # Whether it is the curve of a case that won.
    leads: bool

    @property
    def known(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.x) & np.isfinite(self.y))

    @property
    def dotted(self) -> bool:
        """Whether every point gets a marker."""
        if self.series.style == "dots":
            return True
        if self.series.style == "markers":
            return len(self.x) <= 4 * _SPARSE
        return len(self.x) <= _SPARSE and self.series.style != "dashed"

    @property
    def legend_key(self) -> LegendKey:
        return LegendKey(self.name, self.pen, "dot" if self.series.style == "dots" else "line")

    def on(self, xs: Ruler, ys: Ruler) -> "_Curve":
        """The same curve in the page's coordinates."""
        y, low, high = map(ys.places, (self.y, self.low, self.high))
        trials = np.array([xs.places(self.trials[0]), ys.places(self.trials[1])])
        return replace(self, x=xs.places(self.x), y=y, low=low, high=high, trials=trials)


def draw_lines(page: Page, area: Box, chart: LineChart, edits: ChartEdits) -> None:
    em, curves = page.em, [_curve(one, chart, edits, page) for one in chart.series]
    across = np.concatenate([np.empty(0), *(curve.x for curve in curves)])
    xs = rulers.position_ruler(
        chart.x, across, max(int(area.width / em / 6.5), 2), dates=chart.dates
    )
    marks = [m for m in chart.marks if m.start <= xs.high and (m.end or m.start) >= xs.low]
    named = len(curves) > 1 or bool(edits.hidden) or any(one.published for one in chart.series)
    end_font = _end_font(page, area, curves, xs) if named else None
    keys = [curve.legend_key for curve in curves if named and not end_font]
    area = draw_legend(page, area, keys, _mark_keys(page, marks))
    area = rulers.draw_heading(page, area, rulers.unsaid(chart.y.label, chart))
    values = [part for c in curves for part in (c.y, c.low, c.high, c.trials[1])]
    values.append(numbers(guide.y for guide in chart.guides))
    ys = rulers.value_ruler(
        chart.y, np.concatenate(values), max(2, min(6, int(area.height / em / 3)))
    )
    left = area.left + rulers.tick_margin(page, ys)
    margin = end_font.width(*(c.name for c in curves)) + em * 0.3 if end_font else em * 0.8
    area = rulers.draw_caption(page, area.inset(right=margin), chart.x.label, left)
    plot = Box(left, area.top + em * 0.6, area.right, area.bottom - page.small.leading - em * 0.4)
    pad = em * 0.6 if any(curve.dotted for curve in curves) else 0
    name_gap = em * 0.4 if end_font else 0
    xs = xs.laid(plot.left + pad * 2, plot.right - (pad or name_gap))
    ys = ys.laid(plot.bottom, plot.top)
    rulers.draw_upright(page, ys, plot)
    rulers.draw_level(page, xs, plot, grid=False)
    page.line([plot.left, plot.right], [plot.bottom] * 2, page.theme.muted, 0.06, z=GRID)
    placed = [curve.on(xs, ys) for curve in curves]
    long = sum(len(c.x) > 200 for c in curves) + 2 * sum(len(c.series.low) > 200 for c in curves)
    columns = int(min(plot.width * page.preset.dpi / 72, _COLUMNS / max(long, 1)))
    for curve in sorted(placed, key=lambda curve: (not curve.pen.hollow, curve.leads)):
        _draw_curve(page, curve, max(columns, 50))
    for curve, on_page in zip(curves, placed, strict=True):
        _tell_values(page, chart, curve, on_page, max(_SPOTS // len(curves), _SPARSE))
    if end_font:
        _label_ends(page, placed, end_font, plot)
    _draw_marks(page, marks, xs, plot)
    notes.draw_guides(page, chart.guides, ys, plot)
    for curve, on_page in zip(curves, placed, strict=True):
        _label_leaders(page, chart, curve, on_page, plot)
    for note in edits.annotations:
        _annotate(page, note, placed, xs, plot)
    if len(curves) == 1 and len(placed[0].known) <= _LABELLED:
        for index in placed[0].known.tolist():
            if not _leading(chart, curves[0], index):
                text = rulers.value_text(curves[0].y[index], chart.y.unit)
                _label_point(page, text, placed[0], index, plot, page.theme.ink)


def _curve(series: Line, chart: LineChart, edits: ChartEdits, page: Page) -> _Curve:
    x = numbers(series.x)
    y, low, high = (numbers(v, len(x))[: len(x)] for v in (series.y, series.low, series.high))
    pairs = [(at, y) for at, trials in zip(series.x, series.trials, strict=False) for y in trials]
    pen = pen_for(series, len(chart.series), page.theme, edits.colour(series))
    alike = [one for one in chart.series if (one.colour, one.style) == (series.colour, "dashed")]
    if pen.dash == DASHED and alike[0] is not series:
        pen = replace(pen, dash=DASH_DOTTED)
    trials = np.array(pairs, dtype=float).reshape(-1, 2).T
    standing = None if series.published else chart.standings.get(series.name)
    leads = standing is not None and standing.leads
    name = f"{edits.label(series)} ({standing})" if leads else edits.label(series)
    curve = _Curve(series, name, pen, x, y, low, high, trials, leads)
    many = len({one.colour for one in chart.series}) > MANY_LINES
    return curve if curve.dotted or many else replace(curve, pen=replace(pen, marker=""))


def _end_font(page: Page, area: Box, curves: Sequence[_Curve], xs: Ruler) -> Font | None:
    """The font for naming curves at their right ends; None if they need a legend.

    Only a few curves with short names that all reach the right edge are named there.
    """
    font = Font(page.small.size, bold=True)
    ends = [xs.place(c.x[c.known[-1]]) if len(c.known) else 0 for c in curves]
    short = font.width(*(curve.name for curve in curves)) < area.width * 0.22
    room = len(curves) <= min(6, area.height / font.leading / 2)
    # The last of some dots is no end of anything.
    are_lines = all(curve.series.style != "dots" for curve in curves)
    return font if are_lines and short and room and min(ends, default=0) > 0.97 else None


def _draw_curve(page: Page, curve: _Curve, columns: int) -> None:
    pen, known = curve.pen, curve.known
    _draw_band(page, curve, columns)
    if curve.trials.size:
        page.dots(curve.trials[0], curve.trials[1], Pen(pen.colour), 0.36, 0.55)
    x, y = _reduced(curve.x, curve.y, columns)
    gaps = np.pad(np.isnan(x + y), 1, constant_values=True)
    alone = ~gaps[1:-1] & gaps[:-2] & gaps[2:]
    if curve.dotted:
        page.dots(x, y, pen, 0.58 if len(x) <= _SPARSE else 0.36)
    elif alone.any():
        page.dots(x[alone], y[alone], pen, 0.35)
    if not curve.dotted and pen.marker and len(known):
        # Staggered by slot, so that the markers of close curves do not hide one another.
        shares = (np.arange(5) + (curve.series.colour * 0.382 + 0.3) % 1) / 5
        # Nor do they on the zero line, along which histograms run together.
        raised = known[curve.y[known] < curve.y[known].max() - page.em / 2]
        known = raised if curve.series.style == "steps" and len(raised) else known
        some = known[(shares * len(known)).astype(int)]
        page.dots(curve.x[some], curve.y[some], pen, 0.55)
    if curve.series.style == "dots":
        return
    if curve.series.style == "steps":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    width = 0.17 if len(known) < 150 else 0.12 if len(known) < 1000 else 0.07
    width *= 1.7 if curve.leads else 0.8 if curve.series.style == "dashed" else 1
    page.line(x, y, pen.colour, width, pen.dash)


def _reduced(x: Floats, y: Floats, columns: int) -> tuple[Floats, Floats]:
    """The extremes of each column, still broken at the gaps that are wide enough to see."""
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    known = np.flatnonzero(np.isfinite(y))
    if len(known) <= 2 * columns or (np.diff(x) < 0).any():
        return x, y
    x, y = x[known], y[known]
    gaps = np.flatnonzero((np.diff(known) > 1) & (np.diff(x) > (x[-1] - x[0]) / columns)) + 1
    parts = [
        np.column_stack(min_max(xs, ys, int(columns * (xs[-1] - xs[0]) / (x[-1] - x[0] or 1)) + 1))
        for xs, ys in zip(np.split(x, gaps), np.split(y, gaps), strict=True)
    ]
    points = np.vstack([row for part in parts for row in (part, [[np.nan, np.nan]])])
    return points[:-1, 0], points[:-1, 1]


def _draw_band(page: Page, curve: _Curve, columns: int) -> None:
    known = np.flatnonzero(np.isfinite(curve.x + curve.low + curve.high))
    if not len(known):
        return
    outlines = []
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        if len(run) == 1:
            ends = np.column_stack([curve.low[run], curve.high[run], run * np.nan]).ravel()
            page.line(np.repeat(curve.x[run], 3), ends, curve.pen.colour, 0.08, z=DETAIL)
            continue
        share = max(1, columns * len(run) // len(known))
        edges = (
            np.column_stack(_reduced(curve.x[run], y[run], share)) for y in (curve.low, curve.high)
        )
        outlines.append(np.vstack([next(edges), next(edges)[::-1]]))
    page.shapes(outlines, curve.pen.colour, 0.16, SHADE)


def _tell_values(page: Page, chart: LineChart, curve: _Curve, placed: _Curve, most: int) -> None:
    """Give each point a hot spot; of a long curve, the highest and lowest of each stretch."""
    chosen = placed.known.tolist()
    if len(chosen) > most:
        stretches = np.array_split(placed.known, most // 2)
        picks = np.argmin, np.argmax
        chosen = sorted({each[pick(curve.y[each])] for each in stretches for pick in picks})
    for index in chosen:
        x, y, at = placed.x[index], placed.y[index], curve.x[index]
        page.tell(
            Box(x, y, x, y),
            curve.name if chart.series[1:] else "",
            *reading(curve.y[index], curve.low[index], curve.high[index], chart.y.unit, chart.band),
            f"{datetime.fromtimestamp(at):%d %b %Y %H:%M}"
            if chart.dates and 0 < at < 1e11
            else f"{chart.x.label or 'At'}: {format_value(at, chart.x.unit)}",
        )


def _label_ends(page: Page, curves: Sequence[_Curve], font: Font, plot: Box) -> None:
    ends = [c.y[c.known[-1]] if len(c.known) else plot.bottom for c in curves]
    order = np.argsort(ends, kind="stable")
    stack = np.arange(len(curves)) * font.leading
    wanted = np.array(ends)[order] - stack
    # Pushed down and pushed up, then half way between: crowded names spread around their curves.
    spread = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    lowest = plot.bottom - page.em * 0.2 - stack[-1]
    for index, y in zip(order, np.clip(spread, plot.top, lowest) + stack, strict=True):
        label = TextLabel([curves[index].name], font, plot.right + page.em * 0.3, y, LEFT)
        page.write(label, mixed(curves[index].pen.colour, page.theme.ink, 0.15))


def _leading(chart: LineChart, curve: _Curve, index: int) -> ChartStanding | None:
    """The standing of a point's case, if that won."""
    case = curve.series.case(index)
    standing = chart.standings.get(case.name) if case else None
    return standing if standing and standing.leads else None


def _label_leaders(page: Page, chart: LineChart, curve: _Curve, placed: _Curve, plot: Box) -> None:
    good = page.theme.tone(Tone.GOOD)
    for index in placed.known.tolist() if curve.series.cases else ():
        if standing := _leading(chart, curve, index):
            page.dots([placed.x[index]], [placed.y[index]], Pen(good), 0.95)
            text = f"{rulers.value_text(curve.y[index], chart.y.unit)} {standing}"
            _label_point(page, text, placed, index, plot, good)


def _label_point(page: Page, text: str, placed: _Curve, index: int, plot: Box, colour: str) -> None:
    """Write beside a point, where the text is clear of its curve."""
    font, gap = Font(page.em * 0.85, bold=True), page.em * 0.55
    x, y = placed.x[index], placed.y[index]
    spots = (
        (0, -gap, BOTTOM),
        (gap / 2, -gap, (1, 1)),
        (-gap / 2, -gap, (0, 1)),
        (0, gap, (0.5, 0)),
        (gap / 2, gap, (1, 0)),
    )
    choices = (TextLabel([text], font, x + dx, y + dy, anchor) for dx, dy, anchor in spots)
    page.write_best(choices, plot.inset(0, -page.em * 2, -page.em * 2), colour)


def _mark_keys(page: Page, marks: Sequence[Mark]) -> list[LegendKey]:
    """A legend entry for each recurring kind of mark that is present."""
    keys = []
    for kind, (name, tone) in _MARKS.items():
        if spans := [mark.end is not None for mark in marks if mark.kind == kind]:
            keys.append(
                LegendKey(
                    name, Pen(page.theme.tone(tone), DOTTED), "shade" if any(spans) else "rule"
                )
            )
    return keys


def _draw_marks(page: Page, marks: Sequence[Mark], xs: Ruler, plot: Box) -> None:
    def at(value: float) -> float:
        return xs.place(min(max(value, xs.low), xs.high))

    for kind, (_, tone) in _MARKS.items():
        own, colour = [mark for mark in marks if mark.kind == kind], page.theme.tone(tone)
        spans = [
            Box(at(m.start), plot.top, at(m.end), plot.bottom) for m in own if m.end is not None
        ]
        page.fill(spans, colour, 0.13)
        if moments := sorted({round(at(mark.start)) for mark in own if mark.end is None}):
            ends = [plot.top, plot.bottom, math.nan] * len(moments)
            page.line(np.repeat(moments, 3), ends, colour, 0.07, DOTTED, GRID)
    named: set[str] = set()
    for mark in marks:
        if mark.kind in _MARKS:
            continue
        if mark.end is None:
            notes.note_moment(page, mark.label, at(mark.start), plot)
        else:
            span = Box(at(mark.start), plot.top, at(mark.end), plot.bottom)
            if mark.label in named:
                notes.shade(page, span)
            else:
                notes.note_span(page, mark.label, span, plot)
            named.add(mark.label)


def _annotate(page: Page, note: Annotation, curves: Sequence[_Curve], xs: Ruler, plot: Box) -> None:
    start, end = np.nan_to_num(xs.places([note.x, note.end or 0]), nan=plot.left)
    if note.end is not None:
        notes.note_span(page, note.text, Box.spanning((start, plot.top), (end, plot.bottom)), plot)
        return
    for curve in curves:
        if note.series in ("", curve.series.name) and len(known := curve.known):
            index = known[np.argmin(abs(curve.x[known] - start))]
            x, y = curve.x[index], curve.y[index]
            notes.note_point(page, note.text, Box(x, y, x, y), plot)
            return
