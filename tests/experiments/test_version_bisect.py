import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.run_json import run_document
from pgworkbench.search.bisection import adjacent
from tests.support.experiments import plan_of, run_experiment

TINY = {"good": "15.5", "bad": "15.6", "subject": "unique-bloat", "attempts": 20}
FROM_15_7 = "(current_setting('server_version_num')::int >= 150007)"


@pytest.fixture
def search(bench, tmp_path):
    def run(setup, sql, good="15.4", bad="15.8", **values):
        path = tmp_path / "subject.toml"
        path.write_text(f'[setup]\nsql = "{setup}"\n[workload]\nsql = "{sql}"\nduration = 1\n')
        return run_experiment(
            bench, "version-bisect", subject=path.as_posix(), good=good, bad=bad, **values
        )

    return run


@pytest.mark.slow
def test_an_error_is_traced_to_its_release(search):
    run = search("", f"SELECT 1 / (NOT {FROM_15_7})::int", metric="error")
    assert run_document(run)["first_changed"] == "15.7"
    assert [server.name for server in run.spec.servers] == ["15.4", "15.8", "15.6", "15.7"]
    assert run.outcome.charts[0].categories == ("15.4", "15.6", "15.7", "15.8")
    assert run.outcome.headline == "PostgreSQL 15.7 changed the error status"
    assert "division by zero" in run.outcome.tables[0].rows[0][1]


@pytest.mark.slow
def test_a_plan_is_traced_backwards_too(search):
    setup = "CREATE TABLE t AS SELECT n FROM generate_series(1, 9999) n; "
    setup += f"DO $$ BEGIN IF {FROM_15_7} THEN CREATE INDEX ON t (n); END IF; END $$"
    run = search(setup, "SELECT * FROM t WHERE n = 1", good="15.8", bad="15.5", metric="plan")
    assert run.outcome.extras["first_changed"] == "15.6"


@pytest.mark.slow
@pytest.mark.flaky(reruns=2, reason="each step is a verdict on measured rates")
def test_a_slowdown_is_traced_in_paired_rounds(search):
    run = search(
        "", f"SELECT pg_sleep(0.01 + 0.04 * {FROM_15_7}::int)", good="15.5", bad="15.7", rounds=3
    )
    assert run.outcome.extras["first_changed"] == "15.7"
    assert "15.6 is the last without" in run.outcome.conclusion


def test_ends_that_do_not_differ_give_no_release(bench):
    run = run_experiment(bench, "version-bisect", **TINY)
    assert run_document(run)["first_changed"] is None
    assert "do not differ" in run.outcome.conclusion
    assert run.outcome.headline == "15.5 and 15.6 do not differ in the dead tuples"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"metric": "dead_tuple"}, 'Did you mean "dead_tuples"'),
        ({"bad": "15.5"}, "the same"),
        ({"good": "old"}, "must be a version"),
        ({"subject": "version-bisect", "attempts": None}, "its own subject"),
    ],
)
def test_bad_input(bench, values, message):
    given = {name: value for name, value in (TINY | values).items() if value}
    with pytest.raises(InputError, match=message):
        plan_of(bench, "version-bisect", **given)


def test_missing_builds_leave_a_range():
    assert adjacent("15.5", "15.6")
    assert adjacent("16.0", "15.9")
    assert not adjacent("12.22", "13.2")
