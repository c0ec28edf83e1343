"""Building, trying, saving and handing over an experiment of one's own, in the real window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QPushButton

from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.table_text import text_rows
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.wizard.steps import WizardStep
from tests.support.custom import TABLE, samples
from tests.support.experiments import figures, run_experiment, traces
from tests.support.servers import save_server


@pytest.fixture
def builder(qtbot, user, window, wait):
    class Builder:
        def start(self, card, *targets):
            wizard = user.pick("custom")
            wizard.draft.set_targets(targets)
            wait(lambda: card in wizard.first.cards)
            qtbot.mouseClick(wizard.first.cards[card], Qt.MouseButton.LeftButton)
            wait(lambda: window.wizard.draft.has_values)
            return window.wizard

        def editor(self, step, name):
            window.wizard.steps.buttons[step].click()
            wait()
            return window.wizard.forms[step].fields[name].editor

        def paste(self, editor, text):
            editor.editor.selectAll()
            editor.editor.insertPlainText(text)
            wait()

        def choose(self, picker, value):
            picker.setCurrentIndex(picker.findData(value))
            picker.activated.emit(picker.currentIndex())
            wait()

        def try_it(self):
            panel = window.wizard.forms[window.wizard.step].trying
            panel.bar.button.click()
            wait(lambda: panel.bar.button.isVisible())
            return (
                panel.banner.message.text()
                if panel.banner.isVisible()
                else text_rows(panel.table.table)
            )

    return Builder()


def press(parent, name):
    buttons = parent.findChildren(QPushButton)
    next(each for each in buttons if name in (each.text(), each.accessibleName())).click()


def test_from_nothing_to_a_figure_with_a_try_of_each_piece(builder, user, wait, dialog, database):
    before = traces(database)
    wizard = builder.start("empty", Target("server", database.conninfo))
    setup = builder.editor(WizardStep.DATA, "setup")
    builder.paste(setup, f"{TABLE};\nSELECT nothing")
    assert "setup, line 3" in builder.try_it()
    assert setup.editor.error[0] == 3
    builder.paste(setup, TABLE)
    assert [row[:2] for row in builder.try_it()] == [("t", "1,000")]

    builder.paste(builder.editor(WizardStep.WORK, "work"), "DELETE FROM t WHERE id <= :k * :step")
    user.type(builder.editor(WizardStep.WORK, "steps").field, "2")
    variables = builder.editor(WizardStep.COMPARE, "variables")
    variables.add.click()
    user.type(variables.entries[0].name, "k")
    builder.choose(variables.entries[0].kind, "several")
    user.type(variables.entries[0].value, "10, 30")
    assert [(row[0], row[-1]) for row in builder.try_it()] == [("k 10", "10"), ("k 30", "30")]
    # Only the work uses the variable, and a try of the data leaves the work out.
    builder.editor(WizardStep.DATA, "setup")
    assert [row[:2] for row in builder.try_it()] == [("t", "1,000")]

    probes = builder.editor(WizardStep.MEASURE, "probes")
    probes.ready_made.menu().actions()[0].trigger()
    dialog(probes, Dialog).ok.click()
    probes.add.click()
    builder.paste(probes.entries[1].sql, "SELECT * FROM (SELECT count(*) AS kept FROM t) AS s")
    assert [row[:2] for row in builder.try_it()] == [("dead_rows", "10"), ("kept", "990")]
    builder.choose(probes.entries[1].columns["kept"].better, "higher")
    builder.choose(builder.editor(WizardStep.MEASURE, "decide").picker, "kept")
    user.type(builder.editor(WizardStep.MEASURE, "rounds").field, "2")
    assert traces(database) == before
    assert wizard.draft.problems == []

    user.run()
    result = user.result()
    assert '"k 30" is worse than "k 10"' in result.answer.conclusion.text()
    assert samples(result.run, "dead_rows", 1)[0] == 0
    assert "dead_rows-against-step" in [chart.name for chart in result.run.outcome.charts]
    press(result.show_tab("Figures"), "Copy as Markdown")
    wait(lambda: "| Kept | 980 | 940 |" in QApplication.clipboard().text())


def test_the_editors_give_back_each_example_as_it_is(builder, bench, window):
    for example in bench.saved_experiments.examples():
        window._leave_wizard()
        wizard = builder.start(example.path.stem)
        for form in wizard.forms.values():
            for name in {"variables", "variants", "probes", "events", "decide"} & set(form.fields):
                wizard.draft.set(name, form.fields[name].editor.raw())
        wanted, got = (bench.experiments.plan(r) for r in (example.request, wizard.draft.request))
        assert got.parameters == wanted.parameters


def test_a_saved_one_has_a_card_and_a_wizard_and_travels_as_one_file(
    qtbot, builder, bench, user, window, wait, dialog, database, tmp_path
):
    wizard = builder.start("copy-or-insert")
    variants = builder.editor(WizardStep.COMPARE, "variants")
    for entry in variants.entries[:2]:
        entry.remove.click()
    variables = builder.editor(WizardStep.COMPARE, "variables")
    variables.add.click()
    user.type(variables.entries[0].name, "unused")
    user.type(variables.entries[0].value, "1")
    wait(wizard.keep.isEnabled)
    wizard.keep.click()
    saving = dialog(wizard, Dialog)
    user.type(saving.title, "<b>Mine</b> & more")
    saving.ok.click()
    wait(lambda: bench.saved_experiments.all())
    press(wizard, "Back to the gallery")
    wait(lambda: window.gallery.mine.cards)
    (card,) = window.gallery.mine.cards.values()
    assert card.accessibleName() == "<b>Mine</b> & more"

    press(card, "Save it as one file, for a colleague")
    chooser = dialog(window, QFileDialog)
    chooser.selectFile(str(handed := tmp_path / "mine.toml"))
    chooser.accept()
    wait(handed.exists)
    assert "temperatures.csv" not in handed.read_text()
    run = run_experiment(bench, handed, database, rounds=1, steps=1)
    assert figures(run, "rows") == {"100 rows per INSERT": 5000, "COPY": 5000}

    qtbot.mouseClick(card, Qt.MouseButton.LeftButton)
    (entry,) = builder.editor(WizardStep.PARAMETERS, "variables").entries
    assert len(window.wizard.order) == 4
    assert entry.name.isHidden()
    user.type(entry.value, "2")
    press(window.wizard.first, "Edit the experiment")
    assert builder.editor(WizardStep.COMPARE, "variables").entries[0].value.text() == "2"

    press(window.wizard, "Back to the gallery")
    wait()
    press(window.gallery.mine.cards.popitem()[1], "Delete it")
    dialog(window, Dialog).ok.click()
    wait(window.gallery.mine.isHidden)
    assert bench.saved_experiments.all() == []


def test_a_pasted_migration_runs_on_a_clone_with_traffic_of_its_own(
    builder, bench, user, wait, database
):
    database.run(TABLE)
    save_server(bench, database)
    wizard = user.pick("migration-check")
    wizard.next.click()
    wait(lambda: Target("server", "shop") in wizard.servers.choices)
    wizard.servers.choices[Target("server", "shop")].click()
    builder.paste(builder.editor(WizardStep.PARAMETERS, "migration"), "ALTER TABLE t ADD x int")
    wizard.draft.set("situation", "alone")
    wizard.draft.set("rounds", 1)
    user.run()
    answer = user.result().answer.conclusion.text()
    assert answer.startswith("The migration locks t against reads and writes. Its longest stall is")
    assert "alternative" not in answer
