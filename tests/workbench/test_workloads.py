"""Saved workloads in runs, on the command line, and where their values may not go."""

import json
import stat
import threading
import zipfile

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Status
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.workload_edits import leaving_out
from tests.experiments.test_migration_check import TINY
from tests.support.experiments import BRIEF, plan_of, run_experiment, sweep, warning_codes
from tests.support.traffic import MARKER, import_calls, said, stderr_log

TABLES = """
    CREATE TABLE guest (id int PRIMARY KEY, email text, doc jsonb);
    INSERT INTO guest VALUES (1, 'a', '{"0": "key"}');
    CREATE TABLE seen (email text, number int)
"""
NOTE = "INSERT INTO seen VALUES ($1, $2)"
CALLS = [
    said(2, "SELECT set_config('search_path', $1, false)", f'public, "{MARKER}"'),
    *[said(1, NOTE, MARKER, 1)] * 3,
    said(1, f"INSERT INTO seen VALUES ('plain {MARKER}', 2) /* {MARKER} */"),
    said(2, "SELECT * FROM guest WHERE email <> $1", MARKER),
    said(2, "INSERT INTO guest (id, email) VALUES ($1, $2)", 5, MARKER),
    said(2, "SELECT * FROM gone WHERE id = $1::int", MARKER),
    said(2, f"SET application_name = '{MARKER}'"),
]
WRITING = {"data": "existing", "allow_writes": "on", "clients": 1}
SAVED = {"scripts": {"saved": "traffic"}}


@pytest.fixture
def traffic(bench, tmp_path):
    return import_calls(bench, tmp_path, *CALLS)


@pytest.fixture
def guests(database):
    database.run(TABLES)
    return database


def holding_the_marker(*folders):
    def content(path):
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if MARKER.encode() in content(path)]


def test_a_mix_sends_captured_calls_and_leaves_out_what_cannot_run(bench, guests, traffic):
    run = sweep(bench, guests, **SAVED, **WRITING)
    assert set(guests.run("TABLE seen")) == {(MARKER, 1), (f"plain {MARKER}", 2)}
    assert guests.value("SELECT count(*) FROM guest") == 1
    assert set(run.trials[0].parts["latency_ms"]) == {"INSERT seen", "SELECT guest by email"}
    (warning,) = (w.message for w in run.outcome.warnings if w.code == "statements-left-out")
    assert "break a unique key" in warning
    assert "undefined table" in warning
    assert "could not run here" in run.outcome.conclusion


@pytest.mark.parametrize(
    ("setting", "data"),
    [
        (said(1, 'SET search_path = "My app", public'), WRITING),
        (
            said(1, "SELECT set_config($1, $2, false)", "search_path", '"My app", public'),
            {"data": "clone"},
        ),
    ],
)
def test_a_mix_takes_the_logs_search_path_and_leaves_out_a_name_of_two_tables(
    bench, guests, tmp_path, setting, data
):
    guests.run(
        'CREATE SCHEMA "My app" CREATE TABLE seen (LIKE public.seen) CREATE TABLE sale (id int)'
    )
    queries = (
        "TABLE guest",
        "TABLE sale",
        "SELECT email FROM seen",
        "SELECT number FROM public.seen",
    )
    import_calls(bench, tmp_path, setting, *(said(1, each) for each in queries))
    run = sweep(bench, guests, **SAVED, **data)
    assert set(run.trials[0].parts["latency_ms"]) == {
        "SELECT guest",
        "SELECT sale",
        "SELECT seen (2)",
    }
    (warning,) = (w.message for w in run.outcome.warnings if w.code == "statements-left-out")
    assert "which table seen is depends on a search_path" in warning


def test_rows_that_others_write_do_not_count_for_a_mix_whose_write_is_left_out(
    bench, guests, tmp_path
):
    import_calls(bench, tmp_path, said(1, "TABLE guest"), said(1, "INSERT INTO guest VALUES (1)"))
    done = threading.Event()

    def write():
        while not done.wait(0.1):
            guests.run("INSERT INTO seen VALUES ('another session', 1)")

    (other := threading.Thread(target=write)).start()
    try:
        run = sweep(bench, guests, **SAVED, **WRITING)
    finally:
        done.set()
        other.join()
    assert "statements-left-out" in warning_codes(run)
    assert "rows_written" not in run.trials[0].values


