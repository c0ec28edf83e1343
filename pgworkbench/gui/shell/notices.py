"""Telling a user who is looking elsewhere that a run has ended."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QSystemTrayIcon, QWidget

from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.icons import app_icon
from pgworkbench.system.platforms import PLATFORM

if TYPE_CHECKING:
    from pgworkbench.gui.running import Running

_SHOWN_MS = 15_000


def announce_end(window: QWidget, context: AppContext, running: "Running", *, seen: bool) -> None:
    if (run_id := running.run_id) is None:
        return
    heading = f"Run {run_id}: {running.status}"
    if not seen:
        Toast(window, f"{heading}. {running.job.title}", ("Open", lambda: context.open_run(run_id)))
    if window.isActiveWindow() or not context.bench.preferences.notify:
        return
    QApplication.alert(window)

    def show_run() -> None:
        context.open_run(run_id)
        window.activateWindow()

    # The user's title goes where text is plain everywhere; the body is HTML on some desktops.
    if QSystemTrayIcon.isSystemTrayAvailable():
        tray = QSystemTrayIcon(app_icon(), window)
        tray.messageClicked.connect(show_run)
        tray.show()
        tray.showMessage(running.job.title, heading, app_icon(), _SHOWN_MS)
        QTimer.singleShot(_SHOWN_MS, tray, tray.deleteLater)
    elif PLATFORM.has_session_bus:
        from pgworkbench.gui.shell.desktop_notice import DesktopNotice

        DesktopNotice(window, running.job.title, heading).clicked.connect(show_run)
