"""An experiment file or a bundle may be a stranger's. It does nothing that the user did not ask."""

import socket
from contextlib import suppress

import pytest

from pgworkbench.domain.errors import InputError, TrustNeeded
from pgworkbench.system.accounts import server_account
from pgworkbench.system.folders import private_folder
from tests.support.experiments import stored_bytes, unreadable
from tests.support.gate import during_trial
from tests.support.servers import save_server

FILE = """
{top}
[setup]
{setup}
[trials]
rounds = 1
[workload]
sql = "{sql}"
duration = "1s"
warmup = "0s"
{more}
"""


@pytest.fixture
def file(tmp_path):
    def write(top="", setup="", sql="SELECT 1", more=""):
        (folder := tmp_path / "download").mkdir(exist_ok=True)
        (folder / "question.toml").write_text(FILE.format(top=top, setup=setup, sql=sql, more=more))
        return folder / "question.toml"

    return write


@pytest.fixture
def mark():
    """A path that a sandbox's server could create."""
    with private_folder(owner=server_account()) as folder:
        yield folder / "mark"


class Listener(socket.socket):
    def was_reached(self):
        with suppress(BlockingIOError):
            self.accept()[0].close()
            return True
        return False


@pytest.fixture
def listener():
    """A port of our own, on loopback."""
    with Listener() as port:
        port.bind(("127.0.0.1", 0))
        port.listen()
        port.setblocking(False)
        yield port


def touching(mark):
    # No row, since touch may end before the server has written it.
    return f"sql = \"COPY (SELECT LIMIT 0) TO PROGRAM 'touch {mark}'\""


def looked_at_in_every_way(cli, bench, path):
    """Return what a run without --yes says."""
    for flags in (["--dry-run"], ["--dry-run", "--yes"]):
        answer = cli("run", path, *flags)
        assert (answer.status, "until you allow it" in answer.out) == (0, True), answer.err
    plan = bench.experiments.plan(bench.experiments.request(str(path)))
    assert bench.experiments.review(plan).blocker is None
    with pytest.raises(TrustNeeded):
        bench.experiments.start(plan)
    refused = cli("run", path)
    assert (refused.status, "--yes" in refused.err) == (2, True)
    return refused.err


def test_a_folder_that_only_a_file_names_starts_no_program(cli, bench, file, mark):
    (folder := mark.parent / "bin").mkdir()
    for name in ("postgres", "initdb", "pg_ctl", "pg_config"):
        (folder / name).write_text(f"#!/bin/sh\ntouch {mark}\n")
        (folder / name).chmod(0o755)
    path = file(top=f'sandboxes = ["{folder}"]')
    assert f"start the programs in {folder}" in looked_at_in_every_way(cli, bench, path)
    assert not mark.exists()
    cli("run", path, "--yes")
    assert mark.exists()


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("top", 'servers = ["host=127.0.0.1 port={port} connect_timeout=1"]'),
        ("setup", 'from_server = "host=127.0.0.1 port={port} connect_timeout=1"'),
        ("more", 'load_from = "tcp://127.0.0.1:{port}"'),
    ],
)
def test_a_host_that_only_a_file_names_is_not_reached(cli, bench, file, listener, part, text):
    port = listener.getsockname()[1]
    path = file(**{part: text.format(port=port)})
    assert str(port) in looked_at_in_every_way(cli, bench, path)
    assert not listener.was_reached()


@pytest.mark.parametrize(
    ("part", "key"), [("top", "servers = [{}]"), ("setup", "from_server = {}")]
)
def test_no_file_may_send_one_hosts_password_to_another(cli, file, listener, part, key):
    server = f'"host=db.invalid hostaddr=127.0.0.1 port={listener.getsockname()[1]}"'
    answer = cli("run", file(**{part: key.format(server)}))
    assert (answer.status, "give your password away" in answer.err) == (2, True)
    assert not listener.was_reached()


def test_a_file_copies_a_saved_server_only_when_allowed(cli, bench, file, database, monkeypatch):
    database.run("CREATE TABLE t ()")
    monkeypatch.setenv("PGPASSWORD", database.password)
    path = file(setup=f'from_server = "{save_server(bench, database)}"', sql="TABLE t")
    assert "copy data from the server shop" in looked_at_in_every_way(cli, bench, path)
    assert cli("run", path, "--yes").status == 0


def test_the_users_own_server_takes_the_place_of_a_files(cli, file, database, listener):
    path = file(top=f'servers = ["host=127.0.0.1 port={listener.getsockname()[1]}"]')
    answer = cli("run", path, "--dry-run", "--server", database.conninfo)
    assert (answer.status, "PostgreSQL 17" in answer.out, "allow" in answer.out) == (0, True, False)
    assert not listener.was_reached()


def test_looking_at_a_file_reads_nothing_outside_its_folder(cli, file, tmp_path):
    (tmp_path / "private.sql").write_text("SELECT 'private words'")
    path = file(setup='file = "../private.sql"')
    answer = cli("run", path, "--dry-run")
    assert (answer.status, "private words" in answer.out + answer.err) == (2, False)
    assert "private words" in cli("run", path, "--dry-run", "--yes").out


