import gzip
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgworkbench.domain.errors import Cancelled, InputError
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.workloads import log_reader, log_text, logs, statement_table
from pgworkbench.formats.workloads.log_clock import LogFilter
from pgworkbench.formats.workloads.reading import is_server_log
from pgworkbench.sql.logged_values import logged_values
from pgworkbench.sql.shapes import is_masked_rightly, masked, shape_of
from tests.support.traffic import (
    MARKER,
    calls_of,
    captured,
    import_calls,
    import_text,
    listed,
    said,
    stderr_log,
)

FIND, ADD = "SELECT name FROM guest\nWHERE id = $1", "INSERT INTO guest VALUES ($1, $2)"
ENTRIES = [
    *said(11, ADD, 1, f"two\nlines, $2 = 'x' {MARKER}"),
    *said(12, FIND, 1),
    *said(11, "SELECT name FROM guest\nWHERE id = 7"),
    *said(12, ADD, 2, "Zürich"),
    (9, "LOG", "checkpoint starting: time"),
]
LOG = stderr_log(*ENTRIES)
CALLS = {"INSERT INTO guest VALUES ($1, $2)": 2, "SELECT name FROM guest WHERE id = $1": 2}


def codes(workload):
    return {notice.code for notice in workload.warnings}


def sent(bench, workload):
    return [(call.text, call.parameters) for call in captured(bench, workload)]


SENT = [
    (ADD, ["1", f"two\nlines, $2 = 'x' {MARKER}"]),
    (FIND, ["1"]),
    ("SELECT name FROM guest\nWHERE id = 7", None),
    (ADD, ["2", "Zürich"]),
]


def cloud_sql(text, *, as_array):
    payloads = re.split(r"\n(?!\t)", text.rstrip("\n"))
    entries = [
        # Without the tabs, and with the fraction's last zeros left out.
        {
            "textPayload": each.replace("\n\t", "\n"),
            "timestamp": f"2026-03-01T09:00:00.{n + 8:02}".rstrip("0") + "Z",
        }
        for n, each in enumerate(payloads)
    ][::-1]
    return json.dumps(entries, indent=2) if as_array else "\n".join(map(json.dumps, entries))


def each_line(text, change):
    return "".join(change(line) for line in text.splitlines(keepends=True))


