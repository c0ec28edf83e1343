"""Taking a run out of the library: as pictures, data, a report or a bundle."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import msgspec

from pgworkbench.analysis.report.statement_charts import result_plans
from pgworkbench.analysis.report.timeline import all_charts
from pgworkbench.charts.alt_text import alt_text
from pgworkbench.charts.edits import with_edits
from pgworkbench.charts.style import check_scale, preset_named, theme_named
from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.bundle import bundle_bytes
from pgworkbench.formats.experiment_file import experiment_file_bytes
from pgworkbench.formats.masking import Mask
from pgworkbench.formats.reports.content import Picture, pictured_charts, report_of, report_tables
from pgworkbench.formats.reports.markdown import markdown_table
from pgworkbench.formats.run_csv import chart_csv, run_csv, table_csv
from pgworkbench.formats.run_json import encode, run_document
from pgworkbench.library.files import same_place
from pgworkbench.system.folders import replacing
from pgworkbench.workbench.chart_sets import (
    IMAGE_KINDS,
    ChartSet,
    ExportOptions,
    ImageKind,
    footer_of,
)
from pgworkbench.workbench.repeating import pinned
from pgworkbench.workbench.runs import Runs

KINDS = (*IMAGE_KINDS, "csv", "json", "md", "html", "pgwb", "toml", "sql")


class Exports:
    """Writes runs and charts to files.

    Hosts and role names are masked unless `masked` is false. No call leaves half a file.
    """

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
        *,
        stop: Stop | None = None,
        progress: ReportProgress = quiet,
    ) -> list[Path]:
        """Export a run in the format that the extension names.

        Returns the files written, `path` first.
        """
        options = _checked(ExportOptions(preset=preset, theme=theme, scale=scale, masked=masked))
        kind = self._kind(path := Path(path), KINDS)
        if chart is not None and kind in ("json", "pgwb", "toml", "sql"):
            raise InputError(f"A .{kind} file holds the whole run.", "Do not name a chart for it.")
        run = self._runs.get(run_id)
        is_whole_report = kind in ("md", "html") and chart is None
        chart_set = _chart_set(
            run, pictured_charts(run) if is_whole_report else _charts_with(run, chart)
        )
        if chart is not None:
            chart_set = replace(chart_set, charts=[chart_set.chart(chart)])
        if kind in IMAGE_KINDS or (kind == "csv" and chart and not _is_live(chart, run)):
            return self.export_chart(chart_set, chart, path, options, stop=stop)
        run = pinned(run) if kind in ("md", "html") else run
        run = chart_set.mask().apply(run) if masked else run
        stop = stop or Stop()
        if kind in ("md", "html"):
            return _write(_report_files(run, chart_set, path, options, stop, progress), stop)
        if kind == "csv":
            # A live chart is drawn from fewer points than were sampled; its data is all of them.
            panel = {series.name for series in run.spec.series if series.panel == chart}
            return _write(
                {path: run_csv(run, only=None if chart is None else panel).encode()}, stop
            )
        if kind == "sql":
            return _write({path: _psql_script(run).encode()}, stop)
        if kind == "toml":
            if not run.spec.experiment_file:
                raise InputError(f"Run {run_id} has no experiment file.", "Choose another format.")
            return _write({path: experiment_file_bytes(run.spec.experiment_file)}, stop)
        return _write({path: _json(run) if kind == "json" else bundle_bytes(run)}, stop)

    def table_titles(self, run_id: int) -> list[str]:
        return [table.title for table in report_tables(self._runs.get(run_id))]

    def markdown_table(self, run_id: int, title: str, masked: bool = True) -> str:
        """One of a run's tables in Markdown, by its title or the start of it."""
        return markdown_table(self._table(run_id, title, masked))

    def export_table(self, run_id: int, path: Path, title: str, masked: bool = True) -> list[Path]:
        """Write one table alone: as Markdown, or as CSV with its numbers unrounded."""
        write = markdown_table if self._kind(path, ("md", "csv")) == "md" else table_csv
        return _write({path: write(self._table(run_id, title, masked)).encode()})

    def chart_set(self, run_id: int) -> ChartSet:
        return chart_set_of(self._runs.get(run_id))

    def loose_chart_set(self, charts: Sequence[Chart]) -> ChartSet:
        """A chart set of a comparison's or a trend's charts.

        They are masked by the runs that their text names.
        """
        text = msgspec.json.encode(charts).decode()
        newest = {(h.title, *h.servers): h.id for h in reversed(self._runs.list())}
        runs = [
            self._runs.store.load(run_id, samples=False)
            for names, run_id in newest.items()
            if any(msgspec.json.encode(name).decode()[1:-1] in text for name in names)
        ]
        return ChartSet(charts=charts, mask=cache(partial(Mask, runs)))

    def export_chart(
        self,
        chart_set: ChartSet,
        chart: str | None,
        path: Path,
        options: ExportOptions | None = None,
        *,
        stop: Stop | None = None,
    ) -> list[Path]:
        """Write one chart as a picture, or its data as CSV."""
        options, kind = _checked(options), self._kind(path, (*IMAGE_KINDS, "csv"))
        for image in IMAGE_KINDS:
            if kind == image:
                return _write({path: chart_set.image(chart, image, options)}, stop)
        return _write({path: chart_csv(*chart_set.shown(chart, options)).encode()}, stop)

    def export_all(
        self,
        chart_set: ChartSet,
        folder: Path,
        kind: ImageKind = "png",
        options: ExportOptions | None = None,
        prefix: str = "",
        *,
        stop: Stop | None = None,
        progress: ReportProgress = quiet,
    ) -> list[Path]:
        """Write every chart to a file named `prefix` and then the chart's name."""
        options = _checked(options)
        _check_folder(folder)
        chart_set.chart(None)
        charts = _each_chart(chart_set, options, stop or Stop(), progress)
        return _write(
            {
                folder / f"{prefix}{stem}.{kind}": chart_set.image(name, kind, options)
                for name, stem in charts
            },
            stop,
        )

    def save_edits(self, run_id: int, edits: Mapping[str, ChartEdits]) -> None:
        """Store a run's chart edits, given by chart name.

        The series' names and colours of the last one hold for all charts.
        """
        stored = self._runs.store.load(run_id, samples=False).chart_edits
        for chart, own in edits.items():
            stored = with_edits(stored, chart, own)
        self._runs.store.save_chart_edits(run_id, stored)

    def _table(self, run_id: int, title: str, masked: bool) -> Table:
        run = self._runs.get(run_id)
        # The title is the one that the user sees, and so is not masked.
        titles = [table.title for table in report_tables(run)]
        begun = [each for each in titles if each.lower().startswith(title.lower())]
        if not begun:
            raise InputError(f'There is no table "{title}".', f"Choose from: {'; '.join(titles)}.")
        chosen = next((each for each in begun if len(each) == len(title)), begun[0])
        return report_tables(Mask([run]).apply(run) if masked else run)[titles.index(chosen)]

    def _kind(self, path: Path, kinds: Sequence[str]) -> str:
        kind = path.suffix.lower().removeprefix(".")
        if kind not in kinds:
            raise InputError(
                f'Cannot tell a format from the name "{path.name}".',
                f"End it in one of: {' '.join(f'.{known}' for known in kinds)}",
            )
        _check_folder(path.parent)
        # The library's own files have no extension of ours; the preferences do.
        if self._home and same_place(path, self._home / "preferences.json"):
            raise InputError(f"{path} belongs to pgworkbench.", "Choose another name.")
        return kind


