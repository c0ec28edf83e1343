"""What the set-up does differently on Windows. The app's own `system` is not installed yet."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

IS_LINUX, IS_WINDOWS = sys.platform == "linux", sys.platform == "win32"


def program(venv: Path, name: str) -> Path:
    """Where a virtual environment has the program `name`."""
    return venv / "Scripts" / f"{name}.exe" if IS_WINDOWS else venv / "bin" / name


def user_id() -> int:
    """Our id, as a file's owner shows it. On Windows that is always 0."""
    return 0 if IS_WINDOWS else os.geteuid()


def cache_folder() -> str:
    usual = os.environ.get("LOCALAPPDATA") if IS_WINDOWS else None
    return os.environ.get("XDG_CACHE_HOME") or usual or os.path.expanduser("~/.cache")  # noqa: PTH111


def become(argv: Sequence[str | Path]) -> NoReturn:
    """Hand the terminal over to another program, and end as it does."""
    if IS_WINDOWS:  # Its exec would return to the prompt at once.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call(argv))
    os.execv(argv[0], argv)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Hold a lock on a file that exists, and that others may go on reading."""
    with file.open("rb") as opened:
        if sys.platform == "win32":
            import msvcrt

            opened.seek(2**30)  # A locked byte cannot be read, so one past the end is taken.
            while True:
                try:
                    msvcrt.locking(opened.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except PermissionError:
                    time.sleep(0.5)
        else:
            import fcntl

            fcntl.flock(opened, fcntl.LOCK_EX)
        yield
