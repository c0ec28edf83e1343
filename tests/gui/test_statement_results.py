"""Working in the table by statement, and going on from one statement."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.wizard.steps import WizardStep
from tests.support.impact import simulated_run


@pytest.fixture
def result(bench, window, user):
    window.context.open_run(bench.runs.store.add(simulated_run(40, {7: 3.0, 12: 1.5, 30: 0.5}))[0])
    return user.result()


def names(tab):
    return [tab.table.model().texts(row)[0] for row in range(tab.table.model().rowCount())]


def test_the_table_filters_by_finding_and_by_sql_and_sorts_by_value(qtbot, result, wait):
    tab = result.show_tab("Statements")
    assert names(tab)[:3] == ["query 7", "query 12", "query 30"]
    qtbot.mouseClick(tab.findings.buttons["slower"], Qt.MouseButton.LeftButton)
    assert names(tab) == ["query 7", "query 12"]
    tab.table.sortByColumn(tab.table.table.headings.index("Change"), Qt.SortOrder.AscendingOrder)
    assert names(tab) == ["query 12", "query 7"]
    qtbot.keyClicks(tab.search, "from T7")
    wait(lambda: names(tab) == ["query 7"])
    qtbot.keyClicks(tab.search, "x")
    wait(lambda: not tab.open.isEnabled())


def test_an_exception_opens_to_its_sql_and_plans_which_export(qtbot, result, wait):
    result.answer.exceptions[1].click()
    tab = result.tabs.currentWidget().findChild(type(result.show_tab("Statements")))
    page = tab.page
    wait(lambda: page.plans.view.is_drawn and "\nFROM t12" in page.sql.text)
    assert page.plans.view.width() > 0.9 * result.tabs.width()
    page.plans.view.actions()[0].trigger()
    assert "!   Sort" in QApplication.clipboard().text()

    page.previous.click()
    assert (page.name.text(), page.previous.isEnabled()) == ("query 7", False)
    page.figure.click()
    studio = page.findChild(ChartStudio)
    wait(lambda: studio.charts.currentText() == "Plans of query 7")
    studio.reject()
    page.back.click()
    assert tab.table.isVisible()


@pytest.mark.parametrize(
    ("button", "experiment", "step"),
    [
        ("bisect", "version-bisect", WizardStep.REVIEW),
        ("sweep", "setting-sweep", WizardStep.CANDIDATES),
    ],
)
def test_one_click_goes_on_with_that_statement(window, result, wait, button, experiment, step):
    result.answer.exceptions[0].click()
    getattr(result.show_tab("Statements").page, button).click()
    wait(lambda: window.wizard and window.wizard.preflight.plan)
    plan = window.wizard.preflight.plan
    assert (plan.experiment.id, window.wizard.step) == (experiment, step)
    assert [each.name for each in plan.workload_scripts] == ["query 7"]
