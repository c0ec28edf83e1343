from pgworkbench.domain.records.servers import Profile, ServerLabel
from pgworkbench.gui.servers.form import ServerForm


def test_a_new_servers_label_follows_its_address_until_one_is_chosen(qtbot):
    form = ServerForm(None)
    qtbot.addWidget(form)
    form.set_connection({"host": "prod-db.invalid"}, None)
    assert form.draft().profile.label is ServerLabel.PRODUCTION
    form.set_connection({"host": "products.invalid"}, None)
    assert form.draft().profile.label is ServerLabel.DEVELOPMENT
    form.label.buttons[ServerLabel.DEVELOPMENT].click()
    qtbot.keyClicks(form.fields["name"], "live")
    assert form.draft().profile.label is ServerLabel.DEVELOPMENT


def test_a_saved_server_keeps_its_label(qtbot):
    form = ServerForm(Profile(name="copy of prod", options={"host": "prod.invalid"}))
    qtbot.addWidget(form)
    qtbot.keyClicks(form.fields["dbname"], "live")
    assert form.draft().profile.label is ServerLabel.DEVELOPMENT
