"""Taking a run out of the library: as pictures, data, a report or a bundle."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from pgworkbench.analysis.report.timeline import all_charts
from pgworkbench.charts.alt_text import alt_text
from pgworkbench.charts.edits import edits_of, with_edits
from pgworkbench.charts.style import check_scale, preset_named, theme_named
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.runs import Run
from pgworkbench.formats.bundle import bundle_bytes
from pgworkbench.formats.masking import Mask
from pgworkbench.formats.reports.content import Picture, report_of
from pgworkbench.formats.run_csv import chart_csv, run_csv
from pgworkbench.formats.run_json import encode, run_document
from pgworkbench.system.folders import replacing
from pgworkbench.workbench.chart_sets import (
    IMAGE_KINDS,
    ChartSet,
    ExportOptions,
    ImageKind,
    footer_of,
)
from pgworkbench.workbench.runs import Runs

KINDS = (*IMAGE_KINDS, "csv", "json", "md", "html", "pgwb", "toml")


class Exports:
    """Hosts and role names are masked unless `masked` is false. No call leaves half a file."""

    def __init__(self, runs: Runs, home: Path | None = None) -> None:
        self._runs = runs
        self._home = home

    def export(
        self,
        run_id: int,
        path: Path | str,
        chart: str | None = None,
        preset: str | None = None,
        theme: str | None = None,
        scale: float = 1,
        masked: bool = True,
    ) -> list[Path]:
        """The extension chooses the format. Returns the files written, `path` first."""
        look = _checked(ExportOptions(preset=preset, theme=theme, scale=scale, masked=masked))
        kind = self._kind(path := Path(path), KINDS)
        if chart is not None and kind in ("json", "pgwb", "toml"):
            raise InputError(f"A .{kind} file holds the whole run.", "Do not name a chart for it.")
        run = self._runs.get(run_id)
        album = _album(run)
        if chart is not None:
            album = replace(album, charts=[album.chart(chart)])
        described = any(one.name == chart for one in run.outcome.charts)
        if kind in IMAGE_KINDS or (kind == "csv" and described):
            return self.export_chart(album, chart, path, look)
        run = album.mask.apply(run) if masked else run
        if kind in ("md", "html"):
            return _write(_report_files(run, album, path, look))
        if kind == "csv":
            # A live chart is drawn from fewer points than were sampled; its data is all of them.
            panel = {series.name for series in run.spec.series if series.panel == chart}
            return _write({path: run_csv(run, only=None if chart is None else panel).encode()})
        if kind == "toml":
            if not run.spec.experiment_file:
                raise InputError(f"Run {run_id} has no experiment file.", "Choose another format.")
            return _write({path: run.spec.experiment_file.encode()})
        return _write({path: _json(run) if kind == "json" else bundle_bytes(run)})

    def album(self, run_id: int) -> ChartSet:
        return _album(self._runs.get(run_id))

    def loose_album(self, charts: Sequence[Chart]) -> ChartSet:
        """For a comparison's or a trend's charts, masked by the runs that their text names."""
        text = msgspec.json.encode(charts).decode()
        newest = {(h.title, *h.servers): h.id for h in reversed(self._runs.list())}
        runs = [
            self._runs.store.load(run_id, samples=False)
            for names, run_id in newest.items()
            if any(msgspec.json.encode(name).decode()[1:-1] in text for name in names)
        ]
        return ChartSet(charts=charts, mask=Mask(runs))

    def export_chart(
        self, album: ChartSet, chart: str | None, path: Path, look: ExportOptions | None = None
    ) -> list[Path]:
        """One chart as a picture, or its data as CSV."""
        look, kind = _checked(look), self._kind(path, (*IMAGE_KINDS, "csv"))
        for image in IMAGE_KINDS:
            if kind == image:
                return _write({path: album.image(chart, image, look)})
        return _write({path: chart_csv(*album.shown(chart, look)).encode()})

    def export_all(
        self,
        album: ChartSet,
        folder: Path,
        kind: ImageKind = "png",
        look: ExportOptions | None = None,
        prefix: str = "",
    ) -> list[Path]:
        """Every chart, each in a file named `prefix` and then the chart's name."""
        look = _checked(look)
        _check_folder(folder)
        album.chart(None)
        stems = album.file_stems(look).items()
        return _write(
            {folder / f"{prefix}{s}.{kind}": album.image(n, kind, look) for n, s in stems}
        )

    def preview(
        self, run_id: int, chart: str | None = None, look: ExportOptions | None = None
    ) -> bytes:
        """The PNG that `export` would write."""
        return self.album(run_id).image(chart, "png", _checked(look))

    def load_edits(self, run_id: int, chart: str) -> ChartEdits:
        return edits_of(self._runs.store.load(run_id, samples=False).chart_edits, chart)

    def save_edits(self, run_id: int, edits: Mapping[str, ChartEdits]) -> None:
        """By chart name. The series' names and colours of the last one hold for all charts."""
        stored = self._runs.store.load(run_id, samples=False).chart_edits
        for chart, own in edits.items():
            stored = with_edits(stored, chart, own)
        self._runs.store.save_chart_edits(run_id, stored)

    def _kind(self, path: Path, kinds: Sequence[str]) -> str:
        kind = path.suffix.lower().removeprefix(".")
        if kind not in kinds:
            raise InputError(
                f'Cannot tell a format from the name "{path.name}".',
                f"End it in one of: {' '.join(f'.{known}' for known in kinds)}",
            )
        _check_folder(path.parent)
        # The library's own files have no extension of ours; the preferences do.
        if self._home and path.resolve() == (self._home / "preferences.json").resolve():
            raise InputError(f"{path} belongs to pgworkbench.", "Choose another name.")
        return kind


