"""The menu bar, and with it the keyboard's shortcuts."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from pgworkbench import __version__
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Action
from pgworkbench.gui.kit.dialogs import Dialog, choose_file, choose_files
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.shell.rail import PAGES
from pgworkbench.system.paths import resource

_ABOUT = (
    "Experiments on PostgreSQL servers, with answers that you can defend.\n\n"
    "Under the MIT licence. It is built on Qt, PySide6 and psycopg, which are under the LGPL, and "
    "sets its text in Inter and JetBrains Mono, which are under the Open Font License."
)


def add_menus(
    window: QMainWindow,
    context: AppContext,
    new_experiment: Action,
    open_files: Callable[[Sequence[Path]], None],
) -> None:
    """Fill the window's menu bar. Each action is named by its text, in lower case."""

    def open_experiment(folder: str = "") -> None:
        kinds = "Experiment files (*.toml)"
        dialog = choose_file(window, "Open an experiment", kinds, lambda p: open_files([p]))
        if folder:
            dialog.setDirectory(folder)

    bar = window.menuBar()
    file, view, help_ = (bar.addMenu(title) for title in ("&File", "&View", "&Help"))
    _add(file, "&New experiment", new_experiment, "Ctrl+N")
    _add(file, "&Open an experiment file…", open_experiment, "Ctrl+O")
    _add(file, "Open an &example…", partial(open_experiment, str(resource("examples"))))
    importing = partial(choose_files, window, "Import results", "", open_files)
    _add(file, "&Import results…", importing, "Ctrl+I")
    logs = partial(choose_files, window, "Import logs or SQL files", "", context.import_wanted.emit)
    _add(file, "Import a &workload…", logs, "Ctrl+L")
    file.addSeparator()
    preferences = _add(file, "&Preferences…", partial(_preferences, window, context), "Ctrl+,")
    preferences.setMenuRole(QAction.MenuRole.PreferencesRole)
    _add(file, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
    for number, page in enumerate(PAGES, 1):
        _add(view, f"&{page.capitalize()}", partial(context.open_page, page), f"Ctrl+{number}")
    view.addSeparator()
    _add(view, "&Full screen", partial(_toggle_full_screen, window), "F11")
    _add(help_, "&Manual", partial(_manual, window), "F1")
    _add(help_, "&About", partial(_about, window)).setMenuRole(QAction.MenuRole.AboutRole)


def _add(menu: QMenu, text: str, act: Action, keys: str = "") -> QAction:
    action = menu.addAction(text)
    action.setObjectName(text.replace("&", "").rstrip("…").lower())
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: act())
    return action


def _toggle_full_screen(window: QMainWindow) -> None:
    (window.showNormal if window.isFullScreen() else window.showFullScreen)()


def _preferences(window: QMainWindow, context: AppContext) -> None:
    from pgworkbench.gui.shell.preferences import PreferencesDialog

    PreferencesDialog(window, context).open()


def _manual(window: QMainWindow) -> None:
    from pgworkbench.gui.shell.manual import Manual

    (window.findChild(Manual) or Manual(window)).show()


def _about(window: QMainWindow) -> None:
    dialog = Dialog(window, f"pgworkbench {__version__}", label(_ABOUT, "muted"), action="Close")
    dialog.cancel.hide()
    dialog.open()
