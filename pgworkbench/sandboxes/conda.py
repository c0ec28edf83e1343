"""Prefixes of conda-forge packages in the cache: installed once, in place, under a lock."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.stop import Stop
from pgworkbench.system.accounts import make_reachable_folder, reachable
from pgworkbench.system.folders import disk_bytes, locked, replacing
from pgworkbench.system.own_modules import own_module
from pgworkbench.system.processes import Child

_MARKER = ".complete"
_LIST_FRESH_SECONDS = 24 * 3600


class Offline(InputError):
    """The error for a conda-forge that did not answer."""


class Prefixes:
    """The conda prefixes in the cache.

    A prefix cannot be moved once installed, so it counts only when its marker file is there.
    """

    def __init__(self, cache: Path) -> None:
        self._cache = cache

    @property
    def root(self) -> Path:
        return reachable(self._cache)

    def path(self, name: str, specs: Sequence[str] = ()) -> Path:
        """Where `name` goes. Other `specs` give another folder."""
        digest = hashlib.sha256("\n".join(sorted(specs)).encode()).hexdigest()[:8]
        safe = re.sub(r"[^\w.-]", "_", name).lstrip(".")
        return self.root / "builds" / (f"{safe}+{digest}" if specs else safe)

    def complete(self) -> list[Path]:
        return sorted(marker.parent for marker in self.root.glob(f"builds/*/{_MARKER}"))

    def install(
        self, prefix: Path, specs: Sequence[str], title: str, progress: ReportProgress, stop: Stop
    ) -> None:
        """Install `specs` into `prefix`. If it is already there, do nothing and need no network."""
        if (prefix / _MARKER).exists():
            return
        with self._writing(stop, lambda: progress("Waiting for another download", None)):
            if (prefix / _MARKER).exists():
                return
            shutil.rmtree(prefix, ignore_errors=True)
            make_reachable_folder(prefix)
            try:
                progress(f"Looking up {title}", None)
                packages = self._ask("install", [str(prefix), *specs], title, progress, stop)
                (prefix / _MARKER).write_text("\n".join(packages))
            except BaseException:
                shutil.rmtree(prefix, ignore_errors=True)
                raise

    def versions(self, package: str, stop: Stop, *, refresh: bool = False) -> list[str]:
        """Every version of `package`. An old list serves when conda-forge does not answer."""
        saved = self.root / f"{package}-versions.txt"
        known: list[str] = []
        with suppress(OSError, UnicodeError):
            known = saved.read_text().split()
            if known and not refresh and time.time() - saved.stat().st_mtime < _LIST_FRESH_SECONDS:
                return known
        try:
            with self._explaining():
                make_reachable_folder(self.root)
            found = self._ask("versions", [package], "the list of versions", quiet, stop)
        except InputError:
            stop.check()
            if known:
                return known
            raise
        with suppress(OSError), replacing(saved) as draft:
            draft.write_text("\n".join(found))
        return found

    def solve(self, specs: Sequence[str], title: str, stop: Stop) -> dict[str, str]:
        """The version of each package that installing `specs` would bring."""
        found = self._ask("solve", specs, title, quiet, stop)
        return dict(package.split("=", 1) for package in found)

    def remove(self, prefix: Path) -> None:
        """Remove a prefix, and the downloaded packages that no other prefix uses."""
        with self._writing(Stop()):
            (prefix / _MARKER).unlink(missing_ok=True)
            shutil.rmtree(prefix, ignore_errors=True)
            used = tuple(
                record.stem for kept in self.complete() for record in kept.glob("conda-meta/*.json")
            )
            for package in self.root.glob("packages/*"):
                if package.is_dir() and not package.name.startswith(used):
                    shutil.rmtree(package, ignore_errors=True)
            if not used:
                for name in ("builds", "packages", "index"):
                    shutil.rmtree(self.root / name, ignore_errors=True)

    def disk_bytes(self) -> int:
        return disk_bytes(*(self.root / name for name in ("builds", "packages", "index")))

    @contextmanager
    def _writing(self, stop: Stop, waiting: Callable[[], None] | None = None) -> Iterator[None]:
        with self._explaining():
            make_reachable_folder(self.root)
            with locked(self.root / "builds.lock", stop, waiting):
                yield

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            if self.root.is_dir() and not os.access(self.root, os.W_OK):
                raise PermissionError(13, "Permission denied")
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to the download folder {self.root}: {error.strerror}.",
                "Set PGWORKBENCH_CACHE to a folder that you may write to.",
            ) from error

    def _ask(
        self,
        action: str,
        arguments: Sequence[str],
        title: str,
        progress: ReportProgress,
        stop: Stop,
    ) -> list[str]:
        argv, env = own_module("pgworkbench.sandboxes.fetcher", action, str(self.root), *arguments)
        reason = "the download ended early"
        with Child(argv, env=env) as child, stop.interrupting(child.end):
            for line in child.process.stdout or ():
                kind, value = json.loads(line) if line.startswith('["') else ("failed", line)
                if kind == "done":
                    return list(value)
                if kind == "progress":
                    progress(f"Downloading {title}", float(value))
                elif kind == "unsolvable":
                    raise InputError(
                        f"conda-forge cannot provide {title} for this machine: {_brief(value)}.",
                        "Try another version, or install it with your system's package manager.",
                    )
                elif value.strip():
                    reason = _brief(value)
        stop.check()
        raise Offline(
            f"Could not get {title} from conda-forge ({reason}).",
            "Check the network, the proxy settings and the free disk space, and try again.",
        )


def _brief(reason: str) -> str:
    # A proxy's address may carry a password.
    return re.sub(r"//[^/\s]*@", "//", " ".join(reason.split()))[:300].rstrip(".")
