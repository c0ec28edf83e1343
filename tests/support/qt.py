"""A pytest plugin for Qt tests.

They need no display, have the theme, and collect garbage as the app does. One that leaves a widget
behind fails.
"""

import gc
import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

# What the offscreen platform says of things that only a window manager can do.
_OFFSCREEN = r"This plugin does not support (propagateSizeHints|raise|grabbing|setting window)"
# And, on Windows, of a folder of fonts that we do not need.
_OFFSCREEN += "|QFontDatabase: Cannot find font directory"


def pytest_collection_modifyitems(items):
    for item in items:
        if _uses_qt(item):
            item.add_marker(pytest.mark.qt_log_ignore(_OFFSCREEN, extend=True))


def pytest_collection_finish():
    # What is imported stays, so the collection after each test need not go through it.
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _qt(request, no_thread_left):
    """It asks for `no_thread_left`, so that threads are counted once the widgets are gone."""
    if not _uses_qt(request):
        yield
        return
    app = request.getfixturevalue("qapp")
    from pgworkbench.gui.kit.collector import GarbageCollector
    from pgworkbench.gui.kit.theme import theme

    theme().apply("light")
    collector = GarbageCollector()
    before = app.topLevelWidgets()
    yield
    _carry_out_deletions()
    # Before automatic collection is back, and a later test's thread finds these widgets.
    gc.collect()
    collector.stop()
    _fail_for([widget for widget in app.topLevelWidgets() if widget not in before])


def _fail_for(leftovers):
    """They are deleted, so that they take no focus or event from a later test."""
    names = [f'{type(widget).__name__} "{widget.windowTitle()}"' for widget in leftovers]
    for widget in leftovers:
        widget.deleteLater()
    _carry_out_deletions()
    if names:
        pytest.fail(f"The test left widgets behind: {', '.join(sorted(names))}.", pytrace=False)


def _carry_out_deletions():
    from PySide6.QtCore import QCoreApplication, QEvent

    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def _uses_qt(test):
    return bool({"qtbot", "qapp"} & set(getattr(test, "fixturenames", ())))
