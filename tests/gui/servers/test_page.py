import socket
from urllib.parse import quote, urlencode

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QLineEdit

from pgworkbench.domain.records.servers import PasswordSource, Profile, ServerLabel, Target
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.servers.editor import ServerEditor
from pgworkbench.gui.servers.importer import ImportDialog
from pgworkbench.gui.servers.page import ServersPage
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.gui.tasks.password import PasswordDialog
from tests.support.postgres import MARKER_PASSWORD


@pytest.fixture
def settle(qtbot):
    def settle():
        qtbot.waitUntil(dispatcher.idle, timeout=60_000)
        # A layout shows the widgets that it was given only on the next turn of the event loop.
        QApplication.sendPostedEvents()

    return settle


@pytest.fixture
def context(qapp, bench):
    return AppContext(bench)


@pytest.fixture
def page(qtbot, context, settle):
    page = ServersPage(context)
    qtbot.addWidget(page)
    page.resize(1100, 720)
    page.show()
    settle()
    yield page
    settle()


@pytest.fixture
def press(settle):
    def press(button, *, opens=None):
        window = button.window()
        button.click()
        settle()
        return opens and shown(window, opens)

    return press


@pytest.fixture
def save(bench, context, settle):
    def save(name, options, password=None, **fields):
        bench.servers.add(Profile(name=name, options=options, **fields), password)
        context.servers_changed.emit()
        settle()

    return save


