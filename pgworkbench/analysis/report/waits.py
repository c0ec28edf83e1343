"""Where the sessions' time went, from the wait events that were sampled."""

from collections import Counter

from pgworkbench.analysis.evidence import RunEvidence, by_case
from pgworkbench.analysis.report.charting import subtitle
from pgworkbench.domain.records.charts import BarChart, Bars, Scale
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import Unit

_SHARE = Metric("waits", "Share of the sessions' time", Unit.PERCENT, exact=True)
_MOST_EVENTS, _MOST_CASES = 6, 32


def waits_chart(run: Run) -> BarChart | None:
    sampled = by_case(
        RunEvidence(run).each(
            lambda e: Counter(e.activity.waits) if e.load and e.activity else None
        )
    )
    cases = {case: sum(each, Counter[str]()) for case, each in sorted(sampled.items())}
    if (
        not (cases := {case: waits for case, waits in cases.items() if waits})
        or len(cases) > _MOST_CASES
    ):
        return None
    shares = [{e: 100 * n / waits.total() for e, n in waits.items()} for waits in cases.values()]
    events = sorted(
        {e for each in shares for e in each}, key=lambda e: -sum(s.get(e, 0) for s in shares)
    )
    groups = {event: [event] for event in events[:_MOST_EVENTS]}
    groups |= {"Other": events[_MOST_EVENTS:]} if events[_MOST_EVENTS:] else {}
    samples = sum(waits.total() for waits in cases.values())
    return BarChart(
        name=_SHARE.name,
        title="Where the time went",
        subtitle=f"{samples:,} samples of wait events · {subtitle(run, _SHARE)}",
        categories=tuple(map(run.spec.case_name, cases)),
        series=tuple(
            Bars(
                name=name,
                colour=slot,
                values=tuple(sum(s.get(e, 0) for e in group) for s in shares),
            )
            for slot, (name, group) in enumerate(groups.items())
        ),
        y=Scale(_SHARE.label, _SHARE.unit),
        stacked=True,
    )
