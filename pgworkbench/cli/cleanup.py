"""The `cleanup` command: undoing what interrupted runs left behind."""

import argparse

from pgworkbench.cli.output import (
    FAILED,
    Commands,
    add_json_flag,
    confirm,
    interactive,
    print_json,
    print_text,
    tell,
)
from pgworkbench.workbench.bench import Workbench


def register(commands: Commands) -> None:
    parser = commands.add_parser("cleanup", help="undo what interrupted runs left behind")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.add_argument(
        "--server",
        action="append",
        default=[],
        metavar="CONNSTRING",
        help="the connection string that a run used, to supply its password",
    )
    parser.add_argument(
        "--forget", metavar="NAME", help="forget the clean-up of a server that no longer exists"
    )
    add_json_flag(parser)
    parser.set_defaults(handler=_cleanup)


def _cleanup(args: argparse.Namespace, bench: Workbench) -> int:
    pending = [e for e in bench.cleanup.pending() if args.forget in (None, e.server.name)]
    for entry in pending:
        tell(f"To do on {entry.server.name}: {entry.step}")
    if pending:
        confirm("Forget these steps?" if args.forget else "Do that now?", yes=args.yes)
    if args.forget:
        tell(f"Steps forgotten: {bench.cleanup.forget(args.forget)}.")
        return 0
    cleaned = bench.cleanup.run(connection_strings=args.server)
    if cleaned.password_needed and interactive():
        raise cleaned.password_needed
    for problem in cleaned.problems:
        tell(f"pgworkbench: {problem}")
    if cleaned.password_needed:
        tell("Give its connection string with --server, or set PGPASSWORD.")
    if args.json:
        print_json({"done": cleaned.done, "left": cleaned.problems})
    elif not cleaned.problems:
        print_text("Cleaned up." if pending else "Nothing to clean up.")
    return FAILED if cleaned.problems else 0
