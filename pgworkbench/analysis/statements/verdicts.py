"""The verdict on each statement's time, where the cases took turns at it.

Among thousands of statements, some look slower by chance. So the first rounds only name suspects,
and a verdict of better or worse comes from fresh rounds of those alone, corrected for their number.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, median

from msgspec import structs

from pgworkbench.analysis.statistics.intervals import (
    moved_to,
    paired_ratio,
    unpaired_ratio,
    verdict_beyond_margin,
)
from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import ByStatement, Doubt, RowsFinding, StatementResult

# A smaller change of one call is within the margin, however quick the statement is.
LEAST_MS = 0.02
# A plain suspect is beyond the margin in this share of the rounds, or by so many margins.
_STEADY, _FAR, _FAR_ON_AVERAGE = 0.8, 3, 6
_MOST_FAINT = 20

# The milliseconds by a statement's number and a case, and then by round.
Times = Mapping[tuple[int, int], Mapping[int, float]]


def times_of(run: Run, *, confirming: bool) -> Times:
    """The times of the valid trials, of either the confirming rounds or those before them."""
    first_fresh = run.spec.method.rounds
    trials = {
        t.index: t for t in run.trials if not t.invalid and (t.round >= first_fresh) == confirming
    }
    found: defaultdict[tuple[int, int], dict[int, float]] = defaultdict(dict)
    for timing in run.by_statement.timings:
        if trial := trials.get(timing.trial):
            for number, ms in zip(timing.statements, timing.ms, strict=True):
                found[number, trial.case][trial.round] = ms
    return dict(found)


def margin_for(run: Run, ms: float | None) -> float:
    """The margin for a statement that takes so long."""
    return max(run.spec.method.margin, LEAST_MS / ms if ms else 0)


def suspects(run: Run) -> list[tuple[int, int]]:
    """The statements that are worth fresh rounds, each with its candidate.

    Each suspect widens the others' intervals. So of all that differ by more than the margin, only
    those are taken that do so steadily or by far, and a few of the rest.
    """
    times, plain, faint = times_of(run, confirming=False), [], []
    for result in (_timed(run, each, times, 1) for each in run.by_statement.results):
        if not result.ratio or Doubt.PLAN_FLIPS in result.doubts:
            continue
        pair, margin = (
            (result.statement, result.candidate),
            math.log1p(margin_for(run, result.before.ms)),
        )
        before, after = times[result.statement, result.baseline], times[pair]
        logs = [math.log(after[r] / before[r]) for r in before if r in after]
        typical, mean = abs(median(logs)) if logs else 0, abs(math.log(result.ratio))
        beyond = max(sum(sign * each > margin for each in logs) for sign in (1, -1))
        if (
            beyond >= _STEADY * len(logs) > 0
            or max(typical / _FAR, mean / _FAR_ON_AVERAGE) > margin
        ):
            plain.append(pair)
        elif max(typical, mean) > margin:
            faint.append((typical, pair))
    return plain + [pair for _, pair in sorted(faint, reverse=True)[:_MOST_FAINT]]


def with_verdicts(run: Run) -> ByStatement:
    """The run's statements with their times and verdicts, from the rounds that it has so far."""
    first, fresh = (times_of(run, confirming=kind) for kind in (False, True))
    results = run.by_statement.results
    retested = sum((each.statement, each.candidate) in fresh for each in results)

    def judge(result: StatementResult) -> StatementResult:
        again = _timed(run, result, fresh, max(retested, 1))
        found = again if again.ratio else _timed(run, result, first, 1)
        verdict = verdict_beyond_margin(
            found.low, found.high, Better.LOWER, margin_for(run, found.before.ms)
        )
        if verdict is not Verdict.EQUIVALENT and not again.ratio:
            verdict = Verdict.INCONCLUSIVE
        return structs.replace(found, verdict=verdict, is_retested=bool(again.ratio))

    return with_impacts(structs.replace(run.by_statement, results=tuple(map(judge, results))))


def with_impacts(found: ByStatement) -> ByStatement:
    """The results with what each does to the whole workload's time, the gravest first."""
    whole: defaultdict[int, float] = defaultdict(float)
    for each in found.results:
        whole[each.candidate] += found.statement_of(each).calls * (each.before.ms or 0)

    def with_impact(each: StatementResult) -> StatementResult:
        if not (each.before.ms and each.after.ms and whole[each.candidate]):
            return each
        lost = found.statement_of(each).calls * (each.after.ms - each.before.ms)
        return structs.replace(each, impact=lost / whole[each.candidate])

    return structs.replace(found, results=tuple(sorted(map(with_impact, found.results), key=_rank)))


def _rank(result: StatementResult) -> tuple[float, ...]:
    return (
        not result.breaks or Doubt.AFTER_A_FAILURE in result.doubts,
        result.rows is not RowsFinding.DIFFERENT,
        result.verdict is not Verdict.WORSE,
        not result.breaks,
        result.verdict is not Verdict.BETTER,
        not result.plan_changed,
        -abs(result.impact) if result.impact is not None else 1,
    )


def _timed(run: Run, result: StatementResult, times: Times, comparisons: int) -> StatementResult:
    """The result with the figures of these rounds; without any if they did not time it."""
    before, after = (
        times.get((result.statement, c), {}) for c in (result.baseline, result.candidate)
    )
    if is_paired := run.spec.method.order == "interleaved":
        before, after = (
            {r: side[r] for r in before.keys() & after.keys()} for side in (before, after)
        )
    if not (before and after):
        return structs.replace(result, ratio=None, low=None, high=None)
    old, new = fmean(before.values()), fmean(after.values())
    if is_paired:
        ratio = paired_ratio([(before[r], after[r]) for r in before], comparisons)
    else:
        ratio = unpaired_ratio(list(before.values()), list(after.values()), comparisons)
    ratio = moved_to(ratio, new / old)
    return structs.replace(
        result,
        before=structs.replace(result.before, ms=old),
        after=structs.replace(result.after, ms=new),
        ratio=ratio.value,
        low=ratio.low,
        high=ratio.high,
    )
