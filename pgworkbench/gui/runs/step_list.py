"""The steps of a run before its first trial, each with its state."""

import time

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.events import Preparing, Progress
from pgworkbench.domain.units import format_wait
from pgworkbench.gui.kit.icons import IconLabel
from pgworkbench.gui.kit.layout import STRETCH, clear, column, row
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.kit.theme import restyle

_MOST_SHOWN = 8


class StepRow(QWidget):
    """One step, with the time that it has taken. No spinner: it would take CPU from a sandbox."""

    def __init__(self, text: str, indent: int = 0) -> None:
        super().__init__()
        self.state, self._began = "ahead", 0.0
        self._icon, self.name = IconLabel("clock", "faint"), ElidedLabel(text, "muted")
        self._note = label(role="caption", wrap=False)
        self.setLayout(row(indent, self._icon, self.name, self._note, STRETCH))

    def begin(self) -> None:
        if self.state == "ahead":
            self.state, self._began = "going", time.monotonic()
            self._icon.set_icon("play", "accent_text")
            restyle(self.name, role="strong")

    def tick(self) -> None:
        if self.state == "going" and (seconds := time.monotonic() - self._began) >= 1:
            self._note.setText(format_wait(seconds))

    def end(self, *, failed: bool = False) -> None:
        if self.state == "going":
            self.tick()
            self.state = "failed" if failed else "done"
            self._icon.set_icon(*(("error", "bad") if failed else ("check", "good")))
            restyle(self.name, role="body")


class StepList(QWidget):
    """The steps so far in `steps`, and in `parts` those that make the present dataset."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[StepRow] = []
        self.parts: list[StepRow] = []
        self._steps, self._parts = column(spacing=10), column(spacing=8)
        self.setLayout(
            column(self._steps, self._parts, StepRow("Run the trials"), STRETCH, spacing=10)
        )

    def show_progress(self, progress: Progress) -> None:
        if not self.steps or self.steps[-1].name.text() != progress.step:
            for each in self.steps[-1:]:
                each.end()
            clear(self._parts)
            self.parts = []
            self.steps.append(step := StepRow(progress.step))
            self._steps.addWidget(step)
            step.begin()
            for old in self.steps[:-_MOST_SHOWN]:
                old.hide()
        for each in (*self.steps[-1:], *self.parts):
            each.tick()

    def show_preparing(self, preparing: Preparing) -> None:
        # Steps of one name that follow each other are one step to the user.
        firsts = [
            at for at, name in enumerate(preparing.steps) if (name,) != preparing.steps[at - 1 : at]
        ]
        if not preparing.done or len(firsts) != len(self.parts):
            clear(self._parts)
            self.parts = [StepRow(preparing.steps[at], indent=24) for at in firsts]
            for each in self.parts:
                self._parts.addWidget(each)
        begun = [part for at, part in zip(firsts, self.parts, strict=True) if at <= preparing.done]
        for each in begun:
            each.begin()
        for each in begun[:-1]:
            each.end()

    def fail(self) -> None:
        """Mark the step that was under way."""
        for each in (*self.steps[-1:], *self.parts):
            each.end(failed=True)
