"""What Linux and macOS have in common."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from pgworkbench.domain.errors import InputError
from pgworkbench.system.platforms.interface import Account, EndRequest, Platform, Segment

assert sys.platform != "win32"  # mypy reads no further there.

_SIGNALS = {
    EndRequest.TERMINATE: signal.SIGTERM,
    EndRequest.FAST_SHUTDOWN: signal.SIGINT,
    EndRequest.IMMEDIATE_SHUTDOWN: signal.SIGQUIT,
    EndRequest.KILL: signal.SIGKILL,
}
_IPC_RMID = 0
# In postmaster.pid, counted from 0: the key and the id of the server's System V segment.
_SEGMENT_LINE = 6


class Posix(Platform):
    """A system with signals, modes and owners."""

    socket_folder = Path("/tmp")
    # It holds off sleep for as long as the command after it runs.
    _sleep_inhibitor: tuple[str, ...]
    # Relative to the root.
    _postgres_patterns: tuple[str, ...]
    _certificate_files: tuple[str, ...]

    @contextmanager
    def kept_awake(self) -> Iterator[None]:
        if not shutil.which(self._sleep_inhibitor[0]):
            yield
            return
        # `cat` runs until its input closes, as it also does when we are killed.
        with subprocess.Popen(
            [*self._sleep_inhibitor, "cat"],
            env=self.child_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **self.detached(),
        ) as inhibitor:
            try:
                yield
            finally:
                inhibitor.terminate()

    def detached(self, account: Account | None = None) -> dict[str, Any]:
        arguments: dict[str, Any] = {"start_new_session": True}
        if account:
            arguments |= {"user": account.uid, "group": account.gid, "extra_groups": []}
        return arguments

    def ask_to_end(self, process: psutil.Process, request: EndRequest) -> None:
        process.send_signal(_SIGNALS[request])

    def server_command(self, programs: Path, data: Path, log: Path) -> list[str | Path]:
        return [programs / "postgres", "-D", data]

    def server_account(self) -> Account | None:
        if os.geteuid() != 0:
            return None
        import pwd

        # `nobody` comes last: other daemons share it, and could then open a sandbox's socket.
        for name in ("pgworkbench", "postgres", "nobody"):
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                if entry.pw_uid != 0:
                    return Account(entry.pw_uid, entry.pw_gid)
        raise InputError(
            "PostgreSQL refuses to run as root, and there is no unprivileged account to run it as.",
            'Run as an ordinary user, or add one with "useradd --system pgworkbench".',
        )

    def allow_open_files(self, count: int) -> None:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count if hard == resource.RLIM_INFINITY else min(count, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

    def shared_memory_of(self, pids: Iterable[int]) -> set[Segment]:
        """Each postmaster's System V segment, of which macOS allows only 32."""
        found: set[Segment] = set()
        for pid in pids:
            with suppress(psutil.Error, OSError, IndexError, ValueError):
                lock_file = Path(psutil.Process(pid).cwd(), "postmaster.pid")
                lines = lock_file.read_bytes().splitlines()
                if int(lines[0]) == pid:
                    found.add(int(lines[_SEGMENT_LINE].split()[1]))
        return found

    def release_shared_memory(self, segments: Iterable[Segment]) -> None:
        for segment in segments:
            if isinstance(segment, Path):
                with suppress(OSError):
                    segment.unlink()
            else:
                import ctypes

                ctypes.CDLL(None).shmctl(segment, _IPC_RMID, None)

    def usual_postgres_folders(self) -> list[Path]:
        patterns = ("usr/local/pgsql/bin", *self._postgres_patterns)
        return [folder for pattern in patterns for folder in sorted(Path("/").glob(pattern))]

    def temporary_folders(self) -> list[Path]:
        # /tmp comes late: it is often memory, where fsync costs nothing.
        names = (os.environ.get("TMPDIR"), "/var/tmp", tempfile.gettempdir(), "/tmp")
        return [Path(name) for name in names if name]

    def libpq_folder(self) -> Path:
        return Path.home() / ".postgresql"

    def root_certificates(self, cache: Path) -> Path | None:
        return next(filter(Path.is_file, map(Path, self._certificate_files)), None)

    def hand_over(self, path: Path, account: Account) -> None:
        os.chown(path, account.uid, account.gid, follow_symlinks=False)

    def belongs_to_another(self, path: Path) -> bool:
        return path.stat().st_uid != os.geteuid()

    def replace_file(self, draft: Path, target: Path) -> None:
        with suppress(FileNotFoundError):
            old = target.stat()
            # As far as we may, and as its file system has owners and modes.
            with suppress(OSError):
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
            with suppress(PermissionError):
                draft.chmod(old.st_mode & 0o777)
        draft.replace(target)
