"""Use cases: keep sandboxes, and look after the builds that they are made from."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.kept_sandboxes import KeptSandboxRecord
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes import installed, versions
from pgworkbench.sandboxes.builds import CONDA_FORGE, Builds
from pgworkbench.sandboxes.cluster import check_settings
from pgworkbench.sandboxes.installed import Build
from pgworkbench.sandboxes.kept import KeptSandboxes, build_of
from pgworkbench.system.folders import disk_bytes


class KeptSandbox(Struct, frozen=True, kw_only=True):
    """A kept sandbox's description and state.

    `conninfo` names a password file, and so holds no secret itself.
    """

    name: str
    version: str
    source: str
    running: bool
    host: str
    port: int
    conninfo: str
    data: str
    bytes: int
    settings: dict[str, str]

    @property
    def state(self) -> str:
        return "running" if self.running else "stopped"


class BuildOnDisk(Struct, frozen=True, kw_only=True):
    """A PostgreSQL build on this machine.

    `bytes` is None for the machine's own binaries, which are not ours to remove.
    """

    version: str
    source: str
    folder: str
    bytes: int | None


def parse_settings(lines: Iterable[str]) -> dict[str, str]:
    """Parse settings written as `work_mem=64MB`, or as the lines of postgresql.conf."""
    settings = {}
    for line in map(str.strip, lines):
        if line and not line.startswith("#"):
            match = re.fullmatch(r"([^=\s]+)\s*=\s*(?:'((?:[^']|'')*)'|([^#']*?))\s*(#.*)?", line)
            if not match:
                raise InputError(f'"{line}" is not a setting.', "Write it as NAME=VALUE.")
            settings[match[1]] = match[3] or (match[2] or "").replace("''", "'")
    check_settings(settings)
    return settings


class Sandboxes:
    """Manages the kept sandboxes, and the builds that they are made from.

    `server_names` gives the saved servers' names, which no sandbox may have: `--server` takes both.
    """

    def __init__(self, home: Path, builds: Builds, server_names: Callable[[], list[str]]) -> None:
        self._kept = KeptSandboxes(home / "sandboxes")
        self._builds = builds
        self._server_names = server_names

    def kept(self) -> list[KeptSandbox]:
        return [self._describe(record) for record in self._kept.records()]

    def check_name(self, name: str) -> None:
        """Raise if a new sandbox cannot have this name."""
        self._kept.check_new(name)
        self._check_no_server(name)

    def names(self) -> list[str]:
        return [record.name for record in self._kept.records()]

    def get(self, name: str) -> KeptSandbox:
        return self._describe(self._kept.get(name))

    def create(
        self,
        name: str | None,
        version: str,
        settings: Mapping[str, str] | None = None,
        *,
        progress: ReportProgress = quiet,
        stop: Stop | None = None,
    ) -> KeptSandbox:
        """Create a sandbox and start it, after downloading its build if need be."""
        if name is not None:
            self.check_name(name)
        check_settings(settings or {})
        build = self._builds.get(version, progress=progress, stop=stop)
        name = name or self._kept.free_name(f"pg{build.major}", self._taken())
        progress(f"Creating {name} on PostgreSQL {build.version}", None)
        self._kept.create(name, build, settings or {}, stop or Stop())
        try:
            # A server may have been saved meanwhile. From now on, the record keeps the name.
            self._check_no_server(name)
        except InputError:
            self._kept.remove(name)
            raise
        return self.get(name)

    def start(
        self, name: str, *, progress: ReportProgress = quiet, stop: Stop | None = None
    ) -> KeptSandbox:
        record = self._kept.get(name)
        # The machine's package may have had a minor update, or the cache may have been emptied.
        build = installed.probe(build_of(record).bin)
        if build is None or build.major != build_of(record).major:
            build = self._builds.get(str(build_of(record).major), progress=progress, stop=stop)
        elif record.source == CONDA_FORGE:
            build = build_of(record)
        progress(f"Starting {record.name}", None)
        self._kept.start(name, build, stop or Stop())
        return self.get(name)

    def stop(self, name: str, *, stop: Stop | None = None) -> KeptSandbox:
        self._kept.get(name)
        self._kept.shut_down(name, stop or Stop())
        return self.get(name)

    def remove(self, name: str) -> None:
        """Stop the sandbox, and delete its data."""
        self._kept.remove(name)

    def connection(self, name: str) -> tuple[dict[str, str], str] | None:
        """libpq's keywords and the password; None if there is no running sandbox of that name."""
        if record := self._kept.find(name):
            server = self._kept.cluster(record)
            if server.postmaster():
                return server.options(record.port, None), self.password(name)
        return None

    def password(self, name: str) -> str:
        return self._kept.cluster(self._kept.get(name)).password or ""

    def builds(self) -> list[BuildOnDisk]:
        """The builds on disk: the machine's own, then the downloaded ones, each newest first."""
        groups = (self._builds.local(), self._builds.downloaded())
        return [self._on_disk(build) for group in groups for build in reversed(group)]

    def available(self, stop: Stop | None = None) -> list[str]:
        """The versions that can be downloaded, oldest first."""
        return self._builds.available(stop)

    def download(
        self, version: str, *, progress: ReportProgress = quiet, stop: Stop | None = None
    ) -> BuildOnDisk:
        asked = versions.checked(version)
        return self._on_disk(
            self._builds.get(asked, source=CONDA_FORGE, progress=progress, stop=stop)
        )

    def free_disk(self, version: str | None = None) -> int:
        """Remove a version's downloads, or all that nothing uses. Returns the bytes freed."""
        builds = [] if version is None else self._removable(versions.checked(version))
        before = self.download_bytes()
        if version is None:
            self._builds.remove_unused([build_of(record).bin for record in self._kept.records()])
        for build in builds:
            self._builds.remove(build)
        return max(before - self.download_bytes(), 0)

    def download_bytes(self) -> int:
        return self._builds.disk_bytes()

    def _taken(self) -> set[str]:
        return {name.lower() for name in self._server_names()}

    def _check_no_server(self, name: str) -> None:
        if name.lower() in self._taken():
            raise InputError(
                f'A saved server is already named "{name}".',
                "Choose another name for the sandbox, or rename that server.",
            )

    def _removable(self, version: str) -> list[Build]:
        builds = [b for b in self._builds.downloaded() if versions.matches(version, b.version)]
        if not builds:
            raise InputError(
                f"No build of PostgreSQL {version} has been downloaded.",
                "There is nothing to free.",
            )
        for record in self._kept.records():
            if build_of(record) in builds:
                raise InputError(
                    f'The sandbox "{record.name}" needs PostgreSQL {record.version}.',
                    "Remove the sandbox first.",
                )
        return builds

    def _on_disk(self, build: Build) -> BuildOnDisk:
        source, size = build.source, None
        if source == CONDA_FORGE:
            size = self._builds.size(build)
            source += "" if self._builds.has_just(build, ()) else ", with extensions"
        return BuildOnDisk(version=build.version, source=source, folder=str(build.bin), bytes=size)

    def _describe(self, record: KeptSandboxRecord) -> KeptSandbox:
        from psycopg.conninfo import make_conninfo

        server = self._kept.cluster(record)
        options = server.options(record.port, None)
        passfile = str(self._kept.password_file(record.name))
        return KeptSandbox(
            name=record.name,
            version=record.version,
            source=record.source,
            running=server.postmaster() is not None,
            host=options["host"],
            port=record.port,
            conninfo=make_conninfo("", **options, passfile=passfile),
            data=str(server.data),
            bytes=disk_bytes(server.data),
            settings=record.settings,
        )
