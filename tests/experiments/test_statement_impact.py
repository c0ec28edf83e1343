"""Errors, rows, plans and times, statement by statement, on real servers."""

import json

import pytest

from pgworkbench.analysis.gate import objection
from pgworkbench.analysis.report.ticket import decision, not_tested
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.outcome import Verdict
from tests.support.experiments import (
    plan_of,
    stored_bytes,
    targets_of,
    traces,
    wait_for_step,
    warning_codes,
)
from tests.support.impact import UNTIMED, by_name, impact, scripts, with_ddl
from tests.support.traffic import MARKER, import_calls, import_text, said

TINY = UNTIMED
ITEMS = """
    CREATE TABLE item AS SELECT g AS id, g % 10 AS grp, g / 7.0::float8 AS weight, 'n' || g AS name
    FROM generate_series(1, 3000) g;
    ALTER TABLE item ADD PRIMARY KEY (id);
"""
WORK_MEM = {"work_mem": ["4MB", "8MB"]}


def column(found, key):
    return {name: each[key] for name, each in found.items()}


def test_a_migration_is_shown_to_break_change_and_replan(bench, database):
    workload = scripts(
        renamed="SELECT name FROM item WHERE id = 1",
        missing="SELECT * FROM nothing",
        repaired="SELECT title FROM item WHERE id = 1",
        fewer="SELECT id FROM item WHERE id > 2990",
        other="SELECT weight FROM item WHERE id = 5",
        indexed="SELECT id FROM item WHERE weight = 1",
        write="DELETE FROM item WHERE id = 9",
        same="SELECT count(*) FROM item WHERE id = 9",
        nothing="SELECT id FROM item WHERE id = -1",
    )
    ddl = """
        ALTER TABLE item RENAME name TO title; DELETE FROM item WHERE id = 3000;
        UPDATE item SET weight = 0 WHERE id = 5; CREATE INDEX ON item (weight);
    """
    run = impact(bench, database, setup=ITEMS, scripts=workload, variants=with_ddl(ddl))
    found = by_name(bench, run)
    assert {
        name: tuple(e.values()) for name, e in column(found, "error").items() if any(e.values())
    } == {
        "renamed": (None, "42703"),
        "missing": ("42P01", "42P01"),
        "repaired": ("42703", None),
    }
    assert column(found, "rows") == {
        **dict.fromkeys(("renamed", "missing", "repaired")),
        **dict.fromkeys(("fewer", "other"), "different"),
        **dict.fromkeys(("indexed", "write", "same", "nothing"), "same"),
    }
    assert [name for name, each in found.items() if each["plan_changed"]] == ["indexed"]
    assert found["indexed"]["buffers"]["candidate"] < found["indexed"]["buffers"]["baseline"] / 4
    assert run.outcome.headline.startswith("Of 8 statements, 1 breaks and 2 return other rows; ")
    assert run.by_statement.results[0].after.error_at == "name"
    assert objection(run, Verdict.WORSE) == '"renamed" with changed: breaks'
    assert decision(run).text == "Hold back changed: 3 statements need attention first."
    # Had a DELETE stayed, `same` would be among them.
    assert [
        w.message.partition(": ")[2][:8] for w in run.outcome.warnings if w.code == "no-rows"
    ] == ["nothing."]


