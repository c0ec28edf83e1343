"""The live series of separate runs in one chart.

Each run shuffled its trials differently, so only single trials can share a time axis.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgworkbench.analysis.report.reduce import joined
from pgworkbench.analysis.statistics.estimates import valid_trials
from pgworkbench.domain.records.charts import Line, LineChart, Scale
from pgworkbench.domain.records.runs import Run, RunSpec
from pgworkbench.domain.records.series import Series, SeriesKind
from pgworkbench.domain.units import Unit

# As many as the palette has colours.
MOST_LINES = 12


def overlays(
    runs: Sequence[Run], origins: Sequence[tuple[int, int]], pooled: RunSpec
) -> Iterator[LineChart]:
    """One chart for each series that two runs have. `origins` are the pooled cases."""
    kinds = {k.name: k for run in reversed(runs) for k in run.spec.series if k.name == k.panel}
    for kind in kinds.values():
        found = {
            index: series
            for index, (place, case) in enumerate(origins)
            if (series := _first_trial(runs[place], case, kind))
        }
        if len({origins[index][0] for index in found}) < 2:
            continue
        # Where there are too many, every run still shows its first cases.
        kept = sorted(sorted(found, key=lambda index: origins[index][1])[:MOST_LINES])
        left_out = f"; {len(kept)} of {len(found)} shown" if len(kept) < len(found) else ""
        lines = []
        for slot, index in enumerate(kept):
            x, y = joined([found[index]])
            colour = index if len(origins) <= MOST_LINES else slot
            lines.append(Line(name=pooled.case_name(index), colour=colour, x=x, y=y))
        yield LineChart(
            name=f"{kind.name}-over-time",
            title=f"{kind.label} over time",
            subtitle=f"The first trial of each case{left_out}",
            series=tuple(lines),
            x=Scale("Time since the trial began", Unit.SECONDS),
            y=Scale(kind.label, kind.unit),
        )


def _first_trial(run: Run, case: int, kind: SeriesKind) -> Series | None:
    if not any((each.name, each.unit) == (kind.name, kind.unit) for each in run.spec.series):
        return None
    starts = {trial.index: trial.start for trial in valid_trials(run, case)}
    pieces = [s for s in run.series if s.name == kind.name and s.trial in starts and len(s.x)]
    first = min(pieces, key=lambda piece: piece.trial, default=None)
    return replace(first, x=first.x - starts[first.trial]) if first else None
