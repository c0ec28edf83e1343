"""The chart studio: edit a chart beside a preview that is the export itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QImage, QKeySequence
from PySide6.QtWidgets import QCheckBox, QDialog, QTabWidget, QWidget

from pgworkbench.charts.alt_text import alt_text
from pgworkbench.charts.style import PRESETS, THEMES
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.runs import Run
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Segmented, button
from pgworkbench.gui.kit.dialogs import choose_folder, choose_save_file
from pgworkbench.gui.kit.feedback import Banner, Toast
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row, scrolled
from pgworkbench.gui.studio.notes_panel import NotesPanel
from pgworkbench.gui.studio.panel import StudioPanel, choice
from pgworkbench.gui.studio.preview import ChartPreview
from pgworkbench.gui.studio.saving import EditSaver, file_stem, write_files
from pgworkbench.gui.studio.series_panel import SeriesPanel
from pgworkbench.gui.studio.text_panel import TextPanel
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.chart_sets import ChartSet, ExportOptions, ImageKind

_PAUSE_MS = 150
_FORMATS: tuple[tuple[ImageKind, int], ...] = (
    ("png", 1),
    ("png", 2),
    ("png", 4),
    ("svg", 1),
    ("pdf", 1),
)


class ChartStudio(QDialog):
    """The dialog that edits and exports charts.

    Call `open()` on it. It saves a run's edits as they are made, and deletes itself. `edited`
    carries the `ChartSet` after each change.
    """

    edited = Signal(object)

    def __init__(
        self,
        context: AppContext,
        run: Run | Sequence[Chart],
        chart_name: str | None = None,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Chart studio")
        self._context, self._chart_set = context, ChartSet(charts=())
        self._stem = (
            file_stem(run.header.experiment, run.header.id) + "-" if isinstance(run, Run) else ""
        )
        self._saver = EditSaver(context.bench)
        self._drawing = self._stale = False
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._settle)
        self._build()
        bench = context.bench

        def load() -> ChartSet:
            exports = bench.exports
            chart_set = (
                exports.chart_set(run.header.id)
                if isinstance(run, Run)
                else exports.loose_chart_set(run)
            )
            chart_set.chart(None)
            return chart_set

        Task(self).run(load, lambda chart_set: self._loaded(chart_set, chart_name), self._failed)

    @classmethod
    def for_charts(
        cls, context: AppContext, charts: Sequence[Chart], parent: QWidget | None = None
    ) -> Self:
        """A studio for charts of no single run, such as a comparison's.

        Their edits last until it closes.
        """
        return cls(context, charts, None, parent)

    def done(self, result: int) -> None:
        if self._pause.isActive():
            self._pause.stop()
            self._save()
        super().done(result)

    def _build(self) -> None:
        self.charts, self.theme, self.format = choice("Chart"), choice("Theme"), choice("Format")
        self.preset = Segmented({name: name.capitalize() for name in PRESETS}, name="Preset")
        for name, preset in PRESETS.items():
            self.preset.buttons[name].setToolTip(preset.label)
        for name, theme in THEMES.items():
            self.theme.addItem(theme.label, name)
        self.format.addItems([kind.upper() for kind, _ in _FORMATS])
        self.theme.setMinimumWidth(200)
        self.format.setMinimumWidth(180)
        self.preview, self.banner = ChartPreview(), Banner()
        self.text, self.series, self.notes = TextPanel(), SeriesPanel(), NotesPanel()
        self._panels: dict[str, StudioPanel] = {
            "Chart": self.text,
            "Names and colours": self.series,
            "Notes": self.notes,
        }
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Edits")
        self.tabs.setFixedWidth(360)
        for title, panel in self._panels.items():
            self.tabs.addTab(scrolled(panel), title)
            panel.changed.connect(self._change)
        self.unmasked = QCheckBox("Show hosts and role names")
        self.reset = button("Reset", "ghost", "undo", self._reset)
        self.reset.setToolTip("Undo every edit to this chart")
        self.copy = button("Copy", icon="copy", on_click=self._copy)
        self.copy.setShortcut(QKeySequence("Ctrl+Shift+C"))
        self.export_all = button("Export all…", icon="folder", on_click=self._export_all)
        self.export = button("Export…", "primary", "export", self._export)
        self.export.setShortcut(QKeySequence.StandardKey.Save)
        stage = column(row((self.charts, 1), self.preset, self.theme), (self.preview, 1))
        self._editor = boxed(row((stage, 1), self.tabs, spacing=18))
        outputs = (self.format, self.copy, self.export_all, self.export)
        self._actions = boxed(row(self.unmasked, self.reset, STRETCH, *outputs))
        foot = row((self._actions, 1), button("Close", on_click=self.reject))
        self.setLayout(column(self.banner, (self._editor, 1), foot, spacing=14, margins=18))
        self.setProperty(Toast.CLEARANCE, foot.sizeHint().height() + 8)
        self.resize(1220, 650)
        self._set_ready(False)
        self.charts.currentIndexChanged.connect(self._show_chart)
        self.preset.changed.connect(self._restyle)
        self.theme.currentIndexChanged.connect(self._restyle)
        self.unmasked.toggled.connect(self._draw)
        self.tabs.currentChanged.connect(self._fill)

    def _set_ready(self, ready: bool) -> None:
        self._editor.setEnabled(ready)
        self._actions.setEnabled(ready)

    def _loaded(self, chart_set: ChartSet, name: str | None) -> None:
        self._chart_set = chart_set
        self.text.has_footer = bool(chart_set.footer)
        with QSignalBlocker(self.charts):
            for chart in chart_set.charts:
                self.charts.addItem(chart.title or chart.name, chart.name)
            self.charts.setCurrentIndex(max(self.charts.findData(name), 0))
        self.export_all.setVisible(len(chart_set.charts) > 1)
        self._set_ready(True)
        self.charts.setFocus()
        self._show_chart()

    @property
    def _name(self) -> str:
        return str(self.charts.currentData())

    @property
    def _edits(self) -> ChartEdits:
        return self._chart_set.edits_of(self._name)

    def _options(self, *, for_all: bool = False) -> ExportOptions:
        scale, masked = _FORMATS[self.format.currentIndex()][1], not self.unmasked.isChecked()
        preset, theme = (self._edits.preset, self._edits.theme) if for_all else (None, None)
        return ExportOptions(preset=preset, theme=theme, scale=scale, masked=masked)

    def _show_chart(self) -> None:
        self._fill()
        self._draw()

    def _fill(self) -> None:
        if not self._chart_set.charts:
            return
        edits = self._edits
        with QSignalBlocker(self.preset), QSignalBlocker(self.theme):
            self.preset.set_value(edits.preset)
            self.theme.setCurrentIndex(self.theme.findData(edits.theme))
        for panel in self._panels.values():
            with QSignalBlocker(panel):
                panel.load(self._chart_set.chart(self._name), edits)
        for index, (kind, scale) in enumerate(_FORMATS):
            size = (
                "{} × {}".format(*PRESETS[edits.preset].pixels(scale))
                if kind == "png"
                else "vector"
            )
            self.format.setItemText(index, f"{kind.upper()}, {size}")

    def _restyle(self) -> None:
        self._change({"preset": self.preset.value, "theme": self.theme.currentData()})
        self._fill()

    def _change(self, fields: dict[str, Any]) -> None:
        self._chart_set = self._chart_set.edited(self._name, replace(self._edits, **fields))
        self._pause.start()

    def _reset(self) -> None:
        """Undo this chart's edits. The names and colours of other charts' series stay."""
        edits, own = self._edits, {each.original for each in self.series.rows}
        names, colours = (
            {k: v for k, v in d.items() if k not in own} for d in (edits.names, edits.colours)
        )
        self._chart_set = self._chart_set.edited(
            self._name, ChartEdits(names=names, colours=colours)
        )
        self._fill()
        self._pause.start()

    def _settle(self) -> None:
        self._save()
        self._draw()

    def _save(self) -> None:
        self.edited.emit(self._chart_set)
        if self._chart_set.run_id is not None:
            # Owned by the context, so that a failure is told even after this dialog has gone.
            Task(self._context).run(self._saver.job(self._chart_set))

    def _draw(self) -> None:
        """Draw the preview in the background."""
        # One picture at a time; edits made meanwhile get one more.
        self._stale = self._drawing
        if self._drawing or not self._chart_set.charts:
            return
        self._drawing = True
        chart_set, name, options = (
            self._chart_set,
            self._name,
            ExportOptions(masked=not self.unmasked.isChecked()),
        )

        def draw() -> tuple[bytes, str, bool]:
            chart, edits = chart_set.shown(name, options)
            return (
                chart_set.image(name, "png", options),
                alt_text(chart, edits),
                THEMES[edits.theme].dark,
            )

        Task(self).run(draw, self._drawn, self._failed)

    def _drawn(self, picture: tuple[bytes, str, bool]) -> None:
        self._drawing = False
        self.banner.hide()
        self.preview.show_picture(picture[0], picture[1], dark=picture[2])
        if self._stale:
            self._draw()

    def _failed(self, error: WorkbenchError) -> None:
        self._drawing = False
        self.banner.show_error(error)

    def _copy(self) -> None:
        chart_set, name, options = self._chart_set, self._name, self._options()
        Task(self).run(lambda: chart_set.image(name, "png", options), self._copied)

    def _copied(self, png: bytes) -> None:
        QGuiApplication.clipboard().setImage(QImage.fromData(png))
        Toast(self, "Copied. Paste it into your slide.")

    def _export(self) -> None:
        chart_set, name, options, bench = (
            self._chart_set,
            self._name,
            self._options(),
            self._context.bench,
        )
        chosen = _FORMATS[self.format.currentIndex()][0]
        kinds = dict.fromkeys([chosen, "png", "svg", "pdf", "csv"])
        filters = ";;".join(f"{kind.upper()} (*.{kind})" for kind in kinds)

        def write(path: Path) -> None:
            write_files(
                self,
                lambda stop, _: bench.exports.export_chart(
                    chart_set, name, path, options, stop=stop
                ),
            )

        file = f"{self._stem}{chart_set.file_stems(options)[name]}.{chosen}"
        choose_save_file(
            self,
            "Export this chart",
            self._context.bench.preferences.export_path(file),
            filters,
            write,
        )

    def _export_all(self) -> None:
        """Export all charts in the preset and theme on show, so that they match on the slides."""
        chart_set, options, bench = (
            self._chart_set,
            self._options(for_all=True),
            self._context.bench,
        )
        kind, prefix = _FORMATS[self.format.currentIndex()][0], self._stem

        def write(folder: Path) -> None:
            write_files(
                self,
                lambda stop, progress: bench.exports.export_all(
                    chart_set, folder, kind, options, prefix, stop=stop, progress=progress
                ),
            )

        choose_folder(self, "Export all charts", write)