def chart_set_of(run: Run) -> ChartSet:
    return _chart_set(run, all_charts(run))


def _charts_with(run: Run, wanted: str | None) -> list[Chart]:
    """The run's charts and, if `plans:NAME` is wanted, the plans of that statement."""
    found, charts = run.by_statement, all_charts(run)
    if wanted and (name := wanted.removeprefix("plans:")) != wanted:
        results = (each for each in found.results if found.statement_of(each).name == name)
        if not (plans := next(filter(None, (result_plans(run, r, wanted) for r in results)), None)):
            names = [each.name for each in found.statements if each.name != name]
            raise InputError(f'The run has no plan of "{name}".', suggest(name, names))
        charts.append(plans)
    return charts


def _is_live(chart: str, run: Run) -> bool:
    is_panel = any(series.panel == chart for series in run.spec.series)
    return is_panel and all(each.name != chart for each in run.outcome.charts)


def _chart_set(run: Run, charts: Sequence[Chart]) -> ChartSet:
    return ChartSet(
        charts=charts,
        mask=cache(partial(Mask, [run])),
        edits=run.chart_edits,
        footer=footer_of(run),
        run_id=run.header.id,
    )


def _checked(options: ExportOptions | None) -> ExportOptions:
    options = options or ExportOptions()
    if options.preset is not None:
        preset_named(options.preset)
    if options.theme is not None:
        theme_named(options.theme)
    check_scale(options.scale)
    return options


