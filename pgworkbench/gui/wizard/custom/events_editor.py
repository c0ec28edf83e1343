"""The editor of events."""

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.custom_kinds import SessionEvents
from pgworkbench.domain.workload.session_events import SessionEvent
from pgworkbench.gui.kit.layout import STRETCH, row
from pgworkbench.gui.wizard.custom.entries import Entry, EntryList

_BEGINS = {"at": "Begins after", "at_step": "Begins before step"}
_ENDS = {"": "Ends with its SQL", "until": "Stays open until", "until_step": "Stays until step"}
_EXAMPLES = {"at": "2s", "at_step": "3", "until": "5s", "until_step": "6"}


class EventEntry(Entry):
    """An event's name, its SQL, and when it begins and ends."""

    def __init__(self) -> None:
        super().__init__("event")
        self.name = self.line("Name of the event", "Name")
        self.begins, self.at = self.picker("How it begins", _BEGINS), self.line("Start", width=56)
        self.ends, self.until = self.picker("How it ends", _ENDS), self.line("End", width=56)
        self.sql = self.sql_editor("SQL of the event", "BEGIN; SELECT …, or CREATE INDEX …")
        when = row(self.begins, self.at, 8, self.ends, self.until, STRETCH)
        self.frame(row((self.name, 1), self.remove), self.sql, when)
        for picker in (self.begins, self.ends):
            picker.currentIndexChanged.connect(self._show_examples)
        self._show_examples()

    def raw(self) -> dict[str, object] | None:
        if not self.sql.raw().strip():
            return None
        raw: dict[str, object] = {"name": self.name.text(), "sql": self.sql.raw()}
        # An empty field means what it shows in grey.
        for picker, field in ((self.begins, self.at), (self.ends, self.until)):
            if key := picker.currentData():
                raw[key] = field.text().strip() or _EXAMPLES[key]
        return raw

    def show_value(self, value: SessionEvent) -> None:
        (raw,) = SessionEvents().dump((value,))
        self.name.setText(value.name)
        self.sql.show_text(value.script.sql)
        for picker, field in ((self.begins, self.at), (self.ends, self.until)):
            for key in (key for key in raw if picker.findData(key) >= 0):
                picker.setCurrentIndex(picker.findData(key))
                field.setText(str(raw[key]))

    def show_problem(self, problem: WorkbenchError | None) -> None:
        self.sql.title = self.name.text().strip()
        self.sql.show_problem(problem)

    def begin(self, number: int) -> None:
        self.name.setText(f"Event {number}")
        self.sql.editor.setFocus()

    def _show_examples(self) -> None:
        self.at.setPlaceholderText(_EXAMPLES[self.begins.currentData()])
        self.until.setPlaceholderText(_EXAMPLES.get(self.ends.currentData(), ""))
        self.until.setVisible(bool(self.ends.currentData()))


class EventsEditor(EntryList[EventEntry]):
    def __init__(self) -> None:
        super().__init__("Add an event", EventEntry)
