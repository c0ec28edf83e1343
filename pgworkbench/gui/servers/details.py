"""One saved server: how it is reached, and what a test found there."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QGridLayout, QLayout, QMenu

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.servers import PasswordSource, Profile, Target
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Badge, Banner, Spinner
from pgworkbench.gui.kit.icons import IconLabel
from pgworkbench.gui.kit.layout import STRETCH, boxed, clear, column, divider, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.servers.labels import LABEL_TONES
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.servers.report import ConnectionReport

_COLUMNS = 3
_EXPERIMENTS = {
    "setting-sweep": "Try settings",
    "query-comparison": "Compare indexes or rewrites",
    "version-comparison": "Test an upgrade",
    "migration-check": "Check a migration",
    "capacity-check": "Check its capacity",
    "custom": "Build my own experiment",
}
_SOURCES = {
    PasswordSource.KEYRING: "In the system keyring",
    PasswordSource.ASK: "Asked for when needed",
    PasswordSource.LIBPQ: "Password file, or none",
    PasswordSource.COMMAND: "From a command",
}


class ServerDetails(Card):
    """The card that describes one saved server.

    It tests the server, and leads on to the Monitor and to experiments. The page connects `edit`,
    `duplicate` and `remove`.
    """

    def __init__(self, context: AppContext) -> None:
        super().__init__(margins=(20, 16, 16, 12))
        self._context = context
        self._test = Task(self, context, retry=self.run_test)
        self.profile: Profile | None = None
        self.report: ConnectionReport | None = None
        self._kept: ConnectionReport | None = None
        self.title, self.badge = ElidedLabel(role="heading"), Badge()
        self.test = button("Test", icon="play", on_click=self.run_test)
        self.edit = button("Edit", icon="edit")
        self.duplicate = icon_button("copy", "Duplicate this server")
        self.remove = icon_button("trash", "Remove this server")
        self.statements = button("Show its worst statements", "primary", "monitor", self._monitor)
        self.experiment = button("Run an experiment on it", icon="experiments")
        self.experiment.setMenu(menu := QMenu(self))
        for experiment, text in _EXPERIMENTS.items():
            menu.addAction(text, partial(self._open_wizard, experiment))
        self.banner = Banner()
        self._spinner = Spinner()
        self._route, self._found = column(), column(spacing=14)
        actions = (self._spinner, self.test, self.edit, self.duplicate, self.remove)
        self.body.addLayout(row(self.title, self.badge, STRETCH, *actions))
        self.body.addLayout(row(self.statements, self.experiment, STRETCH))
        content = column(self._route, divider(), self.banner, self._found, STRETCH, spacing=14)
        content.setContentsMargins(0, 6, 4, 4)
        area = scrolled(boxed(content))
        area.setAccessibleName("Details")
        self.body.addWidget(area, 1)
        self._spinner.hide()

    def show_profile(self, profile: Profile) -> None:
        """Show a server. A test's result stays for as long as it is about the same connection."""
        before, self.profile = self.profile, profile
        self.title.setText(profile.name)
        self.badge.set(profile.label.value, LABEL_TONES[profile.label])
        clear(self._route)
        self._route.addLayout(_facts(_route(profile)))
        if self._kept and _connection(self._kept.profile) == _connection(profile):
            self._tested(self._kept)
            self._kept = None
        elif before is None or _connection(before) != _connection(profile):
            self._forget_test()
            hint = "Test it to see its version, the round trip and what this role may do."
            self._found.addWidget(label(hint, "muted"))

    def keep_report(self, report: "ConnectionReport") -> None:
        """Take the result of a test that was made elsewhere, for when its server is shown."""
        self._kept = report

    def run_test(self) -> None:
        if self.profile is None:
            return
        self._forget_test()
        self._spinner.show()
        self._found.addWidget(label("Connecting…", "muted"))
        bench, name = self._context.bench, self.profile.name
        self._test.run_job(
            lambda stop, _: bench.servers.test(name, stop), self._tested, self._failed
        )

    def _monitor(self) -> None:
        if self.profile:
            self._context.open_monitor(self.profile.name)

    def _open_wizard(self, experiment: str) -> None:
        if self.profile:
            targets = (Target("server", self.profile.name),)
            self._context.open_wizard(Request(experiment, {}, targets))

    def _forget_test(self) -> None:
        self._test.abandon()
        self.report = None
        self._spinner.hide()
        self.banner.hide()
        clear(self._found)

    def _tested(self, report: "ConnectionReport") -> None:
        self._forget_test()
        self.report = report
        cautions = report.cautions()
        self.banner.show_message(
            "warn" if cautions else "good", report.summary(), " ".join(cautions)
        )
        self._found.addLayout(_rights(report.rights()))
        if report.missing:
            grants = "\n".join(f"-- {allows}\n{grant}" for allows, grant in report.missing)
            self._found.addWidget(label("An administrator can allow more", "strong"))
            self._found.addWidget(CodeView(grants, name="Grants"))

    def _failed(self, error: WorkbenchError) -> None:
        self._forget_test()
        self.banner.show_error(error)


def _connection(profile: Profile) -> tuple[object, ...]:
    return profile.name, profile.options, profile.ssh_tunnel, profile.password_command


def _route(profile: Profile) -> list[tuple[str, str]]:
    options = profile.options
    unset = "From the service" if "service" in options else "Default"
    facts = [
        ("Service", options.get("service", "")),
        ("Host", options.get("host") or options.get("hostaddr", unset)),
        ("Port", options.get("port", unset)),
        ("Database", options.get("dbname", unset)),
        ("User", options.get("user", unset)),
        ("Password", _SOURCES[profile.password_source]),
        ("TLS mode", options.get("sslmode", unset)),
        ("SSH tunnel", profile.ssh_tunnel),
        ("Its machine, over SSH", profile.ssh_machine),
        ("Restart command", profile.restart_command),
    ]
    return [(caption, value) for caption, value in facts if value]


def _facts(facts: Sequence[tuple[str, str]]) -> QLayout:
    cells = [
        column(label(caption, "caption", wrap=False), ElidedLabel(value), spacing=2)
        for caption, value in facts
    ]
    return _grid(cells, 12)


def _rights(rights: Sequence[tuple[str, bool]]) -> QLayout:
    cells = []
    for right, held in rights:
        words = ElidedLabel(right, "body" if held else "muted")
        words.setAccessibleName(f"{right}: {'yes' if held else 'no'}")
        mark = IconLabel("check", "good") if held else IconLabel("close", "faint")
        cells.append(row(mark, (words, 1)))
    return column(label("What this role may do", "strong"), _grid(cells, 8), spacing=8)


def _grid(cells: Sequence[QLayout], gap: int) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(gap)
    for index, cell in enumerate(cells):
        grid.addLayout(cell, *divmod(index, _COLUMNS))
        grid.setColumnStretch(index % _COLUMNS, 1)
    return grid
