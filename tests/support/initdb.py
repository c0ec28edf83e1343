"""A pytest plugin: a sandbox gets a copy of what initdb made for an earlier test.

A copy takes an eighth of the time. It has its original's system identifier, by which the app tells
servers apart, so a test's second sandbox has another original than its first. initdb still runs for
a sandbox with a password, for one that outlives a test, and in the tests of sandboxes themselves.
"""

import shutil
from collections import defaultdict
from itertools import count
from pathlib import Path

import pytest

from pgworkbench.sandboxes.cluster import DatabaseCluster
from pgworkbench.system.folders import disk_temp_folder, private_folder
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.processes import run

_TESTS_OF_SANDBOXES = Path(__file__).parents[1] / "sandboxes"
_initialise = DatabaseCluster.initialise


class _Originals:
    """Data folders that no server has run in, each under a key."""

    def __init__(self, folder):
        self._folder, self._kept, self._numbers = folder, {}, count()

    def initialise(self, cluster, key, stop, **options):
        if key in self._kept:
            _copy(self._kept[key], cluster.data, stop)
            return
        _initialise(cluster, stop, **options)
        original = self._folder / str(next(self._numbers))
        _copy(cluster.data, original, stop)
        self._kept[key] = original


def _copy(source, target, stop):
    done = run(["/bin/cp", "-a", source, target], stop=stop)
    assert done.status == 0, done.stderr


@pytest.fixture(scope="session")
def _originals():
    # Once its thousand files have reached a disk, removing an original can take seconds.
    ram_disk = PLATFORM.traits.ram_disk
    has_room = ram_disk and Path(ram_disk).is_dir() and shutil.disk_usage(ram_disk).free > 8e9
    with private_folder(Path(ram_disk) if has_room else disk_temp_folder()) as folder:
        yield _Originals(folder)


@pytest.fixture(autouse=True)
def _copied_sandboxes(request, monkeypatch, _originals):
    made = defaultdict(count)

    def initialise(cluster, stop, **options):
        if cluster.password:
            _initialise(cluster, stop, **options)
            return
        kind = (cluster.build, *options.items())
        _originals.initialise(cluster, (kind, next(made[kind])), stop, **options)

    if not request.path.is_relative_to(_TESTS_OF_SANDBOXES):
        monkeypatch.setattr(DatabaseCluster, "initialise", initialise)