def test_what_sql_leaves_open_is_no_change_and_a_real_change_beside_it_is(bench, database):
    setup = f"""{ITEMS}
        CREATE VIEW v AS SELECT * FROM item ORDER BY id;
        CREATE TABLE stamped AS SELECT 1 AS id, clock_timestamp() AS at;
        CREATE FUNCTION sign() RETURNS int LANGUAGE sql RETURN 1;
    """
    ddl = """
        CREATE OR REPLACE VIEW v AS SELECT * FROM item ORDER BY id DESC;
        CREATE OR REPLACE FUNCTION sign() RETURNS int LANGUAGE sql RETURN -1;
    """
    expected = {
        "SELECT id FROM v": "same",
        "SELECT id, grp FROM v ORDER BY grp": "same",
        "SELECT id, to_json(id) FROM v ORDER BY grp LIMIT 7 OFFSET 2": "same",
        "SELECT DISTINCT ON (grp) id FROM v ORDER BY grp": "same",
        "SELECT string_agg(name, ','), sum(weight * 1.1) FROM v": "same",
        "SELECT 1.50 * sign() * sign(), 0.5::numeric(9, 4) ^ sign() ^ sign()": "same",
        "SELECT id FROM v LIMIT 3": "open-order",
        "SELECT max(id) FROM (SELECT id FROM v LIMIT 3) AS first": "open-order",
        "SELECT id, clock_timestamp() FROM item WHERE id = 1": "volatile",
        "SELECT pg_backend_pid() + id FROM item WHERE id = 1": "volatile",
        "SELECT at FROM stamped": "data-differs",
        "SELECT to_json(s) FROM stamped s": "data-differs",
        "SELECT oid FROM pg_class WHERE oid = 'item'::regclass": "of-the-server",
        "SELECT id * sign() FROM stamped": "different",
        "SELECT id FROM item ORDER BY id * sign()": "different",
        "SELECT id FROM item ORDER BY id * sign() LIMIT 2": "different",
        "SELECT string_agg(name, ',' ORDER BY id * sign()) FROM item": "different",
        "SELECT now() FROM item WHERE id <= 2 + sign()": "different",
    }
    _, found = row_findings(bench, database, expected, setup=setup, variants=with_ddl(ddl))
    assert found == expected


def row_findings(bench, database, expected, **values):
    run = impact(bench, database, scripts=[{"name": sql, "sql": sql} for sql in expected], **values)
    return run, {sql: x["rows"] or x["doubts"][0] for sql, x in by_name(bench, run).items()}


def test_nothing_that_a_migration_does_to_the_data_is_excused(bench, database):
    setup = f"""{ITEMS}
        CREATE TABLE part (item int REFERENCES item ON DELETE CASCADE, n int);
        INSERT INTO part SELECT g, g FROM generate_series(1, 9) g;
        CREATE TABLE price (net int, gross int GENERATED ALWAYS AS (2 * net) STORED, exact real);
        INSERT INTO price VALUES (1, DEFAULT, 12340.25);
        CREATE TABLE lists AS SELECT ARRAY[1, 2] AS tags, 1 AS old;
        CREATE PROCEDURE backfill() LANGUAGE sql AS 'UPDATE item SET name = upper(name)';
    """
    ddl = """
        DELETE FROM item WHERE id = 7; UPDATE price SET net = 0, exact = exact + 4; CALL backfill();
        UPDATE lists SET tags = ARRAY[2, 1]; ALTER TABLE lists RENAME old TO new;
        UPDATE item SET grp = -grp;
    """
    expected = dict.fromkeys(
        [
            "SELECT sum(n) FROM part",
            "SELECT gross FROM price",
            "SELECT exact FROM price",
            "SELECT name FROM item WHERE id = 5 LIMIT 1",
            "SELECT name FROM item WHERE id = 5 FETCH FIRST ROW ONLY",
            "SELECT name, clock_timestamp() FROM item WHERE id = 5",
            "SELECT name, clock_timestamp() FROM item WHERE id < 5 ORDER BY id LIMIT 9",
            "SELECT l.* FROM (SELECT * FROM lists) l (renamed) WHERE false",
            "SELECT tags, array_agg(1) FROM lists GROUP BY tags",
            "SELECT json_agg(s) FROM (SELECT id FROM item WHERE id < 5 ORDER BY grp) s",
        ],
        "different",
    ) | {
        "SELECT id, random() FROM item WHERE id < 5 ORDER BY random() LIMIT 1": "volatile",
        "SELECT id FROM item WHERE id = 5 LIMIT 1": "same",
    }
    _, found = row_findings(bench, database, expected, setup=setup, variants=with_ddl(ddl))
    assert found == expected


