"""The fields that describe one server."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit, QTabWidget, QWidget

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import PasswordSource, Profile, ServerLabel
from pgworkbench.formats.connections.labels import guess_label
from pgworkbench.gui.kit.controls import Segmented, icon_button
from pgworkbench.gui.kit.dialogs import choose_file
from pgworkbench.gui.kit.layout import STRETCH, Item, boxed, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.servers import conninfo
from pgworkbench.workbench.servers import proposed_name

_OPTIONS = ("host", "port", "dbname", "user", "sslrootcert", "sslcert", "sslkey")
_TYPED = (PasswordSource.KEYRING, PasswordSource.ASK)
_SOURCES = {
    PasswordSource.KEYRING: "Save in the system keyring",
    PasswordSource.ASK: "Ask when needed",
    PasswordSource.LIBPQ: "Password file, or none",
    PasswordSource.COMMAND: "Run a command",
}
_SOURCE_NOTES = {
    PasswordSource.KEYRING: "The password goes to the keyring, and into no file of the app's.",
    PasswordSource.ASK: "A password that you type is remembered until you close the app.",
    PasswordSource.LIBPQ: "libpq looks in ~/.pgpass, if the server wants a password at all.",
    PasswordSource.COMMAND: "It prints the password, and is run again for a fresh token.",
}
_TLS_MODES = {
    "": "Default (prefer)",
    "disable": "disable: never encrypt",
    "allow": "allow: encrypt if the server insists",
    "prefer": "prefer: encrypt if the server can",
    "require": "require: always encrypt",
    "verify-ca": "verify-ca: also check the certificate",
    "verify-full": "verify-full: also check the host's name",
}


@dataclass(frozen=True)
class ServerDraft:
    """What the form holds, with its other options not yet parsed."""

    profile: Profile
    other_options: str = field(repr=False)
    password: str | None = field(repr=False)

    def finished(self, names_in_use: Collection[str]) -> Profile:
        """The complete profile, with a proposed name if none was typed.

        Parsing its options takes libpq, so call this off the GUI thread.
        """
        options = self.profile.options
        if self.other_options:
            others, password, notices = conninfo.parse(self.other_options)
            if password or notices:
                raise InputError("The other options take only libpq's keywords, and no password.")
            options = others | options
        name = self.profile.name or proposed_name(options, names_in_use)
        return replace(self.profile, name=name, options=options)


class ServerForm(QTabWidget):
    """The tabs of fields that describe a server.

    `fields` are its lines of text, by libpq's keyword or the profile's field.
    """

    def __init__(self, profile: Profile | None) -> None:
        super().__init__()
        self.tabBar().setAccessibleName("Sections")
        self.fields: dict[str, QLineEdit] = {}
        self._editing = profile is not None
        self._has_keyring = True
        self._names_in_use: Collection[str] = ()
        self.label = Segmented(
            {each: each.value.capitalize() for each in ServerLabel}, name="Label"
        )
        self.source = _choice("Password source", _SOURCES)
        self.sslmode = _choice("TLS mode", _TLS_MODES)
        self._source_note = label(role="caption")
        self._password = boxed(self._text("password", "Password"))
        self._command = boxed(self._text("password_command", "Command"))
        self.fields["password"].setEchoMode(QLineEdit.EchoMode.Password)
        self._add_tab("Connection", *self._connection())
        self._add_tab("TLS", *self._tls())
        self._add_tab("SSH and more", *self._more())
        self.source.currentIndexChanged.connect(self._follow_source)
        # A new server's label follows its name and address, until the user chooses one.
        self._guess: ServerLabel | None = None if profile else self.label.value
        for choice in self.label.buttons.values():
            choice.clicked.connect(self._stop_guessing)
        for key in ("name", "host", "port", "dbname", "other"):
            self.fields[key].textChanged.connect(self._follow_names)
        if profile:
            self._show(profile)
        self._follow_source()

    def draft(self) -> ServerDraft:
        text = {key: line.text().strip() for key, line in self.fields.items()}
        source = PasswordSource(self.source.currentData())
        options = {key: text[key] for key in _OPTIONS} | {"sslmode": self.sslmode.currentData()}
        # Spaces may be part of these.
        options |= {key: self.fields[key].text() for key in ("dbname", "user") if text[key]}
        profile = Profile(
            options={key: value for key, value in options.items() if value},
            label=self.label.value,
            password_source=source,
            name=text["name"],
            password_command=text["password_command"],
            ssh_tunnel=text["ssh_tunnel"],
            ssh_machine=text["ssh_machine"],
            restart_command=text["restart_command"],
        )
        password = self.fields["password"].text() if source in _TYPED else ""
        return ServerDraft(profile, text["other"], password or None)

    def set_connection(self, options: Mapping[str, str], password: str | None) -> None:
        others = dict(options)
        for key in _OPTIONS:
            self.fields[key].setText(others.pop(key, ""))
        _select(self.sslmode, others.pop("sslmode", ""))
        self.fields["other"].setText(conninfo.format_conninfo(others))
        self.fields["password"].setText(password or "")
        if password and self.source.currentData() not in _TYPED:
            _select(
                self.source, PasswordSource.KEYRING if self._has_keyring else PasswordSource.ASK
            )
        for line in self.fields.values():
            line.setCursorPosition(0)

    def set_has_keyring(self, has_keyring: bool) -> None:
        self._has_keyring = has_keyring
        if not (has_keyring or self._editing) and self.source.currentIndex() == 0:
            _select(self.source, PasswordSource.ASK)
        self._follow_source()

    def set_names_in_use(self, names: Collection[str]) -> None:
        self._names_in_use = names
        self._follow_names()

    def _show(self, profile: Profile) -> None:
        for key in ("name", "password_command", "ssh_tunnel", "ssh_machine", "restart_command"):
            self.fields[key].setText(getattr(profile, key))
        self.label.set_value(profile.label)
        _select(self.source, profile.password_source)
        self.set_connection(profile.options, None)
        self.fields["password"].setPlaceholderText("Unchanged")

    def _follow_names(self) -> None:
        text = {key: line.text() for key, line in self.fields.items()}
        address = {key: text[key].strip() for key in ("host", "port", "dbname")}
        has_address = address["host"] or address["dbname"]
        name = proposed_name(address, self._names_in_use) if has_address else "Optional"
        self.fields["name"].setPlaceholderText(name)
        if self.label.value is self._guess:
            service = re.search(r"\bservice\s*=\s*(\S+)", text["other"])
            self._guess = guess_label(text, text["name"], service[1] if service else "")
            self.label.set_value(self._guess)

    def _stop_guessing(self) -> None:
        self._guess = None

    def _follow_source(self) -> None:
        source = PasswordSource(self.source.currentData())
        self._command.setVisible(source is PasswordSource.COMMAND)
        self._password.setVisible(source is not PasswordSource.COMMAND)
        self._password.setEnabled(source in _TYPED)
        if source in _TYPED and not self._has_keyring:
            note = "There is no system keyring here, so a password lasts until you close the app."
        else:
            note = _SOURCE_NOTES[source]
        self._source_note.setText(note)

    def _connection(self) -> list[Item]:
        name = self._text("name", "Name", "Optional")
        host = self._text("host", "Host", "A name, an address or a socket's folder")
        port = self._text("port", "Port", "5432")
        database = self._text("dbname", "Database", "The same as the user")
        user = self._text("user", "User", "Your login name")
        source = _captioned("Password source", self.source)
        return [
            row((name, 1), _captioned("Label", self.label), spacing=12),
            row((host, 4), (port, 1), spacing=12),
            row((database, 1), (user, 1), spacing=12),
            row((source, 1), (self._password, 1), (self._command, 2), spacing=12),
            self._source_note,
        ]

    def _tls(self) -> list[Item]:
        return [
            _captioned("Mode", self.sslmode),
            self._file("sslrootcert", "Root certificate", "~/.postgresql/root.crt, or: system"),
            self._file("sslcert", "Client certificate", "Only if the server asks for one"),
            self._file("sslkey", "Client key"),
            label("For an encrypted key, give its passphrase as the password.", "caption"),
        ]

    def _more(self) -> list[Item]:
        return [
            self._text(
                "ssh_tunnel", "SSH tunnel through", "user@bastion, or a Host of your config"
            ),
            self._text("ssh_machine", "The server's machine, to read its memory", "user@host"),
            self._text("restart_command", "Restart command", "For settings that need a restart"),
            self._text("other", "Other options of libpq", "target_session_attrs=read-write"),
            label("The system's ssh is used, with your keys, agent and jump hosts.", "caption"),
        ]

    def _add_tab(self, title: str, *items: Item) -> None:
        self.addTab(boxed(column(*items, STRETCH, spacing=10, margins=(0, 14, 0, 0))), title)

    def _line(self, key: str, caption: str, placeholder: str) -> QLineEdit:
        line = self.fields[key] = QLineEdit()
        line.setAccessibleName(caption)
        line.setPlaceholderText(placeholder)
        return line

    def _text(self, key: str, caption: str, placeholder: str = "") -> QLayout:
        return _captioned(caption, self._line(key, caption, placeholder))

    def _file(self, key: str, caption: str, placeholder: str = "") -> QLayout:
        line = self._line(key, caption, placeholder)

        def chosen(path: Path) -> None:
            line.setText(str(path))

        browse = icon_button(
            "folder",
            f"Choose the {caption.lower()}",
            lambda: choose_file(self, caption, "", chosen),
            "secondary",
        )
        return _captioned(caption, row((line, 1), browse))


def _captioned(caption: str, control: QWidget | QLayout) -> QLayout:
    layout = column(label(caption, "muted", wrap=False), control, spacing=4)
    layout.setAlignment(Qt.AlignmentFlag.AlignTop)
    return layout


def _choice(name: str, choices: Mapping[str, str] | Mapping[PasswordSource, str]) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    for value, caption in choices.items():
        box.addItem(caption, str(value))
    return box


def _select(box: QComboBox, value: str) -> None:
    box.setCurrentIndex(box.findData(str(value)))
