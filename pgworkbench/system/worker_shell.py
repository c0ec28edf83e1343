"""A shell on a Dask worker. This module is sent there by value, so it imports nothing of ours.

A shell whose owner has not asked for a while loses its input, which ends whatever it runs.
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
from typing import Any

_ABANDONED_SECONDS = 4
_BLOCK = 64 * 1024
_BLOCKS_KEPT = 64


class _Shell:
    def __init__(self) -> None:
        pipe = subprocess.PIPE
        env = {"PGWORKBENCH_PYTHON": sys.executable, **os.environ}
        self.process = subprocess.Popen(
            ["sh"], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, bufsize=0, env=env
        )
        self.blocks: queue.Queue[bytes] = queue.Queue(_BLOCKS_KEPT)
        self.asked = time.monotonic()

    def read(self) -> None:
        while block := self.process.stdout.read(_BLOCK) if self.process.stdout else b"":
            self.blocks.put(block)
        self.blocks.put(b"")

    def guard(self, shells: dict[str, Any], key: str) -> None:
        while time.monotonic() - self.asked < _ABANDONED_SECONDS:
            time.sleep(0.1)
        del shells[key]
        with contextlib.suppress(OSError), self.process:
            if self.process.stdin:
                self.process.stdin.close()
            while self.process.poll() is None:
                with contextlib.suppress(queue.Empty):
                    self.blocks.get(timeout=0.1)


def exchange(key: str, text: bytes | None, dask_worker: Any = None) -> tuple[bytes, bool]:
    """Send `text`, or with None hang up. Return the new output, and whether that was the last."""
    shells = vars(dask_worker).setdefault("pgworkbench_shells", {})
    if key not in shells:
        if not text:
            return b"", True
        shell = shells[key] = _Shell()
        threading.Thread(target=shell.read, daemon=True).start()
        threading.Thread(target=shell.guard, args=(shells, key), daemon=True).start()
    shell = shells[key]
    now = time.monotonic()
    # To hang up, make the shell look abandoned.
    shell.asked = now - _ABANDONED_SECONDS if text is None else now
    with contextlib.suppress(OSError, ValueError):
        while text:
            text = text[shell.process.stdin.write(text) :]
    blocks = [shell.blocks.get() for _ in range(shell.blocks.qsize())]
    return b"".join(blocks), b"" in blocks
