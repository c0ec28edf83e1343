"""Step 2: where to run, with each server's pre-flight result."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QLineEdit, QWidget

from pgworkbench.domain.experiment.search import Search
from pgworkbench.domain.records.servers import Profile, Target
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.dialogs import choose_folder
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, boxed, clear, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import label, plain_caption, set_tooltip
from pgworkbench.gui.servers.editor import add_server
from pgworkbench.gui.servers.labels import label_badge
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.findings import FindingCards
from pgworkbench.servers.conninfo import looks_like_conninfo

_MAJORS = tuple(str(major) for major in range(11, 19))
_LONGEST_CAPTION = 30


class ServersStep(QWidget):
    """`choices` has a button for each target. Later steps ask for what is `still_to_come`."""

    def __init__(
        self,
        context: AppContext,
        draft: Draft,
        preflight: DraftReview,
        still_to_come: Collection[str],
    ) -> None:
        super().__init__()
        self._context, self._draft, self._loads = context, draft, Task(self)
        self.choices: dict[Target, QAbstractButton] = {}
        self._chips, self._saved = FlowLayout(spacing=6), column(spacing=6)
        self.other = QLineEdit(placeholderText="Another version, such as 15.5")
        self.other.setAccessibleName("Another version")
        self.other.returnPressed.connect(self._add_typed)
        folder = icon_button(
            "folder", "Use a folder of PostgreSQL binaries", self._pick_folder, "secondary"
        )
        sandboxes = Card(
            label("Sandboxes", "heading"),
            label(
                "A sandbox is a throwaway server on this machine. It is removed when the run ends.",
                "muted",
            ),
            self._chips,
            row((self.other, 1), button("Add", on_click=self._add_typed), folder),
        )
        self.add = button("Add a server", icon="plus", on_click=self._add_server)
        servers = Card(
            row(label("Your servers", "heading", wrap=False), STRETCH, self.add), self._saved
        )
        own = Card(
            label("Sandboxes", "heading"),
            label(
                "The search starts the sandboxes that it needs. "
                "Name its first and last version in the next step.",
                "muted",
            ),
        )
        left = boxed(column(servers, sandboxes, own, STRETCH, spacing=14))
        left.setFixedWidth(450)
        for card in (sandboxes, servers, own):
            card.setHidden((card is own) != bool(isinstance(draft.experiment, Search)))
        self.findings = FindingCards(preflight, still_to_come=still_to_come)
        right = column(self.findings, STRETCH)
        self.setLayout(column(scrolled(boxed(row(left, (right, 1), spacing=14)))))
        for version in _MAJORS:
            self._chip(Target("sandbox", version))
        draft.edited.connect(self._show_chosen)
        draft.validated.connect(self._show_chosen)
        self._show_chosen()

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        bench = self._context.bench
        self._loads.run(
            lambda: (bench.servers.all(), [k.name for k in bench.sandboxes.kept() if k.running]),
            lambda found: self._list(*found),
        )

    def _list(self, profiles: list[Profile], kept: list[str]) -> None:
        clear(self._saved)
        self.choices = {t: each for t, each in self.choices.items() if t.kind == "sandbox"}
        badges = {name: Badge("kept sandbox") for name in kept}
        badges |= {profile.name: label_badge(profile.label) for profile in profiles}
        unsaved = (
            t.name for t in self._draft.targets if t.kind == "server" and t.name not in badges
        )
        badges |= {name: Badge("not saved") for name in unsaved}
        for name, badge in badges.items():
            # A connection string from a file may hold a password.
            box = QCheckBox(
                plain_caption(_brief("A connection string" if looks_like_conninfo(name) else name))
            )
            self._offer(Target("server", name), box)
            self._saved.addLayout(row(box, STRETCH, badge))
        if not badges:
            self._saved.addWidget(label("You have saved no server yet.", "muted"))
        self._show_chosen()

    def _chip(self, target: Target) -> None:
        chip = button(_brief(target.name))
        set_tooltip(chip, target.name if len(target.name) > _LONGEST_CAPTION else "")
        chip.setAccessibleName(f"Sandbox {target.name}")
        chip.setCheckable(True)
        self._offer(target, chip)
        self._chips.addWidget(chip)

    def _offer(self, target: Target, control: QAbstractButton) -> None:
        self.choices[target] = control
        control.clicked.connect(partial(self._toggle, target))

    def _toggle(self, target: Target, *_: object) -> None:
        chosen = self._draft.targets
        if target in chosen:
            self._draft.set_targets(tuple(each for each in chosen if each != target) or chosen)
        else:
            # The user's first choice takes the place of our suggestion.
            self._draft.set_targets((*self._draft.request.targets, target))

    def _choose(self, target: Target) -> None:
        if target not in self._draft.targets:
            self._toggle(target)

    def _show_chosen(self) -> None:
        for target in self._draft.targets:
            if (
                target.kind == "sandbox"
                and target not in self.choices
                and not isinstance(self._draft.experiment, Search)
            ):
                self._chip(target)
        for target, control in self.choices.items():
            control.setChecked(target in self._draft.targets)

    def _add_typed(self) -> None:
        if version := self.other.text().strip():
            self.other.clear()
            self._choose(Target("sandbox", version))

    def _pick_folder(self) -> None:
        def picked(folder: Path) -> None:
            self._choose(Target("sandbox", str(folder)))

        choose_folder(self, "PostgreSQL binaries", picked)

    def _add_server(self) -> None:
        def added(profile: Profile) -> None:
            self._choose(Target("server", profile.name))
            self._load()

        add_server(self, self._context, added)


def _brief(name: str) -> str:
    return name if len(name) <= _LONGEST_CAPTION else f"{name[:12]}…{name[-16:]}"
