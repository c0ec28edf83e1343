"""No label overlaps another or leaves the page, as matplotlib itself measures them."""

from functools import cache
from itertools import combinations

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.text import Text
from msgspec.structs import replace

from pgworkbench.analysis.report.timeline import all_charts
from pgworkbench.charts.names import factored
from pgworkbench.charts.page import DATA
from pgworkbench.charts.render import drawn
from pgworkbench.charts.screen import best_height, screen_preset
from pgworkbench.charts.style import PRESETS, THEMES
from pgworkbench.domain.records.chart_edits import Annotation, ChartEdits
from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Guide,
    Interval,
    Line,
    LineChart,
    Scale,
    Tone,
)
from pgworkbench.domain.units import Unit
from tests.support import sample_charts as samples
from tests.support.sample_sweeps import BASELINE, WINNER, sample_sweep

NOTES = (Annotation("The one to look at", 1), Annotation("A span of interest", 0, 2))


def laid_out(chart, edits, preset=None):
    """The chart's texts, having checked their boxes."""
    style = preset or PRESETS[edits.preset], THEMES[edits.theme]
    with drawn(chart, edits, *style, "PostgreSQL 17.4 · 8 cores · 6 rounds") as drawing:
        figure = drawing.figure
        renderer = FigureCanvasAgg(figure).get_renderer()
        texts = [text for text in figure.findobj(Text) if text.get_text().strip()]
        boxes = [(text.get_text(), text.get_window_extent(renderer)) for text in texts]
        page = figure.bbox
    for text, box in boxes:
        assert page.contains(*box.min), text
        assert page.contains(*box.max), text
    # Half a pixel of grace: matplotlib rounds its measurements.
    for (a, one), (b, other) in combinations(boxes, 2):
        assert not one.padded(-0.5).overlaps(other.padded(-0.5)), (a, b)
    return [text for text, _ in boxes]


def names_in(chart):
    labels = [row if isinstance(row, str) else row.label for row in getattr(chart, "rows", ())]
    series = [one.name for one in getattr(chart, "series", ())]
    return [chart.title, *labels, *getattr(chart, "categories", ()), *series * (len(series) > 1)]


# The preset with the largest type for its height, and the narrowest.
@pytest.mark.parametrize("preset", ["slide", "square"])
@pytest.mark.parametrize("chart", samples.EVERYDAY + samples.CROWDED, ids=lambda chart: chart.name)
def test_every_name_is_whole_and_clear_of_the_others(chart, preset):
    x = chart.series[0].x if isinstance(chart, LineChart) else (0, 1, 2)
    annotations = (replace(NOTES[0], x=x[1]), replace(NOTES[1], x=x[0], end=x[2]))
    edits = ChartEdits(preset=preset, show_trials=True, footer=True, annotations=annotations)
    written = "".join(laid_out(chart, edits)).replace(" ", "")
    assert "…" not in written
    notes = [note.text for note in NOTES] if hasattr(chart, "series") else []
    for name in (*names_in(chart), *notes, "6 rounds"):
        assert name.replace(" ", "") in written


def test_the_check_notices_an_overlap(monkeypatch):
    monkeypatch.setattr("pgworkbench.charts.fonts._width", lambda *_: 0.1)
    with pytest.raises(AssertionError):
        laid_out(samples.CROWDED[0], ChartEdits())


def test_a_legend_that_cannot_hold_every_series_says_how_many_it_left_out():
    series = tuple(
        replace(samples.TIMELINE.series[0], name=f"{samples.LONG[0]} {n}") for n in range(60)
    )
    texts = laid_out(replace(samples.TIMELINE, series=series, marks=()), ChartEdits())
    assert f"+{60 - sum(text.startswith('orders') for text in texts)} more" in texts


def test_a_missing_value_is_named_even_where_values_have_no_room():
    assert laid_out(samples.CROWDED[0], ChartEdits(preset="square")).count("n/a") == 1


def test_hundreds_of_categories_keep_some_of_their_names():
    many = replace(
        samples.TRIALS,
        categories=tuple(f"c{n}" for n in range(200)),
        series=(Bars(name="n", values=tuple(range(200))),),
    )
    assert 5 < sum(text.startswith("c") for text in laid_out(many, ChartEdits())) < 40


words = st.text("abW_ ,0$é", max_size=70)
numbers = st.floats(-1e15, 1e15) | st.floats(0, 5) | st.sampled_from([0.0, 1e-12, float("nan")])
scales = st.builds(Scale, words, st.sampled_from(Unit), st.sampled_from([None, 2, 10]))


@st.composite
def charts(draw):
    count = draw(st.integers(0, 5))
    values = st.tuples(*[numbers | st.none()] * count)
    data = {"name": words, "low": values, "high": values, "published": st.booleans()}
    common = {"name": "any", "title": draw(words), "y": draw(scales)}
    common["guides"] = tuple(draw(st.lists(st.builds(Guide, words, numbers), max_size=2)))
    kind = draw(st.sampled_from(["bars", "lines", "intervals"]))
    if kind == "bars":
        series = draw(st.lists(st.builds(Bars, values=values, **data), max_size=4))
        categories = draw(st.tuples(*[words] * count))
        return BarChart(
            categories=categories, series=tuple(series), stacked=draw(st.booleans()), **common
        )
    if kind == "lines":
        lines = st.builds(Line, x=st.tuples(*[numbers] * count), y=values, **data)
        series = tuple(draw(st.lists(lines, max_size=4)))
        return LineChart(series=series, x=draw(scales), dates=draw(st.booleans()), **common)
    bound = numbers | st.none()
    rows = st.builds(Interval, words, numbers, bound, bound, words, st.sampled_from(Tone))
    return replace(samples.INTERVALS, rows=tuple(draw(st.lists(rows, max_size=5))))


