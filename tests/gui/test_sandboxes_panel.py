import time

import psycopg
import pytest
from PySide6.QtWidgets import QApplication

from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.sandboxes.panel import SandboxesPanel
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.workbench.bench import Workbench
from tests.support.machine import dead_proxy, empty_cache


@pytest.fixture
def settle(qtbot):
    # Qt's wait holds the interpreter's lock, which would starve a worker that walks a folder.
    return lambda: qtbot.waitUntil(lambda: time.sleep(0.05) or dispatcher.idle(), timeout=180_000)


@pytest.fixture
def open_panel(qtbot, settle):
    benches = []

    def open_panel(bench):
        benches.append(bench)
        panel = SandboxesPanel(AppContext(bench))
        qtbot.addWidget(panel)
        panel.resize(1000, 600)
        panel.show()
        settle()
        return panel

    yield open_panel
    for bench in benches:
        for name in bench.sandboxes.names():
            bench.sandboxes.remove(name)


def dialog_of(panel):
    [dialog] = [each for each in panel.findChildren(Dialog) if each.isVisible()]
    return dialog


@pytest.mark.slow
def test_create_use_stop_start_and_remove(open_panel, bench, settle):
    panel = open_panel(bench)
    panel.new.click()
    form = dialog_of(panel)
    form.version.setCurrentText("17")
    form.name.setText("no spaces")
    form.settings.setPlainText("work_mem = 6MB")
    form.ok.click()
    settle()
    assert "cannot be the name" in form.banner.message.text()
    assert form.version.findText("15.5") > 0

    form.name.setText("shop")
    form.ok.click()
    settle()
    panel.cards["shop"].copy.click()
    with psycopg.connect(QApplication.clipboard().text()) as connection:
        assert connection.execute("SHOW work_mem").fetchone() == ("6MB",)
    panel.cards["shop"].copy_password.click()
    settle()
    assert QApplication.clipboard().text() == bench.sandboxes.connection("shop")[1]

    for expected in ("stopped", "running"):
        panel.cards["shop"].toggle.click()
        settle()
        assert panel.cards["shop"].state.text() == expected

    panel.cards["shop"].remove.click()
    dialog_of(panel).ok.click()
    settle()
    assert (panel.cards, bench.sandboxes.names()) == ({}, [])


@pytest.mark.slow
def test_a_build_is_downloaded_and_stays_while_a_sandbox_needs_it(open_panel, home, settle):
    with empty_cache() as cache, Workbench(home, cache) as bench:
        panel = open_panel(bench)
        assert not panel.free.isEnabled()
        panel.download.click()
        dialog_of(panel).version.setCurrentText("15.6")
        dialog_of(panel).ok.click()
        settle()
        [build] = bench.builds.downloaded()
        assert panel.disk.text().startswith("Downloads use")

        bench.sandboxes.create("user", "15.6")
        bench.sandboxes.stop("user")
        panel.rows[str(build.bin)].remove.click()
        settle()
        assert '"user" needs PostgreSQL 15.6' in panel.banner.message.text()

        bench.sandboxes.remove("user")
        panel.free.click()
        dialog_of(panel).ok.click()
        settle()
        assert (panel.disk.text(), bench.builds.downloaded()) == ("Nothing downloaded", [])


def test_a_download_can_be_cancelled(open_panel, home, settle, qtbot, monkeypatch):
    with empty_cache() as cache, dead_proxy(monkeypatch, silent=True):
        cache.mkdir()
        (cache / "postgresql-versions.txt").write_text("15.6")
        panel = open_panel(Workbench(home, cache))
        panel.download.click()
        settle()
        dialog_of(panel).ok.click()
        qtbot.waitUntil(lambda: "15.6" in panel.progress.step.text(), timeout=60_000)
        assert not panel.download.isEnabled()
        panel.progress.cancel.click()
        settle()
        assert panel.download.isEnabled()
        assert not panel.progress.isVisible()
        assert not panel.banner.isVisible()
        assert list(cache.glob("builds/*")) == []
