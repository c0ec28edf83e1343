"""Which invocations of pgbench are one case, and that none of them is lost."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.imported import by_case, codes, read
from tests.support.pgbench_samples import old_summary, progress, summary

PLAIN = summary(100)


def limited(tps):
    return summary(tps).replace(
        "initial c", "rate limit schedule lag: avg 0.1 (max 3) ms\ninitial c", 1
    )


def scripts(weight):
    listed = (
        f"SQL script 1: a.sql\n - weight: {weight} (x)\nSQL script 2: b.sql\n - weight: 1 (x)\n"
    )
    return summary(100, after=listed).replace("<builtin: TPC-B (sort of)>", "multiple scripts")


def factors(run):
    return [axis.name for axis in run.spec.axes if len(axis.levels) > 1]


@pytest.mark.parametrize(
    ("one", "other", "factor"),
    [
        (PLAIN, PLAIN.replace("TPC-B (sort of)", "select only"), "script"),
        (scripts(1), scripts(9), "script"),
        (PLAIN, PLAIN.replace("simple", "prepared"), "query_mode"),
        (PLAIN, PLAIN.replace("factor: 10", "factor: 20"), "scale"),
        (PLAIN, PLAIN.replace("threads: 2", "threads: 4"), "threads"),
        (PLAIN, PLAIN.replace("3 s", "30 s"), "length"),
        (PLAIN, PLAIN.replace("tries: 1", "tries: 5"), "tries"),
        (PLAIN, PLAIN.replace("query m", "partitions: 8\nquery m"), "partitions"),
        (PLAIN, summary(100, version="18.1, server 15.6"), "version"),
        (
            PLAIN,
            PLAIN.replace("without initial connection time", "including reconnection times"),
            "connection",
        ),
        (old_summary(), old_summary(70, 700), "connection"),
        (PLAIN, limited(100), "rate"),
        (limited(100), limited(500), "rate"),
        (f"$ pgbench -h a shop\n{PLAIN}", f"$ pgbench -h b shop\n{PLAIN}", "command"),
        (f"$ pgbench shop\n{PLAIN}", f"$ PGOPTIONS='-c jit=off' pgbench shop\n{PLAIN}", "command"),
        (f"=# drop index a;\n{PLAIN}", f"$ psql -c 'CREATE INDEX a ON b (c)'\n{PLAIN}", "section"),
        (f"Direct:\n\n{PLAIN}", f"Through the pooler:\n\n{PLAIN}", "section"),
        (f"== before, run 1 ==\n{PLAIN}", f"== after, run 2 ==\n{PLAIN}", "section"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_invocations_that_differ_are_different_cases(one, other, factor):
    run = read(one + other + one)
    assert (factors(run), [trial.case for trial in run.trials]) == ([factor], [0, 1, 0])


def test_what_only_changes_the_printing_is_no_difference():
    leads = ("", "Run 2:\n$ pgbench -P 1 shop | tee 2.txt\n", "Run 3:\nme@box:~$ pgbench -r shop\n")
    run = read("".join(lead + PLAIN for lead in leads) + PLAIN.partition("\n")[2])
    assert (by_case(run), codes(run)) == ({4: [100] * 4}, [])


@pytest.mark.parametrize("own", ["script statistics:", "statement latencies in milliseconds:"])
def test_pgbenchs_own_headings_begin_no_section(own):
    assert by_case(read(summary(100, after=f"{own}\n") * 2)) == {4: [100, 100]}


def test_rates_that_differ_by_chance_are_one_case_and_that_is_said():
    run = read(limited(96) + limited(103))
    assert (by_case(run), codes(run)) == ({4: [96, 103]}, ["hidden-difference"])


def test_threads_that_follow_the_clients_do_not_stop_the_comparison():
    run = read(summary(10, 1).replace("threads: 2", "threads: 1") + summary(20, 8))
    assert run.spec.method.across == ("clients", "threads")


def test_no_part_of_a_command_is_stored():
    run = read("".join(f"$ PGPASSWORD=hunter{n} pgbench -h db{n} shop\n{PLAIN}" for n in (1, 2)))
    assert list(by_case(run)) == [(4, "command 1"), (4, "command 2")]
    assert "hunter" not in repr(run)
    run = read(f"{PLAIN}# mysql -phunter\n{PLAIN}After the fix:\n{PLAIN}")
    assert [case["section"] for case in run.spec.cases] == ["start", "section 2", "After the fix"]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 13)), min_size=1, max_size=5))
def test_a_summary_that_was_copied_from_any_line_keeps_its_rate(copies):
    text = ""
    for tps, (old, cut) in enumerate(copies, 100):
        lines = (old_summary(tps, tps) if old else summary(tps)).splitlines(keepends=True)
        text += "".join(lines[min(cut, len(lines) - 2) :])
    assert [t.values["tps"] for t in read(text).trials] == list(range(100, 100 + len(copies)))


def test_a_summary_that_does_not_show_its_script_joins_no_other():
    run = read(PLAIN + summary(7)[summary(7).index("query mode") :])
    assert list(by_case(run).values()) == [[100], [7]]


def test_bare_rates_are_not_averaged():
    run = read("".join(f"tps = {tps}.0 (without initial connection time)\n" for tps in (5, 9)))
    assert list(by_case(run).values()) == [[5], [9]]


@pytest.mark.parametrize(
    "prefix",
    [
        "bench-1  | ",
        "> ",
        "    ",
        "2026-03-01T10:00:{n:02}.{n}Z ",
        "2026-03-01T10:00:{n:02}Z stdout F ",
        "Mar  1 10:00:{n:02} box pgbench[4{n}]: ",
        "[{n:8.3f}] ",
        "{n:6}\t",
        "[pod/bench-7f9c/main] ",
    ],
)
def test_something_before_each_line(prefix):
    text = summary(100, before=progress(90, 110), after=" - latency average = 99 ms\n") * 2
    run = read("".join(f"{prefix.format(n=n)}{line}\n" for n, line in enumerate(text.split("\n"))))
    assert (run.trials, run.spec) == (read(text).trials, read(text).spec)


def test_containers_that_write_at_once_are_kept_apart():
    pairs = zip(summary(100).splitlines(), summary(200).splitlines(), strict=True)
    text = "".join(f"old-1  | {a}\ndb-1   | LOG:  checkpoint\nnew-1  | {b}\n" for a, b in pairs)
    assert by_case(read(text)) == {("old-1", 4): [100], ("new-1", 4): [200]}


def under(*texts):
    return read("".join(f"{text}\n{PLAIN}" for text in texts))


def cases(*texts):
    return [trial.case for trial in under(*texts).trials]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("shared_buffers = 1GB", "shared_buffers = 2GB"),
        ("Running with jit on\nrun 1", "Running with jit off\nrun 1"),
        ("Running pgbench with jit on", "Running pgbench with jit off"),
        ("SET\n jit \n-----\n on\n(1 row)\n", "SET\n jit \n-----\n off\n(1 row)\n"),
        ("100", "200"),
        ("50%", "90%"),
        ("mix 80:20", "mix 50:50"),
        ("timeout = 00:05:00", "timeout = 00:30:00"),
        ("run 2 workers", "run 4 workers"),
        ("10:00:01 delay 5 ms", "10:00:09 delay 10 ms"),
        ("partitions = 8", "partitions = 16"),
        ("- jit on", "- jit off"),
        ("a\n" + "same\n" * 99, "b\n" + "same\n" * 99),
        ("a" * 3000, "b" * 3000),
        ("$ pgbench -i\n$ pgbench shop", "$ pgbench -i --foreign-keys\n$ pgbench shop"),
        ("$ for n in 1 2; do pgbench -h a; done", "$ for n in 1 2; do pgbench -h b; done"),
    ],
    ids=lambda value: value[:20],
)
def test_text_that_differs_keeps_invocations_apart_until_the_next(one, other):
    assert cases(one, "", other, "run 2", one) == [0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "run {n}",
        "=== Iteration {n} of 3 ===",
        "Starting pgbench run {n}",
        "jit on, rep={n}",
        "Wed Dec  {n} 04:3{n}:10 UTC 2026",
        "Wed 0{n} Dec 2026 04:3{n}:10 PM CET",
        "[2026-12-0{n}T04:35:1{n}+01:00] warming up",
        "179000000{n}",
        "me@box:~$ date\n2026-12-0{n} 04:3{n}\nme@box:~$\nme@box:~$ pgbench shop",
        "starting vacuum...end.\nprogress: {n}.0 s, 9{n}.0 tps, lat 4.0 ms stddev 1.0",
    ],
)
def test_repeats_and_times_are_no_difference(text):
    assert cases(*(text.format(n=n) for n in (1, 2, 3))) == [0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "real\t0m3.0{n}s\nuser\t0m0.{n}s\nsys\t0m0.{n}s",
        "Run {n} finished at 10:00:0{n}\n-----\n[me@box ~]$",
        "statement latencies in milliseconds:\n  0.02{n}  0  BEGIN;\n  0.00{n} 0 \\set a 1",
        "SQL script 1: a.sql\n - 9{n} transactions (50% of total)\n - latency average = {n} ms",
        "dropping old tables...\n{n} of 9 tuples (1%) done\nvacuuming...\ndone in 0.{n} s",
        "total number of retries: {n}",
    ],
)
def test_what_follows_each_invocation_is_no_difference(text):
    assert cases("", text.format(n=1), text.format(n=2)) == [0, 0, 0]


def test_a_title_holds_over_the_subtitles_below_it():
    assert cases("jit on\ncold", "warm", "jit off\ncold", "warm") == [0, 1, 2, 3]
    assert cases("My test\ncold", "warm", "cold", "warm") == [0, 1, 0, 1]


def test_text_that_repeats_the_clients_does_not_stop_their_comparison():
    runs = "".join(f"{clients} clients\n{summary(100, clients)}" for clients in (1, 8))
    run = read(f"Old:\n{runs}New:\n{runs}")
    assert list(by_case(run)) == [(1, "Old"), (8, "Old"), (1, "New"), (8, "New")]


def test_the_text_is_numbered_and_never_stored():
    run = under("hunter one", "hunter two")
    assert (list(by_case(run)), codes(run)) == (
        [(4, "section 1"), (4, "section 2")],
        ["text-differs"],
    )
    assert "hunter" not in repr(run)


def test_one_heading_over_different_text_names_no_case():
    assert cases("Settings:\njit on", "Settings:\njit off") == [0, 1]
    assert cases("A:\njit on", "B:\njit on", "A:\njit off") == [0, 1, 2]
