"""How one kept sandbox, and one build, look in their lists."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.units import Unit, format_value
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import STRETCH, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label

if TYPE_CHECKING:
    from pgworkbench.workbench.sandboxes import BuildOnDisk, KeptSandbox


class SandboxCard(Card):
    """One kept sandbox in the list, with its buttons."""

    def __init__(self, sandbox: KeptSandbox) -> None:
        super().__init__(spacing=6)
        self.setAccessibleName(f"Sandbox {sandbox.name}, {sandbox.state}")
        self.state = Badge(sandbox.state, "good" if sandbox.running else "neutral")
        verb = "Stop" if sandbox.running else "Start"
        self.toggle = button(verb, icon="stop" if sandbox.running else "play")
        self.toggle.setAccessibleName(f"{verb} {sandbox.name}")
        self.copy = button("Copy connection string", "ghost", icon="copy")
        self.copy_password = button("Copy password", "ghost", icon="lock")
        self.remove = icon_button("trash", f"Remove {sandbox.name}")
        facts = [
            f"PostgreSQL {sandbox.version}",
            f"{sandbox.host}:{sandbox.port}",
            format_value(sandbox.bytes, Unit.BYTES),
            *(f"{name} = {value}" for name, value in sandbox.settings.items()),
        ]
        self.body.addLayout(row(ElidedLabel(sandbox.name, "heading"), self.state, STRETCH))
        self.body.addWidget(ElidedLabel(" · ".join(facts), "muted"))
        self.body.addSpacing(4)
        self.body.addLayout(
            row(self.toggle, self.copy, self.copy_password, STRETCH, self.remove, spacing=4)
        )


class BuildRow(QWidget):
    """One build in the list. Its `remove` button is None for the machine's own binaries."""

    def __init__(self, build: BuildOnDisk) -> None:
        super().__init__()
        version = label(build.version, "strong", wrap=False)
        version.setMinimumWidth(52)
        line = row(version, (ElidedLabel(build.source, "muted"), 1))
        self.remove = None
        if build.bytes is None:
            line.addWidget(Badge("installed"))
        else:
            self.remove = icon_button("trash", f"Delete the download of {build.version}")
            line.addWidget(label(format_value(build.bytes, Unit.BYTES), "muted", wrap=False))
            line.addWidget(self.remove)
        self.setMinimumHeight(32)
        self.setLayout(line)
