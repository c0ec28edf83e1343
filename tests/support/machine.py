"""Looking at this machine's processes, and taking its network away."""

import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from pgworkbench.system.folders import disk_temp_folder, private_folder
from pgworkbench.system.process_trees import is_alive
from pgworkbench.system.processes import DEVNULL, PIPE, Child


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def family(pid):
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def all_gone(processes):
    return not any(map(is_alive, processes))


def segment_exists(segment):
    if isinstance(segment, Path):
        return segment.exists()
    lines = Path("/proc/sysvipc/shm").read_text().splitlines()
    return str(segment) in [line.split()[1] for line in lines]


@contextmanager
def app(code, **options):
    """Python code in a process of its own, to be killed. It waits until it is."""
    argv = [sys.executable, "-u", "-c", textwrap.dedent(code)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dead_proxy(monkeypatch, *, silent=False):
    """Send all downloads to a port of ours that refuses them, or that never answers."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        for name in ("https_proxy", "http_proxy", "all_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, f"http://127.0.0.1:{port.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield port


@contextmanager
def empty_cache():
    """A cache that the server's account can reach, so that root needs no stand-in for it."""
    with private_folder(disk_temp_folder()) as folder:
        folder.chmod(0o755)
        yield folder / "cache"


@contextmanager
def display():
    """The variables that lead Qt to an Xvfb of our own."""
    argv = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    with Child(argv, stdout=PIPE, stderr=DEVNULL) as server:
        yield {"DISPLAY": f":{server.process.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
