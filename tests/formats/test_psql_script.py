"""The exported psql script, run by the real psql."""

import re

import pytest

from pgworkbench.domain.errors import InputError
from tests.support.custom import TABLE, custom, samples
from tests.support.experiments import BRIEF, run_experiment, traces
from tests.support.postgres import client_tool


def printed(bench, builds, database, run, folder, *options):
    (script,) = bench.exports.export(run.header.id, folder / "post.sql")
    before = traces(database)
    done = client_tool(
        builds, "psql", database, "-XAt", "-vON_ERROR_STOP=1", *options, "-f", script, check=False
    )
    assert done.returncode == 0, done.stderr
    assert traces(database) == before
    return done.stdout.decode().replace("\r\n", "\n")


def test_psql_alone_gives_every_reading_of_every_case(bench, builds, database, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "rows.csv").write_text("1,5\n2,6\n")
    (data / "more.sql").write_text("UPDATE t SET n = n + length(:'word') WHERE id <= :k;")
    run = custom(
        bench,
        database,
        setup=f"{TABLE}; CREATE TABLE u (a int, b int) -- a remark at the end",
        script_folder=str(data),
        variables={"k": [10, 20], "word": "it's `a` \\ :k\nb"},
        settings={"work_mem": "5MB"},
        steps=2,
        before_step="DELETE FROM t WHERE id = 1000 - :step",
        work="\\copy u FROM 'rows.csv' csv\n\\ir more.sql",
        probes=[
            {
                "sql": """SELECT sum(n) + (SELECT count(*) FROM u) + count(*) AS total,
                    (SELECT n_tup_upd FROM pg_stat_user_tables WHERE relname = 't') AS updated,
                    pg_size_bytes(current_setting('work_mem')) AS memory FROM t""",
                "every": "step",
            }
        ],
    )
    ours = [
        "|".join(f"{value:.0f}" for value in reading)
        for case in (0, 1)
        for reading in zip(
            *(samples(run, name, case) for name in ("total", "updated", "memory")), strict=True
        )
    ]
    assert len(set(ours)) == 5
    output = printed(bench, builds, database, run, tmp_path)
    assert re.findall(r"^\d+\|.*", output, re.MULTILINE) == ours


def test_for_a_load_and_an_event_it_says_what_to_run_beside_it(bench, builds, database, tmp_path):
    run = custom(
        bench,
        database,
        **BRIEF,
        variables={"key": 7},
        scripts="SELECT n FROM t WHERE id = :key",
        events=[{"name": "Build", "sql": "CREATE INDEX ON t (n)", "at": "200ms"}],
    )
    output = printed(bench, builds, database, run, tmp_path)
    assert "SELECT n FROM t WHERE id = 7" in output
    assert re.search(r"^pgbench -n -c 2 .* -f script0.sql pgwb_repeat_", output, re.MULTILINE)
    assert 'run "Build" at 0.2 s:\nCREATE INDEX ON t (n);' in output


def test_a_run_on_a_clone_asks_for_a_template(bench, builds, database, other_database, tmp_path):
    other_database.run(TABLE)
    probes = [{"sql": "SELECT count(*) FROM t"}]
    run = custom(
        bench,
        other_database,
        data="clone",
        setup="",
        work="DELETE FROM t WHERE id > 7",
        probes=probes,
    )
    assert "-v template=NAME" in printed(bench, builds, database, run, tmp_path)
    template = f"-vtemplate={other_database.options['dbname']}"
    assert "\n7\n" in printed(bench, builds, database, run, tmp_path, template)
    assert other_database.value("SELECT count(*) FROM t") == 1000


def test_a_table_is_exported_alone_and_another_run_has_no_script(bench, cli, database, tmp_path):
    run = run_experiment(bench, "unique-bloat", database, attempts=20)
    with pytest.raises(InputError, match="Only a run of custom"):
        bench.exports.export(run.header.id, tmp_path / "post.sql")
    assert cli("export", run.header.id, "-o", tmp_path / "t.md", "--table", "measure").status == 0
    head, rule, *rows = (tmp_path / "t.md").read_text().splitlines()
    assert rule.startswith("| --- | ---: |")
    assert {line.count("|") for line in (head, rule, *rows)} == {head.count("|")}
    assert (
        "Choose from: Measurements"
        in cli("export", run.header.id, "-o", tmp_path / "t.md", "--table", "x").err
    )


def test_a_transaction_that_is_left_open_is_committed_as_in_the_run(
    bench, builds, database, tmp_path
):
    run = custom(
        bench,
        database,
        setup=f"BEGIN; {TABLE}",
        work="BEGIN; UPDATE t SET n = 4",
        probes=[{"sql": "SELECT sum(n) AS total FROM t"}],
    )
    assert run.trials[0].values["total"] == 4000
    assert "4000" in printed(bench, builds, database, run, tmp_path).split()