def test_what_only_follows_from_another_plan_is_no_finding_and_no_all_clear(bench, database):
    setup = f"{ITEMS} CREATE INDEX ON item ((-id)); VACUUM ANALYZE item"
    expected = {
        f"SELECT {value} FROM item WHERE -id < -9": finding
        for value, finding in {
            "array_agg(id ORDER BY grp)": "open-order",
            "jsonb_object_agg(grp, id)": "open-order",
            "(array_agg(name))[1]": "open-order",
            "md5(string_agg(name, ','))": "open-order",
            "json_build_object('sum', sum(weight * 1.1))": "same",
            "avg(sqrt(weight))::text": "same",
        }.items()
    }
    values = {"settings": {"enable_seqscan": ["on", "off"], "enable_bitmapscan": "off"}}
    # The index scan is slower too, which would lead the decision.
    run, found = row_findings(bench, database, expected, setup=setup, margin=50, **values)
    assert found == expected
    assert decision(run).text.endswith("the rows differ, and the change may be the cause.")


@pytest.mark.parametrize(
    ("ddl", "is_tested"),
    [
        ("CREATE POLICY p ON item USING (false)", False),
        ("REVOKE ALL ON item FROM public", False),
        ("GRANT SELECT ON item TO public", True),
    ],
)
def test_ddl_that_an_owner_does_not_feel_gets_no_decision(bench, database, ddl, is_tested):
    workload = scripts(a="SELECT count(*) FROM item")
    run = impact(bench, database, setup=ITEMS, scripts=workload, variants=with_ddl(ddl))
    assert ("row security or privileges was not tested" in decision(run).text) != is_tested


def test_a_write_that_fails_after_another_says_so_and_a_raised_value_is_not_shown(
    bench, database, tmp_path, cli
):
    setup = "CREATE TABLE parent (id int UNIQUE, email text); CREATE TABLE child (id int "
    setup += "REFERENCES parent (id))"
    ddl = """
        CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'bad %', new.email USING errcode = '42501'; END $$;
        CREATE TRIGGER no BEFORE INSERT ON parent FOR EACH ROW EXECUTE FUNCTION no();
    """
    calls = [
        said(1, "BEGIN"),
        said(1, "INSERT INTO parent VALUES ($1, $2)", 1, MARKER),
        *[said(1, "INSERT INTO child VALUES ($1)", 1)] * 2,
        said(1, "COMMIT"),
    ]
    name = import_calls(bench, tmp_path, *calls).name
    values = {"setup": setup, "variants": json.dumps(with_ddl(ddl)), **UNTIMED}
    sets = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    answer = cli(
        "run", "statement-impact", "--server", database.conninfo, "--workload", name, *sets, "--yes"
    )
    assert ("42501" in answer.err, MARKER in answer.err + answer.out) == (True, False)
    assert [(r.after.error, r.doubts) for r in bench.runs.get(1).by_statement.results] == [
        ("42501", ()),
        ("23503", ("after-a-failure",)),
    ]


@pytest.mark.parametrize(("role_limit", "timeout"), [("1h", 0.2), ("200ms", 3600)])
def test_on_existing_tables_the_shorter_limit_holds(bench, plain_database, role_limit, timeout):
    plain_database.run(f"ALTER ROLE current_user SET statement_timeout = '{role_limit}'")
    values = {"data": "existing", "settings": WORK_MEM, "timeout": timeout}
    workload = scripts(hangs="SELECT pg_sleep(3000)", works="SELECT 1")
    try:
        found = by_name(bench, impact(bench, plain_database, scripts=workload, **values))
    finally:
        plain_database.run("ALTER ROLE current_user RESET statement_timeout")
    assert found["hangs"]["error"] == {"baseline": "57014", "candidate": "57014"}