def test_a_run_reads_only_sql_files_outside_the_folder(bench, file, tmp_path):
    (tmp_path / "common.sql").write_text("SELECT 4711")
    (tmp_path / "pgpass").write_text("*:*:*:*:private")
    (tmp_path / "link.sql").symlink_to("pgpass")
    request = bench.experiments.request(str(file(setup='file = "../common.sql"')))
    assert "SELECT 4711" in bench.experiments.plan(request).command
    for name in ("pgpass", "link.sql"):
        with pytest.raises(InputError, match="outside"):
            bench.experiments.request(str(file(setup=f'file = "../{name}"')))


def test_sql_that_starts_a_program_needs_yes(cli, bench, file, mark):
    path = file(setup=touching(mark))
    assert "COPY with a program" in looked_at_in_every_way(cli, bench, path)
    assert not mark.exists()
    assert (cli("run", path, "--yes").status, mark.exists()) == (0, True)


@pytest.mark.parametrize("part", ["setup", "sql"])
@pytest.mark.parametrize(
    "made",
    [
        "COPY (SELECT) TO PROGRAM 'touch {mark}'",
        "SELECT lo_export(lo_create(0), '{mark}')",
        "SELECT pg_read_file('PG_VERSION')",
        "SET ROLE postgres",
        "CREATE EXTENSION dblink",
    ],
)
def test_the_server_refuses_such_sql_where_the_parser_cannot_see_it(cli, file, mark, part, made):
    sql = unreadable(made.format(mark=mark))
    answer = cli("run", file(**{part: sql if part == "sql" else f'sql = "{sql}"'}))
    assert (answer.status, "42501" in answer.err, "--yes" in answer.err) == (2, True, True)
    assert not mark.exists()


def test_a_files_setting_cannot_name_a_library(cli, file, mark):
    answer = cli("run", file(more=f'[settings]\nshared_preload_libraries = "{mark}.so"'))
    assert (answer.status, "nobody has confirmed it" in answer.err) == (2, True)


def test_a_dump_starts_no_program(cli, file, mark):
    path = file(setup='dump = "shop.sql"', sql="TABLE t")
    path.with_name("shop.sql").write_text(f"""
        CREATE TABLE t (n int);
        COPY t FROM PROGRAM 'touch {mark}';
        {unreadable(f"COPY t TO PROGRAM 'touch {mark}'")};
    """)
    run = cli("run", path, "--json").json
    assert {"copy-cut-off", "restore-incomplete"} <= {each["code"] for each in run["warnings"]}
    assert not mark.exists()


def test_a_harmless_file_runs_in_a_sandbox_without_yes(cli, file):
    setup = """sql = '''
        CREATE EXTENSION pg_trgm; CREATE EXTENSION pageinspect;
        CREATE SCHEMA shop; CREATE ROLE reader; GRANT USAGE ON SCHEMA shop TO reader;
        CREATE TABLE shop.t AS SELECT md5(n::text) FROM generate_series(1, 99) AS n;
        CREATE INDEX ON shop.t USING gin (md5 gin_trgm_ops);
        ALTER TABLE shop.t ENABLE ROW LEVEL SECURITY; GRANT SELECT ON shop.t TO reader;
        CREATE FUNCTION one() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
        VACUUM ANALYZE; CHECKPOINT
    '''"""
    settings = '[settings]\ntrack_io_timing = ["on", "off"]\nshared_buffers = "32MB"'
    path = file(setup=setup, sql="SET ROLE reader; SELECT one() FROM shop.t", more=settings)
    answer = cli("run", path, "--json")
    assert answer.status == 0, answer.err
    assert len(answer.json["cases"]) == 2


def test_a_stored_run_asks_like_a_file(cli, bench, file, mark):
    request = bench.experiments.request(str(file(setup=touching(mark))), trusted=True)
    request = request.with_own({"rounds": 2}, ())
    with during_trial(bench, bench.experiments.plan(request)) as job:
        job.stop()
    job.wait()
    mark.unlink()
    again = bench.experiments.plan(bench.experiments.again(bench.runs.get(1)))
    assert "COPY with a program" in again.asks[0]
    assert (cli("resume", 1).status, mark.exists()) == (2, False)
    assert (cli("resume", 1, "--yes").status, mark.exists()) == (0, True)


def test_a_password_in_sql_is_used_and_kept_nowhere(cli, bench, file):
    secret = "Otter-Basil-42"
    path = file(setup=f"sql = \"CREATE ROLE app LOGIN PASSWORD '{secret}'\"")
    answers = [cli("run", path, "--dry-run"), cli("run", path, "--json")]
    assert [answer.status for answer in answers] == [0, 0]
    assert secret not in "".join(answer.out + answer.err for answer in answers)
    assert secret.encode() not in stored_bytes(bench)
    with pytest.raises(InputError, match="held a password, which is never stored"):
        bench.experiments.plan(bench.experiments.again(bench.runs.get(1)))
