import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from msgspec.structs import replace

from pgworkbench.charts.alt_text import alt_text
from pgworkbench.charts.edits import edits_of, with_edits
from pgworkbench.charts.palette import series_colour
from pgworkbench.charts.render import render
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Bars, Line, Scale
from pgworkbench.domain.units import Unit
from tests.support import sample_charts as samples
from tests.support.pictures import pixels, texts, where

BLUE = series_colour(0, dark=False)


def bars(*values, unit=Unit.COUNT):
    series = (Bars(name="only", values=values),)
    categories = tuple("abcdef"[: len(values)])
    return replace(
        samples.TRIALS, categories=categories, series=series, guides=(), y=Scale("", unit)
    )


@pytest.mark.parametrize(
    ("preset", "scale", "size"),
    [
        ("slide", 1, (1920, 1080)),
        ("slide", 0.35, (672, 378)),
        ("blog", 0.5, (800, 480)),
        ("square", 1, (1080, 1080)),
        ("print", 0.5, (975, 600)),
    ],
)
def test_a_png_has_its_presets_size_times_the_scale(preset, scale, size):
    assert pixels(samples.HEAT, scale, preset=preset).shape[1::-1] == size


@pytest.mark.parametrize(
    ("theme", "corner"), [("light", (1, 1)), ("dark", (0, 1)), ("transparent", (0, 0))]
)
def test_themes_set_the_background(theme, corner):
    red, *_, alpha = pixels(samples.HEAT, 0.2, theme=theme)[0, 0]
    assert (round(red * alpha), alpha) == corner


def test_bars_are_as_long_as_their_values_from_zero():
    heights = where(pixels(bars(900, 1000)), BLUE).sum(axis=0)
    left, right = (np.median(half[half > 0]) for half in np.split(heights, 2))
    assert left / right == pytest.approx(0.9, abs=0.01)


def test_a_missing_value_is_not_a_zero():
    written = texts(bars(0, None, 20_000))
    assert (written.count("n/a"), written.count("20,000")) == (1, 1)
    assert written.count("0") == 2  # the bar's, and the axis's


@pytest.mark.parametrize(
    ("top", "expected"),
    [(4 * 1024**3, {"1 GB", "2 GB", "3 GB"}), (950 * 1024, {"200 kB", "800 kB"})],
)
def test_byte_ticks_are_round_in_powers_of_1024(top, expected):
    assert expected <= set(texts(bars(top, unit=Unit.BYTES)))


def test_no_byte_tick_is_an_odd_number_of_a_smaller_unit():
    for top in (1.05, 1.15, 1.4):
        ticks = texts(bars(top * 1024**2, unit=Unit.BYTES))
        assert not {"205 kB", "410 kB"} & set(ticks)


def test_a_log2_axis_names_the_measured_levels():
    assert {"1", "2", "64", "512"} <= set(texts(samples.LINES))


def test_points_that_a_log_axis_cannot_show_are_owned_up_to():
    chart = replace(samples.TREND, series=(Line(name="a", x=(1.7e9, 1.8e9), y=(0, 5)),))
    assert any("1 point at or below zero" in text for text in texts(chart, log_y=True))


def test_a_published_series_is_labelled_whatever_it_is_renamed_to():
    assert "theirs (published)" in texts(samples.BARS, names={"plain": "theirs"})
    assert samples.BARS.credit in texts(samples.BARS)


def test_a_published_bar_is_not_solid():
    own = bars(10)
    published = replace(own, series=(replace(own.series[0], published=True),))
    assert where(pixels(published), BLUE).sum() < where(pixels(own), BLUE).sum() / 3


def test_a_series_keeps_its_colour_when_another_is_hidden():
    image = pixels(samples.BARS, hidden=("plain",))
    assert not where(image, BLUE).any()
    assert where(image, series_colour(1, dark=False)).any()


def test_a_chosen_colour_is_used():
    assert where(pixels(bars(10), colours={"only": "#AA0033"}), "#AA0033").sum() > 1000


@pytest.mark.parametrize("switch", ["show_trials", "show_intervals"])
@pytest.mark.parametrize("chart", [samples.TRIALS, samples.LINES], ids=["bars", "lines"])
def test_trials_and_intervals_are_drawn_on_request(chart, switch):
    on, off = (len(render(chart, "svg", ChartEdits(**{switch: state}))) for state in (True, False))
    assert on > off + 300


