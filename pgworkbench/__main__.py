"""The `pgworkbench` command."""

import argparse
import gc
import io
import os
import signal
import sys

from pgworkbench.system import own_modules
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.workbench.bench import Workbench


def main() -> None:
    # We multiply no matrices, and numpy would start a thread for each core, which spins a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    if getattr(sys, "frozen", False) and arguments[:1] == [own_modules.RUN_MODULE]:
        module = arguments[1]
        del sys.argv[1:3]
        own_modules.enter(module)
        return
    # At Python's default of 700, a quarter of the time to read a log goes to needless collections.
    gc.set_threshold(300_000)
    from pgworkbench.cli.main import main as command_line

    PLATFORM.prepare_command()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    status = command_line(arguments, _window)
    # One Ctrl+C too many would only interrupt the exit handlers, with a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Python's last collection would take a tenth of a second, for memory that goes anyway.
    gc.freeze()
    sys.exit(status)


def _window(args: argparse.Namespace, bench: Workbench) -> int:
    gc.disable()  # The window collects by itself, and collecting while Qt loads only takes time.
    from pgworkbench.gui.app import open_window

    return open_window(args, bench)


if __name__ == "__main__":
    main()
