"""What the user changed about a chart."""

import re
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from pgworkbench.domain.records.charts import Bars, Line


class Annotation(Struct, frozen=True, omit_defaults=True):
    """A remark on the point of `series` nearest to `x`, or with `end` on a span.

    Among bars, `x` and `end` count categories from 0.
    """

    text: str
    x: float
    end: float | None = None
    series: str = ""


class ChartEdits(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The user's changes to one chart.

    None leaves a property as the run made it. Series, cases and single bars are keyed by their
    original names.
    """

    preset: str = "slide"
    theme: str = "light"
    title: str | None = None
    subtitle: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    names: dict[str, str] = {}
    colours: dict[str, Annotated[str, Meta(pattern="^#[0-9A-Fa-f]{6}$")]] = {}
    hidden: tuple[str, ...] = ()
    log_x: bool | None = None
    log_y: bool | None = None
    annotations: tuple[Annotation, ...] = ()
    show_trials: bool = False
    show_intervals: bool = True
    show_winner: bool = True
    footer: bool = False

    def label(self, series: Bars | Line) -> str:
        """The name to show for a series. A published one says so, whatever it was renamed to."""
        lead = _lead(series)
        inherited = (self.names.get(lead) or lead) + series.name.removeprefix(lead)
        name = self.names.get(series.name) or inherited
        unsaid = series.published and "published" not in name.lower()
        return f"{name} (published)" if unsaid else name

    def renamed(self, text: str, cases: Iterable[str]) -> str:
        """The text with the new names of these cases, wherever it names one in full."""
        new = {case.lower(): self.names.get(case) for case in cases if case}
        if not any(new.values()):
            return text
        either = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
        # The case "15" is not in "15%" or "15.6".
        whole = rf"(?<![\w.-])(?:{either})(?![\w%×-]|\.\d)"
        return re.sub(whole, lambda old: new.get(old[0].lower()) or old[0], text, flags=re.I)

    def colour(self, series: Bars | Line) -> str | None:
        return self.colours.get(series.name) or self.colours.get(_lead(series))


def _lead(series: Bars | Line) -> str:
    """The name of the series whose name and colour this one follows.

    A dashed `lz4, Private memory` follows `lz4`. Any other series follows itself.
    """
    beside = isinstance(series, Line) and series.style == "dashed" and not series.published
    return series.name.rsplit(", ", 1)[0] if beside else series.name
