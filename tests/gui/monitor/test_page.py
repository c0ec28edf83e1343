import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QApplication

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.table_text import text_rows
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.monitor.page import MonitorPage
from pgworkbench.gui.monitor.statement_model import CALLS, ROLE, STATEMENT, TICK, TREND, TREND_ROLE
from pgworkbench.gui.monitor.treemap import squarified
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.gui.wizard.statement_picker import StatementPicker
from tests.support.monitored import ORM
from tests.support.postgres import MARKER_PASSWORD, Database
from tests.support.servers import save_server

PATIENCE = 60_000
SHOP = (Target("server", "shop"),)


@pytest.fixture
def context(qapp, bench):
    context = AppContext(bench)
    context.requests = []
    context.wizard_wanted.connect(context.requests.append)
    context.picks = []
    context.statements_picked.connect(lambda *pick: context.picks.append(pick))
    return context


@pytest.fixture
def page(qtbot, context):
    page = MonitorPage(context, interval=0.05)
    page.resize(1060, 720)
    page.show()
    yield page
    page.shutdown()
    qtbot.waitUntil(dispatcher.idle, timeout=PATIENCE)
    page.deleteLater()


@pytest.fixture
def start(qtbot, context, page):
    def start(database):
        save_server(context.bench, database)
        context.servers_changed.emit()
        qtbot.waitUntil(page.start_button.isVisible, timeout=PATIENCE)
        page.start_button.click()

    return start


@pytest.fixture
def dashboard(qtbot, page, start, shop):
    start(shop)
    qtbot.waitUntil(lambda: page.dashboard is not None, timeout=PATIENCE)
    return page.dashboard


@pytest.fixture
def watch(qtbot, context, page, shop):
    def watch():
        page.watch(save_server(context.bench, shop))
        qtbot.waitUntil(
            lambda: bool(page.dashboard and page.dashboard.statements.model.rowCount()),
            timeout=PATIENCE,
        )
        assert page.dashboard.statements.isVisible()
        return page.dashboard.statements

    return watch


def test_with_no_server_it_offers_to_add_one(qtbot, page):
    qtbot.waitUntil(page.no_servers.isVisible, timeout=PATIENCE)
    assert not page.start_button.isVisible()


def test_it_draws_until_stopped_and_then_saves(qtbot, context, page, dashboard):
    qtbot.waitUntil(lambda: dashboard.activity.charts.points("tps") > 1, timeout=PATIENCE)
    assert list(dashboard.activity.charts.panels) == [
        "tps",
        "connections",
        "waits",
        "database_size",
    ]
    ruler = dashboard.activity.charts.panels["tps"].plot.x_ruler
    began = dashboard.recording.report().subject.started.timestamp()
    for seconds, text in ruler.ticks(5):
        assert text == time.strftime("%H:%M:%S", time.localtime(round(began + seconds)))
    page.stop_button.click()
    assert not dashboard.recording.running
    with qtbot.waitSignal(context.library_changed, timeout=PATIENCE):
        page.save_button.click()
    assert [header.experiment for header in context.bench.runs.list()] == ["monitor"]


def click(qtbot, tab, row, column):
    place = tab.list.visualRect(tab.model.index(row, column)).center()
    qtbot.mouseClick(tab.list.viewport(), Qt.MouseButton.LeftButton, pos=place)


def shown(tab, column=STATEMENT):
    return [tab.model.index(row, column).data() for row in range(tab.model.rowCount())]


def test_the_worst_statements_are_shown_at_once_and_lead_to_an_experiment(
    qtbot, context, page, shop, watch
):
    with shop.connect() as connection:
        connection.execute("CREATE TEMP TABLE basket AS SELECT 1")
        connection.execute("SELECT pg_stat_statements_reset()")
        connection.execute("SELECT pg_sleep(0.2) FROM basket")
        connection.execute(f"{ORM}pg_sleep(0.1) IS NOT NULL")
        for count in range(1, 6):
            connection.execute(f"SELECT {', '.join(['id'] * count)} FROM tag")
    tab = watch()
    assert shown(tab)[:2] == [
        "SELECT pg_sleep($1) FROM basket",
        "SELECT … FROM tag WHERE pg_sleep($1) IS NOT NULL",
    ]
    assert set(shown(tab, ROLE)) == {shop.options["user"]}
    assert not tab.buttons["setting-sweep"].isEnabled()
    qtbot.waitUntil(lambda: "is gone" in tab.detail.reason.message.text(), timeout=PATIENCE)

    click(qtbot, tab, 1, STATEMENT)
    qtbot.waitUntil(lambda: "Seq Scan on tag" in tab.detail.plan.text, timeout=PATIENCE)
    assert tab.detail.sql.text.endswith("\nFROM tag\nWHERE pg_sleep($1) IS NOT NULL")
    tab.buttons["query-comparison"].click()
    tab.worst.click()
    tab.buttons["setting-sweep"].click()
    (_, (selected,), first), (server, worst, second) = context.picks
    assert (server, first, second) == ("shop", "query-comparison", "setting-sweep")
    assert (len(worst), worst[0]) == (6, selected)
    assert selected.text == f"{ORM}pg_sleep($1) IS NOT NULL"

    recording = page.dashboard.recording
    page.watch("shop")
    assert page.dashboard.recording is recording
    assert recording.running