@pytest.mark.slow
@settings(max_examples=40, phases=[Phase.generate])
@given(charts(), st.sampled_from(list(PRESETS)))
def test_any_description_is_drawn_without_overlap(chart, preset):
    laid_out(chart, ChartEdits(preset=preset, annotations=NOTES))


SMALL = screen_preset(560, 300)
# The main chart, verdicts, panels, stacks, a grid and a legend.
SWEPT = ("latency_ms-ranking", "verdicts", "percentiles", "waits", "latency_ms-map", "histogram")


@cache
def swept(count):
    return {chart.name: chart for chart in all_charts(sample_sweep(count))}


def named_cases(count, texts):
    """The cases that are named in full, or by their values under the names of their settings."""
    spec = sample_sweep(count).spec
    names = [spec.case_name(case) for case in range(count)]
    heading, short = factored(names)
    written = " ".join(texts)
    by_values = f"By {heading}:" in texts
    return {
        n for n, s in zip(names, short, strict=True) if (s in texts if by_values else n in written)
    }


@pytest.mark.parametrize("name", SWEPT)
@pytest.mark.parametrize(("count", "page"), [(8, "window"), (30, "slide")])
def test_cases_with_long_names_that_look_alike_are_all_named(name, count, page):
    chart = swept(count)[name]
    texts = laid_out(replace(chart, title=""), ChartEdits(), SMALL if page == "window" else None)
    assert not [text for text in texts if "…" in text or "Not shown" in text]
    if name == "latency_ms-map":
        assert set(chart.rows) <= set(texts)
    else:
        # The baseline has no verdict, and only a few of many cases get a line.
        expected = {"verdicts": count - 1, "histogram": 6 if count == 30 else count}
        assert len(named_cases(count, texts)) == expected.get(name, count)


def test_a_histogram_of_eight_cases_keeps_both_axes_in_a_small_window():
    assert {"5 ms", "50 ms", "0", "10%"} <= set(
        laid_out(swept(8)["histogram"], ChartEdits(), SMALL)
    )


def test_rows_without_room_are_counted_and_never_the_winner_or_the_baseline():
    chart = swept(30)["latency_ms-ranking"]
    texts = laid_out(chart, ChartEdits(), SMALL)
    assert {WINNER, BASELINE} <= set(texts)
    left_out = 30 - len(set(chart.categories) & set(texts))
    assert f"Not shown for lack of room: {left_out} rows." in texts


@pytest.mark.parametrize("name", ["latency_ms-ranking", "verdicts", "long-plans"])
def test_the_best_height_holds_every_row(name):
    chart = swept(30).get(name) or samples.CROWDED[-1]
    texts = laid_out(chart, ChartEdits(), screen_preset(560, best_height(chart, 560)))
    assert not [text for text in texts if "…" in text or "Not shown" in text]


def test_names_that_must_be_cut_still_differ():
    names = [f"{'the same long beginning ' * 3}{n} {'and the same long end ' * 3}" for n in "abc"]
    chart = replace(samples.TRIALS, categories=tuple(names * 4), series=(), guides=())
    assert len({text for text in laid_out(chart, ChartEdits(), SMALL) if "…" in text}) == 3


def drawing_of(chart, edits):
    """The box of each text and of each bar, and the ends of each line, in pixels."""
    with drawn(chart, edits, PRESETS["slide"], THEMES["light"]) as page:
        renderer, find = FigureCanvasAgg(page.figure).get_renderer(), page.figure.findobj
        texts = {text.get_text(): text.get_window_extent(renderer) for text in find(Text)}
        lines = [line.get_transform().transform_path(line.get_path()) for line in find(Line2D)]
        bars = [patch for patch in find(PathPatch) if patch.get_zorder() == DATA]
        return texts, [bar.get_window_extent(renderer) for bar in bars], lines


@pytest.mark.parametrize("name", ["a", samples.LONG[0] * 4], ids=["standing", "lying"])
def test_a_value_stands_at_its_bar_and_clear_of_its_interval_and_of_a_notes_leader(name):
    series = Bars(name="tps", values=(2276, 900), low=(500, 800), high=(4000, 1000))
    chart = replace(samples.TRIALS, categories=(name, "b"), series=(series,), guides=())
    plain = drawing_of(chart, ChartEdits())[2]
    texts, (bars,), lines = drawing_of(chart, ChartEdits(annotations=(Annotation("Here", 0),)))
    value = texts["2,276"]
    assert 0 < (value.y0 - bars.y1 if name == "a" else value.x0 - bars.x1) < 12
    assert ("Here" in texts, len(lines)) == (True, len(plain) + 1)
    whisker, leader = next(line for line in lines if len(line.vertices) == 6), lines[-1]
    assert not whisker.intersects_bbox(value, filled=False)
    assert not leader.intersects_bbox(value, filled=False)


def test_a_waterfalls_step_that_ends_at_the_axis_has_its_value():
    bars = Bars(name="Time", values=(100, -93, -6, 1), bases=(0, 100, 7, 0))
    names = tuple(f"A change with a name as long as that of an index, number {n}" for n in range(4))
    chart = BarChart(
        name="w", title="W", categories=names, series=(bars,), y=Scale("", Unit.PERCENT)
    )
    assert {"-93%", "-6%"} <= set(laid_out(chart, ChartEdits(preset="slide")))
