import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QWidget

from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.shell.manual import Manual
from pgworkbench.gui.shell.manual_contents import (
    GROUPS,
    ManualPage,
    matching,
    read_pages,
    sections_of,
)
from pgworkbench.gui.shell.manual_view import ManualView
from pgworkbench.system.paths import resource

PAGES = read_pages(resource("docs"))
SAMPLE = """# Title

| Flag | Means |
|---|---|
| `a\\|b` | See [the hot updates](other.md) |

```sh
# no heading
```

## Hot updates

Updates that are **hot**.
"""


@pytest.fixture
def manual(qtbot):
    qtbot.addWidget(parent := QWidget())
    made = Manual(parent)
    with qtbot.waitActive(made):
        made.show()
    yield made
    made.close()


def test_every_page_has_its_place_with_those_for_developers_last():
    listed = [name for names in GROUPS.values() for name in names]
    assert sorted(listed) == sorted(file.name for file in resource("docs").glob("*.md"))
    assert [PAGES[n].file for n in (0, -2, -1)] == ["manual.md", "architecture.md", "benchmarks.md"]


def test_a_page_that_no_group_names_still_appears(tmp_path):
    for name in ("architecture.md", "new.md", "manual.md"):
        (tmp_path / name).write_text(f"# About {name}\n")
    assert [(page.group, page.title) for page in read_pages(tmp_path)] == [
        ("Start", "About manual.md"),
        ("Reference", "About new.md"),
        ("For developers", "About architecture.md"),
    ]


def test_a_search_reads_what_is_shown_and_puts_headings_first():
    sections = list(sections_of(ManualPage("sample.md", "Start", SAMPLE)))
    assert sections[0].text == "Flag Means a|b See the hot updates # no heading"
    assert [each.heading for each in matching(sections, "HOT  updates")] == ["Hot updates", "Title"]
    assert matching(sections, "other.md") == matching(sections, "hot nowhere") == []


def test_the_search_counts_headings_as_the_page_does(qapp):
    for page in PAGES:
        document = QTextDocument()
        document.setMarkdown(page.markdown)
        blocks = map(document.findBlockByNumber, range(document.blockCount()))
        shown = [block.text() for block in blocks if block.blockFormat().headingLevel()]
        assert shown == [section.heading for section in sections_of(page)], page.file


def test_ctrl_f_finds_sections_and_enter_goes_from_hit_to_hit(manual, qtbot):
    manual.page.setFocus()
    qtbot.keyClick(manual.page, Qt.Key.Key_F, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClicks(manual.focusWidget(), "pgbouncer")
    places = set()
    for row in range(3):
        qtbot.keyClick(manual.search, Qt.Key.Key_Return)
        page = manual.page
        assert (manual.hits.currentRow(), manual.topics.isVisible()) == (row, False)
        assert page.textCursor().selectedText().lower() == "pgbouncer"
        assert page.viewport().rect().contains(page.cursorRect())
        assert len(page.extraSelections()) == page.toPlainText().lower().count("pgbouncer")
        places.add((manual.topics.currentRow(), page.textCursor().position()))
    assert len(places) == 3
    qtbot.keyClicks(manual.search, "zz")
    qtbot.waitUntil(lambda: manual.count.text() == "No section has these words.")
    qtbot.keyClick(manual.search, Qt.Key.Key_Escape)
    qtbot.waitUntil(manual.topics.isVisible)
    assert manual.page.extraSelections() == []


def test_pictures_fit_the_page_at_any_width(manual, qtbot):
    page, widths = manual.page, []
    picture = QUrl(PAGES[0].markdown.partition("![")[2].partition("](")[2].partition(")")[0])
    for width in (1100, 620):
        manual.resize(width, 600)
        qtbot.waitUntil(lambda width=width: page.geometry().right() in range(width - 20, width))
        shown = page.document().resource(QTextDocument.ResourceType.ImageResource.value, picture)
        widths.append(shown.deviceIndependentSize().width())
        assert page.viewport().width() - 60 < widths[-1] < page.viewport().width()
        # Qt lays a long page out a piece at a time.
        qtbot.waitUntil(lambda: page.horizontalScrollBar().maximum() == 0)


def test_tables_and_links_follow_the_theme(qtbot):
    qtbot.addWidget(view := ManualView())
    view.show_markdown(SAMPLE)
    try:
        for mode in ("dark", "light"):
            theme().apply(mode)
            colours, find = theme().colours, view.document().find
            heading = find("Flag").currentTable().cellAt(0, 0).format()
            assert heading.background().color().name().upper() == colours.sunken
            link = find("the hot").charFormat()
            assert link.foreground().color().name().upper() == colours.accent_text
    finally:
        theme().apply("light")
    assert "a|b" in view.toPlainText()
