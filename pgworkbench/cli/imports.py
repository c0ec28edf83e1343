"""The `import` command: reading results from files into the library."""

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
        "--join-threads",
        action="store_true",
        help="make one run of pgbench's per-thread logs, which is the default",
    )
    add_json_flag(parser)
    table = parser.add_argument_group("CSV", "A COLUMN is a heading, or a number from 1.")
    table.add_argument("--value", action="append", metavar="COLUMN", help="a measured column")
    for flag in ("higher", "lower"):
        table.add_argument(
            f"--{flag}-is-better",
            action="append",
            dest=flag,
            metavar="COLUMN",
            help=f"a measured column, in which {flag} is better",
        )
    table.add_argument(
        "--factor",
        action="append",
        metavar="COLUMN",
        help='a column that tells cases apart, or "none"',
    )
    table.add_argument(
        "--time",
        metavar="COLUMN",
        help='a time column, which makes the rows samples instead of trials, or "none"',
    )
    table.add_argument(
        "--repeat", action="append", metavar="COLUMN", help="a column that numbers the repeats"
    )
    table.add_argument("--ignore", action="append", metavar="COLUMN", help="a column to leave out")
    table.add_argument(
        "--fill-down", action="store_true", help="a factor's empty cell repeats the one above"
    )
    table.add_argument("--separator", choices=_SEPARATORS)
    table.add_argument("--decimal", choices=_DECIMALS)
    parser.set_defaults(handler=_import)


def _import(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.formats.imports.csv_columns import CsvChoice
    from pgworkbench.formats.imports.source import ImportSource
    from pgworkbench.formats.run_json import run_document
    from pgworkbench.workbench.imports import notice_of

    sources = [
        ImportSource.of_stream(sys.stdin.buffer)
        if name == "-"
        else ImportSource.of_file(Path(name))
        for name in args.files
    ]
    choice = CsvChoice(
        values=tuple(args.value or ()),
        higher=tuple(args.higher or ()),
        lower=tuple(args.lower or ()),
        repeats=tuple(args.repeat or ()),
        ignored=tuple(args.ignore or ()),
        fill_down=args.fill_down,
        factors=tuple(name for name in args.factor if name != "none") if args.factor else None,
        time="" if args.time == "none" else args.time,
        separator=_SEPARATORS.get(args.separator, ""),
        decimal=_DECIMALS.get(args.decimal, ""),
    )
    choices = dict.fromkeys(sources, choice)
    arrivals = bench.imports.add(sources, choices)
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
