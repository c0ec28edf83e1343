"""Large text in an editor: it is whole at once, and nothing of it is changed."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor

from pgworkbench.gui.kit.code import CodeView, SqlEditor
from pgworkbench.gui.kit.plain_text import LONGEST_LINE

LARGE = "".join(f"SELECT {n}, 'no\u00a0break 🐘';\n" for n in range(5000))


@pytest.fixture
def editor(qtbot):
    qtbot.addWidget(shown := SqlEditor())
    shown.edits = []
    shown.edited.connect(lambda: shown.edits.append(shown.text))
    return shown


def test_it_arrives_in_slices_and_one_key_changes_one_character(qtbot, editor):
    with qtbot.waitSignal(editor.filled):
        editor.set_text(LARGE)
        assert (editor.text, editor.blockCount() < 5000) == (LARGE, True)
        editor.mark_error(4999, "far down")
        qtbot.keyClicks(editor, "lost")
    assert editor.extraSelections()[0].cursor.blockNumber() == 4998
    qtbot.keyClicks(editor, "x")
    assert editor.edits == [f"x{LARGE}"]


def test_other_text_takes_the_place_of_one_that_is_still_arriving(qtbot, editor):
    editor.set_text(LARGE)
    editor.set_text("SELECT 1")
    qtbot.wait(20)
    assert (editor.toPlainText(), editor.isReadOnly(), editor.edits) == ("SELECT 1", False, [])


def test_a_large_paste_replaces_the_selection(qtbot, qapp, editor):
    editor.set_text("🐘 before\nTHIS\nafter")
    editor.moveCursor(QTextCursor.MoveOperation.NextBlock)
    editor.moveCursor(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
    qapp.clipboard().setText(LARGE)
    qtbot.keyClick(editor, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert editor.edits == [f"🐘 before\n{LARGE}\nafter"]


def test_a_line_that_is_shown_cut_cannot_be_edited_and_is_copied_whole(qtbot, qapp, editor):
    text = f"SELECT '{'x' * LONGEST_LINE}';\nSELECT 2"
    editor.set_text(text)
    qtbot.keyClicks(editor, "x")
    assert (editor.text, editor.has_cut_lines, editor.edits) == (text, True, [])
    qtbot.addWidget(view := CodeView(text))
    view.copy_button.click()
    assert (len(view.toPlainText()) < 2000, qapp.clipboard().text()) == (True, text)


def test_a_pasted_line_that_is_too_long_can_be_copied_undone_and_replaced(qtbot, qapp, editor):
    def press(*keys):
        for key in keys:
            qtbot.keyClick(editor, key, Qt.KeyboardModifier.ControlModifier)

    long_line = "x" * (LONGEST_LINE + 1)
    editor.set_text("SELECT 1")
    qapp.clipboard().setText(long_line)
    press(Qt.Key.Key_A, Qt.Key.Key_V)
    qapp.clipboard().clear()
    press(Qt.Key.Key_A, Qt.Key.Key_C, Qt.Key.Key_Z, Qt.Key.Key_A, Qt.Key.Key_V, Qt.Key.Key_A)
    qtbot.keyClick(editor, Qt.Key.Key_Delete)
    qtbot.keyClicks(editor, "y")
    assert editor.edits == [long_line, "SELECT 1", long_line, "", "y"]
