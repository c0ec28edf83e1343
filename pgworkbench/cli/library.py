"""`library`: editing, deleting and backing up saved runs."""

import argparse
from datetime import UTC, datetime
from pathlib import Path

from pgworkbench.cli.output import Commands, add_json_flag, confirm, print_json, tell
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import plural
from pgworkbench.workbench.bench import Workbench


def register(commands: Commands) -> None:
    parser = commands.add_parser("library", help="edit, delete, restore and back up runs")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    edit = actions.add_parser("edit", help="change a run's title, tags, notes or star")
    edit.add_argument("run", type=int, metavar="RUN")
    edit.add_argument("--title", type=storable)
    edit.add_argument("--tags", type=storable, metavar="A,B", help="replace the run's tags")
    edit.add_argument("--notes", type=storable, metavar="TEXT")
    edit.add_argument("--star", action=argparse.BooleanOptionalAction)
    add_json_flag(edit)
    edit.set_defaults(handler=_edit)

    for name, text in (
        ("delete", "delete runs; `restore` brings them back"),
        ("restore", "undo `delete`"),
    ):
        action = actions.add_parser(name, help=text)
        action.add_argument("runs", type=int, nargs="+", metavar="RUN")
        action.set_defaults(handler=_set_deleted, deleted=name == "delete")

    purge = actions.add_parser("purge", help="remove the deleted runs for good")
    purge.add_argument("--yes", action="store_true", help="do not ask")
    purge.set_defaults(handler=_purge)

    backup = actions.add_parser("backup", help="copy the whole library to one file")
    backup.add_argument("file", type=Path, metavar="FILE")
    backup.add_argument("--yes", action="store_true", help="replace FILE without asking")
    backup.set_defaults(handler=_back_up)

    restore = actions.add_parser("restore-backup", help="replace the library with a backup")
    restore.add_argument("file", type=Path, metavar="FILE")
    restore.add_argument("--yes", action="store_true", help="do not ask")
    restore.set_defaults(handler=_restore_backup)


def _edit(args: argparse.Namespace, bench: Workbench) -> int:
    if all(given is None for given in (args.title, args.tags, args.notes, args.star)):
        raise InputError("Nothing to change.", "Give --title, --tags, --notes or --star.")
    header = bench.run_metadata.edit(
        args.run, title=args.title, tags=args.tags, notes=args.notes, starred=args.star
    )
    if args.json:
        print_json(header)
    return 0


def _set_deleted(args: argparse.Namespace, bench: Workbench) -> int:
    ids = list(dict.fromkeys(args.runs))
    bench.runs.store.set_deleted(ids, args.deleted)
    runs, undo = plural(len(ids), "run"), f"pgworkbench library restore {' '.join(map(str, ids))}"
    tell(f"Deleted {runs}. To undo: {undo}" if args.deleted else f"Restored {runs}.")
    return 0


def _purge(args: argparse.Namespace, bench: Workbench) -> int:
    confirm("Remove the deleted runs for good?", yes=args.yes)
    tell(f"Removed {plural(bench.runs.store.purge(datetime.now(UTC)), 'run')}.")
    return 0


def _back_up(args: argparse.Namespace, bench: Workbench) -> int:
    if args.file.is_file():
        tell(f"{args.file} exists.")
        confirm("Replace it?", yes=args.yes)
    bench.backups.save(args.file)
    tell(f"Saved the library as {args.file}. It names your servers, but holds no password.")
    return 0


def _restore_backup(args: argparse.Namespace, bench: Workbench) -> int:
    confirm(f"Replace all runs and saved servers with those in {args.file}?", yes=args.yes)
    restored = bench.backups.restore(args.file)
    if restored.kept:
        tell(f"Restored. What the library held before is in {restored.kept}.")
    else:
        tell("Restored.")
    for notice in restored.notices:
        tell(notice)
    return 0
