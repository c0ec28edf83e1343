"""Starting the window."""

import argparse
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from pgworkbench import __version__
from pgworkbench.domain.errors import InputError
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.collector import GarbageCollector
from pgworkbench.gui.kit.icons import app_icon
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.shell.crashes import CrashReporter
from pgworkbench.gui.shell.window import MainWindow
from pgworkbench.system.signals import stop_signals
from pgworkbench.workbench.bench import Workbench

_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def open_window(args: argparse.Namespace, bench: Workbench) -> int:
    touring = args.command == "tour"
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAYS)):
        if not touring:
            # Qt would abort.
            raise InputError("There is no display.", "See `pgworkbench --help` for the commands.")
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    app = QApplication(["pgworkbench"])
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
        window.show()
        window.open_files([Path(file) for file in getattr(args, "files", ())])
        return app.exec()