@pytest.fixture
def closed_port():
    """A port of ours, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield str(held.getsockname()[1])


def shown(parent, kind):
    (dialog,) = [found for found in parent.findChildren(kind) if found.isVisible()]
    return dialog


def names(page):
    return [page.list.item(row).text() for row in range(page.list.count())]


def test_a_pasted_string_is_tested_and_saved_with_its_password_hidden(
    page, press, settle, bench, plain_database, memory_keyring, qtbot, context
):
    assert page.empty.isVisible()
    editor = press(page.add_button, opens=ServerEditor)
    QApplication.clipboard().setText(f"{plain_database.conninfo} connect_timeout=30")
    editor.paste.paste()
    settle()
    fields = editor.form.fields
    assert (editor.paste.text(), fields["other"].text()) == ("", "connect_timeout=30")
    assert fields["password"].text() == MARKER_PASSWORD
    assert not any(MARKER_PASSWORD in line.displayText() for line in editor.findChildren(QLineEdit))
    qtbot.keyClicks(fields["name"], "-a <b>&b</b> 100%")
    editor.form.label.buttons[ServerLabel.PRODUCTION].click()
    press(editor.test)
    assert editor.banner.message.text().startswith("Connected to PostgreSQL 17")
    assert bench.servers.all() == []
    with qtbot.waitSignal(context.servers_changed):
        press(editor.ok)
    (saved,) = bench.servers.all()
    assert saved.options == plain_database.options | {"connect_timeout": "30"}
    assert (saved.label, saved.password_source) == (ServerLabel.PRODUCTION, PasswordSource.KEYRING)
    assert list(memory_keyring.entries.values()) == [MARKER_PASSWORD]
    assert names(page) == [page.details.title.text()] == ["-a <b>&b</b> 100%"]
    assert page.details.badge.property("tone") == "bad"


def test_a_pasted_uri_and_one_click_save_a_server_that_leads_on(
    page, press, settle, bench, plain_database, qtbot, context
):
    options = plain_database.options
    editor = press(page.add_button, opens=ServerEditor)
    QApplication.clipboard().setText(
        f"postgresql://?{urlencode(options)}&password={quote(MARKER_PASSWORD)}"
    )
    editor.paste.paste()
    press(editor.ok)
    (saved,) = bench.servers.all()
    assert (saved.name, saved.password_source) == (options["dbname"], PasswordSource.ASK)
    assert page.details.banner.message.text().startswith("Connected to PostgreSQL 17")
    assert bench.servers.test(saved.name).capabilities.role == options["user"]
    with qtbot.waitSignal(context.monitor_wanted) as wanted:
        page.details.statements.click()
    assert wanted.args == [saved.name]
    requests = []
    context.wizard_wanted.connect(requests.append)
    for action in page.details.experiment.menu().actions():
        action.trigger()
    assert {each.targets for each in requests} == {(Target("server", saved.name),)}
    assert len({find_experiment(each.experiment).id for each in requests}) == 6


def test_a_typed_uri_fills_the_form_and_a_failed_test_loses_nothing(
    page, press, settle, bench, qtbot, closed_port
):
    editor = press(page.add_button, opens=ServerEditor)
    qtbot.keyClicks(editor.paste, f"postgresql://app:secret@127.0.0.1:{closed_port}/shop")
    settle()
    fields = editor.form.fields
    assert (fields["port"].text(), fields["name"].placeholderText()) == (closed_port, "shop")
    qtbot.keyClicks(fields["user"], "my_")
    press(editor.ok)
    assert (editor.banner.action.text(), bench.servers.all()) == ("Save anyway", [])
    assert (editor.paste.text(), fields["password"].text()) == ("", "secret")
    press(editor.banner.action)
    (saved,) = bench.servers.all()
    assert (saved.name, saved.options["user"]) == ("shop", "my_app")
    assert page.details.report is None


def test_a_hanging_test_need_not_be_waited_for(page, press, bench, qtbot):
    editor = press(page.add_button, opens=ServerEditor)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        editor.paste.setText(f"host=127.0.0.1 port={mute.getsockname()[1]} connect_timeout=600")
        editor.ok.click()
        qtbot.waitUntil(editor.banner.action.isVisible, timeout=60_000)
        press(editor.banner.action)
    assert len(bench.servers.all()) == 1


def test_an_error_keeps_the_form_as_it_was(page, press, save, qtbot, closed_port):
    save("taken", {"host": "127.0.0.1"})
    editor = press(page.add_button, opens=ServerEditor)
    assert editor.form.source.currentData() == PasswordSource.ASK  # There is no keyring.
    fields = editor.form.fields
    typed = {"name": "taken", "host": "127.0.0.1", "port": "99999", "dbname": "taken"}
    for key, text in typed.items():
        qtbot.keyClicks(fields[key], text)
    press(editor.ok)
    assert "port must be a number" in editor.banner.message.text()
    assert editor.banner.action.isHidden()
    fields["port"].setText(closed_port)
    press(editor.ok)
    press(editor.banner.action)
    assert "already saved" in editor.banner.message.text()
    fields["name"].clear()
    press(editor.ok)
    press(editor.banner.action)
    assert names(page) == [f"127.0.0.1:{closed_port}/taken", "taken"]
    assert page.details.title.text() == names(page)[0]


def test_a_test_asks_for_the_password_and_then_shows_the_grants(page, press, save, plain_database):
    save("plain", plain_database.options)
    for password, words in (("wrong", "needs a password"), (MARKER_PASSWORD, "did not accept")):
        if password == "wrong":
            press(page.details.test)
        dialog = shown(page, PasswordDialog)
        assert any(words in label.text() for label in dialog.findChildren(QLabel))
        assert not dialog.keep.isVisible()
        dialog.field.setText(password)
        press(dialog.ok)
    assert page.details.report.capabilities.role == plain_database.options["user"]
    assert "GRANT pg_read_all_stats" in shown(page.details, CodeView).toPlainText()


def test_a_password_that_was_asked_for_can_go_to_the_keyring(
    page, press, save, bench, plain_database, memory_keyring
):
    save("plain", plain_database.options, password_source=PasswordSource.ASK)
    dialog = press(page.details.test, opens=PasswordDialog)
    dialog.field.setText(MARKER_PASSWORD)
    assert dialog.keep.isVisible()
    dialog.keep.click()
    press(dialog.ok)
    assert bench.servers.has_password(bench.servers.get("plain"))
    assert page.details.report is not None


def test_editing_changes_only_what_was_touched(page, press, save, bench, certificates, closed_port):
    options = {"host": "127.0.0.1", "dbname": " a b", "sslmode": "verify-ca", "options": "-c a='1'"}
    options["port"], jump = closed_port, f"me@127.0.0.1:{closed_port}"
    extras = {"ssh_tunnel": jump, "ssh_machine": jump, "restart_command": "true"}
    token = {"password_source": PasswordSource.COMMAND, "password_command": "echo token"}
    save("old", options, label=ServerLabel.TEST, **extras, **token)
    editor = press(page.details.edit, opens=ServerEditor)
    editor.form.fields["name"].setText("new")
    press(editor.ok)  # A new name needs no test.
    editor = press(page.details.edit, opens=ServerEditor)
    editor.form.setCurrentIndex(1)
    (browse,) = [
        button
        for button in editor.form.findChildren(type(editor.ok))
        if button.accessibleName() == "Choose the root certificate"
    ]
    chooser = press(browse, opens=QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(certificates.root)
    chooser.accept()
    press(editor.ok)
    press(editor.banner.action)
    options["sslrootcert"] = certificates.root
    assert bench.servers.all() == [
        Profile(name="new", options=options, label=ServerLabel.TEST, **extras, **token)
    ]


def test_duplicate_search_and_remove(page, press, save, qtbot):
    save("shop", {"host": "127.0.0.1"})
    press(page.details.duplicate)
    assert (names(page), page.details.title.text()) == (["shop", "shop copy"], "shop copy")
    qtbot.keyClicks(page.search, "COPY")
    qtbot.waitUntil(lambda: names(page) == ["shop copy"], timeout=60_000)
    press(press(page.details.remove, opens=Dialog).cancel)
    assert names(page) == ["shop copy"]
    press(press(page.details.remove, opens=Dialog).ok)
    assert names(page) == ["shop"]
    press(press(page.details.remove, opens=Dialog).ok)
    assert page.empty.isVisible()


def test_choosing_another_server_abandons_a_hanging_test(page, save, settle, qtbot):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        options = {"host": "127.0.0.1", "port": str(mute.getsockname()[1])}
        save("a", options | {"connect_timeout": "600"})
        save("b", options)
        page.details.test.click()
        with mute.accept()[0]:
            qtbot.keyClick(page.list, Qt.Key.Key_Down)
            settle()
    assert page.details.title.text() == "b"
    assert not page.details.banner.isVisible()


def test_an_import_is_previewed_and_adds_what_is_ticked(page, press, settle, bench, tmp_path):
    file = tmp_path / "services"
    file.write_text("[one]\nhost=one.invalid\npassword=x\n[two]\nhost=two.invalid\n")
    page.import_file(file)
    settle()
    dialog = shown(page, ImportDialog)
    assert (dialog.ok.text(), bench.servers.all()) == ("Import 2 servers", [])
    dialog.list.item(0).setCheckState(Qt.CheckState.Unchecked)
    press(dialog.ok)
    assert names(page) == ["two"]
    page.import_file(file)
    settle()
    assert [each.profile.name for each in shown(page, ImportDialog).chosen()] == ["one"]


def test_a_broken_file_is_refused_with_its_line(page, settle, bench, tmp_path):
    (tmp_path / "services").write_text("[one]\nhost=one.invalid\n[two]\nport = 1\n")
    page.import_file(tmp_path / "services")
    settle()
    assert any("line 4" in label.text() for label in shown(page, Dialog).findChildren(QLabel))
    assert bench.servers.all() == []