def test_rows_and_ticks_stay_through_new_figures_a_search_and_another_window(
    qtbot, context, page, shop, watch
):
    nap, slept = "SELECT pg_sleep($1) FROM tag", "SELECT pg_sleep({}) FROM tag"
    with shop.connect() as connection:
        connection.execute("SELECT pg_stat_statements_reset()")
        connection.execute(slept.format(0.0))
        for _ in range(20):
            connection.execute('SELECT count(body::text) FROM "<b>Event"')
    tab = watch()
    before = shown(tab)
    assert before[1] == nap
    click(qtbot, tab, 0, TICK)
    click(qtbot, tab, 1, STATEMENT)
    qtbot.keyClick(tab.list, Qt.Key.Key_Space)
    shop.run(slept.format(tab.model.statement_at(0).total_ms / 1000 + 0.05))
    qtbot.waitUntil(tab.rank.isEnabled, timeout=PATIENCE)
    assert (shown(tab), shown(tab, CALLS)) == (before, ["20", "2"])
    assert tab.model.index(1, TREND).data(TREND_ROLE).max() > 0
    tab.rank.click()
    assert (shown(tab), tab.list.currentIndex().row()) == (before[::-1], 0)

    qtbot.keyClicks(tab.search, "SLEEP tag")
    qtbot.waitUntil(lambda: shown(tab) == [nap], timeout=PATIENCE)
    assert tab.picks.text() == "2 statements ticked, 1 hidden by the search"
    page.dashboard.period.setCurrentText("Last minute")
    qtbot.waitUntil(lambda: shown(tab, CALLS) == ["1"], timeout=PATIENCE)
    tab.buttons["statement-impact"].click()
    # One of them did not run in that minute, so both go with their totals.
    assert [each.calls for each in context.picks[0][1]] == [2, 20]
    tab.list.copy()
    assert QApplication.clipboard().text().splitlines()[1].startswith(f"{nap}\t")


def test_a_tile_opens_the_wizards_of_its_table(qtbot, context, dashboard):
    tab = dashboard.tables
    dashboard.setCurrentWidget(tab)
    qtbot.waitUntil(lambda: len(tab.treemap.tiles()) == 3, timeout=PATIENCE)
    for tile in tab.treemap.tiles()[1:]:
        qtbot.mouseClick(tab.treemap, Qt.MouseButton.LeftButton, pos=tile.center().toPoint())
        tab.buttons["jsonb-indexes"].click()
    tab.buttons["expression-estimates"].click()
    dashboard.catalog.measure.click()
    assert context.requests == [
        Request("jsonb-indexes", {"table": 'public."<b>Event"'}, SHOP),
        Request("expression-estimates", {"table": "public.tag"}, SHOP),
        Request("catalog-bloat", {}, SHOP),
    ]


def test_a_tab_shows_what_the_server_said(qtbot, dashboard, shop):
    with shop.connect() as connection:
        connection.execute("ALTER FUNCTION pg_stat_statements(boolean) RENAME TO hidden")
    tab = dashboard.statements
    dashboard.setCurrentWidget(tab)
    qtbot.waitUntil(lambda: "does not exist" in tab.banner.message.text(), timeout=PATIENCE)


def test_a_locked_table_is_listed_and_named(qtbot, page, start, shop):
    role = shop.options["dbname"]
    shop.run(f"CREATE ROLE {role} LOGIN PASSWORD '{MARKER_PASSWORD}'")
    with shop.connect() as holder, holder.transaction():
        holder.execute("LOCK tag")
        start(shop.but(MARKER_PASSWORD, user=role))
        qtbot.waitUntil(lambda: page.dashboard is not None, timeout=PATIENCE)
        tab = page.dashboard.tables
        page.dashboard.setCurrentWidget(tab)
        qtbot.waitUntil(lambda: "public.tag" in tab.banner.message.text(), timeout=PATIENCE)
        assert tab.table.table.rows[-1] == ("public.tag", "table", "locked")
        assert len(tab.treemap.tiles()) == 2
    qtbot.waitUntil(tab.banner.isHidden, timeout=PATIENCE)
    assert text_rows(tab.table.table)[-1] == ("public.tag", "table", "8 kB")


def test_the_picker_shows_where_statements_differ_and_gives_them_whole(qtbot, context, page, shop):
    shop.run(f"SELECT pg_stat_statements_reset(); {ORM}id = 1; {ORM}id > 1")
    taken = []
    picker = StatementPicker(page, context, save_server(context.bench, shop), taken.extend)
    qtbot.waitUntil(lambda: bool(picker.table.table.rows), timeout=PATIENCE)
    shown = {row[0] for row in picker.table.table.rows}
    assert shown == {"SELECT tag.id … id = $1", "SELECT tag.id … id > $1"}
    picker.table.selectAll()
    picker.ok.click()
    assert {" ".join(each.sql.split()) for each in taken} == {f"{ORM}id = $1", f"{ORM}id > $1"}


def test_it_asks_for_a_password(qtbot, page, start, shop):
    start(Database(shop.options, None))
    qtbot.waitUntil(lambda: page.findChild(Dialog) is not None, timeout=PATIENCE)
    dialog = page.findChild(Dialog)
    dialog.field.setText(shop.password)
    dialog.ok.click()
    qtbot.waitUntil(lambda: page.dashboard is not None, timeout=PATIENCE)
    assert page.dashboard.recording.running


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=60))
def test_tiles_fill_the_box_in_proportion_and_never_overlap(sizes):
    sizes, box = sorted(sizes, reverse=True), QRectF(0, 0, 600, 400)
    tiles = squarified(sizes, box)
    areas = [tile.width() * tile.height() for tile in tiles]
    assert areas == pytest.approx([240_000 * size / sum(sizes) for size in sizes])
    for index, tile in enumerate(tiles):
        assert box.adjusted(-0.01, -0.01, 0.01, 0.01).contains(tile)
        overlaps = [tile & other for other in tiles[:index]]
        assert all(each.width() * each.height() < 0.01 for each in overlaps)