def test_a_search_path_that_finds_fewer_tables_is_not_taken(bench, guests, tmp_path):
    dump = said(2, "SELECT pg_catalog.set_config('search_path', '', false)")
    import_calls(bench, tmp_path, dump, said(3, "SET search_path = pg_catalog"), CALLS[1])
    assert "statements-left-out" not in warning_codes(sweep(bench, guests, **SAVED, **WRITING))
    assert guests.run("TABLE seen")


def test_captured_values_are_in_one_private_file_and_go_with_their_workload(
    bench, cli, guests, traffic, tmp_path_factory
):
    exports = tmp_path_factory.mktemp("exports")
    runs = [
        sweep(bench, guests, **SAVED, data="clone"),
        run_experiment(bench, "replay", guests, **SAVED, data="clone", rounds=1),
    ]
    for run in runs:
        for ending in ("pgwb", "html", "md", "json", "csv", "toml"):
            name = exports / f"{run.header.id}.{ending}"
            assert cli("export", run.header.id, "--output", name).status == 0
    bench.backups.save(exports / "backup.sqlite")
    (private,) = holding_the_marker(bench.home, exports)
    assert (private.parent.name, stat.S_IMODE(private.stat().st_mode)) == ("workloads", 0o600)
    assert "INSERT INTO seen" in (exports / "1.html").read_text()

    assert cli("workloads", "remove", "traffic").status == 0
    assert not holding_the_marker(bench.home)
    for run in runs:
        assert cli("show", run.header.id).status == 0
        with pytest.raises(InputError, match="not on this machine"):
            bench.experiments.plan(bench.experiments.repeat(run))
    with Workbench(tmp_path_factory.mktemp("other")) as other:
        other.backups.restore(exports / "backup.sqlite")
        assert other.workloads.get("traffic").statements == traffic.statements


@pytest.mark.parametrize("experiment", ["replay", "setting-sweep"])
def test_an_error_shows_names_but_no_captured_value(bench, cli, guests, tmp_path, experiment):
    import_calls(
        bench, tmp_path, said(1, "DELETE FROM guest WHERE id = $1", MARKER), said(1, "TABLE guest")
    )
    flags = ["--workload", "traffic", "--set", "data=clone", "--set", "rounds=1", "--yes"]
    flags += [] if experiment == "replay" else ["--set", "duration=1", "--set", "warmup=0"]
    done = cli("run", experiment, "--server", guests.conninfo, *flags)
    assert "22P02" in done.out + done.err
    assert MARKER not in done.out + done.err


def test_transaction_control_cannot_be_left_out(bench, cli, tmp_path):
    texts = ("BEGIN", "DELETE FROM guest", "ROLLBACK")
    workload = import_calls(bench, tmp_path, *(said(1, text) for text in texts))
    assert (
        "needs its transactions"
        in cli("workloads", "edit", "traffic", "--leave-out", "ROLLBACK").err
    )
    edits = dict.fromkeys((each.id for each in workload.statements), leaving_out(True))
    changed = bench.workloads.change("traffic", edits)
    assert [each.sql for each in changed.statements if each.left_out] == ["DELETE FROM guest"]


def test_a_restored_backup_keeps_the_workloads_that_it_lacks(bench, tmp_path):
    bench.backups.save(tmp_path / "backup.sqlite")
    import_calls(bench, tmp_path, *CALLS)
    bench.backups.restore(tmp_path / "backup.sqlite")
    assert bench.workloads.snapshot("traffic").capture.samples(0)


def test_a_run_keeps_its_snapshot_and_the_listing_does_not_load_it(bench, cli, guests, traffic):
    run = sweep(bench, guests, scripts={"saved": "traffic", "worst": 1}, **WRITING)
    assert cli("workloads", "edit", "traffic", "--leave-out", "INSERT seen").status == 0
    (header,) = bench.runs.list()
    assert set(header.parameters["scripts"]) == {"saved", "worst", "snapshot"}
    assert "--workload traffic --worst 1" in run.spec.command
    for request in (bench.experiments.repeat(run), bench.experiments.again(run)):
        again = bench.experiments.plan(request)
        assert [script.name for script in again.workload_scripts] == ["INSERT seen"]
        assert again.parameters["scripts"] == header.parameters["scripts"]


