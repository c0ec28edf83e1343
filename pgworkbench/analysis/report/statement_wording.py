"""The results by statement in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pgworkbench.analysis.report.wording import case_in_sentence, case_title, listing
from pgworkbench.analysis.statements.findings import StatementFinding, findings_of
from pgworkbench.analysis.statistics.comparisons import deciding, size_of_change
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import sentence
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Levels, Run
from pgworkbench.domain.records.statements import Doubt, RowsFinding, StatementResult, StatementSide
from pgworkbench.domain.units import (
    TWOFOLD,
    Unit,
    format_change,
    format_change_interval,
    format_value,
    plural,
    significant,
)

# What one statement does, and what several do.
_VERBS = {
    StatementFinding.SLOWER: ("gets slower", "get slower"),
    StatementFinding.BREAKS: ("breaks", "break"),
    StatementFinding.OTHER_ROWS: ("returns other rows", "return other rows"),
}
DOUBTS = {
    Doubt.PLAN_FLIPS: "the plan also flips with a new ANALYZE, so plan and time are not judged",
    Doubt.OPEN_ORDER: "the rows differ, but the SQL leaves it to the server which ones come",
    Doubt.DATA_DIFFERS: "the rows differ, but so do the tables on the two sides",
    Doubt.OF_THE_SERVER: "the rows differ, but they describe the server and not your data",
    Doubt.TOO_MANY_ROWS: "the rows are so many that they were only counted",
    Doubt.AFTER_A_FAILURE: "an earlier write of the transaction fails, which may be the cause",
}
_MOST_CANDIDATES = 4
_LEAST_IMPACT = 0.001


def results_by_candidate(run: Run) -> dict[int, list[StatementResult]]:
    found: dict[int, list[StatementResult]] = {}
    for result in run.by_statement.results:
        found.setdefault(result.candidate, []).append(result)
    return dict(sorted(found.items()))


def side_titles(run: Run, result: StatementResult) -> tuple[str, str]:
    """The baseline and the candidate, each named by what sets it apart, for a heading."""
    before, after = (run.spec.cases[case] for case in (result.baseline, result.candidate))
    changed = [name for name in after if before.get(name) != after[name]]

    def title(levels: Levels) -> str:
        return case_title(run, {key: levels[key] for key in changed if key in levels})

    return title(before), title(after)


def side_words(run: Run, result: StatementResult) -> tuple[str, str]:
    """The same for mid-sentence, where a name of several words needs quotes."""
    before, after = map(case_in_sentence, side_titles(run, result))
    return before, after


def tally(results: Sequence[StatementResult]) -> str:
    """One candidate's regressions: `of 412 statements, 3 get slower and 1 breaks`."""
    counts = Counter(finding for each in results for finding in findings_of(each))
    tested = len(results) - counts[StatementFinding.NOT_TESTED]
    if not tested:
        return "no statement could be tested"
    if clauses := [
        f"{counts[f]:,} {verbs[counts[f] > 1]}" for f, verbs in _VERBS.items() if counts[f]
    ]:
        return f"of {plural(tested, 'statement')}, {listing(clauses)}"
    has_rows = any(each.rows is RowsFinding.SAME for each in results)
    harms = "get slower, break or return other rows" if has_rows else "get slower or break"
    return f"of {plural(tested, 'statement')}, none was shown to {harms}"


def statements_headline(run: Run) -> str:
    """The answer of a run whose cases took turns: that for the candidate that does most harm."""
    if not (by_candidate := results_by_candidate(run)):
        return ""
    case = max(by_candidate, key=lambda c: sum(each.is_regression for each in by_candidate[c]))
    if len(by_candidate) > 1 and not any(each.is_regression for each in by_candidate[case]):
        return f"With each of {len(by_candidate)} candidates, {tally(by_candidate[case])}"
    lead = f"with {side_titles(run, by_candidate[case][0])[1]}, " if len(by_candidate) > 1 else ""
    return _capital(lead + _claim(run, case, by_candidate[case]))


def statements_conclusion(run: Run) -> str:
    """That answer in full, for the first few candidates."""
    by_candidate, sentences = results_by_candidate(run), []
    harmful_first = sorted(
        by_candidate, key=lambda c: not any(r.is_regression for r in by_candidate[c])
    )
    for case in harmful_first[:_MOST_CANDIDATES]:
        results = by_candidate[case]
        lead = "With {1} in place of {0}".format(*side_words(run, results[0]))
        sentences += [f"{lead}: {_claim(run, case, results, with_interval=True)}."]
        sentences += _other_findings(results)
    if more := len(harmful_first[_MOST_CANDIDATES:]):
        sentences.append(f"The table has {plural(more, 'more candidate')}.")
    return " ".join(sentences)


def finding_words(result: StatementResult) -> str:
    """What was found of a statement, for a table's cell: `slower, new plan`."""
    words: list[str] = list(findings_of(result))
    if result.after.error and result.after.ms is None:
        return f"{'breaks' if result.breaks else 'fails on both'} ({result.after.error})"
    words += ["volatile rows"] if result.rows is RowsFinding.VOLATILE else []
    words += ["unstable plan"] if Doubt.PLAN_FLIPS in result.doubts else []
    if result.verdict is Verdict.EQUIVALENT:
        words.append("same time")
    return ", ".join(words) or ("no clear change" if result.ratio else "not timed")


