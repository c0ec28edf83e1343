"""What a duel says: how much of the workload's time a change saves, and whether that pays.

Every time here is a share of the baseline's, which is 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median
from typing import Self

from pgworkbench.analysis.statements.verdicts import LEAST_MS
from pgworkbench.analysis.statistics.intervals import half_width, paired_ratio
from pgworkbench.domain.experiment.survey import SurveyedStatement
from pgworkbench.domain.records.proposals import StatementEffect, WriteEffect
from pgworkbench.domain.records.stages import CandidateFigures, StageRecord

# A change is worth making if it saves this share of the baseline's time, however much is left.
_ALWAYS_WORTH = 0.01


@dataclass(frozen=True)
class Baseline:
    """The workload as it is. The mappings are by the statements' numbers."""

    names: Mapping[int, str]
    ms: Mapping[int, float]
    # Each statement's share of the time.
    shares: Mapping[int, float]
    margin: float
    # The tables whose row security a statement was exempt from.
    exempt_tables: Mapping[int, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, statements: Sequence[SurveyedStatement], timed: CandidateFigures, margin: float
    ) -> Self:
        ms = {
            each.number: median(timed.ms.get(each.number, [max(1000 * each.seconds, LEAST_MS)]))
            for each in statements
        }
        whole = sum(each.weight * ms[each.number] for each in statements)
        shares = {each.number: each.weight * ms[each.number] / whole for each in statements}
        exempt = {each.number: each.exempt_tables for each in statements}
        return cls({each.number: each.name for each in statements}, ms, shares, margin, exempt)

    def worth(self, left: float) -> float:
        """The least saving that is worth one more change, when the workload is down to `left`."""
        return min(_ALWAYS_WORTH, self.margin * left)


@dataclass(frozen=True)
class Duel:
    """Two candidates that took turns: one before a change, and one after it."""

    baseline: Baseline
    record: StageRecord

    @property
    def failure(self) -> str:
        return self.record.failure

    @property
    def ran_out_of_time(self) -> bool:
        return bool(self.failure) and (self.record.seconds or 0) >= self.record.stage.time_limit

    @property
    def after(self) -> CandidateFigures:
        return self.record.measurements[1] if self.record.measurements else CandidateFigures()

    @cached_property
    def rounds(self) -> dict[int, list[tuple[float, float]]]:
        """By each statement that was timed: its milliseconds before and after, in each round."""
        if not self.record.measurements:
            return {}
        before, after = (each.ms for each in self.record.measurements)
        known = (number for number in after if number in self.baseline.ms)
        return {n: list(zip(before[n], after[n], strict=True)) for n in known}

    @cached_property
    def ratios(self) -> dict[int, float]:
        """Each statement's time after, over its time before. Within the margin, it is 1."""
        found = {}
        for number, pairs in self.rounds.items():
            ratio = median(after / before for before, after in pairs)
            found[number] = ratio if max(ratio, 1 / ratio) > 1 + self._margin(number) else 1.0
        return found

    @cached_property
    def savings(self) -> list[float]:
        """What the change saves in each round."""
        return list(map(sum, zip(*self._savings_by_statement.values(), strict=True)))

    @property
    def saving(self) -> float:
        return fmean(self.savings) if self.savings else 0.0

    @property
    def ratio(self) -> float:
        """The time of the statements that were timed, after the change over before it."""
        weights = {n: self.baseline.shares[n] / self.baseline.ms[n] for n in self.rounds}
        before, after = (
            sum(weights[n] * pair[side] for n, pairs in self.rounds.items() for pair in pairs)
            for side in (0, 1)
        )
        return after / before if before else 1.0

    @property
    def exempt_tables(self) -> frozenset[str]:
        """The tables whose row security the statement with the largest gain was exempt from.

        Under their policies it has other plans, so the gain says nothing about the application.
        """
        gaining = self._weightiest_first({n: r for n, r in self.ratios.items() if r < 1})
        found = (self.baseline.exempt_tables.get(number, frozenset()) for number in gaining)
        return next(found, frozenset())

    def seems_to_pay(self, left: float) -> bool:
        """Whether it does at first sight, where the workload is down to `left` with it."""
        has_gain = any(ratio < 1 for ratio in self.ratios.values())
        return has_gain and self.saving >= self.baseline.worth(left) and not self.exempt_tables

    def pays(self, left: float) -> bool:
        """Whether it is shown to: by statements whose gain is beyond the margin, and in all."""
        half, faster = half_width(self.savings), self._shown(faster=True)
        # A gain that may be chance does not count, while any loss does.
        means = {number: fmean(each) for number, each in self._savings_by_statement.items()}
        sure = sum(saving for number, saving in means.items() if number in faster or saving < 0)
        is_shown = half is not None and self.saving > half and sure >= self.baseline.worth(left)
        return is_shown and not self.exempt_tables

    @property
    def helps(self) -> tuple[StatementEffect, ...]:
        """The statements that seem to get faster, the largest gain first."""
        return self._effects({n: ratio for n, ratio in self.ratios.items() if ratio < 1})

    @property
    def hurts(self) -> tuple[StatementEffect, ...]:
        """Those that seem to get slower, the largest loss first."""
        return self._effects({n: ratio for n, ratio in self.ratios.items() if ratio > 1})

    def shown_effects(self, *, faster: bool) -> tuple[StatementEffect, ...]:
        """Those whose whole interval lies beyond the margin."""
        shown = self._shown(faster=faster)
        return self._effects({n: paired_ratio(self.rounds[n]).value for n in shown})

    @property
    def writes(self) -> tuple[WriteEffect, ...]:
        if not self.record.measurements:
            return ()
        before, after = (each.writes for each in self.record.measurements)
        return tuple(
            WriteEffect(self.baseline.names[n], paired_ratio(pairs).value, before[n], after[n])
            for n, pairs in self.rounds.items()
            if n in before and n in after
        )

    @cached_property
    def _savings_by_statement(self) -> dict[int, list[float]]:
        shares, usual = self.baseline.shares, self.baseline.ms
        return {
            number: [shares[number] * (before - after) / usual[number] for before, after in pairs]
            for number, pairs in self.rounds.items()
        }

    def _margin(self, number: int) -> float:
        quickest = min(min(pair) for pair in self.rounds[number])
        return max(self.baseline.margin, LEAST_MS / quickest)

    def _shown(self, *, faster: bool) -> list[int]:
        found = []
        for number, pairs in self.rounds.items():
            ratio, limit = paired_ratio(pairs), 1 + self._margin(number)
            if ratio.low and ratio.high and (1 / ratio.high if faster else ratio.low) > limit:
                found.append(number)
        return found

    def _effects(self, ratios: Mapping[int, float]) -> tuple[StatementEffect, ...]:
        return tuple(
            StatementEffect(self.baseline.names[number], float(f"{ratios[number]:.3g}"))
            for number in self._weightiest_first(ratios)
        )

    def _weightiest_first(self, ratios: Mapping[int, float]) -> list[int]:
        return sorted(ratios, key=lambda n: -self.baseline.shares[n] * abs(1 - ratios[n]))