@pytest.mark.parametrize(
    "title", ["$x^2$ and $\\oops$", "<script>&", "=1+1", "性能 Проверка اختبار परीक्षा 🐘"]
)
def test_a_title_stays_text(title, capfd):
    assert title in texts(samples.HEAT, title=title)
    for kind in ("png", "pdf"):
        render(samples.HEAT, kind, ChartEdits(title=title), scale=0.2)
    assert capfd.readouterr().err == ""


def test_control_characters_do_not_break_an_svg():
    assert "a b" in texts(samples.HEAT, title="a\x00b")


def test_svg_and_pdf_are_vectors_with_real_text():
    svg, pdf = render(samples.LINES, "svg"), render(samples.LINES, "pdf")
    assert b"<image" not in svg
    assert b"sans-serif" in svg
    assert b"/FontFile2" in pdf
    assert b"/Subtype /Image" not in pdf


def test_threads_get_the_same_bytes():
    expected = render(samples.BARS, "svg")
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: render(samples.BARS, "svg"), range(3))) == {expected}


def test_a_day_of_samples_makes_a_small_svg_that_keeps_its_spike_and_its_gap():
    y = np.random.default_rng(1).normal(1000, 40, 86_400).tolist()
    y[50_000], y[20_000:24_000] = 3000, [None] * 4000
    line = Line(name="tps", x=tuple(range(86_400)), y=tuple(y))
    svg = render(replace(samples.TIMELINE, series=(line,) * 12, marks=(), guides=()), "svg")
    assert len(svg) < 1_000_000
    path = max(re.findall(rb' d="([^"]+)"', svg), key=len)
    heights = np.array(re.findall(rb"[ML] \S+ (\S+)", path), dtype=float)
    zero = max(float(y) for y in re.findall(rb'd="M \S+ (\S+) \nL \S+ \1 \n"', svg))
    assert (zero - heights.min()) / (zero - np.median(heights)) == pytest.approx(3, rel=0.1)
    assert path.count(b"M") == 2


@pytest.mark.parametrize(
    ("edits", "scale"),
    [({"preset": "poster"}, 1), ({"theme": "pink"}, 1), ({}, 0), ({}, 99), ({}, float("nan"))],
)
def test_bad_choices_are_refused(edits, scale):
    with pytest.raises(InputError):
        render(samples.BARS, "png", ChartEdits(**edits), scale=scale)


def test_names_and_colours_follow_a_series_to_other_charts_and_titles_do_not():
    stored = with_edits({}, "a", ChartEdits(title="A", names={"x": "y"}, colours={"x": "#112233"}))
    assert edits_of(stored, "b") == ChartEdits(names={"x": "y"}, colours={"x": "#112233"})
    assert edits_of(stored, "a").title == "A"
    assert with_edits(stored, "a", ChartEdits()) == {}


def test_a_side_series_follows_its_lead():
    edits = ChartEdits(names={"lz4": "New"}, colours={"lz4": "#112233"})
    side = Line(name="lz4, Private memory", x=(), y=(), style="dashed")
    assert (edits.label(side), edits.colour(side)) == ("New, Private memory", "#112233")


@pytest.mark.parametrize(
    "fields", [{"preset": "poster"}, {"colours": {"x": "url(a)"}}, {"hidden": 3}]
)
def test_edits_that_cannot_be_read_are_ignored(fields):
    assert edits_of({"a": fields}, "a") == ChartEdits()


@pytest.mark.parametrize(
    ("chart", "says"),
    [
        (
            samples.BARS,
            "plain (published): Table 1.2 MB; Primary key 492 kB; Other indexes not available",
        ),
        (samples.TREND, "rss: from 120 MB to 140 MB, highest 410 MB"),
        (samples.INTERVALS, "select-only: +14%, better"),
        (samples.HEAT, "128 MB: 4 MB 10k; 16 MB 14k"),
        (samples.PLANS, "effective_cache_size 1 MB: Limit"),
    ],
)
def test_alt_text_gives_the_title_and_the_figures(chart, says):
    assert alt_text(chart).startswith(chart.title)
    assert says in alt_text(chart)


def test_two_dashed_curves_of_one_colour_are_told_apart():
    one = replace(samples.TIMELINE.series[0], style="dashed")
    chart = replace(samples.TIMELINE, series=(one, replace(one, name="two")), marks=(), guides=())
    assert len(set(re.findall(rb"stroke-dasharray: ([^;]+)", render(chart, "svg")))) == 2