def test_a_plan_that_flips_with_each_analyze_is_no_change(bench, database):
    # It stands for a sample that falls now on this side of a tipping point, and now on that.
    setup = f"""{ITEMS}
        CREATE FUNCTION cut() RETURNS bigint IMMUTABLE LANGUAGE sql
        AS $$ SELECT 1 + pg_stat_get_analyze_count('item'::regclass) % 2 * 9000 $$;
    """
    workload = scripts(
        flips="SELECT count(name) > 0 FROM item WHERE id <= cut()",
        changes="SELECT id FROM item WHERE name = 'n5'",
    )
    variants = with_ddl("CREATE INDEX ON item (name); ANALYZE item")
    found = by_name(
        bench, impact(bench, database, setup=setup, scripts=workload, variants=variants)
    )
    assert column(found, "plan_changed") == {"flips": False, "changes": True}
    assert (found["flips"]["doubts"], found["flips"]["retested"]) == (["plan-flips"], False)


@pytest.mark.flaky
def test_times_are_confirmed_and_weighed_by_their_calls(bench, database):
    setup = "CREATE VIEW pause AS SELECT 0.002 AS a, 0.008 AS b"
    workload = [
        {"name": name, "sql": f"SELECT pg_sleep({seconds}) FROM pause", "weight": weight}
        for name, seconds, weight in (("a", "a", 3), ("b", "b", 1), ("c", 0.002, 1))
    ]
    variants = with_ddl("CREATE OR REPLACE VIEW pause AS SELECT 0.008 AS a, 0.002 AS b")
    run = impact(bench, database, setup=setup, scripts=workload, variants=variants, rounds=4)
    a, b, c = (by_name(bench, run)[name] for name in "abc")
    assert (a["verdict"], b["verdict"], a["retested"]) == ("worse", "better", True)
    assert c["verdict"] in ("equivalent", "inconclusive")
    assert 1.05 < a["low"] <= a["ratio"] <= a["high"]
    whole = sum(each["calls"] * each["ms"]["baseline"] for each in (a, b, c))
    assert a["impact"] == pytest.approx(3 * (a["ms"]["candidate"] - a["ms"]["baseline"]) / whole)
    assert a["impact"] == pytest.approx(-3 * b["impact"], rel=0.3)


def test_on_existing_tables_a_plain_role_only_reads(bench, plain_database, tmp_path):
    plain_database.run(f"""{ITEMS}
        CREATE FUNCTION bump() RETURNS int LANGUAGE sql AS 'UPDATE item SET grp = 0 RETURNING 1'
    """)
    calls = (
        said(1, "SELECT name FROM item WHERE id = $1", 5),
        said(1, "UPDATE item SET name = $1 WHERE id = $2", MARKER, 5),
        said(1, "SELECT bump()"),
        said(1, "DROP TABLE item"),
    )
    saved = bench.workloads.snapshot(import_calls(bench, tmp_path, *calls).name)
    state = "SELECT sum(hashtext(xmin::text || xmax::text || item::text)) FROM item"
    before = plain_database.run(state), traces(plain_database, privileged=False)
    settings = {"enable_indexscan": ["on", "off"]}
    run = impact(bench, plain_database, data="existing", scripts=saved, settings=settings)
    assert (plain_database.run(state), traces(plain_database, privileged=False)) == before
    found = by_name(bench, run)
    assert [(e["plan_changed"], e["rows"]) for e in found.values() if not e["left_out"]] == [
        (True, "same")
    ]
    assert len(found) == 4
    assert (
        "1 statement (UPDATE item by id), since it writes, and writes run only on a copy."
        in not_tested(run)
    )
    assert decision(run).text.endswith("75% of the calls could not be tested.")


