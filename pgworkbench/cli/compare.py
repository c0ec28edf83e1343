"""The `compare` and `trend` commands, which read several saved runs."""

import argparse

from pgworkbench.cli.output import Commands, add_json_flag, print_json, print_table, print_text
from pgworkbench.domain.texts import storable
from pgworkbench.workbench.bench import Workbench


def register(commands: Commands) -> None:
    compare = commands.add_parser("compare", help="compare saved runs with the first of them")
    compare.add_argument("baseline", type=int, metavar="RUN")
    compare.add_argument("others", type=int, nargs="+", metavar="RUN")
    add_json_flag(compare)
    compare.set_defaults(handler=_compare)

    trend = commands.add_parser("trend", help="follow one experiment from run to run")
    trend.add_argument("experiment", type=storable, metavar="ID")
    trend.add_argument(
        "--metric",
        default="",
        metavar="NAME",
        help="the metric to follow; default: the deciding one",
    )
    trend.add_argument("--server", type=storable, default="", metavar="NAME")
    trend.add_argument(
        "--search",
        type=storable,
        default="",
        metavar="WORDS",
        help="only runs with these words in their title, tags or notes",
    )
    add_json_flag(trend)
    trend.set_defaults(handler=_trend)


def _compare(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.formats.comparison_json import comparison_document

    comparison = bench.comparisons.compare([args.baseline, *args.others])
    if args.json:
        print_json(comparison_document(comparison))
        return 0
    print_text(comparison.outcome.conclusion)
    for table in comparison.outcome.tables:
        print_table(table)
    if not comparison.differences.rows:
        print_text("\nNothing else that was recorded differs.")
    for warning in comparison.outcome.warnings:
        print_text(f"\nWarning ({warning.code}): {warning.message}")
    return 0


def _trend(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.formats.comparison_json import trend_document
    from pgworkbench.library.search import RunFilter

    query = RunFilter(experiment=args.experiment, server=args.server, text=args.search)
    trend = bench.comparisons.trend(query, args.metric)
    if args.json:
        print_json(trend_document(trend))
        return 0
    print_text(f"{trend.chart.title}: {trend.chart.subtitle}")
    print_table(trend.table)
    if trend.chart.credit:
        print_text(f"\n{trend.chart.credit}")
    return 0
