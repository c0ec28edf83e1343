"""What the app asks of an operating system."""

import os
import platform
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, TextIO

import psutil

from pgworkbench.domain.experiment.readings import Memory
from pgworkbench.domain.platforms import PlatformTraits

# Shared memory that outlives a killed server: a System V id, or a POSIX segment's file.
Segment = int | Path


@dataclass(frozen=True)
class Account:
    """Another user to run a child as. PostgreSQL refuses to run as root."""

    uid: int
    gid: int


class EndRequest(Enum):
    """A way to ask a process to end. The two shutdowns are PostgreSQL's."""

    TERMINATE = auto()
    FAST_SHUTDOWN = auto()
    IMMEDIATE_SHUTDOWN = auto()
    KILL = auto()


class Platform(ABC):
    """An operating system. A method's body here is right wherever it is not overridden."""

    traits: PlatformTraits
    # Whether the usual way to kill a program kills its descendants too.
    kills_descendants = False
    # Whether `server_command` opens the log itself. Otherwise that is its output.
    server_opens_its_log = False
    # Whether desktop services, such as notifications, are reached through D-Bus.
    has_session_bus = False
    # How many sockets one process can wait for.
    most_sockets = sys.maxsize
    # A folder whose path leaves room for a Unix socket's name.
    socket_folder: Path | None = None

    # This process

    def prepare_command(self) -> None:
        """Set the `pgworkbench` command up, before it reads or prints anything."""
        return

    def prepare_own_module(self) -> None:
        """Set up a process that runs one of our modules, before that is imported."""
        return

    def interpreter(self) -> tuple[str, dict[str, str]]:
        """The program and variables that start our Python, or the frozen app, as a child."""
        return sys.executable, {}

    def library_behind(self, module: str, name: str) -> str:
        """The file through which ctypes reaches a library that an extension module has loaded."""
        return module  # A function is also looked for in the libraries that it links to.

    def is_terminal(self, stream: TextIO) -> bool:
        return stream.isatty()

    def lacks_display(self) -> bool:
        return False

    @abstractmethod
    def kept_awake(self) -> AbstractContextManager[None]:
        """Keep the machine from sleeping for a `with` block, where there is a way to ask."""

    # Other processes

    @abstractmethod
    def detached(self, account: Account | None = None) -> dict[str, Any]:
        """Popen's arguments for a child that Ctrl+C in our terminal does not reach."""

    def child_environment(self) -> dict[str, str]:
        """Our environment, less what would mislead a child."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "_PYI_"))}
        if getattr(sys, "frozen", False):
            # Otherwise a system's postgres loads our copies of lz4, zstd and OpenSSL, with no sign.
            for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
                env.pop(name, None)
            if original := env.pop("LD_LIBRARY_PATH_ORIG", None):
                env["LD_LIBRARY_PATH"] = original
        return env | {"PATH": os.pathsep.join(self.search_path())}

    def shell_line(self, text: str) -> str:
        """The user's line as their shell is given it, so that what it prints is UTF-8."""
        return text

    @abstractmethod
    def ask_to_end(self, process: psutil.Process, request: EndRequest) -> None:
        """Pass the request on, and do not wait. It may raise psutil.Error."""

    @abstractmethod
    def server_command(self, programs: Path, data: Path, log: Path) -> list[str | Path]:
        """The command that starts PostgreSQL. It lasts at least until the server is ready."""

    def server_account(self) -> Account | None:
        """The account that runs PostgreSQL for us. None means our own."""
        return None

    def allow_open_files(self, count: int) -> None:
        """Let our children open `count` files, as far as the hard limit allows."""
        return

    def shared_memory_of(self, pids: Iterable[int]) -> set[Segment]:
        """The segments that would stay until a reboot if these processes were killed."""
        return set()

    def release_shared_memory(self, segments: Iterable[Segment]) -> None:
        """Remove segments whose server is gone. One that it removed itself is passed over."""
        return

    # Readings. None or nothing means that the process has ended, or is closed to us.

    @abstractmethod
    def memory_of(self, pid: int) -> Memory | None: ...

    @abstractmethod
    def peak_memory(self, pid: int) -> int | None:
        """The largest RSS so far; without `traits.keeps_peaks`, the present one."""

    def thread_seconds(self, pid: int) -> list[float]:
        """The CPU time that each thread of a process has used."""
        with suppress(psutil.Error, OSError):
            return [each.user_time + each.system_time for each in psutil.Process(pid).threads()]
        return []

    def processor_name(self) -> str:
        return platform.machine()

    # Programs

    def program(self, folder: Path, name: str) -> Path:
        """Where the program `name` would be in `folder`."""
        return folder / name

    def conda_bin(self, prefix: Path) -> Path:
        """Where conda's packages put their native programs."""
        return prefix / "bin"

    def conda_python(self, prefix: Path) -> Path:
        return self.conda_bin(prefix) / "python"

    def search_path(self) -> list[str]:
        """The folders in which a terminal would find the user's programs."""
        return os.get_exec_path()

    @abstractmethod
    def usual_postgres_folders(self) -> list[Path]:
        """Where this system's packages have put PostgreSQL's programs."""

    @abstractmethod
    def how_to_install_postgres(self, major: int) -> str:
        """The start of a sentence on how to get a server that sandboxes will find."""

    # Files

    @abstractmethod
    def temporary_folders(self) -> list[Path]:
        """Places for a server's data, the best first."""

    @abstractmethod
    def libpq_folder(self) -> Path:
        """Where libpq looks for the user's certificates."""

    @abstractmethod
    def root_certificates(self, cache: Path) -> Path | None:
        """A PEM file of the authorities that this system trusts. It may be made in `cache`."""

    def hand_over(self, path: Path, account: Account) -> None:
        """Give a file or folder that we made to another account."""
        return

    def belongs_to_another(self, path: Path) -> bool:
        return False

    @abstractmethod
    def replace_file(self, draft: Path, target: Path) -> None:
        """Move `draft` into place, with the rights that `target` has, or that a new file gets."""

    def remove_folder(self, folder: Path) -> None:
        """Remove a folder of ours with all that is in it, as far as possible."""
        shutil.rmtree(folder, ignore_errors=True)

    def drop_from_cache(self, file: Path) -> None:
        """With `traits.evicts_files`, have the system forget a file's pages."""
        return
