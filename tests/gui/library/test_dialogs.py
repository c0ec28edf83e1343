from datetime import UTC, datetime

import pytest

from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.gui.library.compare_dialog import CompareDialog
from pgworkbench.gui.library.trend_dialog import TrendDialog
from pgworkbench.gui.studio.studio import ChartStudio
from tests.support.sample_runs import sample_run


@pytest.fixture
def page(open_page):
    return open_page(
        *(
            sample_run(
                {"on": [99 * day, 100 * day, 101 * day]},
                title=title,
                started=datetime(2026, 3, day, tzinfo=UTC),
            )
            for day, title in enumerate(["Alpha", "Beta", "Gamma"], 1)
        )
    )


def ratios(compare):
    return [round(c.ratio, 2) for c in compare.comparison.outcome.comparisons if c.metric == "tps"]


def test_the_selection_is_compared_with_its_oldest_run_or_another(page, dialog, wait):
    page.table.select([1, 2])
    page.details.buttons["compare"].click()
    compare = dialog(page, CompareDialog)
    assert ratios(compare) == [2]
    assert "unpaired" in compare.answer.text()
    for index in range(compare.chart_choice.count()):
        compare.chart_choice.setCurrentIndex(index)
        assert compare.view.chart.title == compare.chart_choice.currentText()
    assert compare.view.chart.name == "table_size-over-time"
    compare.baseline.activated.emit(1)
    wait()
    assert (ratios(compare), compare.tabs.count()) == ([0.5], 5)


def test_with_one_run_the_others_are_picked_across_searches(page, context, wait):
    compare = CompareDialog(context, [2], page)
    compare.open()
    picker = compare.picker
    assert not picker.go.isEnabled()
    for title in ("Gamma", "Alpha"):
        picker.search.setText(title)
        wait(lambda title=title: [header.title for header in picker.table.headers] == [title])
        picker.table.selectRow(0)
    picker.go.click()
    wait(lambda: compare.comparison)
    assert (compare.run_ids, ratios(compare)) == ([2, 1, 3], [0.5, 1.5])


def test_runs_with_nothing_in_common_lead_back_to_the_choice(page, context, bench, wait):
    other = bench.imports.add([ImportSource.of_text("size_mb\n4\n")])[0].run_id
    compare = CompareDialog(context, [1, other], page)
    compare.open()
    wait(compare.banner.isVisible)
    assert "no metric in common" in compare.banner.message.text()
    assert compare.picker.isVisible()


@pytest.mark.slow
def test_a_trend_follows_any_metric_and_goes_to_the_studio(page, dialog, wait):
    page.table.select([1])
    page.details.buttons["trend"].click()
    trend = dialog(page, TrendDialog)
    assert trend.view.chart.series[0].y == (100, 200, 300)
    trend.metric_choice.setCurrentIndex(1)
    trend.metric_choice.activated.emit(1)
    wait()
    assert trend.view.chart.series[0].y == pytest.approx((40, 20, 13.33), rel=0.001)
    trend.export.click()
    studio = dialog(trend, ChartStudio)
    wait(lambda: studio.preview.png)
    assert studio.charts.count() == 1