def test_edited_values_take_the_place_of_captured_ones_and_the_rest_stay(
    bench, cli, guests, traffic
):
    others = [f"--leave-out={each.id[:6]}" for each in traffic.statements[1:]]
    edit = cli(
        "workloads", "edit", "traffic", *others, "--values", 'INSERT seen.2={"values": [77]}'
    )
    assert edit.status == 0
    sweep(bench, guests, **SAVED, **WRITING)
    assert set(guests.run("TABLE seen")) == {(MARKER, 77)}


def test_a_guessed_type_is_named_and_can_be_changed(bench, cli, guests, tmp_path):
    import_calls(
        bench, tmp_path, said(1, "INSERT INTO seen (email) SELECT doc ->> $1 FROM guest", 0)
    )
    assert "types-guessed" in warning_codes(sweep(bench, guests, **SAVED, **WRITING))
    assert guests.run("SELECT DISTINCT email FROM seen") == [(None,)]
    guests.run("TRUNCATE seen")
    assert cli("workloads", "edit", "traffic", "--type", "INSERT seen, guest.1=text").status == 0
    assert "types-guessed" not in warning_codes(sweep(bench, guests, **SAVED, **WRITING))
    assert guests.run("SELECT DISTINCT email FROM seen") == [("key",)]


@pytest.mark.parametrize(
    ("experiment", "values"),
    [
        (
            "query-comparison",
            {"variants": [{"name": "a"}, {"name": "b", "setup": "CREATE INDEX ON guest (email)"}]},
        ),
        ("capacity-check", {"rate": 50}),
        ("version-comparison", {}),
        ("noise-check", {"rounds": 2}),
        ("custom", {}),
        ("migration-check", {"migration": "ALTER TABLE guest ADD x int"}),
    ],
)
def test_every_experiment_with_a_workload_takes_a_saved_one(bench, tmp_path, experiment, values):
    import_calls(bench, tmp_path, said(1, "SELECT doc[1:id] FROM guest WHERE id = $1", 1))
    plan = plan_of(bench, experiment, **SAVED, setup=TABLES, **values)
    assert plan.uses_driver
    assert {script.name for script in plan.workload_scripts} == {"SELECT guest by id"}
    assert 'saved = "traffic"' in plan.experiment_file


@pytest.mark.slow
def test_a_migration_is_checked_under_captured_traffic(bench, guests, tmp_path):
    import_calls(
        bench, tmp_path, said(1, "SELECT * FROM guest WHERE id = $1", 1), said(1, NOTE, "a", 1)
    )
    migration = "BEGIN; LOCK guest; SELECT pg_sleep(0.4); COMMIT"
    values = TINY | SAVED | {"migration": migration, "alternative": "", "data": "clone", "scale": 0}
    trial = run_experiment(bench, "migration-check", guests, **values).trials[0]
    assert trial.values["read_stall"] > 0.3 > trial.values["write_stall"]


def test_a_search_hands_its_workload_to_its_subject(bench, traffic):
    request = bench.experiments.request("version-bisect").with_own(
        {"subject": "noise-check", **SAVED}, ()
    )
    assert bench.experiments.plan(request).snapshot.workload.name == "traffic"


def test_thousands_of_statements_run_and_only_the_worst_are_examined(bench, guests, tmp_path):
    texts = (
        f"SELECT id {'+ id ' * (n % 40)} FROM guest AS g WHERE {'NOT NOT ' * (n // 40)} id = 1"
        for n in range(300)
    )
    workload = import_calls(bench, tmp_path, *(said(1, text) for text in texts))
    assert len(workload.statements) == 300
    (trial,) = sweep(bench, guests, **SAVED, data="existing").trials
    assert len(trial.parts["latency_ms"]) > 200
    assert len(trial.histograms) <= 129
    assert len(trial.notes["plans"]) == 20


