"""What holds for each experiment, at its smallest."""

import os

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.preferences import Preferences
from pgworkbench.domain.sql import Sql, render
from pgworkbench.engine.planning.estimate import estimate_run
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.statements import SESSION_COMMANDS, sql_in, tree_of
from pgworkbench.system.folders import disk_temp_folder, private_folder
from pgworkbench.workbench.descriptions import usual_seconds
from tests.support.experiments import plan_of, run_experiment, tiny, traces
from tests.support.gate import during_trial
from tests.support.postgres import superuser

pytestmark = pytest.mark.slow
# These start their own servers, need two, or need what our test server does not have.
APART = {"version-bisect", "version-comparison", "failover", "analyze-prefetch", "osm-import"}
ON_A_SERVER = [experiment.id for experiment in EXPERIMENTS if experiment.id not in APART]
# Their cases take turns, so they have no trial to be held in. Their own tests stop them.
TAKING_TURNS = {"statement-impact", "index-advisor", "auto-tune"}
MORE_RIGHTS = {
    "catalog-bloat": "CREATEDB",
    "large-object-dump": "CREATEDB",
    "column-masking": "CREATEROLE",
    "index-tablespace": "GRANT CREATE ON TABLESPACE",
}


def small(name):
    return tiny(name) | ({"tablespace": "pg_default"} if name == "index-tablespace" else {})


def assert_cancelled(bench, job):
    """In its first trial, which therefore is not kept."""
    finished = job.wait()
    assert (finished.status, finished.error) == ("cancelled", None)
    run = bench.runs.get(finished.run_id)
    assert (run.header.status, run.trials) == ("cancelled", ())


@pytest.mark.parametrize("name", ON_A_SERVER)
def test_a_plain_role_runs_it_or_is_told_the_grant(bench, plain_database, postgres, name):
    inside = type(plain_database)(plain_database.options | {"user": "postgres"}, postgres.password)
    before = traces(inside)
    if name in MORE_RIGHTS:
        with pytest.raises(InputError, match=MORE_RIGHTS[name]):
            run_experiment(bench, name, plain_database, **small(name))
    else:
        run = run_experiment(bench, name, plain_database, **small(name))
        assert run.outcome.conclusion
        assert run.outcome.charts
    assert traces(inside) == before


def changes_in(sql):
    """The kinds of statement that do more than read, or than make the scratch space."""
    nodes = (node for statement in sql_in(sql) for node in tree_of(statement.text).walk())
    kinds = {node.kind for node in nodes if node["objtype"] != "OBJECT_DATABASE"}
    reads = SESSION_COMMANDS | {"SelectStmt", "ExplainStmt"}
    # The review says these in words, since they differ from server to server.
    space = {"CreatedbStmt", "AlterDatabaseStmt", "CreateSchemaStmt", "CommentStmt"}
    return {kind for kind in kinds if kind.endswith("Stmt")} - reads - space


def clean_run(bench, name, server, values):
    """A run whose trials are all valid, and that leaves nothing."""
    before = traces(server)
    run = run_experiment(bench, name, server, **values)
    assert {trial.invalid for trial in run.trials} == {None}, name
    assert traces(server) == before, name
    return run


def with_newest_pg_dump(name):
    return small(name) | ({"pg_dump": "18"} if name == "large-object-dump" else {})


@pytest.fixture(scope="module")
def newest(builds):
    with Sandbox(builds.get("18"), settings={"fsync": "off"}) as sandbox:
        yield superuser(sandbox)


@pytest.mark.parametrize("name", ON_A_SERVER)
def test_on_the_newest_version_it_runs_and_its_review_shows_every_kind_of_change(
    bench, newest, name
):
    values = with_newest_pg_dump(name)
    review = bench.experiments.review(plan_of(bench, name, newest, **values))
    run = clean_run(bench, name, newest, values)
    logged = [line.text for line in run.log if line.kind == "sql"]
    assert logged
    assert set().union(*map(changes_in, logged)) - changes_in(review.script) == set()


@pytest.mark.parametrize("name", [experiment.id for experiment in EXPERIMENTS])
def test_the_sql_that_it_declares_parses(bench, name):
    plan = plan_of(bench, name)
    texts = {
        statement.text
        for case in plan.cases("")
        for step in plan.steps(case)
        if isinstance(step, Sql | str)
        for statement in sql_in(render(step, {**case.values.by_name, **case.levels}))
    }
    unreadable = [text for text in texts if tree_of(text) is UNREADABLE]
    assert unreadable == [], "A value in braces is a literal. Give a fragment of SQL as an Sql."


@pytest.mark.parametrize("name", [name for name in ON_A_SERVER if name not in TAKING_TURNS])
def test_stopped_halfway_it_leaves_nothing(bench, database, name):
    before = traces(database)
    with during_trial(bench, plan_of(bench, name, database, **small(name))) as job:
        job.stop()
    assert_cancelled(bench, job)
    assert traces(database) == before
    assert bench.cleanup.pending() == []


@pytest.mark.parametrize("version", ["11", "12", "13", "14", "15", "16"])
def test_it_runs_on_older_versions(bench, builds, version):
    # All of them on each version would take six minutes of a worker.
    takes_all = version == "11" or os.environ.get("EVERY_VERSION")
    with Sandbox(builds.get(version), settings={"fsync": "off"}) as sandbox:
        for name in ON_A_SERVER if takes_all else ON_A_SERVER[int(version) % 3 :: 3]:
            clean_run(bench, name, superuser(sandbox), with_newest_pg_dump(name))


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.id)
def test_each_size_has_a_plan_and_quick_is_estimated_within_a_minute(bench, experiment):
    plans = [bench.experiments.plan(Request(experiment.id, size=size)) for size in Size]
    quick, standard, full = (estimate_run(plan).seconds for plan in plans)
    assert 0 < quick <= standard <= full
    assert quick < 60
    # Nobody knows how many steps a search will take, so its card promises no time.
    promised = None if experiment.id == "version-bisect" else quick
    assert usual_seconds(experiment, Size.QUICK) == promised


@pytest.mark.parametrize(
    "name",
    ["analyze-prefetch", "index-tablespace", "osm-import", "version-bisect", "version-comparison"],
)
def test_stopped_halfway_in_its_sandboxes_it_leaves_no_file(bench, name):
    with private_folder(disk_temp_folder()) as folder:
        folder.chmod(0o755)
        bench.save_preferences(Preferences(sandbox_folder=str(folder)))
        values = tiny(name) | ({"folder": str(folder)} if name == "index-tablespace" else {})
        with during_trial(bench, plan_of(bench, name, **values)) as job:
            assert list(folder.iterdir())
            job.stop()
        assert_cancelled(bench, job)
        assert list(folder.iterdir()) == []
