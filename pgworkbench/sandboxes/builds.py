"""PostgreSQL builds: those on this machine first, else conda-forge's, fetched once."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes import installed, versions
from pgworkbench.sandboxes.conda import Offline, Prefixes
from pgworkbench.sandboxes.installed import Build
from pgworkbench.system.folders import disk_bytes
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.process_trees import runs_from
from pgworkbench.system.programs import postgres_folders

BuildSource = Literal["any", "conda-forge"]
CONDA_FORGE: BuildSource = "conda-forge"


class Builds:
    """The PostgreSQL builds that are installed, downloaded or available to download.

    `folders` hold binaries that the user named. In the methods, `extras` are more conda packages.
    """

    def __init__(self, cache: Path, folders: Sequence[Path] = ()) -> None:
        self._prefixes = Prefixes(cache)
        self._folders = tuple(folders)

    @property
    def folder(self) -> Path:
        """Where downloads really go: root's own cache is usually closed to the server."""
        return self._prefixes.root

    @property
    def named_folders(self) -> set[str]:
        """The folders of binaries that the user or the system has named. No program is started."""
        return {os.path.normpath(folder) for folder in (*self._folders, *postgres_folders())}

    def local(self) -> list[Build]:
        """The servers on this machine that can make a sandbox, oldest first."""
        found = []
        for folder in (*self._folders, *postgres_folders()):
            if folder in self._folders or installed.probe(folder):
                with suppress(InputError):
                    found.append(installed.named(folder))
        return _by_version(dict.fromkeys(found))

    def downloaded(self) -> list[Build]:
        """The downloaded builds, oldest first, including those with extras."""
        return _by_version(
            Build(match[1], PLATFORM.conda_bin(prefix), CONDA_FORGE)
            for prefix in self._prefixes.complete()
            if (match := re.fullmatch(r"postgresql-(\d+\.\d+)(\+\w+)?", prefix.name))
        )

    def available(self, stop: Stop | None = None, *, refresh: bool = False) -> list[str]:
        """Every version that conda-forge has for this platform, oldest first."""
        listed = self._prefixes.versions("postgresql", stop or Stop(), refresh=refresh)
        released = (version for version in listed if re.fullmatch(r"\d+\.\d+", version))
        supported = (v for v in released if versions.order(v)[0] >= versions.OLDEST_MAJOR)
        return sorted(supported, key=versions.order)

    def find(
        self, version: str, *, source: BuildSource = "any", extras: tuple[str, ...] = ()
    ) -> Build | None:
        """The build for `17`, `15.5` or a folder, if it needs no download."""
        if folder := _as_folder(version):
            return installed.named(folder)
        asked = versions.checked(version)
        ours = [b for b in self.downloaded() if self.has_just(b, extras)]
        for builds in (self.local() if source == "any" and not extras else [], ours):
            if fitting := [build for build in builds if versions.matches(asked, build.version)]:
                return _newest(fitting)
        return None

    def get(
        self,
        version: str,
        *,
        source: BuildSource = "any",
        extras: tuple[str, ...] = (),
        progress: ReportProgress = quiet,
        stop: Stop | None = None,
    ) -> Build:
        """Find the build, or else fetch it."""
        if build := self.find(version, source=source, extras=extras):
            return build
        asked, stop = versions.checked(version), stop or Stop()
        try:
            progress(f"Looking up PostgreSQL {asked}", None)
            exact = self._published(asked, stop)
            if extras and exact != asked:  # An extension may lag behind the newest minor.
                title = _title(asked, extras)
                solved = self._prefixes.solve([f"postgresql={asked}", *extras], title, stop)
                exact = solved["postgresql"]
            return self._fetch(exact, extras, progress, stop)
        except Offline as error:
            raise Offline(
                f"{_title(asked, extras)} has not been downloaded, and this machine seems to be "
                f"offline. {error.message}",
                self._offer(),
            ) from error

    def one_source(self, versions: Sequence[str]) -> BuildSource:
        """The source for sandboxes that are compared, so that no compiler flag decides."""
        numbers = {version for version in versions if not _as_folder(version)}
        found = [self.find(version) for version in numbers]
        # One packager keeps its versions side by side, in folders that differ only in digits.
        packagers = {re.sub(r"[\d.]+", "", build.source) if build else "" for build in found}
        return "any" if len(packagers) <= 1 and None not in found else CONDA_FORGE

    def tool(
        self,
        name: str,
        *,
        at_least_major: int = 0,
        sandboxes: Sequence[str] = (),
        progress: ReportProgress = quiet,
        stop: Stop | None = None,
    ) -> Path:
        """The newest pgbench, pg_dump, psql or the like; if there is none, a new build's.

        Those of the `sandboxes` that are named by a folder come first.
        """
        named = [installed.named(folder) for folder in filter(None, map(_as_folder, sandboxes))]
        folders = (*self._folders, *(f / "bin" for f in self._folders), *postgres_folders())
        probed = (build for folder in folders if (build := installed.probe(folder, name)))
        oldest = max(at_least_major, versions.OLDEST_MAJOR)
        for owners in (named, chain(probed, self.downloaded())):
            if fitting := [b for b in owners if b.major >= oldest and b.tool(name).exists()]:
                return _newest(fitting).tool(name)
        try:
            newest = max(self.available(stop), key=versions.order, default="0")
        except Offline as error:
            raise Offline(
                f"No suitable {name} is on this machine. {error.message}",
                "Go online once, or install PostgreSQL's client programs.",
            ) from error
        if versions.order(newest)[0] >= oldest:
            path = self.get(newest, source=CONDA_FORGE, progress=progress, stop=stop).tool(name)
            if path.exists():
                return path
        raise InputError(
            f"Neither this machine nor conda-forge has {name} {oldest} or later.",
            "Install it, and put its folder on PATH.",
        )

    def environment(
        self,
        name: str,
        specs: Sequence[str],
        progress: ReportProgress = quiet,
        stop: Stop | None = None,
    ) -> Path:
        """A prefix with any conda-forge packages, fetched on first use."""
        prefix = self._prefixes.path(name, specs)
        self._prefixes.install(prefix, specs, name, progress, stop or Stop())
        return prefix

    def remove(self, build: Build) -> None:
        if build.source == CONDA_FORGE and runs_from(build.bin):
            raise InputError(
                f"PostgreSQL {build.version} is in use.", "Wait until its run ends, and try again."
            )
        for prefix in self._prefixes.complete():
            if PLATFORM.conda_bin(prefix) == build.bin:
                return self._prefixes.remove(prefix)
        raise InputError(
            f"PostgreSQL {build.version} in {build.bin} is not a downloaded build.",
            "Only downloaded builds can be removed here.",
        )

    def remove_unused(self, keep: Sequence[Path] = ()) -> None:
        """Remove every download, environments too, but those that run or whose bin is in `keep`."""
        for prefix in self._prefixes.complete():
            if PLATFORM.conda_bin(prefix) not in keep and not runs_from(PLATFORM.conda_bin(prefix)):
                self._prefixes.remove(prefix)

    def has_just(self, build: Build, extras: Sequence[str]) -> bool:
        """Whether a build was downloaded with these extras and no others."""
        return build.bin == PLATFORM.conda_bin(self._prefix(build.version, extras))

    def size(self, build: Build) -> int:
        """The bytes of one downloaded build, including the libraries that it shares with others."""
        return disk_bytes(
            *(p for p in self._prefixes.complete() if PLATFORM.conda_bin(p) == build.bin)
        )

    def disk_bytes(self) -> int:
        """The bytes of all downloads. Builds share most of their libraries, which count once."""
        return self._prefixes.disk_bytes()

    def _prefix(self, version: str, extras: Sequence[str]) -> Path:
        return self._prefixes.path(f"postgresql-{version}", extras)

    def _published(self, asked: str, stop: Stop) -> str:
        for refresh in (False, True):
            known = self.available(stop, refresh=refresh)
            if fitting := [version for version in known if versions.matches(asked, version)]:
                return fitting[-1]
        nearest = ", ".join(versions.nearest(asked, known))
        ways = [f"The nearest are {nearest}; or name a folder of binaries."] if nearest else []
        newest = versions.order(known[-1])[0] if known else math.inf
        # A package manager has only the last minor release, and may be a major one ahead.
        if "." not in asked and int(asked) <= newest + 1:
            install = PLATFORM.how_to_install_postgres(int(asked))
            ways.append(f"{install}, and likewise any version that the run compares it with.")
        raise InputError(
            f"conda-forge has no build of PostgreSQL {asked} for this machine.",
            " ".join(ways) or self._offer(),
        )

    def _fetch(
        self, version: str, extras: Sequence[str], progress: ReportProgress, stop: Stop
    ) -> Build:
        prefix = self._prefix(version, extras)
        # The builds of 11 and 12 read time zones from tzdata, but do not depend on it.
        specs = [f"postgresql=={version}", "tzdata", *extras]
        self._prefixes.install(prefix, specs, _title(version, extras), progress, stop)
        return Build(version, PLATFORM.conda_bin(prefix), CONDA_FORGE)

    def _offer(self) -> str:
        present = dict.fromkeys(b.version for b in _by_version([*self.local(), *self.downloaded()]))
        if present:
            return f"Use one that is here ({', '.join(present)}), or name a folder of binaries."
        return "Go online once, or install PostgreSQL and name the folder of its binaries."


def _title(version: str, extras: Sequence[str]) -> str:
    return " with ".join([f"PostgreSQL {version}", *extras])


def _as_folder(version: str) -> Path | None:
    if versions.is_number(version) or not version.strip():
        return None
    folder = os.path.expanduser(version)  # noqa: PTH111 - Path's raises on an unknown user.
    return Path(folder) if os.path.isdir(folder) else None  # noqa: PTH112 - and on a long name.


def _by_version(builds: Iterable[Build]) -> list[Build]:
    return sorted(builds, key=lambda build: versions.order(build.version))


def _newest(builds: Iterable[Build]) -> Build:
    return max(builds, key=lambda build: versions.order(build.version))
