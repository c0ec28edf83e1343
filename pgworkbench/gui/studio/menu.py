"""Every way to take a run out of the app, as one menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.catalog import WITH_PSQL_SCRIPT
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import choose_folder, choose_save_file
from pgworkbench.gui.studio.saving import file_stem, write_files
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.studio.table_export import export_table
from pgworkbench.workbench.chart_sets import ExportOptions

# By extension: the entry's text, and the name of the kind of file.
_FILES = (
    {"html": ("&HTML report…", "HTML"), "md": ("&Markdown with images…", "Markdown")},
    {"csv": ("Data as C&SV…", "CSV"), "json": ("Data as &JSON…", "JSON")},
    {
        "pgwb": ("&Bundle for others to rerun…", "pgworkbench bundle"),
        "toml": ("Experiment &file…", "Experiment file"),
        "sql": ("&psql script that repeats it…", "psql script"),
    },
)


def export_menu(
    context: AppContext,
    run_getter: Callable[[], Run | None],
    parent: QWidget,
    chart_getter: Callable[[], str | None] = lambda: None,
    opened: Callable[[ChartStudio], object] = lambda _: None,
) -> QMenu:
    """The menu that exports a run.

    Its actions are named `chart`, `all`, `table`, `unmasked` and by extension. `chart_getter` names
    the chart that the studio opens on, and `opened` is told of that studio.
    """
    return _ExportMenu(context, run_getter, parent, chart_getter, opened)


class _ExportMenu(QMenu):
    def __init__(
        self,
        context: AppContext,
        run_getter: Callable[[], Run | None],
        parent: QWidget,
        chart_getter: Callable[[], str | None],
        opened: Callable[[ChartStudio], object],
    ) -> None:
        super().__init__("Export", parent)
        self._context, self._owner = context, parent
        self._run, self._chart, self._opened = run_getter, chart_getter, opened
        self._offer("chart", "&Chart…", self._open_studio)
        self._offer("all", "&All charts…", self._export_all)
        self._offer("table", "One &table…", self._export_table)
        for group in _FILES:
            self.addSeparator()
            for extension, (text, kind) in group.items():
                self._offer(extension, text, partial(self._export, extension, kind))
        self.addSeparator()
        self._unmasked = self.addAction("&Keep hosts and role names")
        self._unmasked.setObjectName("unmasked")
        self._unmasked.setCheckable(True)
        self.aboutToShow.connect(self._offer_script)

    def _offer_script(self) -> None:
        run = self._run()
        for action in (each for each in self.actions() if each.objectName() == "sql"):
            action.setVisible(run is not None and run.spec.experiment in WITH_PSQL_SCRIPT)

    def _offer(self, name: str, text: str, act: Callable[[Run, bool], None]) -> None:
        def triggered() -> None:
            if (run := self._run()) is not None:
                masked = not self._unmasked.isChecked()
                # The consent was for this export, not for one of another run next week.
                self._unmasked.setChecked(False)
                act(run, masked)

        self.addAction(text, triggered).setObjectName(name)

    def _open_studio(self, run: Run, masked: bool) -> None:
        studio = ChartStudio(self._context, run, self._chart(), self._owner)
        studio.unmasked.setChecked(not masked)
        self._opened(studio)
        studio.open()

    def _export_all(self, run: Run, masked: bool) -> None:
        bench, header, options = self._context.bench, run.header, ExportOptions(masked=masked)
        prefix = f"{file_stem(header.experiment, header.id)}-"

        def write(folder: Path, stop: Stop, progress: ReportProgress) -> list[Path]:
            return bench.exports.export_all(
                bench.exports.chart_set(header.id),
                folder,
                "png",
                options,
                prefix,
                stop=stop,
                progress=progress,
            )

        choose_folder(self._owner, "Export all charts", partial(self._start, write))

    def _export_table(self, run: Run, masked: bool) -> None:
        export_table(self._owner, self._context.bench, run.header, masked=masked)

    def _export(self, extension: str, kind: str, run: Run, masked: bool) -> None:
        bench, header = self._context.bench, run.header
        name = f"{file_stem(header.experiment, header.id)}.{extension}"

        def write(path: Path, stop: Stop, progress: ReportProgress) -> list[Path]:
            return bench.exports.export(
                header.id, path, masked=masked, stop=stop, progress=progress
            )

        filters = f"{kind} (*.{extension})"
        choose_save_file(
            self._owner,
            f"Export as {kind}",
            bench.preferences.export_path(name),
            filters,
            partial(self._start, write),
        )

    def _start(self, write: Callable[[Path, Stop, ReportProgress], list[Path]], path: Path) -> None:
        write_files(self._owner, partial(write, path))
