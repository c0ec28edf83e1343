"""The first page of a report on a change: the decision, the exceptions, and what was not tested."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pgworkbench.analysis.evidence import RunEvidence
from pgworkbench.analysis.report.statement_charts import result_plans
from pgworkbench.analysis.report.statement_wording import (
    DOUBTS,
    described,
    finding_words,
    results_by_candidate,
    side_titles,
    side_words,
)
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statements.findings import StatementFinding, having
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.domain import sqlstates
from pgworkbench.domain.records.charts import PlanChart, Tone
from pgworkbench.domain.records.outcome import ACCESS_NOT_TESTED, Verdict
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.records.statements import Doubt, RowsFinding, StatementResult
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.units import Unit, format_value, plural, significant, some_of

# A statement is in doubt if its interval reaches past this slowdown.
_HIDDEN_SLOWDOWN = 1.25
# With this share of the calls untested or in doubt, a lack of findings says too little.
_MUCH = 0.2
_MOST_NAMED = 3
_UNEXPLAINED_ROWS = {Doubt.OPEN_ORDER, Doubt.DATA_DIFFERS}


@dataclass(frozen=True)
class Decision:
    """Whether anything speaks against the change, in a sentence."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class Regression:
    """A statement that breaks, returns other rows or gets slower."""

    # Its index among the run's results.
    index: int
    name: str
    finding: str
    sentences: Sequence[str]
    sql: str
    plans: PlanChart | None


def has_ticket(run: Run) -> bool:
    """Whether the run's answer is about several statements of the user's, or about each alone."""
    if run.spec.method.budget:
        return False  # An advisor's answer is its advice.
    own = sum(bool(each.sql) for each in run.by_statement.statements)
    return bool(run.by_statement.results) and (run.spec.method.alternates or own > 1)


def decision(run: Run) -> Decision:
    if run.header.status is not Status.COMPLETED:
        return Decision("No decision: the run did not finish.", Tone.WARN)
    by_candidate = results_by_candidate(run)
    objections = {
        case: why for case, each in by_candidate.items() if (why := _objection(run, case, each))
    }
    others = [case for case in by_candidate if case not in objections]
    doubts = {case: why for case in others if (why := _doubt(run, case, by_candidate[case]))}
    clear = [case for case in others if case not in doubts]
    sentences = [
        f"{lead} {_names(run, list(found))}: {next(iter(found.values()))}."
        if len(set(found.values())) == 1
        else f"{lead} {_names(run, list(found))}. The statements below say why."
        for lead, found in (("Hold back", objections), ("No decision on", doubts))
        if found
    ]
    if clear:
        sentences.append(f"Nothing that was tested speaks against {_names(run, clear)}.")
    tone = Tone.GOOD if clear == list(by_candidate) else Tone.WARN if clear or doubts else Tone.BAD
    return Decision(" ".join(sentences), tone)


def regressions(run: Run, most: int) -> list[Regression]:
    """The gravest few, each statement once."""
    found, has_several = run.by_statement, len(results_by_candidate(run)) > 1
    first: dict[int, int] = {}
    for index, result in enumerate(found.results):
        if result.is_regression:
            first.setdefault(result.statement, index)
    return [
        Regression(
            index=index,
            name=found.statement_of(result).name,
            finding=finding_words(result)
            + (f", with {side_titles(run, result)[1]}" if has_several else ""),
            sentences=described(run, result),
            sql=found.statement_of(result).sql,
            plans=result_plans(run, result) if _plans_tell(result) else None,
        )
        for index, result in ((at, found.results[at]) for at in list(first.values())[:most])
    ]


def not_tested(run: Run) -> list[str]:
    """What the run says nothing about, in sentences."""
    return [*_statements_not_run(run), *_not_judged(run), *_conditions(run)]


def _plans_tell(result: StatementResult) -> bool:
    return not result.breaks and (result.verdict is Verdict.WORSE or bool(result.plan_changed))


def _objection(run: Run, case: int, results: Sequence[StatementResult]) -> str:
    if count := sum(each.is_regression for each in results):
        return f"{plural(count, 'statement')} {'needs' if count == 1 else 'need'} attention first"
    if any(c.candidate == case and c.verdict is Verdict.WORSE for c in deciding(run)):
        return "the workload as a whole gets slower"
    against = (c.clause for c in run.outcome.caveats if c.regression and case in c.cases)
    return next(against, "")


