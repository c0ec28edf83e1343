"""Windows, which has no signals, no fork, and no way to remove a file that is open."""

import ctypes
import hashlib
import io
import msvcrt
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from pathlib import Path
from typing import Any, TextIO

import psutil

from pgworkbench.domain.experiment.readings import Memory
from pgworkbench.domain.platforms import PlatformTraits
from pgworkbench.system.platforms.interface import Account, EndRequest, Platform

assert sys.platform == "win32"  # mypy reads no further elsewhere.

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_SELF = wintypes.HANDLE(-1)
_MOST_LIBRARIES, _LONGEST_PATH = 2048, 32_768
_SHUTDOWNS = {EndRequest.FAST_SHUTDOWN: "INT", EndRequest.IMMEDIATE_SHUTDOWN: "QUIT"}
_KEEP_STATE, _SYSTEM_REQUIRED = 0x80000000, 0x1
_IGNORE_MERGE_ERRORS = 0x2
_SERVER_AUTHENTICATION = "1.3.6.1.5.5.7.3.1"
_A_DAY = 86_400
# A process that has ended, or a virus scanner, can hold a file for a moment.
_REMOVAL_PATIENCE = 3.0


class Windows(Platform):
    traits = PlatformTraits(name="Windows", keeps_peaks=True)
    kills_descendants = True  # As `taskkill /t` does.
    server_opens_its_log = True
    most_sockets = 500  # Python's select() takes 512.

    def __init__(self) -> None:
        _own_new_files()

    def prepare_command(self) -> None:
        # A console takes any character, but a pipe or a file would get the ANSI code page.
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)

    def prepare_own_module(self) -> None:
        # Otherwise each wait ends up to 16 ms late, which a scheduled load would count as latency.
        ctypes.WinDLL("winmm").timeBeginPeriod(1)
        # A library that is being loaded looks at standard input, and hangs if a thread reads there.
        sys.stdin = os.fdopen(os.dup(0), encoding="utf-8")
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)

    def interpreter(self) -> tuple[str, dict[str, str]]:
        if getattr(sys, "frozen", False):
            # The Start menu's twin has no standard streams.
            return str(Path(sys.executable).with_name("pgworkbench.exe")), {}
        # A virtual environment's python.exe only starts the real one, whose memory we want to read.
        real = getattr(sys, "_base_executable", sys.executable)
        return real, {"__PYVENV_LAUNCHER__": sys.executable} if real != sys.executable else {}

    def library_behind(self, module: str, name: str) -> str:
        handles, size = (wintypes.HMODULE * _MOST_LIBRARIES)(), wintypes.DWORD()
        _kernel.K32EnumProcessModules(_SELF, handles, ctypes.sizeof(handles), ctypes.byref(size))
        path = ctypes.create_unicode_buffer(_LONGEST_PATH)
        for handle in filter(None, handles):
            _kernel.GetModuleFileNameW(wintypes.HMODULE(handle), path, len(path))
            if Path(path.value).match(f"{name}*.dll"):
                return path.value
        return module

    def is_terminal(self, stream: TextIO) -> bool:
        # isatty() is true of NUL too, where a question would wait for ever.
        if not stream.isatty():
            return False
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno()))
        return bool(_kernel.GetConsoleMode(handle, ctypes.byref(wintypes.DWORD())))

    @contextmanager
    def kept_awake(self) -> Iterator[None]:
        _kernel.SetThreadExecutionState(wintypes.DWORD(_KEEP_STATE | _SYSTEM_REQUIRED))
        try:
            yield
        finally:
            _kernel.SetThreadExecutionState(wintypes.DWORD(_KEEP_STATE))

    def detached(self, account: Account | None = None) -> dict[str, Any]:
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}

    def shell_line(self, text: str) -> str:
        return f"chcp 65001 >nul & {text}"  # The child's console is its own, and is hidden.

    def ask_to_end(self, process: psutil.Process, request: EndRequest) -> None:
        if request not in _SHUTDOWNS or process.name().lower() != "postgres.exe":
            process.terminate()
            return
        # PostgreSQL has signals of its own here, which only its pg_ctl sends.
        pg_ctl = self.program(Path(process.exe()).parent, "pg_ctl")
        argv = [str(pg_ctl), "kill", _SHUTDOWNS[request], str(process.pid)]
        subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, **self.detached())

    def server_command(self, programs: Path, data: Path, log: Path) -> list[str | Path]:
        # postgres.exe refuses an administrator's rights, and pg_ctl starts it without them.
        waiting = ["--wait", f"--timeout={_A_DAY}"]
        return [self.program(programs, "pg_ctl"), "start", "-D", data, "--log", log, *waiting]

    def memory_of(self, pid: int) -> Memory | None:
        with suppress(psutil.Error, OSError):
            memory = psutil.Process(pid).memory_info()
            # The working set, and what Task Manager calls the commit size.
            return Memory(memory.rss, memory.vms) if memory.rss else None
        return None

    def peak_memory(self, pid: int) -> int | None:
        with suppress(psutil.Error, OSError):
            return psutil.Process(pid).memory_info().peak_wset or None
        return None

    def processor_name(self) -> str:
        import winreg

        path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            return str(winreg.QueryValueEx(key, "ProcessorNameString")[0]).strip()
        return super().processor_name()

    def program(self, folder: Path, name: str) -> Path:
        return folder / f"{name}.exe"

    def conda_bin(self, prefix: Path) -> Path:
        return prefix / "Library" / "bin"

    def conda_python(self, prefix: Path) -> Path:
        return self.program(prefix, "python")

    def usual_postgres_folders(self) -> list[Path]:
        return sorted(Path(os.environ.get("PROGRAMFILES", "C:/")).glob("PostgreSQL/*/bin"))

    def how_to_install_postgres(self, major: int) -> str:
        return f"Run `winget install PostgreSQL.PostgreSQL.{major}`"

    def temporary_folders(self) -> list[Path]:
        return [Path(tempfile.gettempdir())]

    def libpq_folder(self) -> Path:
        return Path(os.environ.get("APPDATA", "")) / "postgresql"

    def root_certificates(self, cache: Path) -> Path | None:
        import ssl

        pem = "".join(
            ssl.DER_cert_to_PEM_cert(certificate)
            for certificate, encoding, uses in ssl.enum_certificates("ROOT")
            if encoding == "x509_asn" and (uses is True or _SERVER_AUTHENTICATION in (uses or ()))
        ).encode()
        # Named by its content, so that a file which a client program reads never changes.
        file = cache / f"root-certificates-{hashlib.sha256(pem).hexdigest()[:12]}.pem"
        if pem and not (file.exists() and file.read_bytes() == pem):
            cache.mkdir(parents=True, exist_ok=True)
            file.write_bytes(pem)
        return file if pem else None

    def replace_file(self, draft: Path, target: Path) -> None:
        # A renamed draft would keep the rights of its private folder. ReplaceFile gives it the
        # target's, so a new target is made first, to inherit those of its own folder.
        is_new = not target.exists()
        if is_new:
            target.touch()
        flags = _IGNORE_MERGE_ERRORS
        if not _kernel.ReplaceFileW(str(target), str(draft), None, flags, None, None):
            error = ctypes.WinError(ctypes.get_last_error())
            if is_new:
                target.unlink(missing_ok=True)
            raise error

    def remove_folder(self, folder: Path) -> None:
        deadline = time.monotonic() + _REMOVAL_PATIENCE
        shutil.rmtree(folder, ignore_errors=True)
        while folder.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
            for parent, _, names in os.walk(folder):
                for name in names:
                    with suppress(OSError):
                        Path(parent, name).chmod(stat.S_IWRITE)  # A read-only file would stay.
            shutil.rmtree(folder, ignore_errors=True)


def _own_new_files() -> None:
    """Make the user the owner of what we create, where it would be the Administrators.

    A private folder is open only to its owner and to administrators. Neither a server, which gives
    up those rights, nor a later start without them could enter it otherwise.
    """
    query_and_adjust, token_user, token_owner = 0x88, 1, 4
    security, token = ctypes.WinDLL("advapi32"), wintypes.HANDLE()
    if security.OpenProcessToken(_SELF, query_and_adjust, ctypes.byref(token)):
        # TOKEN_USER begins with all that TOKEN_OWNER holds: a pointer to the SID.
        user, size = (ctypes.c_void_p * 32)(), wintypes.DWORD()
        room = ctypes.sizeof(user)
        if security.GetTokenInformation(token, token_user, user, room, ctypes.byref(size)):
            security.SetTokenInformation(token, token_owner, user, ctypes.sizeof(ctypes.c_void_p))
        _kernel.CloseHandle(token)