def _album(run: Run) -> ChartSet:
    return ChartSet(
        charts=all_charts(run),
        mask=Mask([run]),
        edits=run.chart_edits,
        footer=footer_of(run),
        run_id=run.header.id,
    )


def _checked(look: ExportOptions | None) -> ExportOptions:
    look = look or ExportOptions()
    if look.preset is not None:
        preset_named(look.preset)
    if look.theme is not None:
        theme_named(look.theme)
    check_scale(look.scale)
    return look


def _check_folder(folder: Path) -> None:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises where it may not look
        raise InputError(f"There is no folder {folder}.", "Create it first, or choose another.")


def _json(run: Run) -> bytes:
    units = {kind.name: kind.unit for kind in run.spec.series}
    samples = [
        {"name": s.name, "case": s.case, "trial": s.trial, "unit": units.get(s.name)}
        | {"x": s.x.tolist(), "y": s.y.tolist()}
        for s in run.series
    ]
    return f"{encode(run_document(run) | {'trials': run.trials, 'samples': samples})}\n".encode()


def _report_files(run: Run, album: ChartSet, path: Path, look: ExportOptions) -> dict[Path, bytes]:
    from pgworkbench.formats.reports.markup import html_report, markdown_report

    # A page wants all of its pictures alike, whatever each was last set to for a slide.
    look = replace(look, preset=look.preset or "blog", theme=look.theme or "light")
    pictures = [
        Picture(
            f"{path.stem}-{stem}.png",
            alt_text(*album.shown(name, look)),
            album.image(name, "png", look),
        )
        for name, stem in album.file_stems(look).items()
    ]
    report = report_of(run, pictures, masked=look.masked)
    if path.suffix.lower() == ".html":
        return {path: html_report(report).encode()}
    images = {path.with_name(picture.file): picture.png for picture in pictures}
    return {path: markdown_report(report).encode(), **images}


def _write(files: Mapping[Path, bytes]) -> list[Path]:
    """Every draft is whole before any takes its file's place."""
    path = None
    try:
        with ExitStack() as drafts:
            for path, data in files.items():
                if path.exists() and not path.is_file():
                    raise InputError(f"{path} is not a file.", "Choose another name.")
                drafts.enter_context(replacing(path)).write_bytes(data)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}.", "Choose another place."
        ) from None
    return list(files)
