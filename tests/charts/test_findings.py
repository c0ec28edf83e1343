"""A chart's title is the finding, its winner stands out, and a case is the same in all charts."""

from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from pgworkbench.analysis.report.charting import bar_chart, heat_map, metrics_chart
from pgworkbench.analysis.report.timeline import all_charts, report_charts
from pgworkbench.analysis.statistics.estimates import cases_where, narrowed
from pgworkbench.charts.bar_looks import bar_looks
from pgworkbench.charts.edits import edited
from pgworkbench.charts.palette import series_colour
from pgworkbench.charts.style import THEMES
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import ChartStanding, Interval, Tile, Tone
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.outcome import DIFFERENT_ROWS, Caveat
from tests.support import sample_charts as samples
from tests.support.pictures import pixels, texts, where
from tests.support.sample_runs import sample_run
from tests.support.sample_sweeps import BASELINE, WINNER, sample_sweep


def charts_of(run):
    return {chart.name: chart for chart in all_charts(run)}


def with_outcome(run, **fields):
    return changed(run, outcome=replace(run.outcome, **fields))


def looks_of(chart, **edits):
    """Each bar's look, by its case if it has one, or else by its series."""
    rows = bar_looks(chart, ChartEdits(**edits), THEMES["light"]).bars
    return {
        case.name if (case := series.case(index)) else series.name: look
        for series, row in zip(chart.series, rows, strict=True)
        for index, look in enumerate(row)
    }


def test_the_main_charts_title_is_the_finding_and_its_subtitle_says_of_what():
    main, *others = report_charts(sample_sweep(8))
    assert main.title == f"{WINNER} is 7.1× faster than {BASELINE}"
    assert main.subtitle.startswith("Mean latency · Lower is better · PostgreSQL 17.4 · 48 MB of")
    assert (main.categories[0], main.categories[-1]) == (WINNER, BASELINE)
    assert [chart.title for chart in others[:2]] == ["Mean latency", f"Change against {BASELINE}"]


def test_a_run_that_compared_nothing_keeps_its_plain_title():
    main = report_charts(sample_run({"on": [980, 1020]}))[0]
    assert (main.title, main.standings) == ("Transactions per second", {})


def test_only_the_winner_has_its_full_colour():
    looks = looks_of(report_charts(sample_sweep(8))[0])
    assert [name for name, look in looks.items() if not look.faded] == [WINNER]
    tags = {name: look.tag for name, look in looks.items() if look.tag}
    assert tags == {WINNER: "winner", BASELINE: "baseline"}


def test_without_a_verdict_no_chart_has_a_winner_or_an_order():
    run = sample_sweep(8, decided=False)
    charts = charts_of(run)
    main, grid = charts["latency_ms-ranking"], charts["latency_ms-map"]
    assert main.title == "None of the 7 candidates was shown to change mean latency"
    assert main.categories == tuple(map(run.spec.case_name, range(8)))
    assert not any(look.faded or look.leads for look in looks_of(main).values())
    assert {tile.tone for row in grid.tiles for tile in row} == {Tone.NEUTRAL}
    # Nothing in the picture is more than a bluish grey.
    image = pixels(grid, 0.25).reshape(-1, 4)
    assert abs(image[:, 0] - image[:, 2]).max() < 0.2
    assert "winner" in texts(charts_of(sample_sweep(8))["latency_ms-map"])


def test_a_winner_with_a_caveat_is_only_ahead():
    run = with_outcome(sample_run(), caveats=(Caveat(DIFFERENT_ROWS, "the rows differ", (1,)),))
    main = report_charts(run)[0]
    assert main.standings["synchronous_commit off"] is ChartStanding.AHEAD
    assert main.title.endswith("but the rows differ")


def test_a_chart_of_another_metric_names_no_winner():
    assert charts_of(sample_sweep(8))["tps-by-jit"].standings == {}


def test_a_case_has_the_colour_of_its_index_in_every_chart():
    run = sample_sweep(8)
    charts = charts_of(run)
    slots = {run.spec.case_name(case): case for case in range(8)}
    colours = {name: series_colour(slot, dark=False) for name, slot in slots.items()}
    for name in ("latency_ms-ranking", "percentiles", "latency_ms-by-jit", "tps-by-jit"):
        looks = looks_of(charts[name], show_winner=False)
        assert {case: look.pen.colour for case, look in looks.items()} == colours
    for name in ("histogram", "tps", "tps-against-time"):
        assert {line.name: line.colour for line in charts[name].series} == slots


@pytest.mark.parametrize(
    "name",
    ["latency_ms-ranking", "verdicts", "percentiles", "histogram", "waits", "latency_ms-by-jit"],
)
def test_a_cases_new_name_and_colour_follow_it_to_every_chart(name):
    chart = charts_of(sample_sweep(8))[name]
    written = texts(chart, names={WINNER: "Tuned"})
    assert any(text.startswith("Tuned") for text in written)
    assert not any(WINNER in text for text in written)
    if name not in ("verdicts", "waits"):
        assert where(pixels(chart, colours={WINNER: "#AA0033"}), "#AA0033").any()


def test_a_chart_of_some_cases_has_their_colours_too():
    run = sample_sweep(8)
    some = metrics_chart(narrowed(run, jit="on"), "some", "Some", (LATENCY,))
    (chart, *_) = report_charts(with_outcome(run, charts=(some,)))
    assert [series.colour for series in chart.series] == cases_where(run, jit="on")


def test_a_title_takes_new_names_but_its_figures_do_not():
    standings = {"15": ChartStanding.BASELINE, "18": ChartStanding.WINNER}
    chart = replace(samples.BARS, title="18 is 15% faster than 15", standings=standings)
    assert edited(chart, ChartEdits(names={"15": "ours"})).title == "18 is 15% faster than ours"


def test_the_charts_of_an_earlier_release_get_their_cases_when_they_are_read():
    run = sample_sweep(8)
    bars, grid = bar_chart(run, LATENCY), heat_map(run, LATENCY, "jit")
    old = (
        replace(bars, metric="", series=tuple(replace(s, cases=()) for s in bars.series)),
        replace(grid, metric="", tiles=((Tile("1 ms", value=1),) * 2,) * 4),
    )
    first, second, *_ = report_charts(with_outcome(run, charts=old))
    assert (first.series, second.tiles) == (bars.series, grid.tiles)
    assert first.standings[WINNER] is second.standings[WINNER] is ChartStanding.WINNER


def test_trials_lie_over_each_other_from_zero():
    for run, cases in ((sample_run(), 2), (sample_sweep(30), 6)):
        chart = charts_of(run)["tps-against-time"]
        assert [line.x for line in chart.series] == [(1, 2, 3, 4, 5)] * cases
    assert {WINNER, BASELINE} <= {line.name for line in chart.series}
    assert chart.subtitle.endswith("6 of 30 cases")


def test_large_changes_read_as_factors():
    row = Interval("indexed", 0.008, 0.0009, 0.009, "better", Tone.GOOD)
    written = texts(replace(samples.INTERVALS, rows=(row,)))
    assert {"1/1,000×", "1/10×", "1×", "125× lower"} <= set(written)
    assert not [text for text in written if text.startswith("0.")]
