"""Passwords that an older release stored, or that a bundle holds, go no further."""

import json
import shlex
import sqlite3
import tomllib
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace as changed

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.charts import BarChart, Bars, Scale
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome
from pgworkbench.domain.records.runs import LogLine
from pgworkbench.domain.records.series import Mark, MarkKind
from pgworkbench.domain.records.statements import ByStatement
from pgworkbench.domain.records.tables import Table
from pgworkbench.formats.bundle import bundle_bytes
from pgworkbench.formats.experiment_file import write_experiment
from pgworkbench.library import runs
from pgworkbench.sql.passwords import HIDDEN
from pgworkbench.workbench.bench import Workbench
from tests.support.sample_runs import sample_run

SECRET = "Tapir91"
SETUP = """CREATE TABLE account (name text, password text);
CREATE ROLE clerk PASSWORD '{0}';
CREATE USER MAPPING FOR clerk SERVER far OPTIONS (user 'clerk', password '{0}');
UPDATE account SET password = md5(name);"""
QUERY = "SELECT dblink_exec('postgresql://clerk:{0}@far.invalid/shop', 'SELECT 1')"


def values(password):
    scripts = [{"name": "far", "sql": QUERY.format(password), "weight": 2}]
    return {"setup": SETUP.format(password), "scripts": scripts}


def run_with(password, **header):
    """A run that has the password in every place where a run can."""
    given, setup, query = values(password), SETUP.format(password), QUERY.format(password)
    error = f"Syntax error at or near \"'{password}'\"."
    run = sample_run(parameters=given, conclusion=error, notes=query, **header)
    sets = ["--set", f"setup={setup}", "--set", f"scripts={json.dumps(given['scripts'])}"]
    spec = changed(
        run.spec,
        parameters=given,
        command=shlex.join(["pgworkbench", "run", "setting-sweep", *sets]),
        experiment_file=write_experiment(Request("setting-sweep", given)),
    )
    outcome = changed(
        run.outcome,
        conclusion=error,
        charts=(changed(run.outcome.charts[0], subtitle=query),),
        tables=(Table("Errors", ("Message",), ((f"It's this one: {setup}",),)),),
        advice=(Advice("Apply it", setup),),
        warnings=(Notice("failed", f"No answer from host=far.invalid password={password}"),),
    )
    plan = {"plans": {"far": [f"Function Call: dblink('password={password}'::text)"]}}
    return replace(
        run,
        header=changed(run.header, conclusion=error),
        spec=spec,
        outcome=outcome,
        trials=(changed(run.trials[0], notes=plan), *run.trials[1:]),
        marks=(Mark(MarkKind.EVENT, query, 1),),
        log=(
            LogLine(0, "sql", setup),
            LogLine(1, "command", shlex.join(["psql", "-c", setup])),
            LogLine(2, "error", error),
        ),
        unavailable={"rss": query},
        chart_edits={"tps": {"title": query}},
    )


@pytest.fixture
def store_as_typed(bench, monkeypatch):
    """Store runs as the first release did."""

    def store(*old):
        with monkeypatch.context() as patch:
            patch.setattr(runs, "redacted", lambda run: run)
            return bench.runs.store.add(*old)

    return store


def holds_secret(*paths):
    def content(path):
        if path.suffix != ".pgwb":
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    return any(SECRET.encode() in content(path) for path in paths)


def in_library(home):
    return holds_secret(*home.glob("library.*"))


def words(run):
    """The run without what the library adds, such as an old one's table by statement."""
    header = changed(run.header, id=0, uid="")
    return replace(run, header=header, series=(), by_statement=ByStatement())


def test_an_old_run_opens_whole_but_for_its_passwords(bench, home, store_as_typed):
    (run_id,) = store_as_typed(run_with(SECRET))
    assert in_library(home)
    run = bench.runs.get(run_id)
    assert words(run) == words(run_with(HIDDEN))
    assert [HIDDEN in each.sql for each in run.by_statement.statements] == [True]
    assert bench.runs.list() == [run.header]
    assert tomllib.loads(run.spec.experiment_file)["setup"]["sql"] == SETUP.format(HIDDEN)


