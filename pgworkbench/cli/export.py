"""The `export` command: writing a run's charts, data, report or bundle."""

import argparse
from pathlib import Path

from pgworkbench.cli.output import Commands, print_text
from pgworkbench.domain.errors import InputError
from pgworkbench.workbench.bench import Workbench


def register(commands: Commands) -> None:
    parser = commands.add_parser("export", help="write a run's charts, data, report or bundle")
    parser.add_argument("run", type=int, metavar="RUN")
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        required=True,
        metavar="FILE",
        help="the extension picks the format: .png .svg .pdf .csv .json .md .html .pgwb .toml .sql",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--chart", metavar="NAME", help="the chart to export; default: the main one")
    which.add_argument(
        "--table", metavar="TITLE", help="one table alone, such as Measurements, as .md or .csv"
    )
    which.add_argument(
        "--all",
        action="store_true",
        help="every chart: as FILE-CHART.png, .svg or .pdf, or as PNGs if FILE is a folder",
    )
    parser.add_argument("--preset", metavar="NAME", help="slide, blog, square or print")
    parser.add_argument(
        "--theme", metavar="NAME", help="light, dark, transparent or transparent-dark"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies a PNG's pixels")
    parser.add_argument("--unmasked", action="store_true", help="keep hosts and role names")
    parser.set_defaults(handler=_export)


def _export(args: argparse.Namespace, bench: Workbench) -> int:
    path = args.output.expanduser()
    if args.all:
        written = _export_all(args, bench, path)
    elif args.table:
        written = bench.exports.export_table(args.run, path, args.table, not args.unmasked)
    else:
        options = args.chart, args.preset, args.theme, args.scale
        written = bench.exports.export(args.run, path, *options, masked=not args.unmasked)
    for file in written:
        print_text(str(file))
    return 0


def _export_all(args: argparse.Namespace, bench: Workbench, path: Path) -> list[Path]:
    from pgworkbench.workbench.chart_sets import IMAGE_KINDS, ExportOptions

    options = ExportOptions(
        preset=args.preset, theme=args.theme, scale=args.scale, masked=not args.unmasked
    )
    chart_set = bench.exports.chart_set(args.run)
    if path.is_dir() or not path.suffix:
        return bench.exports.export_all(chart_set, path, "png", options)
    for kind in IMAGE_KINDS:
        if path.suffix.lower() == f".{kind}":
            return bench.exports.export_all(chart_set, path.parent, kind, options, f"{path.stem}-")
    raise InputError("--all writes pictures.", "Name a folder, or a .png, .svg or .pdf file.")
