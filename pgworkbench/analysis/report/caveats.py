"""What must be known before a run's answer: failures, empty results, unequal work, regressions.

Every kind is one clause of the answer's first sentence. No advice is given for a case that one
of them concerns.
"""

from collections.abc import Iterator, Sequence

from pgworkbench.analysis.report.wording import (
    baseline_name,
    change,
    listing,
    quoted,
    verdict_sentence,
)
from pgworkbench.analysis.statistics import fairness
from pgworkbench.analysis.statistics.comparisons import Pair, compare_pair, worse_scripts
from pgworkbench.analysis.statistics.estimates import spelt, valid_trials, value
from pgworkbench.analysis.statistics.per_row import ROW_TIME, per_row
from pgworkbench.domain import sqlstates
from pgworkbench.domain.records.metrics import ROWS_WRITTEN, STATEMENT_TIME
from pgworkbench.domain.records.outcome import (
    DIFFERENT_ROWS,
    FAILED_TRANSACTIONS,
    INVALID_TRIALS,
    LEFT_OUT_SHARE,
    NEW_ERRORS,
    NO_ROWS,
    SCRIPT_WORSE,
    STATEMENTS_LEFT_OUT,
    UNEQUAL_WORK,
    Caveat,
)
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import significant

_MOST_NAMED = 3
# For a case to count in a run where most trials were invalid.
_ENOUGH_TRIALS = 3
# Of a saved workload's time. Less than this is only a warning.
_MUCH_LEFT_OUT = 0.2


def find_caveats(run: Run, pairs: Sequence[Pair], *, same_data: bool = True) -> tuple[Caveat, ...]:
    """The caveats of a run, whose outcome must already have its comparisons.

    Returned rows are compared only if the cases ran on `same_data`.
    """
    found = [
        _invalid_trials(run, pairs),
        _failed_transactions(run, pairs),
        _new_errors(run),
        _statements_left_out(run),
        _no_rows(run),
        _different_rows(run, pairs) if same_data else None,
        _unequal_work(run, pairs),
        _worse_scripts(run),
    ]
    return tuple(filter(None, found))


def with_caveats(caveats: Sequence[Caveat], conclusion: str) -> str:
    """The conclusion, preceded by one sentence that states all the caveats."""
    if not caveats:
        return conclusion
    first = "; ".join(caveat.clause for caveat in caveats)
    details = [caveat.detail for caveat in caveats if caveat.detail]
    return " ".join([_as_sentence(first), *details, conclusion]).strip()


def why_no_answer(run: Run) -> str:
    """Why invalid trials leave the run with nothing to say; empty if they do not."""
    trials = fairness.attempts(run)
    reasons = [trial.invalid.message for trial in trials if trial.invalid]
    if len(reasons) == len(trials):
        return " ".join(["No trial was valid.", *reasons[:1]])
    enough = min(_ENOUGH_TRIALS, run.spec.method.rounds)
    usable = [len(valid_trials(run, case)) >= enough for case in range(len(run.spec.cases))]
    if 2 * len(reasons) <= len(trials) or sum(usable) >= min(2, len(usable)):
        return ""
    lead = f"{len(reasons)} of {len(trials)} trials were invalid"
    return f"{lead}, which leaves too few for an answer. {reasons[0]}"


def _invalid_trials(run: Run, pairs: Sequence[Pair]) -> Caveat | None:
    trials = fairness.attempts(run)
    if not (spoilt := fairness.spoilt(trials)):
        return None
    hit = [trial.case for trial in spoilt]
    cases = tuple(sorted(set(hit)))
    if len(cases) == 1:
        trials = fairness.attempts(run, cases[0])
    clause = f"{len(spoilt)} of {len(trials)} trials" if len(trials) > 1 else "the only trial"
    clause += _of(run, cases[0]) if len(cases) == 1 else ""
    clause += " was invalid" if len(spoilt) == 1 else " were invalid"
    if len(cases) > 1:
        clause += f" ({_few([f'{hit.count(case)}{_of(run, case)}' for case in cases])})"
    return Caveat(
        INVALID_TRIALS,
        clause,
        cases,
        regression=any(after in cases and before not in cases for before, after in pairs),
        detail=spoilt[0].invalid.message if spoilt[0].invalid else "",
    )


def _failed_transactions(run: Run, pairs: Sequence[Pair]) -> Caveat | None:
    trials = [valid_trials(run, case) for case in range(len(run.spec.cases))]
    cases = [case for case, each in enumerate(trials) if fairness.has_failed_transactions(each)]
    if not cases:
        return None
    shares = {case: fairness.failed_share(trials[case]) for case in cases}
    whole = "the calls" if fairness.counts_calls(trials[cases[0]]) else "the transactions"
    amounts = [
        f"{_percent(shares[case])} of {'those' if place else whole}{_of(run, case)}"
        for place, case in enumerate(sorted(cases, key=lambda case: -shares[case]))
    ]
    margin = run.spec.method.margin
    new = any(
        before not in cases or fairness.fails_more(trials[after], trials[before], margin)
        for before, after in pairs
        if after in cases
    )
    return Caveat(FAILED_TRANSACTIONS, f"{_few(amounts)} failed", tuple(cases), regression=new)


