"""The panel beside the list: the selected runs, and what can be done with them."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton

from pgworkbench.domain.records.runs import RunHeader
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import ButtonStyle, button, icon_button
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.library.labels import Labels

_HINTS = {
    False: "Select a run to label it or run it again, or several to compare them.",
    True: "Select the runs that you want back.",
}


class Details(Card):
    """The panel that describes the selected runs.

    `buttons` has one for each of the page's actions, by the action's name.
    """

    def __init__(self, context: AppContext, actions: Mapping[str, QAction]) -> None:
        self.heading = ElidedLabel(role="heading")
        self.answer = label(role="muted", selectable=True)
        self.answer.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.labels = Labels(context)
        self._actions = actions
        self.buttons: dict[str, QPushButton] = {
            name: icon_button(picture, actions[name].text(), actions[name].trigger)
            for name, picture in (("star", "star"), ("delete", "trash"))
        }
        answer = scrolled(boxed(column(self.answer, STRETCH, spacing=0)))
        answer.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        super().__init__(
            row((self.heading, 1), *self.buttons.values(), spacing=0),
            (answer, 4),
            (self.labels, 5),
            row(self._button("open", "primary"), self._button("restore", "primary")),
            row(self._button("rerun"), self._button("change", text="With changes")),
            row(self._button("compare"), self._button("trend")),
            spacing=8,
        )
        self.setFixedWidth(312)

    def show_runs(self, headers: Sequence[RunHeader], *, deleted: bool) -> None:
        if len(headers) == 1:
            (header,) = headers
            versions = f" · PostgreSQL {', '.join(header.versions)}" if header.versions else ""
            self.heading.setText(f"Run {header.id}")
            self.answer.setText(
                f"{header.conclusion[:2000]}\n\n{header.experiment}{versions}".strip()
            )
            self.labels.show_run(header)
        elif headers:
            self.heading.setText(f"{len(headers):,} runs")
            self.answer.setText("" if deleted else "The oldest is the baseline of a comparison.")
        else:
            self.heading.setText("No run selected")
            self.answer.setText(_HINTS[deleted])
        self.labels.setVisible(len(headers) == 1 and not deleted)
        for name, each in self.buttons.items():
            each.setVisible(self._actions[name].isEnabled())
        self.buttons["star"].setIcon(self._actions["star"].icon())
        self.buttons["star"].setAccessibleName(self._actions["star"].text())

    def _button(self, name: str, kind: ButtonStyle = "secondary", text: str = "") -> QPushButton:
        action = self._actions[name]
        made = self.buttons[name] = button(
            text or action.text(), kind, action.data(), action.trigger
        )
        return made
