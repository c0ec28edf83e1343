"""The real window, from the gallery to an exported chart, on real servers."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QWidget

from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import ServerLabel, Target
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.library.page import LibraryPage
from pgworkbench.gui.runs.resuming import ResumeDialog
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.wizard.steps import WizardStep
from pgworkbench.gui.wizard.trust_card import TrustCard
from pgworkbench.system.accounts import server_account
from pgworkbench.system.folders import private_folder
from pgworkbench.system.paths import resource
from pgworkbench.workbench.bench import Workbench
from tests.support.experiments import BRIEF, figures, stored_bytes, tiny
from tests.support.gate import Gate
from tests.support.ink import inked
from tests.support.scheduling import mostly_waits
from tests.support.servers import save_server


@pytest.fixture
def hold(bench, monkeypatch):
    """`with hold(3):` keeps the run that the window starts from getting past its third trial."""

    def gate_at(trial):
        gate, start = Gate(trial), bench.experiments.start
        monkeypatch.setattr(
            bench.experiments,
            "start",
            lambda plan, *more, **named: start(gate.fitted_to(plan), *more, **named),
        )
        return gate

    return gate_at


def texts(widget):
    return " ".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def test_from_the_gallery_to_an_exported_chart(qtbot, user, hold, wait, dialog, home, tmp_path):
    wizard = user.pick("unique-bloat")
    user.type(wizard.fields["attempts"].editor.field, "6k")
    with hold(1):
        live = user.run()
        wait(lambda: all(live.charts.points(name) for name in ("tps", "rss", "table_size")))
    result = user.result()
    assert "12,000 dead tuples" in result.answer.conclusion.text()

    result.export.menu().actions()[0].trigger()
    studio = dialog(result, ChartStudio)
    wait(lambda: studio.export.isEnabled())
    studio.export.click()
    chooser = dialog(studio, QFileDialog)
    chooser.selectFile(str(tmp_path / "chart.png"))
    chooser.accept()
    wait((tmp_path / "chart.png").exists)
    assert QImage(str(tmp_path / "chart.png")).width() == 1920
    studio.reject()

    with Workbench(home) as restarted:
        qtbot.addWidget(library := LibraryPage(AppContext(restarted)))
        library.show()
        wait(lambda: library.table.headers)
        assert library.table.headers[0].conclusion == result.answer.conclusion.text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(each.id, marks=mostly_waits if each.id == "failover" else ())
        for each in EXPERIMENTS
    ],
)
def test_every_experiment_through_its_wizard(bench, user, tmp_path, name):
    wizard = user.pick(name)
    for key, raw in tiny(name).items():
        wizard.draft.set(key, raw)
    user.run()
    result = user.result()
    assert result.run.header.status == "completed", result.answer.conclusion.text()
    assert any(inked(result.answer.chart.view))
    titles = [result.tabs.tabText(index) for index in range(1, result.tabs.count())]
    assert all(result.show_tab(title).findChildren(QWidget) for title in titles)
    (file,) = bench.exports.export(result.run.header.id, tmp_path / "chart.svg")
    assert "<svg" in file.read_text()


def test_the_keyboard_alone_gets_to_a_run(qtbot, window, user, wait):
    qtbot.keyClicks(QApplication.focusWidget(), "failed inserts")
    for _ in range(4):
        qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    wait(window.wizard.next.isEnabled)
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    wait(lambda: window.wizard is None)
    assert user.result().run.spec.experiment == "unique-bloat"


def test_a_wrong_value_is_named_as_you_type_and_holds_next_back(user, wait):
    wizard = user.open("unique-bloat")
    field = wizard.fields["attempts"]
    user.type(field.editor.field, "-3")
    assert ("from 1 to" in field.note.text(), wizard.next.isEnabled()) == (True, False)
    field.reset.click()
    wait()
    assert (field.editor.field.text(), wizard.next.isEnabled()) == ("2000", True)
    form = wizard.forms[WizardStep.PARAMETERS]
    form.sizes.buttons[Size.FULL].click()
    wait(lambda: wizard.preflight.plan)
    assert field.editor.field.text() == "10000"
    # New labels are shown in a later turn of the event loop.
    wait(lambda: "about" in texts(form))


def test_a_saved_server_takes_the_place_of_the_suggestion_and_shows_its_fix(
    bench, user, wait, plain_database
):
    target = Target("server", save_server(bench, plain_database, "<b>shop</b>"))
    wizard = user.open("catalog-bloat", step=WizardStep.SERVERS)
    wait(lambda: target in wizard.servers.choices)
    wizard.servers.choices[target].click()
    wait(lambda: "CREATEDB" in texts(wizard.servers))
    assert wizard.draft.targets == (target,)
    assert "<b>shop</b>" in texts(wizard.servers)
    wizard.steps.set_value(WizardStep.REVIEW)
    assert not wizard.next.isEnabled()


def test_a_production_server_needs_its_name_typed(bench, user, wait, database):
    name = save_server(bench, database, "live", label=ServerLabel.PRODUCTION)
    wizard = user.open("unique-bloat", Target("server", name), step=WizardStep.REVIEW, attempts=5)
    wait(lambda: wizard.preflight.review)
    assert not wizard.next.isEnabled()
    user.type(wizard.review.names.fields["live"], "live")
    user.run()
    assert figures(user.result().run, "dead_tuples")["plain"] == 10


def test_the_example_file_opens_runs_and_is_saved(bench, window, user, wait, dialog, tmp_path):
    window.open_files([resource("examples", "synchronous-commit.toml")])
    wait(lambda: window.wizard and window.wizard.preflight.plan)
    wizard = window.wizard
    for name, text in (("duration", "1s"), ("rounds", "2")):
        user.type(wizard.fields[name].editor.field, text)
    wait(wizard.save.isEnabled)
    wizard.save.click()
    chooser = dialog(wizard, QFileDialog)
    chooser.selectFile(str(tmp_path / "mine.toml"))
    chooser.accept()
    wait((tmp_path / "mine.toml").exists)
    user.run()
    run = user.result().run
    assert run.header.title == "Does synchronous_commit matter for my inserts?"
    saved = bench.experiments.plan(bench.experiments.request(str(tmp_path / "mine.toml")))
    assert saved.parameters == run.spec.parameters


def test_an_error_in_the_sql_leads_back_to_its_line_with_nothing_lost(bench, window, user, wait):
    wizard = user.open("noise-check", **BRIEF)
    entry = wizard.fields["scripts"].editor.item
    entry.kind.setCurrentIndex(0)
    entry.kind.activated.emit(0)
    entry.sql.editor.setPlainText("SELECT 1;\nSELECT nope")
    live = user.run()
    wait(live.banner.isVisible)
    assert not live.charts.isVisible()
    failed = [part.name.text() for part in live.steps.parts if part.state == "failed"]
    assert failed == ["Try each statement once"]
    (kept,) = bench.runs.list()
    assert (kept.status, "line 2" in kept.conclusion) == ("failed", True)
    live.banner.action.click()
    wait()
    entry = window.wizard.fields["scripts"].editor.item
    assert entry.sql.editor.toPlainText() == "SELECT 1;\nSELECT nope"
    assert entry.sql.editor.error[0] == 2


def test_stop_then_resume_then_run_again(window, user, hold, wait, dialog):
    user.open("noise-check", scripts="SELECT 1", **BRIEF | {"rounds": 2})
    with hold(3):
        live = user.run()
        wait(lambda: "Trial 3" in live.header.subtitle.text())
        live.stop.click()
    stopped = user.result()
    assert (stopped.run.header.status, len(stopped.run.trials)) == ("cancelled", 2)
    stopped.resume.click()
    dialog(stopped, ResumeDialog).ok.click()
    wait(lambda: window.context.running)
    result = user.result()
    assert (result.run.header.status, len(result.run.trials)) == ("completed", 4)
    result.again.click()
    wait(lambda: window.wizard and window.wizard.preflight.plan)
    assert window.wizard.step is WizardStep.REVIEW
    assert window.wizard.preflight.plan.parameters == result.run.spec.parameters


def test_an_imported_bundle_shows_its_sql_and_runs_again(bench, window, user, wait, tmp_path):
    with Workbench(tmp_path / "author") as author:
        request = Request("unique-bloat", {"attempts": 17})
        run_id = author.experiments.start(author.experiments.plan(request)).wait().run_id
        author.exports.export(run_id, tmp_path / "theirs.pgwb")
    window.open_files([tmp_path / "theirs.pgwb"])
    wait(bench.runs.list)
    window.context.rerun(1, True)
    wait(lambda: window.wizard and window.wizard.preflight.review)
    assert "FOR n IN 1..17" in window.wizard.review.script.text
    user.run()
    assert figures(user.result().run, "dead_tuples")["plain"] == 34


STRANGERS_FILE = """
[setup]
{setup}
[workload]
sql = "SELECT 1"
duration = "1s"
warmup = "0s"
[trials]
rounds = 1
"""


def test_a_file_that_asks_for_a_program_runs_once_it_is_trusted(window, user, wait, tmp_path):
    with private_folder(owner=server_account()) as folder:
        setup = f"sql = \"COPY (SELECT LIMIT 0) TO PROGRAM 'touch {folder}/mark'\""
        (tmp_path / "theirs.toml").write_text(STRANGERS_FILE.format(setup=setup))
        window.open_files([tmp_path / "theirs.toml"])
        wait(lambda: window.wizard and window.wizard.preflight.review)
        wizard = window.wizard
        wizard.steps.set_value(WizardStep.REVIEW)
        wait(lambda: "COPY with a program" in texts(wizard.review))
        assert (wizard.next.isEnabled(), list(folder.iterdir())) == (False, [])
        wizard.review.findChild(TrustCard).box.click()
        wait(wizard.next.isEnabled)
        user.run()
        assert user.result().run.header.status == "completed"
        assert (folder / "mark").exists()


def test_a_file_reads_sql_outside_its_folder_only_when_allowed(window, wait, dialog, tmp_path):
    (tmp_path / "private.sql").write_text("SELECT 'private words'")
    (path := tmp_path / "download" / "theirs.toml").parent.mkdir()
    path.write_text(STRANGERS_FILE.format(setup='file = "../private.sql"'))
    window.open_files([path])
    question = dialog(window)
    assert ("private.sql" in texts(question), window.wizard) == (True, None)
    question.ok.click()
    wait(lambda: window.wizard and window.wizard.preflight.review)
    assert "private words" in window.wizard.preflight.review.script
    assert window.wizard.preflight.plan.unconfirmed


def test_the_servers_own_words_are_on_the_screen_and_not_in_the_library(bench, user, database):
    database.run("""
        CREATE SEQUENCE calls;
        CREATE FUNCTION order_twice() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('calls') > 9 THEN RAISE 'too many orders for ann@secret.example'; END IF;
        END $$
    """)
    values = BRIEF | {"data": "existing", "allow_writes": "on", "scripts": "SELECT order_twice()"}
    user.open("noise-check", Target("server", save_server(bench, database)), **values)
    user.run()
    assert "ann@secret.example" in texts(user.result())
    assert b"ann@secret.example" not in stored_bytes(bench)


def test_a_loaded_set_up_finds_its_files_and_the_run_exports_as_a_file(bench, user, wait, tmp_path):
    (tmp_path / "rows.csv").write_text("1\n2\n")
    (tmp_path / "kit.sql").write_text("CREATE TABLE t (n int);\n\\copy t FROM rows.csv\n")
    whole = "SELECT 1 / (sum(n) = 3)::int FROM t"
    fields = user.open("setting-sweep", scripts=whole, settings="geqo=off", **BRIEF).fields
    fields["setup"].editor.load(tmp_path / "kit.sql")
    wait(lambda: fields["script_folder"].editor.raw() == str(tmp_path))
    user.run()
    run = user.result().run
    assert run.header.status == "completed"
    (path,) = bench.exports.export(run.header.id, tmp_path / "again.toml", masked=False)
    again = bench.experiments.plan(bench.experiments.request(str(path)))
    assert (again.parameters, again.asks) == (run.spec.parameters, ())
