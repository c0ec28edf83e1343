"""The commands, and the exit status that each kind of ending gives."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

from pgworkbench import __version__
from pgworkbench.cli.completion import complete
from pgworkbench.cli.output import BAD_INPUT, CANCELLED, FAILED, ask_password, interactive, tell
from pgworkbench.domain.errors import Cancelled, InputError, PasswordNeeded, WorkbenchError
from pgworkbench.workbench.bench import Workbench

Handler = Callable[[argparse.Namespace, Workbench], int]

# The list of command modules. Each has `register(commands)` and imports little at its top.
_MODULES = (
    "experiments",
    "run",
    "cleanup",
    "runs",
    "export",
    "compare",
    "imports",
    "workloads",
    "library",
    "servers",
    "sandboxes",
    "window",
    "completion",
)


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse echoes stray words, and one of them may be half of a connection string.
        if message.startswith("unrecognized arguments"):
            flags = [word.partition("=")[0] for word in message.split() if word.startswith("-")]
            message = f"unrecognized arguments: {' '.join(flags) or 'quote values with spaces'}"
        raise InputError(f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="pgworkbench",
        description="Experiments on PostgreSQL servers. With no command, opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"pgworkbench {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name in _MODULES:
        import_module(f"pgworkbench.cli.{name}").register(commands)
    return parser


def main(argv: Sequence[str], window: Handler | None = None) -> int:
    """Run one command and return its exit status.

    `window` serves the commands that need Qt, which this package may not import.
    """
    try:
        parser = build_parser()
        if "_ARGCOMPLETE" in os.environ:
            complete(parser)
        args = parser.parse_args(argv)
        handler: Handler | None = getattr(args, "handler", window)
        if handler is None:
            raise InputError("That command needs the window.")
        with Workbench() as bench:
            return _with_passwords(handler, args, bench)
    except WorkbenchError as error:
        tell(f"pgworkbench: {error.explanation}" + (f"\n{error.hint}" if error.hint else ""))
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except (Cancelled, KeyboardInterrupt):
        tell("Stopped.")
        return CANCELLED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED


def _with_passwords(handler: Handler, args: argparse.Namespace, bench: Workbench) -> int:
    """Run the handler, asking for any password that it lacks and trying again.

    A missing password is found before anything changes, so the command can start again.
    """
    asked: list[str] = []
    while True:
        try:
            return handler(args, bench)
        except PasswordNeeded as error:
            if not interactive() or asked.count(error.server) >= 3:
                raise
            if error.server in asked:
                tell(error.message)
            asked.append(error.server)
            bench.servers.remember_password(error.server, ask_password(error.server))