STAMP = "2026-03-01T09:00:00.123456789Z"
SAVED_AS = {
    "plain": LOG,
    "CRLF": LOG.replace("\n", "\r\n"),
    "BOM": "\ufeff" + LOG,
    "UTF-16": LOG.encode("utf-16"),
    "no last newline": LOG.rstrip("\n"),
    "empty lines": "\n\n" + LOG.replace("\n2", "\n\n2"),
    "mixed encodings": LOG.encode().replace("Zürich".encode(), "Zürich".encode("latin-1")),
    "compose": each_line(LOG, lambda line: f"db-1  | {line}"),
    "docker logs -t": each_line(LOG, lambda line: f"{STAMP} {line}"),
    "CRI": each_line(
        LOG,
        lambda x: (
            f"{STAMP} stderr P {x[:9]}\n{STAMP} stderr F {x[9:]}"
            if len(x) > 10
            else f"{STAMP} stderr F {x}"
        ),
    ),
    "json-file": each_line(LOG, lambda line: json.dumps({"log": line, "stream": "stderr"}) + "\n"),
    "Cloud SQL array": cloud_sql(LOG, as_array=True),
    "Cloud SQL lines": cloud_sql(LOG, as_array=False),
    "RDS portion": json.dumps({"LogFileData": LOG, "Marker": "1:2"}, indent=4),
    "RDS": stderr_log(*ENTRIES, prefix="{time}:10.0.0.7(5{pid}):app@shop:[{pid}]:"),
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_a_log_gives_the_same_calls_however_it_was_saved(bench, tmp_path, kind):
    workload = import_text(bench, tmp_path, SAVED_AS[kind])
    assert (calls_of(workload), workload.sessions, workload.lines.unread) == (CALLS, 2, 0)
    assert sent(bench, workload) == SENT
    assert is_server_log(tmp_path / "postgresql.log")


def test_cloudnative_pg_has_csvlogs_columns_in_json(bench, tmp_path):
    def line(message, detail=""):
        record = {"log_time": "2026-03-01 09:00:00.001 UTC", "session_id": "69.fa3"}
        record |= {"error_severity": "LOG", "message": message, "detail": detail}
        return json.dumps({"level": "info", "logger": "postgres", "record": record}) + "\n"

    text = '{"level":"info","msg":"Starting"}\n' + line(
        f"execute s: {FIND}", "Parameters: $1 = '5'"
    )
    workload = import_text(bench, tmp_path, text)
    assert sent(bench, workload) == [(FIND, ["5"])]
    assert (workload.lines.used, workload.lines.ignored) == (1, 1)


ESCAPES = {
    "%m": "{time}",
    "%u": "app",
    "%d": "shop",
    "%a": "web 1",
    "%h": "10.0.0.7",
    "%r": "10.0.0.7(40{pid})",
    "%x": "0",
    "%e": "00000",
    "%v": "3/{line}",
    "%l": "{line}",
    "%Q": "0",
    "%b": "client backend",
    "%s": "2026-03-01 08:00:00 UTC",
}


@settings(max_examples=40)
@given(
    others=st.lists(st.sampled_from(sorted(ESCAPES)), unique=True, max_size=6),
    process=st.sampled_from(["%p", "[%p]", "%c", "pid=%p"]),
    separator=st.sampled_from([" ", "|", ", ", " - "]),
    place=st.integers(0, 6),
    is_given=st.booleans(),
)
def test_any_prefix_gives_the_same_sessions_and_values(
    bench, tmp_path, others, process, separator, place, is_given
):
    setting = separator.join([*others[:place], process, *others[place:]]) + separator
    spelt = re.sub(
        "%.", lambda m: (ESCAPES | {"%p": "{pid}", "%c": "69a3f8c1.{pid}"})[m[0]], setting
    )
    numbered = spelt.replace("{line}", "\0")
    lines, text = {}, ""
    for line in stderr_log(*ENTRIES[:-1] * 3, prefix="\1{pid}\1" + numbered).splitlines(
        keepends=True
    ):
        if line.startswith("\1"):
            _, pid, line = line.split("\1")
            lines[pid] = lines.get(pid, 0) + 1
            line = line.replace("\0", str(lines[pid]))
        text += line
    workload = import_text(bench, tmp_path, text, prefix=setting if is_given else None)
    found = sent(bench, workload), workload.sessions, workload.lines.unread
    bench.workloads.remove(workload.name)
    assert found == (SENT * 3, 2, 0)


VALUES = st.lists(
    st.none()
    | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))
    | st.sampled_from(["NULL", "', $2 = '", "a\n\tb", "\n", "LOG:  statement: x", "''", "\r\n"]),
    min_size=1,
    max_size=4,
)


@given(VALUES)
def test_any_values_are_read_as_they_were_sent(values):
    assert logged_values(listed(values)) == values


@settings(max_examples=30)
@given(st.lists(VALUES, min_size=1, max_size=4))
def test_any_values_survive_a_log(bench, tmp_path, tuples):
    texts = [f"SELECT f({', '.join(f'${n + 1}' for n in range(len(each)))})" for each in tuples]
    workload = import_calls(
        bench, tmp_path, *(said(1, t, *v) for t, v in zip(texts, tuples, strict=True))
    )
    found = sent(bench, workload)
    bench.workloads.remove(workload.name)
    assert found == list(zip(texts, tuples, strict=True))


PIECES = st.sampled_from(
    [
        "1",
        "22.5",
        "'a'",
        "'it''s'",
        r"E'\''",
        '"t 1"',
        '"o\'k"',
        "t_1",
        "t_22",
        "$$'$$",
        "/* 1 ' */",
        "-- '\n",
    ]
)