def test_the_commands_print_what_scripts_expect(cli, tmp_path):
    (log := tmp_path / "monday.log").write_text(stderr_log(*said(1, NOTE, MARKER, 1)))
    assert "workloads import monday.log" in cli("import", log).err
    assert cli("workloads", "import", log, "--name", "x", "--dry-run").status == 0
    assert cli("workloads", "list", "--json").json == []
    made = cli("workloads", "import", log, "--name", "Monday", "--json").json
    assert made == cli("workloads", "show", "monday", "--json").json
    assert [made] == cli("workloads", "list", "--json").json
    assert (made["name"], made["calls"], made["sessions"]) == ("Monday", 1, 1)
    assert [each["code"] for each in made["warnings"]] == ["partial-log"]
    assert made["lines"] == {"used": 2, "ignored": 0, "unread": 0}
    (statement,) = made["statements"]
    assert (statement["sql"], statement["calls"], statement["total_ms"]) == (NOTE, 1, None)
    assert "log_min_duration_statement" in cli("workloads", "logging").out
    for arguments, words in [
        (("workloads", "import", log, "--name", "MONDAY"), "already saved"),
        (("workloads", "show", "mondy"), "Monday"),
        (("workloads", "edit", "monday", "--weight", "INSERT seen=0"), "whole number"),
        (("workloads", "edit", "monday", "--values", "INSERT seen.3={}"), "no placeholder $3"),
        (("run", "unique-bloat", "--workload", "monday"), "takes no workload"),
        (("run", "setting-sweep", "--workload", "nothing"), "no saved workload"),
    ]:
        answer = cli(*arguments)
        assert (answer.status, words in answer.err) == (2, True), answer.err


def test_a_file_needs_no_workload_when_the_command_gives_one(cli, guests, tmp_path):
    (folder := tmp_path / "queries").mkdir()
    (folder / "note.sql").write_text(
        "SET LOCAL work_mem = '7MB';\nINSERT INTO seen VALUES (current_setting('work_mem'), 1)"
    )
    (file := tmp_path / "run.toml").write_text('[setup]\ndata = "existing"\nallow_writes = true\n')
    run = ["run", file, "--workload", folder, "--server", guests.conninfo, "--yes"]
    run += [f"--set={name}={value}" for name, value in BRIEF.items()]
    assert cli(*run, "--dry-run").status == 0
    assert cli("workloads", "list", "--json").json == []
    assert cli(*run, "--json").json["status"] == Status.COMPLETED
    assert guests.run("SELECT DISTINCT * FROM seen") == [("7MB", 1)]
    file.write_text('[workload]\nsaved = "queries"\n')
    assert "INSERT INTO seen" in cli("run", file, "--dry-run", "--server", guests.conninfo).out


def test_a_capture_counts_only_its_window_and_runs_with_no_value_typed(bench, cli, shop):
    shop.run(
        "CREATE TABLE sale (id int PRIMARY KEY, note text, at timestamptz); "
        "INSERT INTO sale SELECT g, 'note', now() FROM generate_series(1, 50) g"
    )
    shop.run("SELECT max(id) FROM sale")
    texts = [
        "SELECT count(1), extract(year FROM at), id > 5 FROM sale "
        "WHERE at > now() - interval '3 days' GROUP BY extract(year FROM at), id > 5",
        "SELECT jsonb_build_object('n', id + 1) FROM sale "
        "WHERE lower(note) LIKE 'no%' AND id IN (1, 2) LIMIT 5",
        "UPDATE sale SET note = 'note' WHERE id = 7",
    ]

    def traffic(step, _):
        if step.startswith("Counting") and texts:
            for count in (3, 2, 1):
                text = texts.pop()
                for _ in range(count):
                    shop.run(text)
            shop.run("ANALYZE sale")

    workload = bench.workload_capture.capture(shop.conninfo, "traffic", 0.3, progress=traffic)
    assert sorted(each.calls for each in workload.statements) == [1, 2, 3]
    assert [each.message[-21:] for each in workload.warnings] == ["1 call: ANALYZE sale."]
    run = sweep(bench, shop, **SAVED, data="clone")
    assert len(run.trials[0].parts["latency_ms"]) == 3
    assert "values-guessed" in warning_codes(run)
    assert not {"statements-left-out", "no-rows"} & warning_codes(run)
    assert shop.password not in json.dumps(cli("workloads", "show", "traffic", "--json").json)
