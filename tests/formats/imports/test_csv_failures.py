"""A table's failures lead the answer, and a case that has them never wins."""

import pytest

from pgworkbench.analysis.report.outcome import imported_outcome
from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.csv_columns import CsvChoice, roles_of
from pgworkbench.formats.imports.detect import table_of
from pgworkbench.formats.imports.source import ImportSource
from tests.support.imported import by_case, codes, read


def table(heading, old, new):
    rows = [f"old,{n},{1000 + n},{old}\n" for n in (1, 2, 3)]
    rows += [f"new,{n},{2000 + n},{new}\n" for n in (1, 2, 3)]
    return f"config,run,tps,{heading}\n{''.join(rows)}"


def judged(text, **choice):
    outcome = imported_outcome(read(text, **choice))
    verdicts = [c.verdict for c in outcome.comparisons if c.metric == "tps"]
    return [(caveat.code, caveat.cases) for caveat in outcome.caveats], verdicts


FAILED = ([("failed-transactions", (1,))], ["inconclusive"])
ABORTED = ([("invalid-trials", (1,))], [])
WON = ([], ["better"])


@pytest.mark.parametrize(
    "heading",
    [
        "errors",
        "failed",
        "aborted",
        "timeouts",
        "deadlocks",
        "errorCount",
        "errors/s",
        "failed_%",
        "timeout_count",
    ],
)
def test_a_case_that_counts_failures_is_not_better(heading):
    assert judged(table(heading, 0, 500)) == FAILED
    assert judged(table(heading, 0, 500), values=("tps",)) == FAILED
    assert judged(table(heading, 0, 500), ignored=(heading,)) == WON
    assert judged(table(heading, 0, 0)) == WON


def test_failures_lead_the_answer_and_a_warning_names_their_lines():
    outcome = imported_outcome(read(table("errors", 0, 500)))
    assert outcome.conclusion.startswith("Some of the transactions of new failed.")
    assert '"errors" reports failures in lines 5, 6 and 7' in outcome.warnings[0].message


@pytest.mark.parametrize("heading", ["std_error", "error_ms", "lock_timeout", "max_errors"])
def test_what_only_sounds_like_failures(heading):
    assert judged(table(heading, 5, 5)) == WON


@pytest.mark.parametrize(
    ("heading", "old", "new"),
    [
        ("status", "ok", "failed"),
        ("Result", "PASS", "Timed out"),
        ("status", "", "OOM killed"),
        ("success", "true", "false"),
        ("ok", 1, 0),
        ("failed", "no", "yes"),
        ("exit_code", 0, 2),
        ("error", "", "role hunter is unknown"),
    ],
)
def test_a_row_that_failed_is_kept_and_enters_no_comparison(heading, old, new):
    text = table(heading, old, new)
    run = read(text)
    assert by_case(run) == {"old": [1001, 1002, 1003], "new": [2001, 2002, 2003]}
    assert (codes(run), "hunter" in repr(run)) == (["aborted"], False)
    assert judged(text) == judged(text, values=("tps",)) == ABORTED
    assert judged(table(heading, old, old)) == WON


@pytest.mark.parametrize("figure", ["9000", ""])
def test_one_failed_row_keeps_its_case_from_winning(figure):
    text = table("status", "ok", "ok") + f"new,4,{figure},failed\n"
    assert judged(text) == (ABORTED[0], ["inconclusive"])


@pytest.mark.parametrize("time", ["3", ""])
def test_a_sample_that_failed_counts_against_its_case(time):
    text = f"config,t,tps,errors\nold,1,10,0\nold,2,11,0\nnew,1,20,0\nnew,2,21,0\nnew,{time},22,4\n"
    assert judged(text, time="t")[0] == FAILED[0]


@pytest.mark.parametrize(
    ("heading", "old", "new"),
    [
        ("status", "ok", "disk full"),
        ("status", 200, 503),
        ("note", "", "crashed"),
        ("index", "valid", "invalid"),
        ("failure_mode", "none", "kill"),
    ],
)
def test_an_unknown_status_is_asked_about(heading, old, new):
    text = table(heading, old, new)
    with pytest.raises(InputError, match=f"--factor {heading} .*--value tps --value {heading} "):
        read(text)
    assert judged(text, values=("tps", heading)) == ABORTED
    assert judged(text, ignored=(heading,)) == WON


@pytest.mark.parametrize(
    ("heading", "old", "new"), [("state", "cold", "warm"), ("on_error", "stop", "ignore")]
)
def test_other_words_still_name_cases(heading, old, new):
    assert list(by_case(read(table(heading, old, new)))) == [("old", old), ("new", new)]


def test_a_status_may_be_named_a_factor():
    assert judged(table("status", "ok", "failed"), factors=("config", "status")) == WON


def test_the_window_is_offered_a_status_as_measured():
    found, _ = table_of(ImportSource.of_text(table("status", "ok", "failed")))
    assert [column.name for column in roles_of(found, CsvChoice()).values] == ["tps", "status"]
