"""From the user's server to an answer about their own statements, with no superuser."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QPushButton

from pgworkbench.domain.records.series import BEST_SERIES
from pgworkbench.domain.records.servers import Target
from pgworkbench.gui.kit.completer import SqlCompleter
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.servers.editor import ServerEditor
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.wizard.statement_picker import StatementPicker
from pgworkbench.gui.wizard.steps import WizardStep
from tests.support import advisors
from tests.support.experiments import BRIEF, stored_bytes
from tests.support.postgres import owned_database
from tests.support.servers import save_server
from tests.support.traffic import import_calls, said

BY_CUSTOMER = "SELECT rental.id FROM rental WHERE rental.customer = %s LIMIT %s"
OVERDUE = "SELECT count(*) FROM rental WHERE rental.due < now() - interval '7 days'"
RENTALS = """
    CREATE TABLE rental AS
    SELECT n AS id, 'ann-' || n % 500 || '@secret.example' AS customer,
           now() - n * interval '1 h' AS due
    FROM generate_series(1, 20000) n;
    ANALYZE rental
"""


@pytest.fixture
def app(monitored):
    """A role that is no superuser, with its table and some traffic."""
    with owned_database(monitored, "CREATEDB") as role, role.connect() as connection:
        role.as_superuser(monitored).run("CREATE EXTENSION pg_stat_statements")
        connection.execute(RENTALS)
        for number in range(6):
            connection.execute(BY_CUSTOMER, (f"ann-{number}@secret.example", 5))
        for _ in range(3):
            connection.execute(OVERDUE)
        yield role


@pytest.fixture
def click(qtbot, wait):
    """Click with the mouse once that is possible, and count the clicks."""

    def press(widget):
        wait(lambda: widget.isVisible() and widget.isEnabled())
        qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)
        press.count += 1

    press.count = 0
    return press


@pytest.fixture
def workload(bench, user, wait, app):
    """The wizard at its Workload step, and the editor of its script."""

    def opened(sql, experiment="setting-sweep", **values):
        target = Target("server", save_server(bench, app))
        wizard = user.open(experiment, target, scripts=sql, **values)
        wait(lambda: wizard.knowledge.tables)
        return wizard, wizard.fields["scripts"].editor.item

    return opened


def shown(widget, kind=QLabel):
    return [each.text() for each in widget.findChildren(kind) if each.isVisible()]


def review(wizard, wait):
    wizard.steps.set_value(WizardStep.REVIEW)
    wait(lambda: wizard.preflight.sql_check or wizard.preflight.error)
    return shown(wizard.review, Badge)


def test_do_these_settings_help_my_worst_statements(
    qtbot, bench, window, user, wait, dialog, click, app
):
    click(window.gallery.start.connect_server)
    form = dialog(window, ServerEditor)
    qtbot.keyClicks(form.focusWidget(), app.conninfo)
    click(form.ok)
    wait(lambda: window.page is window.monitor and window.monitor.dashboard)
    statements = window.monitor.dashboard.statements
    click(statements.worst)
    click(statements.buttons["setting-sweep"])
    wait(lambda: window.wizard and window.wizard.knowledge.placeholders)
    wizard, editor = window.wizard, window.wizard.fields["scripts"].editor
    scripts = {each.name: each for each in editor.model.drafts}
    assert {name: each.weight for name, each in scripts.items()} == {
        "SELECT rental by customer": "6",
        "SELECT rental": "3",
    }
    assert (
        scripts["SELECT rental by customer"].bindings["1"].text.startswith("SELECT customer FROM")
    )
    assert scripts["SELECT rental"].bindings["1"].text == "1 day"
    click(wizard.next)
    wait(lambda: wizard.forms[WizardStep.DATA].summary.table.table.rows)
    assert wizard.draft.values.by_name["data"] == "existing"
    click(wizard.next)
    settings = wizard.fields["settings"].editor
    click(settings.usual["work_mem"])
    assert (settings.rows[0].values.text(), settings.usual["synchronous_commit"].isVisible()) == (
        "4MB, 64MB",
        False,
    )
    for name, raw in BRIEF.items():
        wizard.draft.set(name, raw)
    click(wizard.next)
    wait(lambda: "ready" in " ".join(shown(wizard.review, Badge)))
    click(wizard.next)
    wait(lambda: window.wizard is None)
    live = window.runs.view
    wait(lambda: live.charts.points("latency_ms") and "1 trial" in " ".join(shown(live.standing)))
    assert "not yet a verdict" in shown(live, Badge)
    result = user.result()
    assert click.count <= 15
    assert result.run.header.title == "work_mem for 2 statements"
    assert {row[0] for row in result.show_tab("Statements").table.table.rows} == set(scripts)
    assert b"@secret.example" not in stored_bytes(bench)
    # The server has counted the run's calls too, which must not bring up other statements.
    worst = bench.monitor.top_statements(result.run.spec.targets[0].name)
    window.context.test_statements(result.run.spec.targets[0].name, worst, "query-comparison")
    wait(lambda: window.wizard and window.wizard.knowledge.placeholders)
    again = {each.name: each for each in window.wizard.draft.values.by_name["scripts"]}
    assert {name: each.sql for name, each in again.items()} == {
        name: each.sql for name, each in scripts.items()
    }


def through_the_wizard(window, wait, click):
    """Next until the run has begun, with a search that a test has time for."""
    wait(lambda: window.wizard and window.wizard.draft.has_values)
    wizard = window.wizard
    for name, raw in advisors.BRIEF.items():
        wizard.draft.set(name, raw)
    while wizard.step is not WizardStep.REVIEW:
        click(wizard.next)
    wait(lambda: wizard.preflight.review)
    click(wizard.next)
    wait(lambda: window.wizard is None)
    return window.runs.view


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_which_index_from_the_monitor(qtbot, bench, window, user, wait, dialog, click, app):
    with app.connect() as connection:
        for number in range(60):
            connection.execute("SELECT due FROM rental WHERE id = %s", (number,))
    click(window.gallery.start.connect_server)
    form = dialog(window, ServerEditor)
    qtbot.keyClicks(form.focusWidget(), app.conninfo)
    click(form.ok)
    wait(lambda: window.page is window.monitor and window.monitor.dashboard)
    click(window.monitor.dashboard.statements.buttons["index-advisor"])
    live = through_the_wizard(window, wait, click)
    wait(lambda: live.board.isVisible() and live.board.table.rows[1:])
    assert live.board.table.rows[0][0].startswith("Not confirmed yet")
    assert live.charts.points(BEST_SERIES.name)
    result = user.result()
    assert click.count <= 8
    assert result.run.spec.targets[0].kind == "sandbox"
    assert "public.rental (id)" in "".join(each.sql for each in result.run.outcome.advice)
    assert len(result.show_tab("Statements").table.table.rows) == 3
    assert app.run("SELECT count(*) FROM pg_indexes WHERE tablename = 'rental'") == [(0,)]
    assert b"@secret.example" not in stored_bytes(bench)


@pytest.mark.slow
def test_just_tune_it_from_a_workloads_page(bench, window, user, wait, click, app, tmp_path):
    save_server(bench, app)
    import_calls(bench, tmp_path, said(1, "SELECT id FROM rental WHERE id = 41"))
    click(window.rail.buttons["workloads"])
    wait(lambda: window.workloads.workload)
    click(window.workloads.hand_off.buttons["auto-tune"])
    through_the_wizard(window, wait, click)
    result = user.result()
    assert click.count <= 8
    assert result.run.spec.targets[0].kind == "server"
    assert result.run.outcome.headline == "Your settings are fine for this workload"


def test_a_value_that_nothing_proposes_is_asked_for_once_and_then_offered_again(
    bench, window, user, wait, click, app
):
    app.run("SELECT count(*) FROM rental WHERE point(rental.id, 0) <-> '(1,2)'::point < rental.id")
    server = save_server(bench, app)
    nearby = [each for each in bench.monitor.top_statements(server) if "point" in each.text]

    def handed_over():
        window.context.test_statements(server, nearby, "setting-sweep")
        wait(lambda: window.wizard and window.wizard.knowledge.placeholders)
        return window.wizard

    wizard = handed_over()
    place = wizard.fields["scripts"].editor.item.bindings["2"]
    assert sum("has no values" in text for text in shown(wizard)) == 1
    assert (place.type_name.text(), place.source.currentData()) == ("point", "values")
    click(place.field)
    user.type(place.field, '"(3,4)"')
    for name, raw in (BRIEF | {"settings": "work_mem=4MB,8MB"}).items():
        wizard.draft.set(name, raw)
    user.run()
    user.result()
    (script,) = handed_over().draft.values.by_name["scripts"]
    assert script.bindings["2"].values == ("(3,4)",)


def test_an_index_is_tried_raced_and_put_on_a_slide(
    qtbot, user, wait, dialog, click, workload, tmp_path
):
    sql = "SELECT id FROM rental WHERE customer = $1"
    wizard, _ = workload(sql, "query-comparison", **BRIEF | {"rounds": 3})
    wait(wizard.next.isEnabled)
    wizard.steps.set_value(WizardStep.CANDIDATES)
    assert "does the same as" in wizard.fields["variants"].note.text()
    variant = wizard.fields["variants"].editor.item
    variant.setup.editor.setPlainText("CREATE INDEX by_customer ON rental (customer)")
    wait(lambda: wizard.draft.values.by_name["data"] == "clone")
    click(variant.preview.bar.button)
    wait(lambda: "by_customer" in variant.preview.plan.text)
    assert review(wizard, wait) == ["SQL not tried yet"]
    click(wizard.review.sql_check.bar.button)
    wait(lambda: wizard.preflight.sql_check.has_run)
    user.run()
    result = user.result()
    assert result.run.header.title == "an index on customer for workload"
    assert result.answer.chart.view.chart.title == result.headline
    assert "n index on customer" in result.headline
    # That this role may not copy pg_stat_statements is no doubt about the answer.
    assert "pg_stat_statements" not in result.run.outcome.conclusion
    assert result.answer.side.horizontalScrollBar().maximum() == 0
    click(result.answer.chart.edit)
    click((studio := dialog(result, ChartStudio)).export)
    chooser = dialog(studio, QFileDialog)
    chooser.selectFile(str(tmp_path / "slide.png"))
    chooser.accept()
    wait((tmp_path / "slide.png").exists)
    assert QImage(str(tmp_path / "slide.png")).size().toTuple() == (1920, 1080)
    studio.reject()


def test_try_it_shows_rows_a_plan_or_the_error_and_the_review_agrees(wait, click, workload):
    wizard, item = workload("SELECT customer FROM rental WHERE id = 7", settings="work_mem=4MB,8MB")
    click(item.preview.bar.button)
    wait(item.preview.rows.isVisible)
    assert item.preview.rows.table.rows == (("ann-7@secret.example",),)
    assert "Seq Scan on rental" in item.preview.plan.text
    item.sql.editor.setPlainText("SELECT id\nFROM rental\nWHERE costumer = 'x'")
    click(item.preview.bar.button)
    wait(item.preview.banner.isVisible)
    assert (item.sql.editor.error[0], "costumer" in item.sql.editor.error[1]) == (3, True)
    assert (review(wizard, wait), wizard.next.isEnabled()) == (["cannot run"], False)
    wait(lambda: "Go there" in shown(wizard.review, QPushButton))
    click(
        next(
            b
            for b in wizard.review.findChildren(QPushButton)
            if b.isVisible() and b.text() == "Go there"
        )
    )
    assert wizard.step is WizardStep.WORKLOAD


def test_tables_and_columns_are_completed_as_one_types(qtbot, workload):
    _, item = workload("SELECT 1")
    editor, completer = item.sql.editor, item.sql.findChild(SqlCompleter)
    editor.setFocus()
    editor.selectAll()
    for typed in ("SELECT 1 FROM ren", " r WHERE r.cu"):
        qtbot.keyClicks(editor, typed)
        qtbot.keyClick(completer.list, Qt.Key.Key_Tab)
    assert editor.text == "SELECT 1 FROM rental r WHERE r.customer"


def test_settings_are_completed_while_another_field_is_wrong(user, wait, workload):
    wizard, _ = workload("SELECT $1::point")
    wizard.steps.set_value(WizardStep.CANDIDATES)
    settings = wizard.fields["settings"].editor
    wait(settings.usual["work_mem"].isVisible)
    settings.add.click()
    user.type(settings.rows[0].name, "enable_sort")
    assert (settings.rows[0].values.text(), bool(wizard.draft.problems)) == ("on, off", True)


def test_picked_statements_take_the_place_of_the_demo(bench, user, wait, dialog, app):
    wizard = user.open("query-comparison", Target("server", save_server(bench, app)))
    wizard.fields["scripts"].editor.pick.click()
    picker = dialog(wizard, StatementPicker)
    wait(lambda: picker.table.table.rows)
    picker.table.selectRow(next(n for n, row in enumerate(picker.table.table.rows) if row[1] == 6))
    picker.ok.click()
    wait(lambda: wizard.draft.values.by_name["scripts"][0].bindings)
    (script,) = wizard.draft.values.by_name["scripts"]
    assert (script.name, script.weight) == ("SELECT rental by customer", 6)


def test_tab_leads_through_the_form_also_to_a_row_that_was_added(qtbot, user, wait):
    wizard = user.open("setting-sweep", step=WizardStep.CANDIDATES)
    settings = wizard.fields["settings"].editor
    settings.add.click()
    wait(settings.rows[1].isVisible)
    settings.rows[0].name.setFocus()
    reached = []
    while not wizard.next.hasFocus() and len(reached) < 20:
        qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.append(QApplication.focusWidget())
    form = wizard.forms[WizardStep.CANDIDATES]
    wanted = [settings.rows[0].values, settings.rows[1].name, form.title, wizard.next]
    assert [each for each in reached if each in wanted] == wanted
