"""An advisor's two charts: its search over time, and a waterfall of what each change brought."""

from itertools import accumulate

from pgworkbench.analysis.report.confirmation import advised_changes, confirmation_of, shares_of
from pgworkbench.domain.records.charts import BarChart, Bars, CaseTag, Guide, Line, LineChart, Scale
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import Unit

TODAY, WITH_ALL = "Today", "With the advice"
# Slots in the palette. The first two are those of the run's cases.
_BASELINE, _PROPOSED, _CHANGE = 0, 1, 2
_TIME = Scale("Of today's time", Unit.PERCENT)
# A candidate that takes longer is drawn here, so that the others can be told apart.
_HIGHEST = 200


def search_chart(run: Run) -> LineChart | None:
    """Each candidate that was timed and the best so far, neither of which is a verdict."""
    starts = accumulate((each.seconds or 0 for each in run.spec.stages), initial=0.0)
    standings = [
        (round(at, 2), each.stage.standing)
        for at, each in zip(starts, run.spec.stages, strict=False)
        if each.stage.standing
    ]
    if not standings[1:]:
        return None
    tried = [(at, 100 * each.latest) for at, each in standings if each.latest is not None]
    best = [(at, 100 * each.best) for at, each in standings]
    lines = [_line("Best so far", best, _PROPOSED, is_marked=False)]
    lines += [_line("Tried", tried, _BASELINE, is_marked=True)] if tried else []
    confirmed = confirmation_of(run)
    is_capped = any(share > _HIGHEST for _, share in tried)
    return LineChart(
        name="search",
        title="The search over time",
        subtitle="Short duels, which only the fresh rounds confirm",
        credit=f"What took over {_HIGHEST}% is drawn at {_HIGHEST}%." if is_capped else "",
        series=tuple(lines),
        x=Scale("Time", Unit.SECONDS),
        y=_TIME,
        guides=(Guide("In fresh rounds", 100 * confirmed.ratio),) if confirmed else (),
    )


def waterfall(run: Run) -> BarChart | None:
    """The confirmed gain, shared out among the changes; None if nothing is advised."""
    if not ((advised := advised_changes(run)) and (confirmed := confirmation_of(run))):
        return None
    left = 100 * confirmed.ratio
    steps = [share * (left - 100) for share in shares_of(advised)]
    names = [TODAY, *(str(each.change) for each in advised), WITH_ALL]
    slots = [_BASELINE, *(_CHANGE for _ in advised), _PROPOSED]
    none = [None] * (len(advised) + 1)
    bars = Bars(
        name="Time",
        values=(100, *steps, left),
        bases=(0, *accumulate(steps[:-1], initial=100.0), 0),
        low=(*none, confirmed.low and 100 * confirmed.low),
        high=(*none, confirmed.high and 100 * confirmed.high),
        cases=tuple(map(CaseTag, names, slots)),
    )
    return BarChart(
        name="waterfall",
        title="What each change brings",
        credit="The gain is that of fresh rounds, shared by what leaving each change out costs."
        if advised[1:]
        else "",
        categories=tuple(names),
        series=(bars,),
        y=_TIME,
    )


def _line(name: str, points: list[tuple[float, float]], colour: int, *, is_marked: bool) -> Line:
    return Line(
        name=name,
        x=tuple(at for at, _ in points),
        y=tuple(min(share, _HIGHEST) for _, share in points),
        style="dots" if is_marked else "steps",
        colour=colour,
    )
