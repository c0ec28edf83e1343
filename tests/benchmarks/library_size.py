"""The Library page with 10,000 runs against 100: opening it, and searching in it."""

import os
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from statistics import median

from msgspec import structs
from PySide6.QtCore import QEventLoop, QSignalBlocker
from PySide6.QtWidgets import QApplication

from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.collector import GarbageCollector
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.library.page import LibraryPage
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.library.search import RunFilter
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.sample_runs import sample_run

SIZES = (100, 10_000)
REPEATS = 15
# Only the oldest run has this word, so a search for it has to look at every run.
RARE, COMMON = "needle", "setting"


def measure():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    QApplication.instance() or QApplication([])
    theme().apply("light")
    with tempfile.TemporaryDirectory() as folder:
        homes = [_library(Path(folder, str(size)), size) for size in SIZES]
        collector = GarbageCollector()
        rounds = [[_visit(home) for home in homes] for _ in range(REPEATS)]
        collector.stop()
    figures = []
    for name in rounds[0][0]:
        small, large = (median(each[side][name] for each in rounds) for side in (0, 1))
        detail = f"{1000 * small:.1f} ms with 100 runs, {1000 * large:.1f} ms with 10,000"
        # The query alone is given for context: the figure to reach is what a user waits for.
        bound = None if "alone" in name else 2
        figures.append(Figure(f"Library, {name}", large / small, detail, at_most=bound))
    return figures


def _library(home, size):
    run = replace(sample_run(), series=())

    def numbered(number):
        return structs.replace(
            run.header,
            uid=f"{number:032x}",
            experiment=f"experiment-{number % 20}",
            started=run.header.started + timedelta(hours=number),
            tags=(f"ticket-{number}",),
            notes="Measured after the nightly restore." if number else RARE,
        )

    with Workbench(home) as bench:
        bench.runs.store.add(*(replace(run, header=numbered(number)) for number in range(size)))
    return home


def _visit(home):
    """Seconds from each request until its rows are painted."""
    start = time.perf_counter()
    with Workbench(home) as bench:
        page = LibraryPage(AppContext(bench))
        page.resize(1080, 720)
        page.show()
        times = {"opening": _painted(page, 100) - start}
        for name, word, rows in (("rare", RARE, 1), ("common", COMMON, 100)):
            with QSignalBlocker(page.filters.search):
                page.filters.search.setText(word)
            start = time.perf_counter()
            page.filters.changed.emit()
            times[f"search for a {name} word"] = _painted(page, rows) - start
        start = time.perf_counter()
        bench.runs.list(RunFilter(text=RARE, limit=100))
        times["the rare word's query alone"] = time.perf_counter() - start
        page.close()
    return times


def _painted(page, rows):
    loop = QEventLoop()
    page.table.loaded.connect(loop.quit)
    loop.exec()
    page.repaint()
    moment = time.perf_counter()
    assert len(page.table.headers) == rows
    while not dispatcher.idle():
        time.sleep(0.005)
        QApplication.processEvents()
    return moment
