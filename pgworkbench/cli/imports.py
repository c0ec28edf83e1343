"""`import`."""

import argparse
import sys
from pathlib import Path

from pgworkbench.cli.output import Commands, add_json_flag, print_json, print_text, tell
from pgworkbench.workbench.bench import Workbench

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
_DECIMALS = {"point": ".", "comma": ","}


def register(commands: Commands) -> None:
    parser = commands.add_parser("import", help="read pgbench and pidstat output, CSV and .pgwb")
    parser.add_argument("files", nargs="+", metavar="FILE", help="- reads standard input")
    parser.add_argument(
        "--join-threads", action="store_true", help="make one run of pgbench's per-thread logs"
    )
    add_json_flag(parser)
    table = parser.add_argument_group("CSV", "A COLUMN is a heading, or a number from 1.")
    table.add_argument("--value", action="append", metavar="COLUMN", help="a measured column")
    table.add_argument(
        "--factor", action="append", metavar="COLUMN", help="one that tells cases apart, or none"
    )
    table.add_argument("--time", metavar="COLUMN", help="makes rows samples, not trials; or none")
    table.add_argument("--separator", choices=_SEPARATORS)
    table.add_argument("--decimal", choices=_DECIMALS)
    parser.set_defaults(handler=_import)


def _import(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.formats.imports.csv_columns import CsvChoice
    from pgworkbench.formats.imports.source import TEXT_LIMIT, Source
    from pgworkbench.formats.run_json import run_document
    from pgworkbench.workbench.imports import notice_of

    sources = [
        Source.of_text(sys.stdin.buffer.read(TEXT_LIMIT + 1).decode(errors="replace"))
        if name == "-"
        else Source.of_file(Path(name))
        for name in args.files
    ]
    choice = CsvChoice(
        values=tuple(args.value or ()),
        factors=tuple(name for name in args.factor if name != "none") if args.factor else None,
        time="" if args.time == "none" else args.time,
        separator=_SEPARATORS.get(args.separator, ""),
        decimal=_DECIMALS.get(args.decimal, ""),
    )
    choices = dict.fromkeys(sources, choice)
    arrivals = bench.imports.add(sources, choices, join_threads=args.join_threads)
    for notice in filter(None, map(notice_of, arrivals)):
        tell(notice)
    runs = [bench.runs.get(arrival.run_id) for arrival in arrivals]
    if args.json:
        print_json([run_document(run) for run in runs])
        return 0
    for run in runs:
        print_text(f"Run {run.header.id}: {run.header.title}\n  {run.outcome.conclusion}")
        for warning in run.outcome.warnings:
            print_text(f"  Warning ({warning.code}): {warning.message}")
    return 0
