"""Starting the window."""

import argparse
import os
import signal
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from pgworkbench import __version__
from pgworkbench.domain.errors import InputError
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.collector import GarbageCollector
from pgworkbench.gui.kit.icons import app_icon
from pgworkbench.gui.kit.screen import fit_every_window, fit_to_screen
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.shell.crashes import CrashReporter
from pgworkbench.gui.shell.window import MainWindow
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.signals import stop_signals
from pgworkbench.workbench.bench import Workbench


class _Application(QApplication):
    # The Finder names a file this way, and not as an argument.
    file_opened = Signal(str)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit(event.file())
        return super().event(event)


def open_window(args: argparse.Namespace, bench: Workbench) -> int:
    touring = args.command == "tour"
    if PLATFORM.lacks_display():
        if not touring:
            # Qt would abort.
            raise InputError("There is no display.", "See `pgworkbench --help` for the commands.")
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    app = _Application(["pgworkbench"])
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("org.pgworkbench.pgworkbench")
    app.setWindowIcon(app_icon())
    GarbageCollector(app, freezes_imports=True)
    theme().apply(getattr(args, "theme", None) or bench.preferences.theme)
    window = MainWindow(AppContext(bench), remembers=not touring)
    for number in stop_signals():
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.stop_and_close))
    if touring:
        from pgworkbench.gui.tour import take_tour

        return take_tour(window, args)
    with CrashReporter(window):
        fit_to_screen(window)
        fit_every_window(app)
        window.show()
        app.file_opened.connect(lambda file: window.open_files([Path(file)]))
        window.open_files([Path(file) for file in getattr(args, "files", ())])
        return app.exec()
