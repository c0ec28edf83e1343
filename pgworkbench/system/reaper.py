"""A small process that tidies up when the app dies without doing so.

The app holds the only writing end of the reaper's standard input and lists there the processes
and folders that it owns. However the app ends, the kernel closes that pipe, and the reaper ends
and removes whatever is still listed.
"""

import atexit
import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.system.own_modules import own_module
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import EndRequest
from pgworkbench.system.process_trees import end_servers_in, end_tree

_ORPHAN = "orphan"
_lock = threading.Lock()
_reaper: "subprocess.Popen[bytes] | None" = None


def start() -> None:
    global _reaper

    with _lock:
        if _reaper is None:
            # Its output is there to be waited for: it ends when the reaper does.
            _reaper = _spawn(subprocess.PIPE, subprocess.PIPE)
            atexit.register(_reaper.communicate)


def watch_process(pid: int, request: EndRequest) -> None:
    with suppress(psutil.Error):
        # The start time keeps the reaper from ending a stranger that was given the same pid.
        _tell("process", pid, [psutil.Process(pid).create_time(), request.name])


def forget_process(pid: int) -> None:
    _tell("process", pid, None)


def watch_folder(folder: Path) -> None:
    start()
    _tell("folder", str(folder), True)


def forget_folder(folder: Path) -> None:
    _tell("folder", str(folder), None)


def _spawn(stdin: int, stdout: int, *arguments: str) -> "subprocess.Popen[bytes]":
    argv, env = own_module(__name__, *arguments)
    return subprocess.Popen(
        argv,
        env=PLATFORM.child_environment() | env,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        **PLATFORM.detached(),
    )


def _tell(kind: str, key: int | str, value: object) -> None:
    with _lock, suppress(OSError, ValueError):
        if _reaper and _reaper.stdin:
            _reaper.stdin.write(json.dumps([kind, key, value]).encode() + b"\n")


def main() -> None:
    if PLATFORM.kills_descendants and _ORPHAN not in sys.argv:
        # Once this process has ended, its child is no longer found as a descendant of the app.
        _spawn(sys.stdin.fileno(), sys.stdout.fileno(), _ORPHAN)
        return
    # A logout signals every process at once, and ours has to be the last to go.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    processes: dict[int, tuple[float, str]] = {}
    folders: dict[str, bool] = {}
    for line in sys.stdin.buffer:
        kind, key, value = json.loads(line)
        listed = processes if kind == "process" else folders
        listed[key] = value
        if value is None:
            del listed[key]
    # Youngest first: a load generator goes before the server that it talks to.
    for pid, (started, request) in reversed(processes.items()):
        with suppress(psutil.Error):
            if abs(psutil.Process(pid).create_time() - started) < 1:
                end_tree(pid, EndRequest[request], grace=2.0)
    # Patroni's servers are nobody's children, and one that pg_ctl is starting is not listed yet.
    end_servers_in([Path(folder) for folder in folders])
    for folder in folders:
        PLATFORM.remove_folder(Path(folder))
