"""Telling the files that hold a workload from those that hold results."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject

from pgworkbench.gui.tasks.task import Task

OnFiles = Callable[[list[Path]], object]


def sort_files(owner: QObject, paths: Sequence[Path], workloads: OnFiles, others: OnFiles) -> None:
    """Look at the files in the background, and hand each kind on if there are any."""

    def look() -> list[Path]:
        from pgworkbench.formats.workloads.reading import is_workload_file

        return [path for path in paths if is_workload_file(path)]

    def hand_on(found: list[Path]) -> None:
        if rest := [path for path in paths if path not in found]:
            others(rest)
        if found:
            workloads(found)

    Task(owner).run(look, hand_on)
