"""The result page, on made-up figures."""

from dataclasses import replace

import pytest
from msgspec import structs
from PySide6.QtWidgets import QApplication, QLabel

from pgworkbench.analysis.report.outcome import plain_outcome
from pgworkbench.domain.records.outcome import Advice, Check, CheckState, Notice
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.runs.loaded import Result
from pgworkbench.gui.runs.result import ResultView
from pgworkbench.gui.studio.studio import ChartStudio
from tests.support.sample_runs import sample_run

FINDING = "synchronous_commit off is 50% faster than synchronous_commit on"


@pytest.fixture
def opened(bench, window, user):
    def open_result(run):
        window.context.open_run(bench.runs.store.add(run)[0])
        return user.result()

    return open_result


def texts(widget):
    return [each.text() for each in widget.findChildren(QLabel) if each.isVisible()]


def test_the_finding_its_risk_its_doubts_and_its_sql_fit_one_screen(window, opened, wait):
    run = sample_run()
    checks = tuple(Check(str(state), "A check", state, "Seen.") for state in CheckState)
    outcome = structs.replace(
        run.outcome,
        checks=checks,
        warnings=tuple(Notice(f"w{n}", f"Doubt {n}. " * 12) for n in range(5)),
        advice=(Advice("To apply it", "ALTER SYSTEM …;\n" * 9), Advice("To revert it", "RESET")),
    )
    result = opened(replace(run, outcome=outcome))
    assert (window.width(), window.height()) == (1280, 720)
    assert result.answer.chart.view.chart.title == FINDING
    assert any("a crash can lose" in text for text in texts(result.answer))
    # The check that does not apply is not counted.
    assert (
        result.answer.checks.text() == "3 more warnings. 1 of 3 checks passed; 1 could not be made"
    )
    assert result.answer.side.verticalScrollBar().maximum() == 0
    result.answer.checks.click()
    wait(lambda: sum(text.startswith("Doubt") for text in texts(result.tabs.currentWidget())) == 5)


def test_a_caveat_is_in_the_finding_and_leads_the_answer(opened):
    run = sample_run()
    aborted = structs.replace(run.trials[-1], invalid=Notice("aborted", "pgbench aborted."))
    run = replace(run, trials=(*run.trials[:-1], aborted))
    answer = opened(replace(run, outcome=plain_outcome(run))).answer
    assert answer.conclusion.text().startswith('1 of 6 trials of "synchronous_commit off" was')
    assert answer.chart.view.chart.title == "This run gives no verdict: some trials were invalid"


def test_the_answer_has_the_servers_first_error_and_the_checks_have_all(qtbot, bench, window):
    run_id = bench.runs.store.add(sample_run(status="failed"))[0]
    details = {"Client 0 failed.": "deadlock", "Client 1 failed.": "division by zero"}
    view = ResultView(window.context, replace(Result.load(bench, run_id), details=details))
    qtbot.addWidget(view)

    def errors(page):
        return [each.message.text() for each in page.findChildren(Banner) if each.hint.text()]

    assert errors(view.answer) == ["Client 0 failed. deadlock"]
    assert len(errors(view.show_tab("Checks"))) == 2
    # One that is made and not placed would stay as a hidden window.
    assert not any(isinstance(each, Banner) for each in QApplication.topLevelWidgets())


def test_the_page_shows_the_studios_edits_and_keeps_the_finding(qtbot, opened, dialog, wait):
    result = opened(sample_run())
    assert FINDING not in texts(result.answer)
    result.export.menu().actions()[0].trigger()
    studio = dialog(result, ChartStudio)
    wait(studio.export.isEnabled)
    studio.text.fields["title"].selectAll()
    qtbot.keyClicks(studio.text.fields["title"], "My slide")
    wait(lambda: result.answer.chart.view.accessibleName() == "My slide")
    studio.reject()
    assert FINDING in texts(result.answer)


def test_a_tab_names_what_was_tested_and_what_came_out(window, opened):
    opened(sample_run(title="First"))
    opened(sample_run(title="Second", status="failed"))
    window.runs.open_run(1)
    first, _ = window.runs.bar.tabText(0).split("\n")
    assert (first, FINDING in window.runs.bar.tabToolTip(0)) == ("First", True)
    bar = window.runs.bar
    assert bar.tabRect(0).height() >= 2 * bar.fontMetrics().height() + 6
