"""The questions that the Workloads page asks, and its advice on logging."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import Duration
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.saved import description_of, notices_of
from pgworkbench.formats.workloads.log_clock import LogFilter
from pgworkbench.formats.workloads.logging_advice import COST, TURN_OFF_SQL, TURN_ON_SQL
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, scrolled
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.wizard.editors import Picker

_PARTS = {
    "database": ("Database", "Any"),
    "user": ("User", "Any"),
    "application": ("Application", "Any"),
    "since": ("From", "The start, or a time such as 09:00"),
    "until": ("Up to", "The end, or a time such as 2026-01-31 10:00"),
}


class LogPartDialog(Dialog):
    """Asks which part of a log to read. `fields` has them by the names of a `LogFilter`."""

    def __init__(self, parent: QWidget, then: Callable[[LogFilter, str | None], object]) -> None:
        self.fields = {name: QLineEdit(placeholderText=text) for name, (_, text) in _PARTS.items()}
        self.prefix = QLineEdit(placeholderText="Found from the file")
        named = {title: self.fields[name] for name, (title, _) in _PARTS.items()}
        form = _form(named | {"log_line_prefix": self.prefix})
        super().__init__(parent, "Import a part of a log", form, action="Import")
        self.setMinimumWidth(520)

        def chosen() -> None:
            wanted = LogFilter(**{name: each.text().strip() for name, each in self.fields.items()})
            then(wanted, self.prefix.text() or None)

        self.accepted.connect(chosen)


class DatabaseDialog(Dialog):
    """Asks which of a log's databases to keep. Cancel keeps them all."""

    def __init__(
        self, parent: QWidget, databases: Sequence[str], then: Callable[[str], object]
    ) -> None:
        self.picker = Picker("Database")
        self.picker.addItems(list(databases))
        why = label(
            "A run has one database, so a workload should be of one. The busiest is first.", "muted"
        )
        super().__init__(
            parent, "This log has several databases", why, self.picker, action="Keep this one"
        )
        self.cancel.setText("Keep all")
        self.accepted.connect(lambda: then(self.picker.currentText()))


class CaptureDialog(Dialog):
    """Asks for a server, and for how long to count its statements."""

    def __init__(
        self, parent: QWidget, servers: Sequence[str], then: Callable[[str, float], object]
    ) -> None:
        self._then, self.server, self.duration = then, Picker("Server"), QLineEdit("60s")
        self.server.addItems(list(servers))
        how = label(
            "It only reads. Weights come from the calls in that time, or with 0 from all that the "
            "server has counted. Values are proposed from the tables.",
            "muted",
        )
        self.banner = Banner()
        form = _form({"Server": self.server, "Count for": self.duration})
        super().__init__(
            parent, "Capture from pg_stat_statements", how, form, self.banner, action="Capture"
        )
        self.setMinimumWidth(520)

    def accept(self) -> None:
        try:
            seconds = Duration().parse(self.duration.text())
        except InputError as error:
            self.banner.show_message("bad", f"The time {error.message}", error.hint)
        else:
            self._then(self.server.currentText(), seconds)
            super().accept()


class NameDialog(Dialog):
    def __init__(self, parent: QWidget, name: str, then: Callable[[str], object]) -> None:
        self.name = QLineEdit(name)
        super().__init__(parent, "Rename the workload", _form({"Name": self.name}), action="Rename")
        self.name.selectAll()
        self.accepted.connect(lambda: then(self.name.text()))


def show_logging_advice(parent: QWidget, lead: str = "") -> None:
    items = (
        label(lead or "A replay, and real values, need a log of every statement.", "prose"),
        label("Turn it on", "strong"),
        CodeView(TURN_ON_SQL, name="SQL that turns logging on"),
        label("What it costs", "strong"),
        label(COST, "prose"),
        label("Turn it off", "strong"),
        CodeView(TURN_OFF_SQL, name="SQL that turns logging off"),
    )
    _show(parent, "Log a server's statements", items, 640)


def show_details(parent: QWidget, workload: SavedWorkload) -> None:
    """Show what became of the lines, and every warning."""
    lines = workload.lines
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in lines.reasons.items() if count)
    ignored = f"{lines.ignored:,} ignored" + (f" ({reasons})" if reasons else "")
    whole = plural(lines.used + lines.ignored + lines.unread, "line")
    account = f"Of {whole}, {lines.used:,} were used, {ignored} and {lines.unread:,} unread."
    facts = f"{description_of(workload)}. {account if lines.used else ''}"
    warnings = [Banner("warn", notice.message) for notice in notices_of(workload)]
    _show(parent, workload.name, [label(facts, "prose"), *warnings], 200 + 70 * len(warnings))


def _show(parent: QWidget, title: str, items: Sequence[QWidget], height: int) -> None:
    dialog = Dialog(
        parent, title, (scrolled(boxed(column(*items, STRETCH, spacing=8))), 1), action="Close"
    )
    dialog.cancel.hide()
    dialog.resize(740, min(height, parent.window().height() - 40))
    dialog.open()


def _form(fields: Mapping[str, QWidget]) -> QFormLayout:
    form = QFormLayout()
    for title, field in fields.items():
        field.setAccessibleName(title)
        form.addRow(label(title, "strong", wrap=False), field)
    return form
