import secrets
import threading
import zipfile

import pytest

from pgworkbench.domain.errors import PasswordNeeded
from pgworkbench.domain.records.servers import Target
from pgworkbench.monitor.statements import labels
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import BRIEF, run_experiment, stored_bytes
from tests.support.monitored import LOOKUP, ORM, PRELOADED, SHOP, eventually, look_up
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import MARKER_PASSWORD, Database, superuser
from tests.support.servers import save_server


@pytest.fixture
def start(bench):
    recordings = []

    def start(database):
        recordings.append(bench.monitor.start(save_server(bench, database), interval=0.05))
        return recordings[-1]

    yield start
    for recording in recordings:
        recording.stop(wait=60)


def rates(recording):
    return [series for series in recording.report().findings.series if series.name == "tps"]


def test_a_recording_is_saved_with_its_series_charts_and_tables(bench, start, shop, cli, tmp_path):
    recording = start(shop)
    with shop.connect() as connection:
        look_up(connection, 30)
    eventually(lambda: [each for each in recording.report().top() if each.calls == 30])
    recording.stop(wait=60)
    run = bench.runs.get(bench.monitor.save(recording))
    assert (run.header.experiment, run.header.servers) == ("monitor", ("shop",))
    assert {"tps", "connections", "active", "database_size"} <= {each.name for each in run.series}
    assert [chart.name for chart in run.outcome.charts] == ["tps", "statements", "relations"]
    assert (run.outcome.tables[0].rows[0][0], run.outcome.tables[0].rows[0][3]) == (LOOKUP, 30)
    assert cli("export", run.header.id, "--out", tmp_path / "tps.svg").status == 0


def test_statements_that_begin_alike_are_told_apart_also_when_saved(bench, start, shop):
    recording = start(shop)
    shop.run(f"{ORM}id = 1; {ORM}pg_sleep(0.05) IS NOT NULL /* for Zebra */")
    eventually(lambda: len(recording.report().top()) == 2)
    report = recording.report()
    shown = labels(sorted(each.text for each in report.top()))
    assert shown == [
        "SELECT tag.id … WHERE id = $1",
        "SELECT tag.id … WHERE pg_sleep($1) IS NOT NULL /* for Zebra */",
    ]
    outcome = bench.runs.get(bench.monitor.save(recording)).outcome
    expected = {shown[0]: "id = $1", shown[1][:-16]: "pg_sleep($1) IS NOT NULL"}
    assert {row[0]: row[-1].removeprefix(ORM) for row in outcome.tables[0].rows} == expected
    assert set(next(c for c in outcome.charts if c.name == "statements").categories) == set(
        expected
    )
    assert str(report.top()[0].queryid).encode() not in stored_bytes(bench)


def test_stop_leaves_no_session_and_no_thread(start, shop):
    start(shop).stop(wait=60)
    ours = "SELECT FROM pg_stat_activity WHERE application_name = 'pgworkbench monitor'"
    with shop.connect() as connection:
        eventually(lambda: not connection.execute(ours).rowcount)
    assert "monitor" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.slow
def test_it_goes_on_after_a_restart_with_a_gap(start, builds):
    with Sandbox(builds.get("17"), settings={"fsync": "off"}) as sandbox:
        recording = start(superuser(sandbox))
        eventually(lambda: rates(recording))
        sandbox.shut_down(immediate=True)
        eventually(lambda: recording.report().trouble)
        sandbox.start()
        eventually(lambda: len(rates(recording)) > 1)
        report = recording.report()
    assert report.trouble is None
    assert report.findings.marks[0].label == "no connection"


def test_a_wrong_password_is_raised_at_the_start(start, shop):
    with pytest.raises(PasswordNeeded):
        start(Database(shop.options, "wrong"))


def test_a_plain_role_is_told_what_it_cannot_see(start, plain_database):
    report = start(plain_database).report()
    assert "GRANT pg_read_all_stats" in report.blind_spot.hint
    assert "Active sessions of this role" in [kind.label for kind in report.spec.series]
    assert len(report.as_run().outcome.warnings) == 2


def test_top_statements_are_runnable_totals(bench, shop):
    with shop.connect() as connection:
        look_up(connection, 4)
        connection.execute("SELECT pg_sleep(1)")
    name = save_server(bench, shop)
    bench.monitor.top_statements(name, 10)
    found = {each.text.split()[1]: each for each in bench.monitor.top_statements(name, 10)}
    assert set(found) == {"pg_sleep($1)", "INTO", "body"}
    assert found["body"].calls == 4
    assert found["pg_sleep($1)"].mean_ms >= 1000
    assert len(bench.monitor.top_statements(name, 1)) == 1


def exported(bench, run_id, folder, **options):
    """The text of every format that holds a recording's tables."""
    text = ""
    for kind in ("json", "md"):
        text += bench.exports.export(run_id, folder / f"a.{kind}", scale=0.1, **options)[
            0
        ].read_text()
    with zipfile.ZipFile(bench.exports.export(run_id, folder / "a.pgwb", **options)[0]) as bundle:
        return text + bundle.read("run.json").decode()


def listed(recording, window=None):
    return {each.text for each in recording.report(window).findings.statements}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["13", "18"])