def test_captured_calls_keep_their_transactions_their_slowest_values_and_their_secrets(
    bench, database, tmp_path
):
    setup = """
        CREATE TABLE parent (id int PRIMARY KEY, email text);
        CREATE TABLE child (id int REFERENCES parent);
        CREATE FUNCTION checked(n int) RETURNS int LANGUAGE sql RETURN n;
    """
    ddl = (
        "CREATE OR REPLACE FUNCTION checked(n int) RETURNS int LANGUAGE sql RETURN n + 0 / (n - 77)"
    )
    calls = [
        said(1, "BEGIN"),
        said(1, "INSERT INTO parent VALUES ($1, $2)", 1, MARKER),
        said(1, "INSERT INTO child VALUES ($1)", 1),
        said(1, "COMMIT"),
        said(1, "SELECT $1::text::int", MARKER),
        *(
            [(1, "LOG", f"duration: {9 if n == 77 else 1}.0 ms  statement: SELECT checked({n})")]
            for n in range(99)
        ),
    ]
    saved = bench.workloads.snapshot(import_calls(bench, tmp_path, *calls).name)
    run = impact(bench, database, setup=setup, scripts=saved, variants=with_ddl(ddl))
    errors = {e["sql"]: tuple(e["error"].values()) for e in by_name(bench, run).values()}
    assert errors == {
        "INSERT INTO parent VALUES ($1, $2)": (None, None),
        "INSERT INTO child VALUES ($1)": (None, None),
        "SELECT $1::text::int": ("22P02", "22P02"),
        "SELECT checked($1)": (None, "22012"),
    }
    for kind in ("html", "json"):
        assert (
            MARKER not in bench.exports.export(run.header.id, tmp_path / f"a.{kind}")[0].read_text()
        )
    bench.workloads.remove(saved.workload.name)
    assert MARKER.encode() not in stored_bytes(bench)


def test_a_prepared_statement_gets_the_plan_that_it_keeps(bench, database, tmp_path):
    sql = "SELECT count(name) FROM item WHERE id < $1 OR $2"
    calls = [said(1, sql, 5, "f", name="s1") for _ in range(20)]
    saved = bench.workloads.snapshot(import_calls(bench, tmp_path, *calls).name)
    settings = {"plan_cache_mode": ["force_custom_plan", "force_generic_plan"]}
    run = impact(bench, database, setup=ITEMS, scripts=saved, settings=settings)
    (result,) = run.by_statement.results
    scans = [
        run.by_statement.plan_of(side).nodes[-1].label for side in (result.before, result.after)
    ]
    assert scans == ["Index Scan using item_pkey on item", "Seq Scan on item"]


def test_scripts_of_any_dialect_run_and_one_that_hangs_stops_no_other(bench, database):
    setup = """
        CREATE TABLE note (id serial PRIMARY KEY, item int);
        CREATE TABLE tag (note int REFERENCES note);
    """
    workload = scripts(
        stored="\\set n random(1, 9)\nBEGIN;\n"
        "INSERT INTO note (item) VALUES (:n) RETURNING id \\gset\n"
        "INSERT INTO tag VALUES (:id);\nCOMMIT;\nSELECT count(*) FROM tag;",
        locks="SELECT pg_try_advisory_lock(7)",
        hangs="SELECT pg_sleep(CASE current_setting('work_mem') WHEN '8MB' THEN 60 ELSE 0 END)",
    )
    run = impact(bench, database, setup=setup, scripts=workload, settings=WORK_MEM, timeout=0.4)
    found = by_name(bench, run)
    assert column(found, "rows") == {"stored": "volatile", "locks": "same", "hangs": None}
    assert found["hangs"]["error"] == {"baseline": None, "candidate": "57014"}


@pytest.mark.slow
def test_behind_a_pooler_each_side_has_its_settings(bench, pgbouncer, database):
    database.run(ITEMS)
    workload = [
        {
            "name": "a",
            "sql": "SELECT name FROM item WHERE id = $1",
            "bindings": {"1": {"range": [1, 9]}},
        }
    ]
    values = {"data": "existing", "settings": {"enable_indexscan": ["on", "off"]}}
    found = by_name(bench, impact(bench, pgbouncer.pooled(database), scripts=workload, **values))
    assert (found["a"]["plan_changed"], found["a"]["rows"]) == (True, "same")


