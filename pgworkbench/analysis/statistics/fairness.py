"""Whether a case finished its work, and whether two cases did the same work."""

from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

import msgspec

from pgworkbench.analysis.statistics.estimates import was_aborted
from pgworkbench.analysis.statistics.intervals import unpaired_ratio
from pgworkbench.domain.records.metrics import ROWS_WRITTEN
from pgworkbench.domain.records.outcome import FAILED_TRANSACTIONS, RESUMED
from pgworkbench.domain.records.runs import Run, TrialRecord

# Rows are counted a little before and after the transactions that wrote them.
_SAME_ROWS = 1.05
# A gap that counts even where the trials are too few for a narrow interval.
_PLAINLY_OTHER_ROWS = 1.5


class _Transactions(msgspec.Struct):
    transactions: int = 0
    failed: int = 0
    is_replay: bool = False


def attempts(run: Run, case: int | None = None) -> list[TrialRecord]:
    """The trials of one case, or by default of every case, valid or not.

    A trial that a resume replaced is left out.
    """
    return [
        trial
        for trial in run.trials
        if case in (None, trial.case) and not (trial.invalid and trial.invalid.code == RESUMED)
    ]


def spoilt(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    """The trials that are invalid, or were imported from an invocation that aborted."""
    return [trial for trial in trials if trial.invalid or was_aborted(trial)]


def has_failed_transactions(trials: Sequence[TrialRecord]) -> bool:
    warned = any(w.code == FAILED_TRANSACTIONS for trial in trials for w in trial.warnings)
    return warned or failed_share(trials) > 0


def counts_calls(trials: Sequence[TrialRecord]) -> bool:
    """Whether they are of a replay, which counts each call as a transaction."""
    return any(_transactions(trial).is_replay for trial in trials)


def failed_share(trials: Sequence[TrialRecord]) -> float:
    """The share of their transactions that failed. Imported trials have no count, and give 0."""
    counts = [_transactions(trial) for trial in trials]
    failed = sum(each.failed for each in counts)
    return failed / max(failed + sum(each.transactions for each in counts), 1)


def fails_more(trials: Sequence[TrialRecord], others: Sequence[TrialRecord], by: float) -> bool:
    """Whether their share of failed transactions exceeds the others' by over `by`, or may."""
    if share := failed_share(trials):
        return share > failed_share(others) + by
    return has_failed_transactions(trials) and not has_failed_transactions(others)


def writes_unequal_rows(before: Sequence[TrialRecord], after: Sequence[TrialRecord]) -> bool:
    """Whether the rows written per transaction differ by more than chance."""
    sides = [
        [t.values[ROWS_WRITTEN.name] for t in side if ROWS_WRITTEN.name in t.values]
        for side in (before, after)
    ]
    if not all(sides):
        return False
    fewer, more = sorted(sides, key=fmean)
    if min(more) > _PLAINLY_OTHER_ROWS * max(fewer):
        return True
    return min(fewer + more) > 0 and (unpaired_ratio(fewer, more).low or 0) > _SAME_ROWS


def different_digests(
    before: Sequence[TrialRecord], after: Sequence[TrialRecord]
) -> tuple[str, str] | None:
    """A digest of each side's rows, if they differ.

    Scripts with as many queries are compared in each of them, and others in their last.
    """
    for expected, found in zip(_digests(before), _digests(after), strict=False):
        if not (expected and found) or sorted(expected[0]) == sorted(found[0]):
            continue
        counts = {len(digests) for digests in expected + found}
        for query in range(-min(counts), 0) if len(counts) == 1 else [-1]:
            sides = ([digests[query] for digests in side] for side in (expected, found))
            if pair := _differing(*sides):
                return pair
    return None


def _differing(expected: list[str], found: list[str]) -> tuple[str, str] | None:
    """A digest from each side if the sides differ, or else None.

    Where both sides vary from trial to trial, as with now(), only the number of rows can tell.
    """
    counts = [[digest.partition(", checksum")[0] for digest in side] for side in (expected, found)]
    for one, other in ((expected, found), counts):
        is_steady = len(set(one)) == 1 or len(set(other)) == 1
        if all(one + other) and is_steady and set(one).isdisjoint(other):
            return one[0], other[0]
    return None


def _digests(trials: Sequence[TrialRecord]) -> list[list[list[str]]]:
    """The row digests by draw of values, trial and query. A trial's note has a line per draw."""
    noted = [str(trial.notes.get("rows") or "").split("\n") for trial in trials]
    return [[line.split("; ") for line in draw if line] for draw in zip_longest(*noted)]


def _transactions(trial: TrialRecord) -> _Transactions:
    try:
        return msgspec.convert(trial.evidence.get("load", {}), _Transactions)
    except msgspec.ValidationError:
        # Evidence in somebody's bundle can be anything.
        return _Transactions()