def test_no_value_of_a_statement_is_stored_or_exported(bench, start, builds, tmp_path, version):
    commands = [
        "CALL pay(987654321, 'Zebra')",
        "SET application_name = 'Zebra'",
        "ALTER DATABASE postgres SET app.tenant = Zebra",
        "CREATE TABLE card (n bigint DEFAULT 987654321)",
        "DO $$ BEGIN PERFORM 987654321; END $$",
        "SELECT id /* asked by Zebra */ FROM tag",
        *("BEGIN", "SAVEPOINT Zebra", "COMMIT"),
    ]
    with Sandbox(builds.get(version), settings=PRELOADED) as sandbox:
        with superuser(sandbox).connect() as connection:
            connection.execute(f"{SHOP} CREATE PROCEDURE pay(bigint, text) AS '' LANGUAGE sql")
            recording = start(superuser(sandbox))
            for command in commands:
                connection.execute(command)
            look_up(connection, 1)
        eventually(lambda: LOOKUP in listed(recording, 3600))
        recording.stop(wait=60)
    text = exported(bench, bench.monitor.save(recording), tmp_path, masked=False)
    text += stored_bytes(bench).decode(errors="replace")
    assert len(listed(recording, 3600)) == 6
    assert "CALL pay(" in text
    assert [value for value in ("987654321", "zebra") if value in text.lower()] == []


def test_a_masked_recording_names_none_of_pgbouncers_users(bench, start, monitored, shop, tmp_path):
    users = (f"clerk_{secrets.token_hex(4)}", "app")
    with shop.connect() as admin, PgBouncer(monitored) as pooler:
        for user in users:
            admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{MARKER_PASSWORD}'")
            theirs = Database(shop.options | {"user": user}, MARKER_PASSWORD)
            pooler.pooled(theirs).connect().close()
        recording = start(pooler.console)
        recording.stop(wait=60)
        admin.execute(f"DROP ROLE {', '.join(users)}")
    run_id = bench.monitor.save(recording)
    for masked in (True, False):
        text = exported(bench, run_id, tmp_path, masked=masked)
        assert [users[0] in text, '"app"' in text] == [not masked] * 2


def test_a_servers_own_words_are_shown_but_not_stored(bench, start, shop):
    with shop.connect() as connection:
        connection.execute(
            """CREATE OR REPLACE FUNCTION pg_stat_statements_info(
                OUT dealloc bigint, OUT stats_reset timestamptz
            ) AS $$ SELECT 'Zebra'::text::bigint, now() $$ LANGUAGE sql"""
        )
    recording = start(shop)
    assert "Zebra" in recording.report().findings.problems["statements"].explanation
    (warning,) = bench.runs.get(bench.monitor.save(recording)).outcome.warnings
    assert "22P02" in warning.message
    assert b"Zebra" not in stored_bytes(bench)


@pytest.mark.slow
def test_what_runs_and_their_pg_dump_sent_is_not_offered(bench, start, shop):
    name = save_server(bench, shop, "source")
    with shop.connect() as connection:
        connection.execute("CREATE SEQUENCE number; SELECT pg_stat_statements_reset()")
        look_up(connection, 1)
    values = BRIEF | {"settings": {}, "scripts": "SELECT id FROM tag"}
    run_experiment(bench, "setting-sweep", Target("server", name), data="clone", **values)
    run_experiment(bench, "client-scaling", Target("server", name), clients=[1], scale=1, **BRIEF)
    assert [each.text for each in bench.monitor.top_statements(name, 500)] == [LOOKUP]
    assert listed(start(shop)) == {LOOKUP}


def test_only_statements_of_this_database_and_its_own_schemas_are_offered(bench, start, shop):
    with shop.connect() as connection:
        connection.execute("CREATE SCHEMA pgwb_1; CREATE TABLE pgwb_1.item (n int)")
        connection.execute("CREATE TABLE pg_search_documents (); CREATE TEMP TABLE basket ()")
        connection.execute("SELECT pg_stat_statements_reset(); SET search_path = pgwb_1, public")
        for table in ("item", "pgwb_1.item WHERE n > 0", "pg_search_documents", "basket"):
            connection.execute(f"SELECT FROM {table}")
        connection.execute("WITH t AS (SELECT FROM tag AS a FOR UPDATE OF a) TABLE t")
        offered = {
            each.text for each in bench.monitor.top_statements(save_server(bench, shop, "a"))
        }
        assert listed(start(shop)) == offered | {"SELECT FROM basket"}
    assert {text.split()[-1] for text in offered} == {"pg_search_documents", "t"}


def test_a_dropped_database_and_a_scratch_one_offer_nothing(bench, monitored):
    with superuser(monitored).connect() as admin:
        for name, expected in (("again", 1), ("again", 1), ("pgwb_1", 0)):
            admin.execute(f"CREATE DATABASE {name}")
            database = Database(monitored.options | {"dbname": name}, monitored.password)
            with database.connect() as connection:
                connection.execute("CREATE EXTENSION pg_stat_statements; SELECT pg_sleep(0)")
            found = bench.monitor.top_statements(database.conninfo)
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
            assert sum(each.calls for each in found) == expected