def _new_errors(run: Run) -> Caveat | None:
    broken = [each for each in run.by_statement.results if each.breaks]
    # Where the cases took turns, that is the answer itself.
    if not broken or run.spec.method.alternates:
        return None
    first, others = broken[0], len({each.statement for each in broken}) - 1
    clause = (
        f'the statement "{run.by_statement.statement_of(first).name}" breaks with '
        f"{_name(run, first.candidate)}: {sqlstates.describe(first.after.error)}"
    )
    clause += f", and so do {others} more" if others > 1 else ", and so does 1 more" * others
    cases = tuple(dict.fromkeys(each.candidate for each in broken))
    return Caveat(NEW_ERRORS, clause, cases, regression=True)


def _statements_left_out(run: Run) -> Caveat | None:
    noted = (trial.notes.get(LEFT_OUT_SHARE) for trial in run.trials)
    share = max((each for each in noted if isinstance(each, float)), default=0)
    if share < _MUCH_LEFT_OUT:
        return None
    clause = f"{_percent(share)} of the workload could not run here, and was left out"
    return Caveat(STATEMENTS_LEFT_OUT, clause, tuple(range(len(run.spec.cases))))


def _no_rows(run: Run) -> Caveat | None:
    found = [(t.case, w) for t in fairness.attempts(run) for w in t.warnings if w.code == NO_ROWS]
    if not found:
        return None
    cases = tuple(sorted({case for case, _ in found}))
    whose = _few([_name(run, case) for case in cases])
    whose = "the workload" if len(cases) == len(run.spec.cases) else whose
    return Caveat(NO_ROWS, f"a statement of {whose} returned or changed no rows", cases)


def _different_rows(run: Run, pairs: Sequence[Pair]) -> Caveat | None:
    found = [
        (before, after, digests)
        for before, after in pairs
        if (digests := fairness.different_digests(*(valid_trials(run, c) for c in (before, after))))
    ]
    if not found:
        return None
    before, after, (expected, got) = found[0]
    cases = tuple(candidate for _, candidate, _ in found)
    names = _few([_name(run, case) for case in (before, *cases)])
    return Caveat(
        DIFFERENT_ROWS,
        f"the statements of {names} return different rows",
        cases,
        regression=True,
        warning=f"{run.spec.case_name(after)} returns other rows ({got}) than "
        f"{run.spec.case_name(before)} ({expected}). They may not be the same question.",
    )


def _unequal_work(run: Run, pairs: Sequence[Pair]) -> Caveat | None:
    unequal = [
        pair
        for pair in pairs
        if fairness.writes_unequal_rows(*(valid_trials(run, case) for case in pair))
    ]
    if not unequal:
        return None
    rows = per_row(run)
    shown = list(dict.fromkeys(case for pair in unequal for case in pair))
    written = _few([f"{spelt(run, case, ROWS_WRITTEN)} with {_name(run, case)}" for case in shown])
    clause = f"the work is unequal: the rows written per transaction are {written}"
    timed = [case for case in shown if value(rows, case, ROW_TIME)]
    if times := [f"{spelt(rows, case, ROW_TIME)} with {_name(run, case)}" for case in timed]:
        clause += f", and the time per row is {_few(times)}"
    return Caveat(
        UNEQUAL_WORK,
        clause,
        tuple(after for _, after in unequal),
        detail=" ".join(_verdicts_per_row(rows, unequal[:_MOST_NAMED], len(pairs))),
        warning=f"{_as_sentence(clause)} Figures per transaction get no verdict.",
    )


def _verdicts_per_row(rows: Run, pairs: Sequence[Pair], comparisons: int) -> Iterator[str]:
    for pair in pairs:
        found = compare_pair(rows, ROW_TIME, pair, comparisons)
        if found and found.low is not None and not found.withheld:
            yield f"Row for row: {verdict_sentence(rows, found)}"


def _worse_scripts(run: Run) -> Caveat | None:
    if not (found := worse_scripts(run)):
        return None
    worst = found[0]
    kind = "statement" if worst.metric == STATEMENT_TIME.name else "script"
    clause = (
        f'the {kind} "{worst.part}" got worse with {_name(run, worst.candidate)} than with '
        f"{quoted(baseline_name(run, worst))} (time {change(worst)})"
    )
    if others := len({c.part for c in found}) - 1:
        clause += f", as did {others} more"
    cases = tuple(dict.fromkeys(c.candidate for c in found))
    return Caveat(SCRIPT_WORSE, clause, cases, regression=True)


def _as_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _percent(share: float) -> str:
    if not share:
        return "some"
    # 99.7% must not read as all.
    return f"{significant(100 * share, 2 if share < 0.99 else 4)}%"


def _name(run: Run, case: int) -> str:
    return quoted(run.spec.case_name(case))


def _of(run: Run, case: int) -> str:
    return f" of {_name(run, case)}" if len(run.spec.cases) > 1 else ""


def _few(items: Sequence[str]) -> str:
    if len(items) <= _MOST_NAMED + 1:
        return listing(items)
    return listing([*items[:_MOST_NAMED], f"{len(items) - _MOST_NAMED} more"])
