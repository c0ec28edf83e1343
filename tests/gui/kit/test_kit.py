import gc
import weakref

import pytest
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFontInfo, QTextDocument
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import InputError
from pgworkbench.gui.kit import dialogs
from pgworkbench.gui.kit.code import CodeView, SqlEditor
from pgworkbench.gui.kit.collector import GarbageCollector
from pgworkbench.gui.kit.controls import SearchField, Segmented, button
from pgworkbench.gui.kit.feedback import Badge, Banner, Toast
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.layout import FlowLayout
from pgworkbench.gui.kit.surfaces import Card, CardButton, Fold
from pgworkbench.gui.kit.text import ElidedLabel, label, plain_tooltip
from pgworkbench.gui.kit.theme import font, theme
from pgworkbench.system.paths import resource

HOSTILE = "<b>R&D</b> <img src=x>"


@pytest.fixture
def window(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    window.resize(600, 400)
    window.show()
    return window


def luminance(colour):
    parts = QColor(colour).getRgbF()[:3]
    linear = [v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("mode", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks_for(qapp, mode):
    theme().apply(mode)
    pairs = [(ink, paper) for ink in ("text", "muted") for paper in ("window", "surface", "hover")]
    pairs += [(tone, f"{tone}_soft") for tone in ("good", "warn", "bad")]
    for pair in [*pairs, ("on_accent", "accent"), ("accent_text", "accent_soft")]:
        darker, lighter = sorted(luminance(getattr(theme().colours, name)) for name in pair)
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_the_shipped_fonts_are_used(qapp):
    assert QFontInfo(qapp.font()).family() == "Inter"
    assert QFontInfo(font(mono=True)).family() == "JetBrains Mono"


def test_every_icon_draws_and_follows_the_theme(qapp):
    names = [file.stem for file in resource("icons").glob("*.svg") if file.stem != "pgworkbench"]
    icons = [icon(name) for name in names]
    light = [each.pixmap(24).toImage() for each in icons]
    theme().apply("dark")
    assert len(icons) > 40
    assert all(each.pixmap(24).toImage() != was for each, was in zip(icons, light, strict=True))


def test_text_is_never_html(qtbot):
    banner = Banner()
    qtbot.addWidget(banner)
    banner.show_error(InputError(HOSTILE, HOSTILE))
    for each in (label(HOSTILE), ElidedLabel(HOSTILE), Badge(HOSTILE), banner.message, banner.hint):
        assert (each.text(), each.textFormat()) == (HOSTILE, Qt.TextFormat.PlainText)
    tooltip = QTextDocument()
    tooltip.setHtml(plain_tooltip(HOSTILE))
    assert tooltip.toPlainText() == HOSTILE
    assert button("R&D").shortcut().isEmpty()


def test_an_elided_label_offers_the_rest(window):
    elided = ElidedLabel("a name that is much too long")
    elided.setParent(window)
    elided.show()
    elided.resize(40, 20)
    assert "much too long" in elided.toolTip()
    elided.resize(500, 20)
    assert elided.toolTip() == ""


def test_controls_work_by_keyboard(qtbot):
    seen = []
    card, pressed = CardButton("Name", ""), button("Go", on_click=lambda: seen.append("button"))
    card.clicked.connect(lambda: seen.append("card"))
    segmented, fold = Segmented({1: "One", 2: "Two"}), Fold("Log", QWidget())
    segmented.changed.connect(seen.append)
    for each in (card, pressed, segmented.buttons[2], fold.header):
        qtbot.keyClick(each, Qt.Key.Key_Return)
    assert (seen, segmented.value, fold.content.isHidden()) == (["card", "button", 2], 2, False)


def test_a_search_comes_after_the_typing(qtbot):
    field = SearchField()
    with qtbot.waitSignal(field.searched, timeout=30_000) as searched:
        field.setText("l")
        field.setText("lz4")
    qtbot.keyClick(field, Qt.Key.Key_Escape)
    assert (searched.args, field.text()) == (["lz4"], "")


def test_a_flow_fills_its_lines_with_equal_columns(window):
    flow, cards = FlowLayout(window, spacing=10, column_width=180), [Card() for _ in range(4)]
    for card in cards:
        flow.addWidget(card)
        card.show()
    flow.setGeometry(QRect(0, 0, 620, 400))
    assert [(card.x(), card.width()) for card in cards] == [(x, 200) for x in (0, 210, 420, 0)]
    assert cards[3].y() > cards[0].y()


def test_code_is_as_tall_as_its_text_up_to_a_limit(window):
    views = [CodeView("\n".join(["SELECT 1"] * lines), max_lines=5) for lines in (1, 3, 5, 50)]
    for view in views:
        view.setParent(window)
        view.show()
    heights = [view.height() for view in views]
    assert heights[0] < heights[1] < heights[2] == pytest.approx(heights[3], abs=6)
    assert [view.verticalScrollBar().maximum() > 0 for view in views] == [False] * 3 + [True]


def test_highlighting_knows_variables_casts_and_strings_over_lines(qapp):
    editor = SqlEditor("select a::int, :id, 'x\n:not' -- :nor")
    qapp.processEvents()
    blocks = [editor.document().findBlockByNumber(n) for n in (0, 1)]
    spans = [b.text()[f.start : f.start + f.length] for b in blocks for f in b.layout().formats()]
    assert spans == ["select", ":id", "'x", ":not'", "-- :nor"]


def test_an_error_mark_outlasts_a_new_theme_but_not_an_edit(qtbot):
    editor = SqlEditor("SELECT 1;\nSELEC 2;")
    editor.mark_error(2, "syntax error")
    theme().apply("dark")
    assert editor.extraSelections()[0].cursor.blockNumber() == 1
    qtbot.keyClicks(editor, "x")
    assert (editor.error, editor.extraSelections()) == (None, [])


def test_a_toast_offers_undo_and_replaces_the_last(window):
    undone = []
    first, second = Toast(window, "One"), Toast(window, "Two", ("Undo", lambda: undone.append(1)))
    assert (first.isVisible(), second.isVisible()) == (False, True)
    second.action.click()
    assert (undone, second.isVisible()) == ([1], False)


def test_enter_does_not_confirm_what_is_dangerous(qtbot, window):
    done = []
    dialog = dialogs.confirm(window, "Delete?", "", "Delete", lambda: done.append(1), danger=True)
    qtbot.keyClick(dialog, Qt.Key.Key_Return)
    assert done == []
    dialogs.confirm(window, "Delete?", "", "Delete", lambda: done.append(2)).ok.click()
    assert done == [2]


def test_a_file_to_save_gets_the_suffix_of_its_filter(window, tmp_path):
    chosen = []
    name = str(tmp_path / "chart")
    dialogs.choose_save_file(window, "Export", name, "PNG (*.png)", chosen.append).accept()
    assert chosen == [tmp_path / "chart.png"]


def test_cycles_are_collected_by_the_timer_alone(qtbot):
    class Cycle:
        def __init__(self):
            self.itself = self

    collector = GarbageCollector(interval_ms=10)
    gc.collect()
    first = weakref.ref(Cycle())
    for _ in range(5000):
        Cycle()
    assert first() is not None
    qtbot.waitUntil(lambda: first() is None, timeout=30_000)
    del collector