def _check_folder(folder: Path) -> None:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises where it may not look
        raise InputError(f"There is no folder {folder}.", "Create it first, or choose another.")


def _psql_script(run: Run) -> str:
    from pgworkbench.experiments.catalog import WITH_PSQL_SCRIPT
    from pgworkbench.formats.psql_script import psql_script
    from pgworkbench.workbench.values import values_of

    spec = run.spec
    if not (experiment := WITH_PSQL_SCRIPT.get(spec.experiment)):
        raise InputError(
            f"Only a run of {' or '.join(WITH_PSQL_SCRIPT)} can be written as a psql script.",
            "Export its experiment file, as .toml.",
        )
    request = Request(spec.experiment, spec.parameters, spec.targets)
    return psql_script(run, experiment, values_of(experiment, request))


def _json(run: Run) -> bytes:
    units = {kind.name: kind.unit for kind in run.spec.series}
    samples = [
        {"name": s.name, "case": s.case, "trial": s.trial, "unit": units.get(s.name)}
        | {"x": s.x.tolist(), "y": s.y.tolist()}
        for s in run.series
    ]
    return f"{encode(run_document(run) | {'trials': run.trials, 'samples': samples})}\n".encode()


def _report_files(
    run: Run,
    chart_set: ChartSet,
    path: Path,
    options: ExportOptions,
    stop: Stop,
    progress: ReportProgress,
) -> dict[Path, bytes]:
    from pgworkbench.formats.reports.markup import html_report, markdown_report

    # A page wants all of its pictures alike, whatever each was last set to for a slide.
    options = replace(options, preset=options.preset or "blog", theme=options.theme or "light")
    pictures = []
    for name, stem in _each_chart(chart_set, options, stop, progress):
        chart, edits = chart_set.shown(name, options)
        title, png = edits.title or chart.title, chart_set.image(name, "png", options)
        pictures.append(Picture(f"{path.stem}-{stem}.png", title, alt_text(chart, edits), png))
    report = report_of(run, pictures, masked=options.masked)
    if path.suffix.lower() == ".html":
        return {path: html_report(report).encode()}
    images = {path.with_name(picture.file): picture.png for picture in pictures}
    return {path: markdown_report(report).encode(), **images}


def _each_chart(
    chart_set: ChartSet, options: ExportOptions, stop: Stop, progress: ReportProgress
) -> Iterator[tuple[str, str]]:
    """Each chart's name and file stem, with the progress of drawing them."""
    stems = chart_set.file_stems(options)
    for done, name_and_stem in enumerate(stems.items()):
        stop.check()
        progress("Drawing the charts", done / len(stems))
        yield name_and_stem


def _write(files: Mapping[Path, bytes], stop: Stop | None = None) -> list[Path]:
    """Write all of the files or none. Every draft is whole before any takes its file's place."""
    if stop:
        stop.check()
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