@given(st.lists(st.tuples(PIECES, PIECES), min_size=1, max_size=3))
def test_texts_with_one_mask_are_one_statement(pairs):
    one, other = (
        f"SELECT x FROM t WHERE f(a, {' , '.join(side)}\n, b)" for side in zip(*pairs, strict=True)
    )
    is_sql = all(shape_of(each).kind is not StatementKind.OTHER for each in (one, other))
    if is_sql and is_masked_rightly(one) and masked("\0", one) == masked("\0", other):
        assert shape_of(one).id == shape_of(other).id


def test_statements_are_one_if_only_their_values_or_the_length_of_a_list_differ(bench, tmp_path):
    texts = [
        "SELECT * FROM t_2024 WHERE id IN (1) AND ok = true /* user 7 */",
        "select * from t_2024 where id in (1, 2, 3) and ok = false",
        "SELECT * FROM t_2025 WHERE id IN (1) AND ok = true",
        "INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (2, NULL), (3, 'c');",
        *(f"SELECT c{n % 2 + 1} FROM t WHERE id = {n}" for n in range(3)),
        "INSERT INTO t (a, b) VALUES (1, 2); INSERT INTO t (b, a) VALUES (1, 2)",
    ]
    workload = import_calls(bench, tmp_path, *(said(1, text) for text in texts))
    assert calls_of(workload) == {
        "SELECT * FROM t_2024 WHERE id IN ($1) AND ok = true": 2,
        "INSERT INTO t VALUES ($1, $2)": 2,
        "INSERT INTO t (a, b) VALUES ($1, $2)": 1,
        "INSERT INTO t (b, a) VALUES ($1, $2)": 1,
        "SELECT c1 FROM t WHERE id = $1": 2,
        "SELECT c2 FROM t WHERE id = $1": 1,
        "SELECT * FROM t_2025 WHERE id IN ($1) AND ok = true": 1,
    }


def test_a_call_of_five_lines_counts_once_with_the_time_of_all_three_steps(bench, tmp_path):
    values = (1, "DETAIL", "parameters: $1 = '4'")
    steps = [
        (1, "LOG", f"duration: {n}.000 ms  {step} c: {FIND}")
        for n, step in enumerate(("parse", "bind", "execute"))
    ]
    fetch = (1, "LOG", f"duration: 4.000 ms  execute fetch from c/p: {FIND}")
    bare = [
        (1, "LOG", "statement: SELECT name FROM guest WHERE id = 1"),
        (1, "LOG", "duration: 8.000 ms"),
    ]
    text = stderr_log(*steps[:2], values, steps[2], values, fetch, values, *bare)
    workload = import_text(bench, tmp_path, text)
    assert [(each.calls, each.total_ms) for each in workload.statements] == [(2, 15)]
    assert workload.lines.used == text.count("\n")


@pytest.mark.parametrize("label", ["statement", "duration: 1.000 ms  execute <unnamed>"])
def test_sql_that_begins_on_the_next_line_is_read_where_line_ends_were_trimmed(
    bench, tmp_path, label
):
    text = stderr_log((1, "LOG", f"{label}: \nSELECT name FROM guest")).replace(" \n", "\n")
    assert [each for each, _ in sent(bench, import_text(bench, tmp_path, text))] == [
        "\nSELECT name FROM guest"
    ]


@pytest.mark.parametrize(
    "message",
    [
        "duration: 00:00:01 ms  statement: SELECT 2",
        "duration: 5 s",
        "duration: 5 ms for the import",
        "execute the nightly job",
        "statement",
        "planned: 3 jobs",
    ],
)
def test_a_functions_message_that_begins_like_a_calls_is_none(bench, tmp_path, message):
    text = stderr_log(*said(1, "SELECT name FROM guest"), (1, "LOG", message))
    workload = import_text(bench, tmp_path, text)
    assert [(each.calls, each.total_ms) for each in workload.statements] == [(1, None)]
    assert workload.lines.reasons == {"no statement": 1}


