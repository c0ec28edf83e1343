"""The one object that a view or a script holds."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from pgworkbench.domain.records.preferences import Preferences
from pgworkbench.system.paths import cache_folder, home_folder
from pgworkbench.workbench.preferences import read_preferences, write_preferences

if TYPE_CHECKING:
    from pgworkbench.library.library import Library
    from pgworkbench.sandboxes.builds import Builds
    from pgworkbench.workbench.backups import Backups
    from pgworkbench.workbench.cleanup import Cleanup
    from pgworkbench.workbench.comparisons import Comparisons
    from pgworkbench.workbench.experiments import Experiments
    from pgworkbench.workbench.exports import Exports
    from pgworkbench.workbench.imports import Imports
    from pgworkbench.workbench.monitor import Monitor
    from pgworkbench.workbench.previews import Previews
    from pgworkbench.workbench.run_metadata import RunMetadata
    from pgworkbench.workbench.runs import Runs
    from pgworkbench.workbench.sandboxes import Sandboxes
    from pgworkbench.workbench.saved_experiments import SavedExperiments
    from pgworkbench.workbench.servers import Servers
    from pgworkbench.workbench.workload_capture import WorkloadCapture
    from pgworkbench.workbench.workloads import Workloads

_T = TypeVar("_T")
_EXPERIMENTS_FOLDER = "experiments"


class _area(Generic[_T]):  # noqa: N801 - it reads as a decorator
    """Like `cached_property`, but built once even when two threads ask at the same time."""

    def __init__(self, build: Callable[[Workbench], _T]) -> None:
        self._build = build
        self.__doc__ = build.__doc__

    def __get__(self, bench: Workbench, _: Any) -> _T:
        with bench._lock:
            if self._build.__name__ not in vars(bench):
                vars(bench)[self._build.__name__] = self._build(bench)
            built: _T = vars(bench)[self._build.__name__]
            return built


class Workbench:
    """The entry point to every use case, grouped in areas such as `runs` and `servers`.

    Each area is imported and built on first use, so that start-up pays for none of them. That first
    use can take a moment: the window asks for an area only in a background task.
    """

    def __init__(self, home: Path | None = None, cache: Path | None = None) -> None:
        self.home = Path(home) if home else home_folder()
        self.cache = Path(cache) if cache else cache_folder()
        self.preferences = read_preferences(self.home)
        self._lock = threading.RLock()

    @property
    def has_saved_experiments(self) -> bool:
        """Whether any was ever saved. Nothing that reads them is loaded for it."""
        # Path.exists raises in a home that we may not enter.
        return os.access(self.home / _EXPERIMENTS_FOLDER, os.F_OK)

    def save_preferences(self, preferences: Preferences) -> None:
        write_preferences(self.home, preferences)
        if preferences.binary_folders != self.preferences.binary_folders:
            for name in ("builds", "sandboxes"):
                vars(self).pop(name, None)
        self.preferences = preferences

    def close(self) -> None:
        if "library" in vars(self):
            self.library.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The list of areas.

    @_area
    def library(self) -> Library:
        from pgworkbench.library.library import Library

        return Library(self.home)

    @_area
    def backups(self) -> Backups:
        from pgworkbench.workbench.backups import Backups

        return Backups(
            self.home, lambda: self.library.path, lambda: self.servers.make_way_for_sandboxes()
        )

    @_area
    def runs(self) -> Runs:
        from pgworkbench.workbench.runs import Runs

        return Runs(self.library)

    @_area
    def builds(self) -> Builds:
        from pgworkbench.sandboxes.builds import Builds

        return Builds(self.cache, [Path(folder) for folder in self.preferences.binary_folders])

    @_area
    def servers(self) -> Servers:
        from pgworkbench.workbench.servers import Servers

        return Servers(self.library.profiles, lambda: self.sandboxes.names())

    @_area
    def sandboxes(self) -> Sandboxes:
        from pgworkbench.workbench.sandboxes import Sandboxes

        return Sandboxes(self.home, self.builds, lambda: [p.name for p in self.servers.all()])

    @_area
    def run_metadata(self) -> RunMetadata:
        from pgworkbench.workbench.run_metadata import RunMetadata

        return RunMetadata(self.runs)

    @_area
    def comparisons(self) -> Comparisons:
        from pgworkbench.workbench.comparisons import Comparisons

        return Comparisons(self.runs)

    @_area
    def imports(self) -> Imports:
        from pgworkbench.workbench.imports import Imports

        return Imports(self.runs)

    @_area
    def exports(self) -> Exports:
        from pgworkbench.workbench.exports import Exports

        return Exports(self.runs, self.home)

    @_area
    def monitor(self) -> Monitor:
        from pgworkbench.workbench.monitor import Monitor

        return Monitor(self.servers, self.library)

    @_area
    def experiments(self) -> Experiments:
        from pgworkbench.workbench.experiments import Experiments

        return Experiments(
            self.runs,
            self.library,
            self.servers,
            self.cleanup,
            self.workloads,
            lambda: self.builds,
            lambda: self.sandboxes,
            lambda: self.preferences,
        )

    @_area
    def previews(self) -> Previews:
        from pgworkbench.workbench.previews import Previews

        return Previews(self.servers, self.experiments)

    @_area
    def workloads(self) -> Workloads:
        from pgworkbench.workbench.workloads import Workloads

        return Workloads(self.library.workloads)

    @_area
    def workload_capture(self) -> WorkloadCapture:
        from pgworkbench.workbench.workload_capture import WorkloadCapture

        return WorkloadCapture(self.workloads, self.monitor, self.previews)

    @_area
    def saved_experiments(self) -> SavedExperiments:
        from pgworkbench.workbench.saved_experiments import SavedExperiments

        return SavedExperiments(self.home / _EXPERIMENTS_FOLDER, lambda: self.experiments)

    @_area
    def cleanup(self) -> Cleanup:
        from pgworkbench.workbench.cleanup import Cleanup

        return Cleanup(self.library, self.servers)