def _doubt(run: Run, case: int, results: Sequence[StatementResult]) -> str:
    if (share := _share(run, having(StatementFinding.NOT_TESTED, results), results)) >= _MUCH:
        return f"{share:.0%} of the calls could not be tested"
    unjudged = [each for each in results if _UNEXPLAINED_ROWS.intersection(each.doubts)]
    if (share := _share(run, unjudged, results)) >= _MUCH:
        return f"for {share:.0%} of the calls, the rows differ, and the change may be the cause"
    if any(warning.code == ACCESS_NOT_TESTED for warning in run.outcome.warnings):
        return "what it does to row security or privileges was not tested"
    if (share := _share(run, list(filter(_may_be_slower, results)), results)) >= _MUCH:
        return f"for {share:.0%} of the calls, the times are too uncertain to rule out a slowdown"
    return next((each.clause for each in run.outcome.caveats if case in each.cases), "")


def _may_be_slower(result: StatementResult) -> bool:
    is_open = result.verdict is Verdict.INCONCLUSIVE and result.after.ms is not None
    return is_open and (result.high is None or result.high > _HIDDEN_SLOWDOWN)


def _share(run: Run, part: Sequence[StatementResult], whole: Sequence[StatementResult]) -> float:
    some, all_calls = (
        sum(run.by_statement.statement_of(r).calls for r in x) for x in (part, whole)
    )
    return some / max(all_calls, 1)


def _names(run: Run, cases: Sequence[int]) -> str:
    by_candidate = results_by_candidate(run)
    if len(cases) == len(by_candidate) > 2:
        return f"the {len(cases)} candidates"
    if len(cases) > _MOST_NAMED:
        return plural(len(cases), "candidate")
    return listing([side_words(run, by_candidate[case][0])[1] for case in cases])


def _some(run: Run, results: Sequence[StatementResult]) -> str:
    """The statements of these results, counted and named: `2 statements (login, report)`."""
    names = list(dict.fromkeys(run.by_statement.statement_of(each).name for each in results))
    return f"{plural(len(names), 'statement')} ({some_of(names, _MOST_NAMED, '; ')})"


def _statements_not_run(run: Run) -> Iterator[str]:
    by_reason: dict[str, list[StatementResult]] = {}
    for each in having(StatementFinding.NOT_TESTED, run.by_statement.results):
        reason = run.by_statement.statement_of(each).left_out
        if each.before.error:
            reason = f"it fails in the baseline too: {sqlstates.describe(each.before.error)}."
        by_reason.setdefault(reason or "it was never drawn.", []).append(each)
    for reason, results in list(by_reason.items())[: 2 * _MOST_NAMED]:
        yield f"{_some(run, results)}, since {reason}"
    if others := [each for rest in list(by_reason.values())[2 * _MOST_NAMED :] for each in rest]:
        yield f"{_some(run, others)}, for other reasons."
    listed = {each.name for each in run.by_statement.statements}
    saved = run.spec.workload.statements if run.spec.workload else ()
    rest = [each for each in saved if each.name not in listed]
    if in_session := [each.name for each in rest if each.kind is StatementKind.SESSION]:
        names = some_of(in_session, _MOST_NAMED, "; ")
        yield f"What is about the session or the server, and not about your data: {names}."
    if more := [each.name for each in rest if each.kind is not StatementKind.SESSION]:
        names = some_of(more, _MOST_NAMED, "; ")
        yield f"{plural(len(more), 'statement')} that this run did not take ({names})."


def _not_judged(run: Run) -> Iterator[str]:
    results = run.by_statement.results
    if volatile := [each for each in results if each.rows is RowsFinding.VOLATILE]:
        yield f"The rows of {_some(run, volatile)}, which differ from one execution to the next."
    for doubt, words in DOUBTS.items():
        if hit := [each for each in results if doubt in each.doubts]:
            yield f"For {_some(run, hit)}, {words}."
    if uncertain := list(filter(_may_be_slower, results)):
        slowdown = significant(100 * (_HIDDEN_SLOWDOWN - 1))
        yield f"For {_some(run, uncertain)}, a slowdown of {slowdown}% is not ruled out."


def _conditions(run: Run) -> Iterator[str]:
    spec, seen = run.spec, RunEvidence(run)
    if sizes := [size for _, size in seen.each(lambda e: e.start.bytes if e.start else None)]:
        size = format_value(min(sizes), Unit.BYTES)
        yield f"More data: the tables had {size}. Plans and times change with their size."
    if locales := list(dict.fromkeys(name for _, name in seen.each(lambda e: e.locale or None))):
        yield (
            f"Another collation: text was sorted by {listing(locales)}. A new system library can "
            "change its order, and indexes on text must then be rebuilt."
        )
    if any(server.sandbox and server.has_jit is False for server in spec.servers):
        yield "JIT: a sandbox's build lacks it, and your server may have it."
    if spec.method.alternates:
        yield (
            "Load: each statement ran alone, with warm caches, and was rolled back. Waits for "
            "locks, commits and deferred constraints do not show."
        )
        yield "Other roles: all ran as one, which on a copy is exempt from row security."
    else:
        yield "The rows' values. statement-impact compares them, and times each statement better."
