"""The `runs` and `show` commands: listing saved runs, and printing one."""

import argparse
from typing import TYPE_CHECKING

from pgworkbench.cli.output import (
    Commands,
    add_json_flag,
    print_json,
    print_rows,
    print_table,
    print_text,
    tell,
)
from pgworkbench.domain.texts import storable
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.domain.records.runs import Run

_MOST_ROWS = 60


def register(commands: Commands) -> None:
    runs = commands.add_parser("runs", help="list the library, newest first")
    runs.add_argument(
        "--search", type=storable, default="", metavar="WORDS", help="in titles, tags and notes"
    )
    runs.add_argument("--experiment", type=storable, default="", metavar="ID")
    runs.add_argument("--server", type=storable, default="", metavar="NAME")
    runs.add_argument(
        "--postgres", type=storable, default="", metavar="VERSION", help="such as 17 or 15.6"
    )
    runs.add_argument("--starred", action="store_true")
    runs.add_argument("--deleted", action="store_true", help="those that can be restored")
    add_json_flag(runs)
    runs.set_defaults(handler=_list)

    show = commands.add_parser("show", help="print one run")
    show.add_argument("run", type=int, metavar="RUN")
    show.add_argument("--log", action="store_true", help="add its method, SQL and commands")
    add_json_flag(show)
    show.set_defaults(handler=_show)


def print_run(run: "Run", *, as_json: bool) -> None:
    from pgworkbench.analysis.report.headline import headline
    from pgworkbench.analysis.report.method import publication_for
    from pgworkbench.analysis.report.tables import result_tables
    from pgworkbench.formats.run_json import run_document

    if as_json:
        print_json(run_document(run))
        return
    if finding := headline(run):
        print_text(finding)
    print_text(f"Run {run.header.id}, {run.header.status}: {run.header.title}\n")
    print_text(run.outcome.conclusion)
    for table in result_tables(run):
        # A saved workload has a row for each of thousands of statements.
        print_table(table, most_rows=_MOST_ROWS if run.spec.workload else None)
    if published := publication_for(run):
        print_text(f"\n{published}")
    for warning in run.outcome.warnings:
        print_text(f"\nWarning ({warning.code}): {warning.message}")
    for advice in run.outcome.advice:
        print_text(f"\n-- {advice.title}\n{advice.sql}")


def _list(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.library.search import RunFilter

    query = RunFilter(
        text=args.search,
        experiment=args.experiment,
        server=args.server,
        version=args.postgres,
        starred=args.starred,
        deleted=args.deleted,
    )
    headers = bench.runs.list(query)
    if args.json:
        print_json(headers)
    elif headers:
        rows = [
            (
                h.id,
                f"{h.started.astimezone():%Y-%m-%d %H:%M}",
                h.status,
                ", ".join(h.servers),
                h.title,
                h.headline,
            )
            for h in headers
        ]
        print_rows(("Run", "Started", "Status", "Servers", "Title", "Answer"), rows)
    else:
        tell("No runs found. Try `pgworkbench run unique-bloat --size quick`.")
    return 0


def _show(args: argparse.Namespace, bench: Workbench) -> int:
    from pgworkbench.analysis.report.method import checks_table, method_table, settings_table
    from pgworkbench.experiments.catalog import EXPERIMENTS
    from pgworkbench.workbench.repeating import pinned

    run = bench.runs.get(args.run)
    print_run(run, as_json=args.json)
    if args.log and not args.json:
        # The log below has the SQL.
        method = method_table(run, EXPERIMENTS, with_sql=False)
        for table in (checks_table(run), method, settings_table(run)):
            if table.rows:
                print_table(table)
        command = pinned(run).spec.command or run.spec.command
        print_text(f"\nTo repeat it: {command}\n" if command else "")
        for line in run.log:
            print_text(f"{line.at:8.1f} s  {line.kind:8}{line.text}")
    return 0
