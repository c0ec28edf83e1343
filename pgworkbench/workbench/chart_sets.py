"""Charts that belong together, with all that it takes to draw them as they are exported."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from pgworkbench.charts.edits import Stored, edits_of, with_edits
from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.formats.masking import Mask

ImageKind = Literal["png", "svg", "pdf"]
IMAGE_KINDS: tuple[ImageKind, ...] = ("png", "svg", "pdf")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """Choices for one export. A preset or theme of None leaves each chart its own."""

    preset: str | None = None
    theme: str | None = None
    scale: float = 1
    masked: bool = True


@dataclass(frozen=True, kw_only=True)
class ChartSet:
    """A run's charts, or with no `run_id` those of a comparison or a trend."""

    charts: Sequence[Chart]
    # It reads all of a run's SQL, so it is made only when something is exported.
    mask: Callable[[], Mask] = Mask
    edits: Stored = field(default_factory=dict)
    footer: str = ""
    run_id: int | None = None

    def chart(self, name: str | None) -> Chart:
        """The chart of that name or, with no name, the main one."""
        if not self.charts:
            raise InputError("This run has no chart.", "Export its data as .csv or .json.")
        for chart in self.charts:
            if name is None or chart.name == name:
                return chart
        names = [chart.name for chart in self.charts]
        hint = suggest(name or "", names)
        listed = hint if hint.startswith("Choose") else f"{hint} Its charts: {', '.join(names)}."
        raise InputError(f'There is no chart "{name}".', listed.strip())

    def edits_of(self, name: str) -> ChartEdits:
        return edits_of(self.edits, name)

    def edited(self, name: str, edits: ChartEdits) -> "ChartSet":
        return replace(self, edits=with_edits(self.edits, name, edits))

    def shown(self, name: str | None, options: ExportOptions) -> tuple[Chart, ChartEdits]:
        """A chart and its edits as they leave the app."""
        chart = self.chart(name)
        edits = self.edits_of(chart.name)
        if options.masked:
            chart, edits = self.mask().apply((chart, edits))
        preset, theme = options.preset or edits.preset, options.theme or edits.theme
        return chart, msgspec.structs.replace(edits, preset=preset, theme=theme)

    def image(self, name: str | None, kind: ImageKind, options: ExportOptions) -> bytes:
        """A chart as a picture. Previews, the clipboard, files and reports all get theirs here."""
        from pgworkbench.charts.render import render

        chart, edits = self.shown(name, options)
        return render(chart, kind, edits, scale=options.scale, footer=self.footer)

    def file_stems(self, options: ExportOptions) -> dict[str, str]:
        """For each chart, a name of its own that is safe in any folder."""
        stems: dict[str, str] = {}
        for chart in self.charts:
            name = self.mask().text(chart.name) if options.masked else chart.name
            stem = re.sub(r"[^\w-]+", "-", name).strip("-").lower()[:60] or "chart"
            while stem in stems.values():
                stem = f"{stem}-{len(stems) + 1}"
            stems[chart.name] = stem
        return stems


def footer_of(run: Run) -> str:
    """Where and how the figures were measured, on one line."""
    spec, machine = run.spec, run.spec.machine
    versions = ", ".join(dict.fromkeys(s.version for s in spec.servers if s.version))
    hardware = [
        machine.cpu,
        plural(machine.cores, "core"),
        format_value(machine.memory, Unit.BYTES),
    ]
    # The machine is the app's, which is the server's only in a sandbox.
    whose = "" if all(server.sandbox for server in spec.servers) else "client: "
    pieces = (
        f"PostgreSQL {versions}" if versions else "",
        whose + ", ".join(filter(None, hardware)) if machine.cores else "",
        plural(len({trial.round for trial in run.trials if not trial.invalid}), "round"),
        f"pgworkbench {spec.app_version}".strip(),
    )
    return " · ".join(filter(None, pieces))