def described(run: Run, result: StatementResult) -> list[str]:
    """All that is known of a statement in a candidate, in sentences."""
    reason = run.by_statement.statement_of(result).left_out
    errors = list(_errors(run, result))
    found = errors or ([f"It was left out: {reason}"] if reason else [])
    found += _rows(result)
    found += _time(result)
    found += _work(result)
    return [*found, *(sentence(DOUBTS[doubt]) for doubt in result.doubts)]


def _claim(
    run: Run, case: int, results: Sequence[StatementResult], *, with_interval: bool = False
) -> str:
    whole = next((each for each in deciding(run) if each.candidate == case), None)
    if not (whole and whole.ratio):
        return tally(results)
    factor, is_more = size_of_change(whole), whole.ratio > 1
    if whole.verdict is Verdict.EQUIVALENT:
        time = f"the workload's time stays within {significant(100 * run.spec.method.margin)}%"
    elif whole.verdict is Verdict.INCONCLUSIVE:
        time = "no change of the workload's time was shown"
    elif factor >= TWOFOLD:
        time = f"the workload is {significant(factor, 2)}× {'slower' if is_more else 'faster'}"
    else:
        percent = significant(100 * abs(whole.ratio - 1), 2)
        time = f"the workload takes {percent}% {'more' if is_more else 'less'} time"
    if with_interval and whole.low and whole.high:
        time += f" (95% interval {format_change_interval(whole.low, whole.high)})"
    return f"{tally(results)}; {time}"


def _other_findings(results: Sequence[StatementResult]) -> list[str]:
    counts = Counter(finding for each in results for finding in findings_of(each))
    verbs = {
        StatementFinding.FASTER: ("gets faster", "get faster"),
        StatementFinding.NEW_PLAN: ("gets a new plan", "get a new plan"),
        StatementFinding.REPAIRED: ("fails only in the baseline", "fail only in the baseline"),
        StatementFinding.NOT_TESTED: ("more could not be tested",) * 2,
    }
    clauses = [f"{counts[f]:,} {forms[counts[f] > 1]}" for f, forms in verbs.items() if counts[f]]
    return [f"Besides, {listing(clauses)}."] if clauses else []


def _errors(run: Run, result: StatementResult) -> Iterator[str]:
    if result.before.error and result.before.error == result.after.error:
        cause = sqlstates.describe(result.after.error)
        yield f"It fails on both sides: {cause}{_at(result.after)}."
        return
    for name, side in zip(side_words(run, result), (result.before, result.after), strict=True):
        if side.error:
            is_late = side.error == sqlstates.QUERY_CANCELED
            why = " That is how a statement ends that takes longer than the limit." * is_late
            cause = sqlstates.describe(side.error)
            yield f"It fails with {name}: {cause}{_at(side)}.{why}"


def _at(side: StatementSide) -> str:
    return f", at {side.error_at}" if side.error_at else ""


def _time(result: StatementResult) -> Iterator[str]:
    if not result.ratio:
        return
    before, after = (format_value(s.ms, Unit.MILLISECONDS) for s in (result.before, result.after))
    change = format_change(result.ratio)
    if result.low and result.high:
        change += f", 95% interval {format_change_interval(result.low, result.high)}"
    text = f"A call takes {after} in place of {before} ({change})"
    if result.verdict is Verdict.INCONCLUSIVE:
        yield f"{text}, which is no clear change."
    elif result.verdict is Verdict.EQUIVALENT:
        yield f"{text}, which counts as the same."
    elif abs(impact := result.impact or 0) >= _LEAST_IMPACT:
        share = f"{significant(100 * abs(impact), 2)}%"
        effect = f"adds {share} to" if impact > 0 else f"takes {share} off"
        yield f"{text}, which {effect} the workload's time."
    else:
        yield f"{text}, which hardly shows in the workload's time."


def _rows(result: StatementResult) -> Iterator[str]:
    before, after = result.before.rows, result.after.rows
    if result.rows is RowsFinding.VOLATILE:
        yield "Its rows differ from one execution to the next, so they were not compared."
    elif result.rows is RowsFinding.DIFFERENT and before != after:
        counts = (format_value(each, Unit.COUNT) for each in (after, before))
        yield "It returns other rows: {} per call in place of {}.".format(*counts)
    elif result.rows is RowsFinding.DIFFERENT:
        alike = ": as many, but with other values, column names or order" if after else ""
        yield f"It returns other rows{alike}."


def _work(result: StatementResult) -> Iterator[str]:
    before, after = result.before, result.after
    if before.buffers is None or after.buffers is None:
        return
    old, new = (format_value(round(each), Unit.COUNT) for each in (before.buffers, after.buffers))
    text = f"{new} buffer{'s' * (new != '1')}" + f" in place of {old}" * (old != new)
    if before.temp_bytes or after.temp_bytes:
        old, new = (
            format_value(x.temp_bytes, Unit.BYTES) if x.temp_bytes else "none"
            for x in (before, after)
        )
        course = f"stay at {new}" if old == new else f"go from {old} to {new}"
        text += f", and its temporary files {course}"
    plan = {True: "With a new plan, it", False: "With the same plan, it", None: "It"}
    yield f"{plan[None if result.doubts else result.plan_changed]} uses {text}."


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