@pytest.mark.parametrize("part", ["CONTEXT", "STATEMENT"])
@pytest.mark.parametrize(
    "message",
    ["statement: DELETE FROM guest", "execute job: DELETE FROM guest", "disconnection: x"],
)
def test_what_a_function_raises_is_no_call_wherever_a_block_ends(
    bench, tmp_path, monkeypatch, message, part
):
    monkeypatch.setattr(log_text, "_BLOCK", 50)
    monkeypatch.setattr(log_text, "_START", 2000)
    raised = [(1, "LOG", message), (1, "DETAIL", "more"), (1, part, "SELECT noisy()")]
    workload = import_calls(bench, tmp_path, *[said(1, "SELECT noisy()"), raised] * 20)
    assert (calls_of(workload), workload.sessions) == ({"SELECT noisy()": 20}, 1)
    assert workload.lines.reasons == {"no statement": 60}


@pytest.mark.parametrize("name", ["app:find", "Repo::find", "a b", "S_1/C_2"])
def test_a_prepared_statement_may_have_any_name(bench, tmp_path, name):
    workload = import_calls(bench, tmp_path, *(said(1, FIND, n, name=name) for n in range(2)))
    assert sent(bench, workload) == [(FIND, ["0"]), (FIND, ["1"])]
    assert [call.is_prepared for call in captured(bench, workload)] == [False, True]


