"""The `experiments` command: listing the experiments, or describing one."""

import argparse
import textwrap
from typing import TYPE_CHECKING, Any

from pgworkbench.cli.output import Commands, add_json_flag, print_json, print_rows, print_text
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.domain.experiment.declaration import CatalogEntry


def register(commands: Commands) -> None:
    parser = commands.add_parser("experiments", help="list experiments, or describe one")
    parser.add_argument("id", nargs="?", metavar="ID")
    add_json_flag(parser)
    parser.set_defaults(handler=_experiments)


def _experiments(args: argparse.Namespace, _: Workbench) -> int:
    from pgworkbench.experiments.catalog import EXPERIMENTS, find_experiment
    from pgworkbench.workbench.descriptions import describe

    if args.json:
        print_json(describe(find_experiment(args.id)) if args.id else [*map(describe, EXPERIMENTS)])
    elif args.id:
        experiment = find_experiment(args.id)
        _print(experiment, describe(experiment))
    else:
        print_rows(("Experiment", "Question"), [(e.id, e.question) for e in EXPERIMENTS])
    return 0


def _print(experiment: "CatalogEntry", described: dict[str, Any]) -> None:
    paragraphs = [experiment.question, experiment.about.mechanism]
    paragraphs += [str(experiment.about.publication)] if experiment.about.publication else []
    print_text(
        "\n\n".join(
            textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
            for text in paragraphs
        )
        + "\n"
    )
    rows = [
        (p["name"], *(textwrap.shorten(p["text"][size], 28) for size in p["text"]), p["takes"])
        for p in described["parameters"]
    ]
    print_rows(("--set", "quick", "standard", "full", "Takes"), rows)
    print_text(f"\nMetrics: {', '.join(metric['name'] for metric in described['metrics'])}")
    print_text(f"Suggested sandboxes: {', '.join(described['sandboxes'])}")
