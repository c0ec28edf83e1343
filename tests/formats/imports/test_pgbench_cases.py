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
