"""The window on a Linux desktop: notifications, the keyring, the screen and screen readers."""

import sys

import pytest
from jeepney import DBusAddress, Properties, new_method_call
from PySide6.QtCore import QEvent, QSize
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from pgworkbench.gui.kit.screen import fit_to_screen
from pgworkbench.gui.runs.result import ResultView
from pgworkbench.gui.shell.desktop_notice import DesktopNotice
from pgworkbench.system.processes import run
from tests.support.desktop import desktop_session
from tests.support.experiments import plan_of, stored_bytes
from tests.support.machine import display
from tests.support.postgres import MARKER_PASSWORD

NOTIFICATIONS = "org.freedesktop.Notifications"
DUNST = DBusAddress("/org/freedesktop/Notifications", NOTIFICATIONS, "org.dunstproject.cmd0")


@pytest.fixture
def desktop(monkeypatch):
    with desktop_session() as session:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", session.env["DBUS_SESSION_BUS_ADDRESS"])
        yield session


def deletions_done():
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return True


def test_without_a_tray_the_daemon_tells_of_a_runs_end_and_a_click_opens_it(
    qtbot, bench, window, wait, desktop
):
    def ask(method, *arguments):
        call = new_method_call(DUNST, method, "u" * len(arguments), arguments)
        return desktop.bus.send_and_get_reply(call).body

    def shown():
        return desktop.bus.send_and_get_reply(Properties(DUNST).get("displayedLength")).body[0][1]

    with display() as screen:
        desktop.start(NOTIFICATIONS, "dunst", env=screen)
        qtbot.addWidget(elsewhere := QDialog())
        with qtbot.waitActive(elsewhere):
            elsewhere.show()
            elsewhere.activateWindow()
        window.context.follow(bench.experiments.start(plan_of(bench, "unique-bloat", attempts=5)))
        window.open_page("servers")
        wait(shown)
        ask("NotificationAction", 0)
        wait(lambda: window.page is window.runs and isinstance(window.runs.view, ResultView))
        ask("NotificationCloseAll")
        wait(lambda: deletions_done() and not window.findChild(DesktopNotice))
        ((notification,),) = ask("NotificationListHistory")
    assert notification["summary"][1] == bench.runs.get(1).header.title
    assert notification["body"][1] == "Run 1: completed"


@pytest.mark.parametrize("has_bus", [True, False])
def test_a_notice_that_nobody_takes_goes_quietly(window, wait, desktop, monkeypatch, has_bus):
    if not has_bus:
        monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    DesktopNotice(window, "Title", "Body")
    assert window.findChild(DesktopNotice)
    wait(lambda: deletions_done() and not window.findChild(DesktopNotice))


def test_the_secret_service_keeps_a_password_from_one_start_to_the_next(
    bench, desktop, plain_database, monkeypatch
):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    unlocked = ("--foreground", "--unlock", "--components=secrets")
    desktop.start("org.freedesktop.secrets", "gnome-keyring-daemon", *unlocked, feed="login")
    env = desktop.env | {"PGWORKBENCH_HOME": str(bench.home)}

    def app(*arguments, feed=""):
        return run([sys.executable, "-m", "pgworkbench", "servers", *arguments], env=env, feed=feed)

    def entries():
        service = DBusAddress("/org/freedesktop/secrets", "org.freedesktop.secrets")
        service = service.with_interface("org.freedesktop.Secret.Service")
        search = new_method_call(service, "SearchItems", "a{ss}", ({"service": "pgworkbench"},))
        return desktop.bus.send_and_get_reply(search).body[0]

    place = " ".join(f"{key}={value}" for key, value in plain_database.options.items())
    assert app("add", "shop", place, "--read-password", feed=MARKER_PASSWORD).status == 0
    assert len(entries()) == 1
    assert (tested := app("test", "shop")).status == 0, tested.stderr
    assert MARKER_PASSWORD.encode() not in stored_bytes(bench)
    assert app("remove", "shop").status == 0
    assert entries() == []


def test_a_window_is_made_to_fit_its_screen_and_one_that_fits_stays(window):
    room = window.screen().availableGeometry()
    window.resize(room.size() * 2)
    fit_to_screen(window)
    assert room.contains(window.frameGeometry())
    window.setMinimumSize(300, 200)
    window.resize(640, 480)
    fit_to_screen(window)
    assert window.size() == QSize(640, 480)


def test_a_screen_reader_is_told_that_cards_are_buttons_and_which_page_is_shown(window):
    card, page = map(
        QAccessible.queryAccessibleInterface,
        (window.gallery.cards["unique-bloat"], window.rail.buttons["experiments"]),
    )
    assert card.role() == QAccessible.Role.Button
    assert card.text(QAccessible.Text.Name) == "What do failed inserts cost?"
    assert (page.role(), page.state().checked) == (QAccessible.Role.RadioButton, True)


def test_a_screen_reader_gets_no_markup(window, user):
    user.open("unique-bloat")
    interfaces = map(QAccessible.queryAccessibleInterface, window.findChildren(QWidget))
    said = [each.text(QAccessible.Text.Description) for each in interfaces]
    assert "Back to the gallery" in said
    assert [text for text in said if "<p" in text] == []
