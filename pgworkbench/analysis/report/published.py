"""Published figures beside ours. They are always labelled, and credited on the chart."""

from collections.abc import Mapping

import msgspec

from pgworkbench.domain.experiment.about import Publication
from pgworkbench.domain.records.charts import BarChart, Bars, Line

# By the name of a series, then by category.
PublishedFigures = Mapping[str, Mapping[str, float]]


def with_published(
    ours: BarChart, figures: PublishedFigures, source: Publication, *, alike: bool, at: str
) -> tuple[BarChart, ...]:
    """Our chart with the published figures beside it.

    They share one chart if the run was `alike` in size. Otherwise there are two, as one side would
    dwarf the other. `at` says what was published, as in "a million rows".
    """
    theirs = tuple({category: None for each in figures.values() for category in each})
    together = alike and not set(theirs).isdisjoint(ours.categories)
    categories, first = (ours.categories, len(ours.series)) if together else (theirs, 0)
    bars = tuple(
        Bars(name=name, colour=slot, values=tuple(map(each.get, categories)), published=True)
        for slot, (name, each) in enumerate(figures.items(), first)
    )
    credited = msgspec.structs.replace(ours, credit=source.chart_credit, categories=categories)
    if together:
        return (msgspec.structs.replace(credited, series=(*ours.series, *bars)),)
    name, title = f"{ours.name}-published", f"{ours.y.label}, as published"
    return ours, msgspec.structs.replace(
        credited, name=name, title=title, subtitle=f"For {at}", series=bars, metric=""
    )


def published_line(name: str, points: Mapping[float, float], colour: int = 0) -> Line:
    xs, ys = tuple(points), tuple(points.values())
    return Line(name=name, colour=colour, x=xs, y=ys, style="markers", published=True)
