"""The results by statement of a run that mixed or replayed them, from what its trials recorded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import TypeVar

import msgspec
from msgspec import structs

from pgworkbench.analysis.statements.noted_plans import trial_plans
from pgworkbench.analysis.statements.scripts import (
    named_script,
    only_script,
    variant_scripts,
    workload_scripts,
)
from pgworkbench.analysis.statements.verdicts import with_impacts
from pgworkbench.analysis.statistics.comparisons import pairs
from pgworkbench.analysis.statistics.estimates import valid_trials
from pgworkbench.domain.records import statements as records
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import (
    ByStatement,
    Doubt,
    PlanList,
    RowsFinding,
    StatementResult,
    StatementSide,
)
from pgworkbench.domain.workload.saved import PARAMETER

_T = TypeVar("_T")


class CaseStatements:
    """What the valid trials of one case say of each statement, by its name."""

    def __init__(self, run: Run, case: int) -> None:
        self._trials = valid_trials(run, case)
        self.is_alone = not any(LATENCY.name in trial.parts for trial in self._trials)
        only = only_script(run, case) if self.is_alone else ""
        # The latencies by round.
        self.ms: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for trial in self._trials:
            whole = {only: trial.values.get(LATENCY.name)} if only else {}
            for name, ms in trial.parts.get(LATENCY.name, whole).items():
                if ms:
                    self.ms[name][trial.round] = ms
        self.left_out = self._noted(records.LEFT_OUT_REASONS, str)
        self.errors = self._noted(records.STATEMENT_ERRORS, str)
        self.rows = self._noted(records.STATEMENT_ROWS, str)
        self._buffers = self._noted(records.STATEMENT_BUFFERS, float)
        # Each trial's plan of each of a statement's queries.
        self.plans: defaultdict[str, dict[str, list[QueryPlan]]] = defaultdict(dict)
        for title, plan in (each for t in self._trials for each in trial_plans(t).items()):
            name = title if title in self.ms else title.rpartition(", statement ")[0]
            self.plans[name].setdefault(title, []).append(plan)

    def side(self, name: str, plan: QueryPlan | None, plans: PlanList) -> StatementSide:
        """An error counts only if every trial had it: in a replay, sessions can race."""
        times, errors = self.ms.get(name), self.errors.get(name, [])
        return StatementSide(
            ms=fmean(times.values()) if times else None,
            buffers=next(iter(self._buffers.get(name, ())), None),
            temp_bytes=plan.top.temp_bytes if plan else None,
            error=errors[0] if errors and len(errors) == len(self._trials) else "",
            plan=plans.index(plan),
        )

    def _noted(self, key: str, kind: type[_T]) -> dict[str, list[_T]]:
        found: defaultdict[str, list[_T]] = defaultdict(list)
        for trial in self._trials:
            # A note in somebody's bundle can be anything.
            with suppress(msgspec.ValidationError):
                for name, raw in msgspec.convert(
                    trial.notes.get(key, {}), dict[str, object]
                ).items():
                    found[name].append(msgspec.convert(raw, kind))
        return dict(found)


def results_of_load(run: Run) -> ByStatement:
    """Empty unless the run compared cases on one workload. It needs the run's comparisons."""
    wanted = pairs(run.spec)
    if not wanted or PARAMETER not in run.spec.parameters or variant_scripts(run):
        return ByStatement()
    cases = [CaseStatements(run, case) for case in range(len(run.spec.cases))]
    names = dict.fromkeys(name for case in cases for name in (*case.ms, *case.left_out))
    numbers, known = {name: number for number, name in enumerate(names)}, workload_scripts(run)
    reasons = {name: each[0] for case in cases for name, each in case.left_out.items()}
    compared = {
        (c.candidate, c.part): c for c in run.outcome.comparisons if c.metric == LATENCY.name
    }
    results, plans = [], PlanList()
    for baseline, candidate in wanted:
        before, after = cases[baseline], cases[candidate]
        for name in dict.fromkeys([*before.ms, *after.ms, *after.left_out]):
            result = _result(name, before, after, plans)
            result = structs.replace(
                result, statement=numbers[name], baseline=baseline, candidate=candidate
            )
            if name in after.ms and (
                c := compared.get((candidate, "" if after.is_alone else name))
            ):
                result = structs.replace(
                    result, verdict=c.verdict, ratio=c.ratio, low=c.low, high=c.high
                )
            results.append(result)
    statements = (
        structs.replace(known.get(name) or named_script(name), left_out=reasons.get(name, ""))
        for name in names
    )
    return with_impacts(
        ByStatement(statements=tuple(statements), results=tuple(results), plans=plans.plans)
    )


def _result(
    name: str, before: CaseStatements, after: CaseStatements, plans: PlanList
) -> StatementResult:
    old, new = before.plans.get(name, {}), after.plans.get(name, {})
    titles = [title for title in old if title in new]
    changed = [title for title in titles if _shapes(old[title]).isdisjoint(_shapes(new[title]))]
    flips = not changed and any(_shapes(old[title]) != _shapes(new[title]) for title in titles)
    shown = next(iter(changed or titles), None)
    side = before.side(name, old[shown][-1] if shown else None, plans)
    return StatementResult(
        statement=0,
        baseline=0,
        candidate=0,
        # What failed in any trial of the baseline is no new error.
        before=structs.replace(side, error=next(iter(before.errors.get(name, ())), "")),
        after=after.side(name, new[shown][-1] if shown else None, plans),
        plan_changed=bool(changed) if titles else None,
        rows=_rows(name, before.rows, after.rows),
        doubts=(Doubt.PLAN_FLIPS,) if flips else (),
    )


def _shapes(plans: Sequence[QueryPlan]) -> set[tuple[str, ...]]:
    return {plan.shape for plan in plans}


def _rows(
    name: str, before: Mapping[str, Sequence[str]], after: Mapping[str, Sequence[str]]
) -> RowsFinding | None:
    """A load has only the number of rows, which can show a difference and cannot rule one out."""
    old, new = set(before.get(name, ())), set(after.get(name, ()))
    if len(old) > 1 or len(new) > 1:
        return RowsFinding.VOLATILE
    return RowsFinding.DIFFERENT if old and new and old != new else None
