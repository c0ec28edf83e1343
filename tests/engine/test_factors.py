"""A setting that is varied acts, or is refused. A figure is the load's own, or is left out."""

from threading import Event, Thread

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.sql_kinds import Settings
from pgworkbench.domain.setting_traits import text_of
from tests.support.experiments import figures, sweep


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("work_mem", "4MB, 64MB", ("4MB", "64MB")),
        ("timezone", "UTC,Asia/Tokyo", ("UTC", "Asia/Tokyo")),
        ("datestyle", "iso, mdy", ("iso, mdy",)),
        ("datestyle", "iso,german", ("iso", "german")),
        ("datestyle", "iso, mdy, sql, dmy", ("iso, mdy", "sql, dmy")),
        ("shared_preload_libraries", "a,b", ("a,b",)),
        ("shared_preload_libraries", " | a | a,b", ("", "a", "a,b")),
    ],
)
def test_a_comma_parts_values_unless_it_belongs_to_one(name, text, values):
    kind = Settings()
    assert kind.parse({name: text}) == {name: values}
    assert kind.parse({name: text_of(name, values)}) == {name: values}
    assert kind.parse(kind.text({name: values})) == {name: values}


def test_data_is_made_and_analyzed_under_each_value_that_shapes_it(bench, database):
    setup = "CREATE TABLE t AS SELECT g, repeat('x', 5000) doc FROM generate_series(1, 500) g"
    sql = """
        SELECT 1 / (pg_column_compression(doc) = 'lz4' AND array_length(histogram_bounds, 1) - 1
                    = current_setting('default_statistics_target')::int)::int
        FROM pg_stats, (TABLE t LIMIT 1) first WHERE attname = 'g' AND tablename = 't'
    """
    settings = {"default_statistics_target": "5, 50", "default_toast_compression": "lz4"}
    run = sweep(bench, database, setup=setup, scripts=sql, settings=settings)
    assert [trial.invalid for trial in run.trials] == [None, None]


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"settings": {"jit": "on, off"}}, "no JIT compiler.*Debian"),
        ({"settings": {"commit_delay": "0, 100"}}, "fsync is off"),
        ({"settings": {"default_statistics_target": "1, 9"}, "data": "existing"}, "on a clone"),
        ({"settings": {"auto_explain.log_analyze": "on, off"}}, "has not loaded auto_explain"),
        ({"settings": {"pg_trgm.similarity_treshold": "0.2"}}, 'mean "pg_trgm.similarity_thr'),
        ({"settings": {"pg_trgm.similarity_threshold": "7"}}, "must be from 0 to 1"),
    ],
)
def test_a_factor_that_cannot_act_is_refused(bench, database, values, why):
    with pytest.raises(InputError, match=why):
        sweep(bench, database, scripts="SELECT", **values)


def test_a_factor_is_accepted_together_with_what_lets_it_act(bench, database):
    settings = {"geqo_effort": "1, 5", "geqo": "on"}
    database.run(f"ALTER DATABASE {database.options['dbname']} SET geqo = off")
    with pytest.raises(InputError, match="geqo is off"):
        sweep(bench, database, scripts="SELECT", settings={"geqo_effort": "1, 5"})
    assert len(sweep(bench, database, scripts="SELECT", settings=settings).trials) == 2


def test_an_isolation_level_is_never_left_to_a_set_local(bench, plain_database, pgbouncer):
    settings = {"default_transaction_isolation": "read committed, serializable"}
    with pytest.raises(InputError, match="cannot be changed by this role"):
        sweep(bench, pgbouncer.pooled(plain_database), scripts="SELECT", settings=settings)


def test_a_plain_role_sets_what_an_extension_or_its_application_reads(bench, plain_database):
    plain_database.run("CREATE EXTENSION pg_trgm")
    sql = "SELECT 1 / (NOT 'word' % 'words' AND current_setting('app.tenant') = '7')::int"
    settings = {"pg_trgm.similarity_threshold": "0.9", "app.tenant": "7"}
    sweep(bench, plain_database, scripts=sql, settings=settings)


def test_a_sandbox_takes_a_library_together_with_its_settings(bench):
    settings = {
        "shared_preload_libraries": "pg_stat_statements, auto_explain",
        "pg_stat_statements.max": "777",
        "auto_explain.log_analyze": "on",
    }
    sql = "SELECT 1 / (count(*) = 2)::int FROM pg_settings WHERE name || setting ~ 'max777|yzeon'"
    assert len(sweep(bench, "17", scripts=sql, settings=settings).spec.cases) == 1


@pytest.mark.parametrize("sql", ["SELECT pg_sleep(0.05)", "INSERT INTO t VALUES (1)"])
def test_the_wal_of_others_is_not_shown_as_ours(bench, database, other_database, sql):
    values = {"setup": "CREATE TABLE t (n int)", "scripts": sql}
    other_database.run("CREATE TABLE busy (doc text)")
    done = Event()

    def write():
        while not done.wait(0.05):
            other_database.run("INSERT INTO busy VALUES (repeat('x', 1000))")

    writer = Thread(target=write)
    writer.start()
    try:
        beside = sweep(bench, database, **values)
    finally:
        done.set()
        writer.join()
    assert set(figures(beside, "wal_bytes").values()) == {None}
    assert set(figures(beside, "temp_bytes").values()) == {0}
