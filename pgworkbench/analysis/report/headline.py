"""A run's answer in one line, for a chart's title, a tab and a row of the library.

It says no more than the verdicts do: a figure appears only with a verdict of better or worse, and
a caveat is never left out.
"""

from collections.abc import Sequence

from pgworkbench.analysis.report.statement_wording import statements_headline
from pgworkbench.analysis.report.wording import baseline_name, case_title, in_sentence
from pgworkbench.analysis.statistics.comparisons import deciding, size_of_change
from pgworkbench.analysis.statistics.winners import find_winner
from pgworkbench.domain.records.metrics import CALL_TIME, LATENCY, TPS, Metric
from pgworkbench.domain.records.outcome import (
    DIFFERENT_ROWS,
    FAILED_TRANSACTIONS,
    INVALID_TRIALS,
    NEW_ERRORS,
    NO_ROWS,
    SCRIPT_WORSE,
    STATEMENTS_LEFT_OUT,
    UNEQUAL_WORK,
    Caveat,
    Comparison,
    Verdict,
)
from pgworkbench.domain.records.runs import NO_CHANGE, VARIANT, Run, Status
from pgworkbench.domain.units import TWOFOLD, plural, significant

_CAVEATS = {
    DIFFERENT_ROWS: "the rows differ",
    UNEQUAL_WORK: "the work is unequal",
    FAILED_TRANSACTIONS: "some transactions failed",
    STATEMENTS_LEFT_OUT: "much of the workload was left out",
    NO_ROWS: "a statement found no rows",
    NEW_ERRORS: "a statement breaks",
    SCRIPT_WORSE: "a statement got slower",
    INVALID_TRIALS: "some trials were invalid",
}
_NO_VERDICT = "This run gives no verdict"
# The metrics of which one says "faster". Of a percentile or a stall that would claim too much.
_SPEEDS = {TPS.name, LATENCY.name, CALL_TIME.name, "seconds"}


def headline(run: Run) -> str:
    """The stored headline, or else that of the verdicts. It is empty if nothing was compared."""
    return run.outcome.headline or headline_of(run, run.header.status)


def headline_of(run: Run, status: Status, own: str = "") -> str:
    """The experiment's `own` headline, or else that of the verdicts, with the run's caveats."""
    method = run.spec.method
    if method.budget and not own:
        return ""  # Half a confirmation is no finding.
    own = own or (statements_headline(run) if method.alternates else "")
    if not (claim := own or _claim(run, deciding(run))):
        return ""
    claim = _with_caveats(claim, run.outcome.caveats)
    return claim if status is Status.COMPLETED else f"Unfinished run: {claim}"


def comparison_claim(run: Run, comparison: Comparison) -> str:
    """What a verdict of better or worse says: `lz4 is 2.1× faster than pglz (clients 8)`."""
    return bare_claim(run, comparison) + _conditions(run, comparison)


def bare_claim(run: Run, comparison: Comparison) -> str:
    """A verdict in words, without the conditions that its two cases share."""
    candidate, baseline = _names(run, comparison)
    metric = run.spec.metric(comparison.metric)
    if metric.name in _SPEEDS and comparison.ratio:
        opening, (verb, gain) = _opening(run, candidate), _speed(metric, comparison)
        if baseline == NO_CHANGE:
            return (
                f"{opening} makes it {gain}" if verb == "is" else f"{opening} makes it take {gain}"
            )
        return f"{opening} {verb} {gain} than {baseline}"
    is_higher = comparison.ratio is None or comparison.ratio > 1
    if not comparison.ratio:
        without, rest = (baseline, candidate) if is_higher else (candidate, baseline)
        return f"{metric.label} is zero with {without}, and not with {rest}"
    direction = "higher" if is_higher else "lower"
    amount = _amount(comparison.ratio)
    return f"{metric.label} is {amount} {direction} with {candidate} than with {baseline}"