def test_a_failed_call_keeps_its_values_wherever_a_block_ends(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(log_text, "_BLOCK", 50)
    monkeypatch.setattr(log_text, "_START", 2000)
    monkeypatch.setattr(log_reader, "BLOCK", 1)
    bind = [(1, "LOG", f"duration: 0.1 ms  bind s: {FIND}"), (1, "DETAIL", "parameters: $1 = '4'")]
    error = [(1, "ERROR", "division by zero"), (1, "STATEMENT", FIND)]
    workload = import_calls(bench, tmp_path, *[said(1, FIND, 4), bind, error] * 20)
    assert sent(bench, workload) == [(FIND, ["4"])] * 40


def test_a_portals_fetches_are_one_call_with_their_time_their_plan_and_their_error(bench, tmp_path):
    def step(verb, sql, milliseconds):
        return (1, "LOG", f"duration: {milliseconds}.000 ms  {verb}: {sql}")

    rows, note = "SELECT name FROM guest", "DELETE FROM seen"
    first, more = (
        step("execute <unnamed>/C", rows, 1),
        step("execute fetch from <unnamed>/C", rows, 2),
    )
    between = [step("execute <unnamed>", note, 8)] * 2
    plan = (1, "LOG", f"duration: 3.000 ms  plan:\nQuery Text: {rows}\nResult  (cost=0..1 rows=1)")
    error = [(1, "ERROR", "division by zero"), (1, "STATEMENT", rows)]
    text = stderr_log(first, *between, more, *between, plan, first, more, *error)
    found = import_text(bench, tmp_path, text).statements
    assert [(s.sql, s.calls, s.failed, s.total_ms) for s in found] == [
        (note, 4, 0, 32),
        (rows, 2, 1, 6),
    ]


def test_an_error_at_the_commit_after_an_execute_is_that_calls(bench, tmp_path):
    deferred = [(1, "ERROR", "duplicate key value"), (1, "DETAIL", "Key (id)=(1) already exists.")]
    unknown = [(1, "ERROR", 'prepared statement "S_1" does not exist')]
    calls = said(1, ADD, 1, "a"), deferred, said(1, ADD, 2, "b"), unknown
    found = captured(bench, import_calls(bench, tmp_path, *calls))
    assert [call.failed_after is not None for call in found] == [True, False]


def test_process_ids_that_follow_one_another_are_not_taken_for_line_numbers(bench, tmp_path):
    lines = (
        f"2026-03-01 09:00:00 UTC {pid} {line} LOG:  statement: TABLE guest\n"
        for line in range(1, 30)
        for pid in (7741, 7742, 7743, 7744)
    )
    assert import_text(bench, tmp_path, "".join(lines)).sessions == 4


@pytest.mark.parametrize("prefix", [None, "%s %t %p "])
def test_a_sessions_start_is_not_taken_for_the_time_of_its_lines(bench, tmp_path, prefix):
    start = "2026-03-01 08:00:00 UTC"
    lines = (
        f"{start} 2026-03-01 09:00:0{n} UTC 77 LOG:  statement: TABLE guest\n" for n in range(8)
    )
    assert import_text(bench, tmp_path, "".join(lines), prefix=prefix).seconds == 7


def test_an_entry_of_many_blocks_is_whole(bench, tmp_path):
    value = "a line of a long document\n" * 100_000
    workload = import_calls(
        bench, tmp_path, said(1, FIND, 1), said(1, FIND, value), said(1, FIND, 2)
    )
    assert [values for _, values in sent(bench, workload)] == [["1"], [value], ["2"]]


def test_every_line_is_accounted_for(bench, tmp_path):
    text = "Our log of Monday\n\n" + LOG + "cp: cannot stat\n" + stderr_log(*said(11, ADD))[:-20]
    lines = import_text(bench, tmp_path, text).lines
    assert (lines.used, lines.ignored, lines.unread) == (LOG.count("\n") - 1, 2, 3)
    assert lines.reasons == {"empty": 1, "no statement": 1}


def test_execute_counts_for_the_query_that_was_prepared(bench, tmp_path):
    prepare = "PREPARE p (int) AS SELECT name FROM guest WHERE id = $1"
    detail = (1, "DETAIL", f"prepare: {prepare}")
    calls = [
        *said(1, "EXECUTE p(6)"),
        detail,
        *said(1, "EXECUTE p(1 + 1)"),
        *said(1, "DEALLOCATE p"),
    ]
    workload = import_calls(bench, tmp_path, calls, said(2, prepare), said(2, "EXECUTE p(NULL)"))
    query = "SELECT name FROM guest WHERE id = $1::int"
    assert sent(bench, workload) == [
        (query, ["6"]),
        (query.replace("$1", "(1 + 1)"), None),
        (query, [None]),
    ]


def test_a_failed_call_is_marked_and_is_no_sample(bench, tmp_path):
    def failure(sql, *context):
        return [
            (1, "ERROR", "no"),
            *((1, "CONTEXT", each) for each in context),
            (1, "STATEMENT", sql),
        ]

    unbound = failure(FIND, "unnamed portal parameter $1 = '...'")
    workload = import_calls(
        bench, tmp_path, said(1, FIND, 1), unbound, said(1, FIND, 2), failure(FIND)
    )
    assert [call.failed_after for call in captured(bench, workload)] == [
        None,
        0,
        pytest.approx(0.001, abs=1e-5),
    ]
    samples = bench.workloads.snapshot(workload.name).capture.samples(0)
    assert [call.parameters for call in samples] == [["1"]]


def test_a_failed_call_begins_with_its_bind_and_has_its_time(bench, tmp_path):
    bound = [
        (1, "LOG", f"duration: 0.000 ms  bind c: {FIND}"),
        (1, "DETAIL", "parameters: $1 = '4'"),
    ]
    failure = [(1, "ERROR", "canceling statement"), (1, "STATEMENT", FIND)]
    workload = import_calls(bench, tmp_path, said(1, FIND, 1), bound, 3, failure)
    assert [call.at for call in captured(bench, workload)] == pytest.approx([0, 0.001], abs=1e-5)
    assert workload.statements[0].total_ms == pytest.approx(3001, abs=0.01)


def test_rotated_and_packed_files_are_read_in_the_order_of_time_and_each_once(bench, tmp_path):
    folder, cut = tmp_path / "logs", LOG.index("\n2", LOG.index("= 7")) + 1
    folder.mkdir()
    (folder / "a.log").write_bytes(LOG[cut:].encode())
    (folder / "a.log.1.gz").write_bytes(gzip.compress(LOG[:cut].encode()))
    (folder / "a.log.1").write_bytes(LOG[:cut].encode())
    (folder / "notes.txt").write_text("Monday")
    workload = bench.workloads.import_files([folder], "all")
    assert (sent(bench, workload), workload.sessions) == (SENT, 2)
    assert codes(workload) == {"files-repeated", "files-skipped"}


def test_a_log_of_many_blocks_keeps_its_order_and_samples_evenly(bench, tmp_path):
    entries = (each for n in range(12_000) for each in said(1 + n % 3, FIND, n))
    workload = import_text(bench, tmp_path, stderr_log(*entries))
    calls = captured(bench, workload)
    assert [int(call.parameters[0]) for call in calls] == list(range(12_000))
    assert sum(call.ends_session for call in calls) == workload.connections == 3
    sample = [int(c.parameters[0]) for c in bench.workloads.snapshot("traffic").capture.samples(0)]
    assert len(set(sample)) == 5000
    assert 0.47 < sum(each < 6000 for each in sample) / 5000 < 0.53


def test_a_reused_process_id_is_another_session_and_shares_a_lane(bench, tmp_path):
    def visit(database):
        connected = (5, "LOG", f"connection authorized: user=app database={database}")
        return [connected, *said(5, FIND, 1), (5, "LOG", "disconnection: session time: 0"), 1]

    text = stderr_log(*visit("shop"), *visit("shop"), *visit("crm"), prefix="{time} [{pid}] ")
    workload = import_text(bench, tmp_path, text)
    assert (workload.sessions, workload.connections) == (3, 1)
    assert "several-databases" in codes(workload)
    assert import_text(bench, tmp_path, text, "one", wanted=LogFilter(database="crm")).calls == 1


@pytest.mark.parametrize(
    ("wanted", "calls"),
    [
        (LogFilter(since="09:01"), 2),
        (LogFilter(until="2026-03-01 09:01"), 1),
        (LogFilter(since="2026-03-01T10:01+01:00", until="9:03"), 1),
        (LogFilter(user="app", database="shop"), 3),
    ],
)
def test_a_filter_keeps_a_part(bench, tmp_path, wanted, calls):
    text = stderr_log(*said(1, FIND, 1), 120, *said(1, FIND, 2), 120, *said(1, FIND, 3))
    workload = import_text(bench, tmp_path, text, wanted=wanted)
    assert (workload.calls, workload.lines.ignored) == (calls, 3 * (3 - calls))


def test_a_change_to_summer_time_makes_no_pause(bench, tmp_path):
    lines = ["2026-03-29 01:59:59.000 CET", "2026-03-29 03:00:01.000 CEST"]
    text = "".join(f"{time} [1] LOG:  statement: SELECT f()\n" for time in lines)
    assert import_text(bench, tmp_path, text).seconds == 2


def test_whole_seconds_are_spread_out(bench, tmp_path):
    workload = import_text(bench, tmp_path, re.sub(r"\.\d+ UTC", " UTC", LOG))
    assert [call.at for call in captured(bench, workload)] == [0, 0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("entries", "code"),
    [
        ([*said(1, ADD, 1, "abcdefgh..."), *said(1, FIND, "short")], "values-cut"),
        ([*said(1, ADD, 1, "a"), *said(1, "DELETE FROM guest")], "partial-log"),
        ([(1, "LOG", f"execute <unnamed>: {ADD}"), *said(1, FIND, 1)], "values-missing"),
        ([(1, "LOG", "duration: 1200.0 ms  statement: SELECT f()")], "partial-log"),
        ([*said(1, FIND, 1), *said(1, "ROLLBACK")], "begins-in-transaction"),
        ([*said(1, FIND, 1), *said(1, "COPY guest FROM STDIN")], "never-run"),
        ([*said(1, ADD, 1, "Wait..."), *said(1, FIND, "a value that is far longer")], None),
        ([*said(1, "BEGIN"), *said(1, FIND, 1), *said(1, "ROLLBACK")], None),
        (
            [
                *said(1, FIND, 1),
                *said(1, "COMMIT"),
                (1, "WARNING", "there is no transaction in progress"),
            ],
            None,
        ),
    ],
)
def test_what_a_log_lacks_is_named(bench, tmp_path, entries, code):
    assert codes(import_text(bench, tmp_path, stderr_log(*entries))) == {code} - {None}


@pytest.mark.parametrize(
    "sql",
    [
        f"CREATE ROLE bob PASSWORD '{MARKER}'",
        f"ALTER SYSTEM SET archive_command = '{MARKER}'",
        f"COPY guest TO PROGRAM '{MARKER}'",
        f"SELECT dblink_exec('password={MARKER}', 'DROP TABLE t')",
        f"DO $$ BEGIN PERFORM '{MARKER}'; END $$",
        f"SELEC '{MARKER}'",
    ],
)
def test_the_text_of_what_never_runs_is_kept_nowhere(bench, tmp_path, sql):
    workload = import_calls(bench, tmp_path, said(1, sql), said(1, FIND, 1))
    assert {each.kind for each in workload.statements} == {StatementKind.OTHER, StatementKind.READ}
    assert not [
        p for p in bench.home.rglob("*") if p.is_file() and MARKER.encode() in p.read_bytes()
    ]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (
            stderr_log((1, "LOG", "checkpoint"), (1, "ERROR", "x"), (1, "STATEMENT", "SELECT 1/0")),
            {},
            "log_min_duration_statement",
        ),
        ("", {}, "log_min_duration_statement"),
        (stderr_log((1, "LOG", "Dauer: 0.5 ms  Anweisung: SELECT 1")), {}, "lc_messages"),
        ("rows,tps\n1,2\n", {}, "neither a server's log"),
        (LOG, {"prefix": "%p %u "}, "log_line_prefix"),
        (LOG, {"wanted": LogFilter(database="crm")}, "It has: shop"),
        (LOG, {"wanted": LogFilter(application="web")}, "does not say which application"),
        (LOG, {"wanted": LogFilter(since="soon")}, "is no time"),
        (LOG, {"wanted": LogFilter(since="23:00")}, "within the filter"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_with_the_way_out_and_leaves_nothing(
    bench, tmp_path, text, options, words
):
    with pytest.raises(InputError, match=words) as refusal:
        import_text(bench, tmp_path, text, **options)
    assert refusal.value.hint
    assert not bench.workloads.names()
    assert not list((bench.home / "workloads").iterdir())


def test_input_past_a_limit_is_refused(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(statement_table, "MOST_STATEMENTS", 3)
    with pytest.raises(InputError, match="over 3 distinct statements"):
        import_calls(bench, tmp_path, *(said(1, f"SELECT * FROM t{n}") for n in range(4)))
    monkeypatch.setattr(logs, "LARGEST_LOG", 1000)
    packed = gzip.compress(LOG.encode() * 9)
    with pytest.raises(InputError, match="which is the limit"):
        import_text(bench, tmp_path, packed, file="big.log.gz")


def test_cancel_leaves_nothing(bench, tmp_path):
    stop = Stop()
    with pytest.raises(Cancelled):
        import_text(bench, tmp_path, LOG, stop=stop, progress=lambda *_: stop.request())
    assert not bench.workloads.names()
    assert not list((bench.home / "workloads").iterdir())


def test_pgbenchs_output_with_a_servers_error_is_no_log(tmp_path):
    path = tmp_path / "bench.log"
    path.write_text("pgbench (17.2)\npgbench: error: client 0 aborted: ERROR:  no\ntps = 1\n")
    assert not is_server_log(path)