@pytest.mark.slow
def test_a_setting_that_needs_a_restart_gives_each_side_its_own_value(bench):
    sql = "SELECT 1 / (current_setting('max_connections')::int - 31) FROM generate_series(1, 2)"
    workload = scripts(fails=sql, works="SELECT count(*) FROM generate_series(1, 9)")
    run = impact(bench, "17", scripts=workload, settings={"max_connections": ["30", "31"]})
    found = by_name(bench, run)
    assert found["fails"]["error"] == {"baseline": None, "candidate": "22012"}
    assert found["works"]["ratio"] > 0


@pytest.mark.slow
def test_an_upgrade_gives_each_kind_of_finding(bench, tmp_path):
    file = """
        -- name: touching
        SELECT id FROM item WHERE id=5and grp = 5;
        -- name: moved
        SELECT checkpoints_req >= 0 FROM pg_stat_bgwriter;
        -- name: retyped
        SELECT extract(epoch FROM timestamp '2024-05-05 00:00:00.25') / 3;
        -- name: pruned
        SELECT count(*) FROM item WHERE id IS NULL;
        -- name: plain
        SELECT * FROM item WHERE id = 7;
    """
    saved = bench.workloads.snapshot(import_text(bench, tmp_path, file, file="w.sql").name)
    run = impact(bench, "13", "15", "18", setup=ITEMS, scripts=saved)
    summary = [
        {
            n: (e["error"]["candidate"], e["rows"], e["plan_changed"])
            for n, e in by_name(bench, run, c).items()
        }
        for c in (1, 2)
    ]
    on_15 = {
        "touching": ("42601", None, None),
        "moved": (None, "same", False),
        "retyped": (None, "different", False),
        "pruned": (None, "same", False),
        "plain": (None, "same", False),
    }
    assert summary == [
        on_15,
        on_15 | {"moved": ("42703", None, None), "pruned": (None, "same", True)},
    ]


def test_stopped_it_keeps_its_findings_leaves_nothing_and_goes_on(bench, database):
    before = traces(database)
    workload = scripts(slow="SELECT pg_sleep(0.02)", broken="SELECT name FROM item")
    values = {
        "setup": ITEMS,
        "scripts": workload,
        "variants": with_ddl("ALTER TABLE item DROP name"),
    }
    job = bench.experiments.start(
        plan_of(bench, "statement-impact", database, **values, rounds=4, duration=0.1)
    )
    wait_for_step(job, "Round 2")
    job.stop()
    run = bench.runs.get(job.wait().run_id)
    assert (run.header.status, traces(database)) == ("cancelled", before)
    assert run.outcome.headline.startswith("Unfinished run: Of 2 statements, 1 breaks")
    assert decision(run).text == "No decision: the run did not finish."

    again = bench.experiments.plan_resume(run.header.id, targets_of([database]), trusted=True)
    run = bench.runs.get(bench.experiments.resume(*again).wait().run_id)
    assert sorted(t.round for t in run.trials if t.round < 4 and not t.invalid) == [
        0,
        0,
        1,
        1,
        2,
        2,
        3,
        3,
    ]
    assert (run.header.status, by_name(bench, run)["slow"]["low"] is None) == ("completed", False)
    assert "failed-while-timed" not in warning_codes(run)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"scripts": "SELECT 1"}, "There is nothing to compare"),
        ({"data": "existing", "allow_writes": True}, "writes run only on a copy"),
        (
            {"data": "existing", "variants": with_ddl("DROP TABLE t")},
            "never runs on your own tables",
        ),
        ({"variants": ["SELECT 1", "SELECT 2"]}, "Give it only DDL"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_way_out(bench, database, values, words):
    with pytest.raises(InputError, match=words):
        plan_of(bench, "statement-impact", database, **values)
