"""`workloads`: importing, capturing, showing, changing and removing saved workloads."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.cli.output import (
    Commands,
    add_json_flag,
    print_json,
    print_rows,
    print_text,
    progress_bar,
    tell,
)
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.domain.records.workloads import SavedWorkload

_MOST_SHOWN, _LONGEST_SQL = 30, 90
_FILTERS = {
    "database": "only this database's statements",
    "user": "only this role's statements",
    "application": "only this application's statements",
    "since": "from this time of the log on, such as '2026-01-31 09:00' or 09:00",
    "until": "up to this time",
}


def register(commands: Commands) -> None:
    parser = commands.add_parser("workloads", help="import, capture and manage saved workloads")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    reading = actions.add_parser("import", help="read server logs, .sql files or folders of either")
    reading.add_argument("files", nargs="+", type=Path, metavar="FILE")
    reading.add_argument("--name", type=storable, help="default: the first file's")
    for name, text in _FILTERS.items():
        reading.add_argument(f"--{name}", type=storable, default="", help=text)
    reading.add_argument("--prefix", metavar="LOG_LINE_PREFIX", help="default: found from the file")
    reading.add_argument("--dry-run", action="store_true", help="read, and save nothing")
    reading.set_defaults(handler=_import)

    capture = actions.add_parser("capture", help="read pg_stat_statements over a span of time")
    capture.add_argument("--server", required=True, metavar="NAME|CONNSTRING")
    capture.add_argument("--name", type=storable, required=True)
    capture.add_argument("--duration", default="60s", help="default: 60s; 0 takes the totals")
    capture.set_defaults(handler=_capture)

    listing = actions.add_parser("list", help="list the saved workloads")
    listing.set_defaults(handler=_list)
    show = actions.add_parser("show", help="show a workload's statements")
    show.add_argument("--all", action="store_true", help=f"not only the worst {_MOST_SHOWN}")
    show.set_defaults(handler=_show)
    remove = actions.add_parser("remove", help="remove a workload and its captured values")
    remove.add_argument("--yes", action="store_true", help=argparse.SUPPRESS)
    remove.set_defaults(handler=_remove)

    edit = actions.add_parser("edit", help="leave statements out, or change weights and values")
    many = {"action": "append", "default": []}
    for flag, metavar, text in (
        ("--leave-out", "STATEMENT", "by its name, or the start of its id"),
        ("--take-in", "STATEMENT", "undo --leave-out"),
        ("--weight", "STATEMENT=N", "with no N, it follows the calls again"),
        (
            "--values",
            "STATEMENT.N=JSON",
            'as in 3f1c.1={"range":[1,99]}; with no JSON, as captured',
        ),
        ("--type", "STATEMENT.N=TYPE", "the type of a placeholder"),
    ):
        edit.add_argument(flag, metavar=metavar, help=text, **many)  # type: ignore[arg-type]
    edit.add_argument("--propose-from", metavar="NAME|CONNSTRING", help="propose missing values")
    edit.add_argument("--rename", type=storable, metavar="NEW_NAME")
    edit.set_defaults(handler=_edit)

    for each in (show, remove, edit):
        each.add_argument("name", type=storable, metavar="WORKLOAD")
    for each in (reading, capture, listing, show, remove, edit):
        add_json_flag(each)
    advice = actions.add_parser("logging", help="how to log statements, and what that costs")
    advice.set_defaults(handler=_logging)


def _import(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.formats.workloads.log_clock import LogFilter
    from pgworkbench.workbench.workloads import name_for

    name = bench.workloads.free_name(name_for(args.files)) if args.name is None else args.name
    with progress_bar() as show:
        workload = bench.workloads.import_files(
            args.files,
            name,
            wanted=LogFilter(**{each: getattr(args, each) for each in _FILTERS}),
            prefix=args.prefix,
            dry_run=args.dry_run,
            progress=show,
        )
    _print(workload, args)
    if args.dry_run:
        tell("This was a dry run, so nothing was saved.")
    return 0


def _capture(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.domain.experiment.kinds import Duration

    try:
        seconds = Duration().parse(args.duration)
    except InputError as error:
        raise InputError(f"--duration {error.message}", error.hint) from None
    with progress_bar() as show:
        workload = bench.workload_capture.capture(args.server, args.name, seconds, progress=show)
    _print(workload, args)
    return 0


def _list(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.formats.workloads.document import workload_document

    found = bench.workloads.all()
    if args.json:
        print_json([workload_document(each) for each in found])
    elif found:
        rows = [
            (w.name, w.source, f"{len(w.statements):,}", f"{w.calls:,}", f"{w.created:%Y-%m-%d}")
            for w in found
        ]
        print_rows(("Name", "From", "Statements", "Calls", "Saved"), rows)
    else:
        tell("No workload is saved. `pgworkbench workloads import` reads a log.")
    return 0


def _show(args: argparse.Namespace, bench: Workbench) -> int:
    _print(bench.workloads.get(args.name), args)
    return 0


def _remove(args: argparse.Namespace, bench: Workbench) -> int:
    removed = bench.workloads.remove(args.name)
    if args.json:
        _print(removed, args)
    tell(f'Removed "{removed.name}" and its captured values. Its runs stay.')
    return 0


def _edit(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.workbench.workload_edits import edits_from_flags

    workloads, name = bench.workloads, args.name
    flags = {
        each: getattr(args, each) for each in ("leave_out", "take_in", "weight", "values", "type")
    }
    workload = workloads.change(name, edits_from_flags(workloads.get(name), **flags))
    if args.propose_from:
        workload = bench.workload_capture.propose(args.propose_from, name, Stop())
    if args.rename is not None:
        workload = workloads.rename(name, args.rename)
    _print(workload, args)
    return 0


def _logging(*_: object) -> int:
    from pgworkbench.formats.workloads.logging_advice import COST, TURN_OFF_SQL, TURN_ON_SQL

    print_text(f"To log every statement:\n\n{TURN_ON_SQL}\n\n{COST}\n\nTo stop:\n\n{TURN_OFF_SQL}")
    return 0


def _print(workload: "SavedWorkload", args: argparse.Namespace) -> None:
    from pgworkbench.domain.workload.saved import description_of, notices_of, state_of
    from pgworkbench.formats.workloads.document import workload_document

    if args.json:
        print_json(workload_document(workload))
        return
    shown = workload.statements[: None if vars(args).get("all") else _MOST_SHOWN]
    print_text(f"{workload.name}: {description_of(workload)}\n")
    rows = [
        (
            each.id[:8],
            f"{each.calls:,}",
            "" if each.total_ms is None else format_value(each.total_ms, Unit.MILLISECONDS),
            state_of(each),
            " ".join(each.sql.split())[:_LONGEST_SQL],
        )
        for each in shown
    ]
    print_rows(("Id", "Calls", "Time", "Runs", "SQL"), rows)
    if more := len(workload.statements) - len(shown):
        print_text(f"… and {plural(more, 'other statement')}. `workloads show --all` lists them.")
    for notice in notices_of(workload):
        print_text(f"Warning ({notice.code}): {notice.message}")
