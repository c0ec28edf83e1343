"""An unexpected error gives a report to copy, and the app goes on."""

import platform
import sys
import threading
import traceback
from pathlib import Path
from types import TracebackType
from typing import Self

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtWidgets import QWidget

from pgworkbench import __version__
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.text import label

# Their messages speak of code. Any other may quote a value, and a value may be a password.
_ABOUT_CODE = (AttributeError, ImportError, IndexError, NameError, TypeError, ZeroDivisionError)
_TEXT = (
    "This is a fault in pgworkbench. Your library and any run are unharmed, and you can go on. "
    "The report holds no password, no data and no name of a server."
)


def crash_report(error: BaseException) -> str:
    lines = [f"pgworkbench {__version__}, Python {platform.python_version()}, Qt {qVersion()}"]
    lines.append(f"{platform.system()} {platform.release()} {platform.machine()}")
    for frame in traceback.extract_tb(error.__traceback__)[-30:]:
        lines.append(f"  {'/'.join(Path(frame.filename).parts[-3:])}:{frame.lineno} {frame.name}")
    name = type(error).__name__
    lines.append(f"{name}: {error}" if isinstance(error, _ABOUT_CODE) else name)
    return "\n".join(lines)


class CrashReporter(QObject):
    """A context manager that shows a report for each uncaught exception, from any thread."""

    _happened = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._happened.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def __enter__(self) -> Self:
        self._before = sys.excepthook, threading.excepthook
        sys.excepthook = self._report
        threading.excepthook = lambda args: self._report(args.exc_type, args.exc_value, None)
        return self

    def __exit__(self, *_: object) -> None:
        sys.excepthook, threading.excepthook = self._before

    def _report(
        self, kind: type[BaseException], error: BaseException | None, _: TracebackType | None
    ) -> None:
        report = crash_report(error or kind())
        print(report, file=sys.stderr)
        self._happened.emit(report)

    def _show(self, report: str) -> None:
        from pgworkbench.gui.kit.code import CodeView

        # An error in a timer or a paint event comes again and again.
        if any(each.isVisible() for each in self._window.findChildren(Dialog, "crash")):
            return
        view = CodeView(report, sql=False, max_lines=12, name="Report")
        dialog = Dialog(
            self._window,
            "Something went wrong",
            label(_TEXT, "muted"),
            view,
            action="Copy the report",
        )
        dialog.setObjectName("crash")
        dialog.setMinimumWidth(680)
        dialog.cancel.setText("Close")
        dialog.accepted.connect(view.copy_button.click)
        dialog.open()
