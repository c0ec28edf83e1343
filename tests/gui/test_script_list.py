"""The wizard's list of scripts, its one editor, and validation in the background."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from pgworkbench.domain.errors import InputError, Place
from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.kit.code import SqlEditor
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.wizard import draft
from pgworkbench.gui.wizard.steps import WizardStep

SCRIPTS = [
    {"name": f"q{n}", "sql": f"SELECT $1 + {n}", "bindings": {"1": {"range": [1, n + 1]}}}
    for n in range(128)
]


@pytest.fixture
def open_field(window, wait):
    def opened(name="scripts", experiment="noise-check", **values):
        wizard = window.open_wizard(Request(experiment, values), WizardStep.PARAMETERS)
        wait(lambda: wizard.draft.has_values)
        return wizard, wizard.fields[name].editor

    return opened


def click_row(qtbot, editor, row):
    index = editor.model.index(row)
    editor.list.scrollTo(index)
    middle = editor.list.visualRect(index).center()
    qtbot.mouseClick(editor.list.viewport(), Qt.MouseButton.LeftButton, pos=middle)


def test_one_editor_serves_every_script_and_changes_only_the_selected(qtbot, wait, open_field):
    _, few = open_field(scripts=SCRIPTS[:1])
    editors = len(few.findChildren(SqlEditor))
    wizard, editor = open_field(scripts=SCRIPTS)
    assert len(editor.findChildren(SqlEditor)) == editors
    before = wizard.draft.values.by_name["scripts"]
    click_row(qtbot, editor, 100)
    wait()
    assert wizard.draft.given["scripts"] is SCRIPTS
    assert editor.item.bindings["1"].field.text() == "1 to 101"
    editor.item.sql.editor.moveCursor(editor.item.sql.editor.textCursor().MoveOperation.End)
    qtbot.keyClicks(editor.item.sql.editor, " + $2")
    wait()
    assert "$2" in wizard.draft.problems[0].message
    qtbot.keyClicks(editor.item.bindings["2"].field, "5 to 6")
    wait()
    after = wizard.draft.values.by_name["scripts"]
    assert (after[100].sql, after[100].bindings["2"].range) == ("SELECT $1 + 100 + $2", (5, 6))
    assert (after[:100], after[101:], wizard.draft.problems) == (before[:100], before[101:], [])


def test_what_is_half_typed_is_still_there_after_a_look_at_another_script(qtbot, wait, open_field):
    _, editor = open_field(scripts=SCRIPTS[:2])
    editor.item.bindings["1"].field.selectAll()
    qtbot.keyClicks(editor.item.bindings["1"].field, "7 t")
    for row, text in ((1, "1 to 2"), (0, "7 t")):
        click_row(qtbot, editor, row)
        wait()
        assert editor.item.bindings["1"].field.text() == text


def test_scripts_are_added_under_new_names_and_removed(qtbot, wait, open_field):
    wizard, editor = open_field(scripts=[{"name": "script 2", "sql": "SELECT 2"}])
    editor.add.click()
    qtbot.keyClicks(editor.item.sql.editor, "SELECT 3")
    click_row(qtbot, editor, 0)
    editor.item.remove.click()
    wait()
    (script,) = wizard.draft.values.by_name["scripts"]
    assert (script.name, script.sql, editor.item.sql.raw()) == (
        "script 2 (2)",
        "SELECT 3",
        "SELECT 3",
    )
    editor.item.remove.click()
    wait()
    assert (editor.item.isVisible(), wizard.next.isEnabled()) == (False, False)


def test_a_problem_in_a_later_script_brings_that_script_up(open_field):
    scripts = [*SCRIPTS[:9], {"name": "wrong", "sql": "SELECT 1;\n\\echo"}]
    _, editor = open_field(scripts=scripts)
    assert (editor.item.name.text(), editor.item.sql.editor.error[0]) == ("wrong", 2)


def test_a_variant_keeps_its_statement_its_ddl_and_its_undo_apart(qtbot, wait, open_field):
    wizard, editor = open_field("variants", "query-comparison")
    wizard.steps.set_value(WizardStep.CANDIDATES)
    click_row(qtbot, editor, 1)
    assert editor.item.setup.isVisible()
    qtbot.keyClicks(editor.item.undo.editor, "DROP INDEX i")
    wait()
    plain, indexed = wizard.draft.values.by_name["variants"]
    assert (plain.undo, indexed.undo.sql, indexed.workload) == (None, "DROP INDEX i", None)
    assert indexed.setup.sql.startswith("CREATE INDEX")


def test_given_values_are_checked_off_the_gui_thread_and_nothing_runs_meanwhile(
    window, wait, monkeypatch
):
    release, threads, examine = threading.Event(), set(), draft.examine

    def slowly(experiment, request):
        if request.values:
            threads.add(threading.current_thread())
            release.wait()
        return examine(experiment, request)

    monkeypatch.setattr(draft, "examine", slowly)
    wizard = window.open_wizard(Request("noise-check", {"scripts": SCRIPTS}), WizardStep.REVIEW)
    try:
        assert not wizard.fields["scripts"].isEnabled()
        assert (wizard.next.isEnabled(), wizard.save.isEnabled()) == (False, False)
    finally:
        release.set()
    wait(lambda: wizard.preflight.plan)
    assert len(wizard.preflight.plan.parameters["scripts"]) == 128
    assert threading.main_thread() not in threads


def test_one_server_for_a_comparison_of_two_is_named_at_once(window, wait):
    wizard = window.open_wizard(Request("version-comparison"), WizardStep.SERVERS)
    wait(lambda: wizard.preflight.plan)
    wizard.draft.set_targets(wizard.draft.targets[:1])
    wait(lambda: wizard.preflight.error)
    assert "2 or more servers" in wizard.preflight.error.message


def test_a_removed_script_and_a_reset_workload_can_be_brought_back(window, wait, open_field):
    wizard, editor = open_field(scripts=SCRIPTS[:3])
    before = wizard.draft.values.by_name["scripts"]
    for control in (editor.item.remove, wizard.fields["scripts"].reset):
        control.click()
        wait()
        assert wizard.draft.values.by_name["scripts"] != before
        window.findChildren(Toast)[-1].action.click()
        wait()
        assert wizard.draft.values.by_name["scripts"] == before
        assert [each.name for each in editor.model.drafts] == ["q0", "q1", "q2"]


def test_a_wrong_value_among_several_scripts_names_its_script(open_field):
    wizard, _ = open_field(scripts=[SCRIPTS[0], SCRIPTS[1] | {"weight": 0}])
    assert '"q1"' in wizard.draft.problems[0].message


def test_a_refused_run_marks_only_the_sql_that_was_refused(wait, open_field):
    wizard, editor = open_field(scripts=SCRIPTS[:2])
    wizard.show_error(InputError("no such table.", place=Place("q1", 1)))
    wait()
    assert (editor.item.name.text(), editor.item.sql.editor.error[0]) == ("q1", 1)
    assert not any(each.property("invalid") for each in wizard.findChildren(QLineEdit))
    assert editor.list.verticalScrollBar().maximum() == 0
