"""The `completion` command, and the suggestions that a shell asks for."""

import argparse
from collections.abc import Iterator
from typing import Any

from pgworkbench.cli.output import Commands, print_text
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.workbench.bench import Workbench


def register(commands: Commands) -> None:
    parser = commands.add_parser("completion", help="print the code for shell completion")
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.set_defaults(handler=_completion)


def shell_code(shell: str) -> str:
    from argcomplete.shell_integration import shellcode

    return str(shellcode(["pgworkbench"], shell=shell))


def complete(parser: argparse.ArgumentParser) -> None:
    """Answer the shell's request for completions, and exit the process."""
    from argcomplete.finders import CompletionFinder

    CompletionFinder()(parser, default_completer=_suggestions)  # type: ignore[arg-type]


def _completion(args: argparse.Namespace, _: Workbench) -> int:
    print_text(shell_code(args.shell))
    return 0


def _suggestions(action: argparse.Action, parsed_args: argparse.Namespace, **_: Any) -> list[str]:
    """The completions for an argument. If there are none, the shell offers file names."""
    try:
        return list(_words(str(action.metavar), parsed_args))
    except WorkbenchError:
        return []


def _words(kind: str, args: argparse.Namespace) -> Iterator[str]:
    from pgworkbench.experiments.catalog import EXPERIMENTS, find_experiment
    from pgworkbench.workbench.values import all_params

    if kind.startswith("ID"):
        yield from (experiment.id for experiment in EXPERIMENTS)
    elif kind == "NAME=VALUE" and (name := vars(args).get("subject") or vars(args).get("id")):
        yield from (f"{param.name}=" for param in all_params(find_experiment(name)))
    elif kind in ("RUN", "NAME|CONNSTRING"):
        with Workbench() as bench:
            if kind == "RUN":
                yield from (str(header.id) for header in bench.runs.list()[:50])
            else:
                yield from (profile.name for profile in bench.servers.all())
    elif kind == "WORKLOAD":
        with Workbench() as bench:
            yield from bench.workloads.names()
    elif kind == "VERSION":
        yield from map(str, range(11, 19))