@pytest.mark.parametrize("kind", ["svg", "csv", "json", "md", "html", "pgwb"])
def test_not_even_an_unmasked_export_has_them(bench, store_as_typed, tmp_path, kind):
    (run_id,) = store_as_typed(run_with(SECRET, title=f"With password={SECRET}"))
    files = bench.exports.export(run_id, tmp_path / f"out.{kind}", scale=0.2, masked=False)
    assert not holds_secret(*files)


def test_no_command_prints_them(cli, store_as_typed):
    store_as_typed(run_with(SECRET), run_with(f"{SECRET}-2"))
    for command in ("show 1", "show 1 --log", "runs", "compare 1 2", "trend setting-sweep"):
        for more in ([], ["--json"]):
            answer = cli(*command.split(), *more)
            assert (answer.status, SECRET in answer.out + answer.err) == (0, False), command


def test_a_bundle_does_not_bring_them_in(bench, home, cli, tmp_path):
    (bundle := tmp_path / "old.pgwb").write_bytes(bundle_bytes(run_with(SECRET)))
    assert holds_secret(bundle)
    assert cli("import", bundle).status == 0
    assert not in_library(home)
    assert words(bench.runs.get(1)) == words(run_with(HIDDEN))


def test_a_backup_has_none_in_any_page_and_restores_whole(bench, store_as_typed, tmp_path):
    _, purged, deleted = store_as_typed(*(run_with(SECRET) for _ in range(3)))
    bench.runs.store.set_deleted([purged], True)
    bench.runs.store.purge(datetime.now(UTC))
    bench.runs.store.set_deleted([deleted], True)
    with closing(sqlite3.connect(bench.library.path)) as connection:
        # Most builds of SQLite leave what is deleted in the file.
        connection.executescript(
            f"""PRAGMA secure_delete = OFF;
            CREATE TABLE gone AS SELECT printf('%.*c', 9000, ' ') || '{SECRET}'; DROP TABLE gone"""
        )
    bench.backups.save(backup := tmp_path / "backup.sqlite")
    assert (holds_secret(backup), list(tmp_path.iterdir())) == (False, [backup])
    with Workbench(tmp_path / "other") as other:
        other.backups.restore(backup)
        assert words(other.runs.get(1)) == words(run_with(HIDDEN))


def test_a_run_that_does_not_open_is_backed_up_without_them(bench, store_as_typed, tmp_path):
    store_as_typed(run_with(SECRET))
    with closing(sqlite3.connect(bench.library.path)) as connection, connection:
        connection.execute("UPDATE detail SET spec = json_remove(spec, '$.axes')")
    bench.backups.save(backup := tmp_path / "backup.sqlite")
    assert not holds_secret(backup)


def test_restoring_an_old_copy_leaves_none_in_the_home(bench, home, store_as_typed, tmp_path):
    store_as_typed(run_with(SECRET))
    old = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(bench.library.path)) as connection:
        connection.execute("VACUUM INTO ?", (str(old),))
    bench.backups.restore(old)
    bench.library.close()
    assert (holds_secret(old), in_library(home)) == (True, False)


def test_an_old_recording_loses_the_values_of_its_statements(bench, store_as_typed, tmp_path):
    listed = ("CALL pay(41119999, …", "SELECT $1 /* user 41119999 */ ORDER BY 1")
    bars = (Bars(name="Total time", values=(2.0, 1.0)),)
    outcome = Outcome(
        conclusion="Busy.",
        tables=(Table("Top statements", ("Statement", "Calls"), tuple((s, "7") for s in listed)),),
        charts=(
            BarChart(name="statements", title="", categories=listed, series=bars, y=Scale("")),
        ),
    )
    (run_id,) = store_as_typed(replace(sample_run(experiment="monitor"), outcome=outcome))
    outcome = bench.runs.get(run_id).outcome
    assert outcome.tables[0].rows == (("CALL pay(…", "7"), ("SELECT $1 ORDER BY 1", "7"))
    assert outcome.charts[0].categories == ("CALL pay(…", "SELECT $1 ORDER BY 1")
    bench.backups.save(backup := tmp_path / "backup.sqlite")
    assert b"41119999" not in backup.read_bytes()