def _claim(run: Run, comparisons: Sequence[Comparison]) -> str:
    if not comparisons:
        return ""
    worse = [each for each in comparisons if each.verdict is Verdict.WORSE]
    if winner := find_winner(run, comparisons):
        claim = comparison_claim(run, winner.comparison)
        if winner.tied:
            claim += f", and ties with {plural(len(winner.tied), 'other')}"
        # Under other conditions, such as more clients, the same change may lose.
        if elsewhere := [c for c in worse if c.baseline != winner.comparison.baseline]:
            loss = max(elsewhere, key=size_of_change)
            claim += f", but {_names(run, loss)[0]} is worse{_conditions(run, loss)}"
        return claim
    if worse:
        claim = comparison_claim(run, max(worse, key=size_of_change))
        return f"{claim}, and no case was shown to be better" if comparisons[1:] else claim
    return _no_difference(run, comparisons)


def _no_difference(run: Run, comparisons: Sequence[Comparison]) -> str:
    candidate, baseline = _names(run, comparisons[0])
    decided_by = run.spec.metric(comparisons[0].metric)
    metric = "TPS" if decided_by.name == TPS.name else in_sentence(decided_by)
    if any(each.withheld for each in comparisons):
        return _NO_VERDICT
    if all(each.verdict is Verdict.EQUIVALENT for each in comparisons):
        within = f"{metric} by no more than {significant(run.spec.method.margin * 100)}%"
        if comparisons[1:]:
            return f"All {len(comparisons)} candidates change {within}"
        return f"{_opening(run, candidate)} and {baseline} differ in {within}"
    if comparisons[1:]:
        return f"None of the {len(comparisons)} candidates was shown to change {metric}"
    return f"This run cannot tell {candidate} from {baseline}"


def _with_caveats(claim: str, caveats: Sequence[Caveat]) -> str:
    codes = {caveat.code for caveat in caveats}
    clauses = [clause for code, clause in _CAVEATS.items() if code in codes]
    if not clauses:
        return claim
    joint = ":" if claim == _NO_VERDICT else ", but"
    return f"{claim}{joint} {' and '.join(clauses)}"


def _speed(metric: Metric, comparison: Comparison) -> tuple[str, str]:
    """A verb and a gain. A time that falls by 20% is not "20% faster", so that is put as time."""
    ratio, is_better = comparison.ratio or 1, comparison.verdict is Verdict.BETTER
    if metric.name == TPS.name or size_of_change(comparison) >= TWOFOLD:
        return "is", f"{_amount(ratio)} {'faster' if is_better else 'slower'}"
    return "takes", f"{_amount(ratio)} {'less' if is_better else 'more'} time"


def _amount(ratio: float) -> str:
    """The size of a change: `12%`, or from twofold on `9.2×`."""
    factor = max(ratio, 1 / ratio)
    if factor >= TWOFOLD:
        return f"{significant(factor, 2)}×"
    return f"{significant(abs(ratio - 1) * 100, 2)}%"


def _names(run: Run, comparison: Comparison) -> tuple[str, str]:
    """The two cases, each named by what sets it apart."""
    before, after = (run.spec.cases[case] for case in (comparison.baseline, comparison.candidate))
    changed = {name: level for name, level in after.items() if before[name] != level}
    return case_title(run, changed), baseline_name(run, comparison)


def _conditions(run: Run, comparison: Comparison) -> str:
    """The levels under which a verdict holds, of the factors that vary and are not compared."""
    spec, levels = run.spec, run.spec.cases[comparison.candidate]
    before = spec.cases[comparison.baseline]
    others = (a.name for a in spec.axes if a.levels[1:] and a.name not in spec.method.across)
    shared = {name: levels[name] for name in others if levels[name] == before[name]}
    return f" ({spec.name_of(shared)})" if shared else ""


def _opening(run: Run, name: str) -> str:
    """A name that begins a sentence. Only a variant's phrase gets a capital: `jit off` is SQL."""
    variants = next((axis.levels for axis in run.spec.axes if axis.name == VARIANT), ())
    first, _, rest = name.partition(" ")
    is_phrase = name in variants and rest and first.isalpha()
    return name[0].upper() + name[1:] if is_phrase else name
