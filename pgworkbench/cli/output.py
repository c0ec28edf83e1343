"""Talking to the terminal. Results go to stdout; everything else goes to stderr."""

import argparse
import getpass
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeAlias

import msgspec

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.table_text import text_rows
from pgworkbench.system.platforms import PLATFORM

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object

FAILED, BAD_INPUT, CANCELLED = 1, 2, 130
# Titles and names can come from a file; they must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def print_json(document: object) -> None:
    """Print the document as indented JSON, in which NaN becomes null."""
    # Through the standard encoder for its escapes, which survive any terminal's encoding.
    print(json.dumps(msgspec.json.decode(msgspec.json.encode(document)), indent=2))


def print_text(text: str = "") -> None:
    print(_CONTROL.sub("", text))


def tell(text: str) -> None:
    """Print a message on stderr, without control characters."""
    # After a hang-up there is no terminal to write to, and the run must still clean up.
    with suppress(OSError):
        print(_CONTROL.sub("", text), file=sys.stderr)


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [["" if cell is None else str(cell) for cell in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print_text("  ".join(map(str.ljust, line, widths)).rstrip())


def print_table(table: Table, most_rows: int | None = None) -> None:
    rows = text_rows(table)
    print_text(f"\n{table.title}")
    print_rows(table.headings, rows[:most_rows])
    if most_rows and rows[most_rows:]:
        print_text(f"… and {len(rows) - most_rows:,} more, which --json and exports have.")


def interactive() -> bool:
    return sys.stdin is not None and PLATFORM.is_terminal(sys.stdin)


def ask(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def ask_password(server: str) -> str:
    return getpass.getpass(f"Password for {server}: ")


def confirm(question: str, *, yes: bool) -> None:
    """Return only if the user agrees, here or with `--yes`."""
    if yes:
        return
    if not interactive():
        raise InputError(
            "This needs your confirmation, and there is no terminal to ask on.",
            "Add --yes to confirm it.",
        )
    if ask(f"{question} [y/N]").lower() not in ("y", "yes"):
        raise InputError("Not confirmed, so nothing was changed.")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """Yield `show(step, fraction)`: a bar on a terminal, and a line for each step elsewhere."""
    if not PLATFORM.is_terminal(sys.stderr):
        yield _step_printer()
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:24}| {desc}"
    with tqdm(total=1, bar_format=layout, leave=False, dynamic_ncols=True) as bar:

        def show(step: str, fraction: float | None) -> None:
            bar.n = bar.n if fraction is None else min(fraction, 1)
            bar.set_description_str(_CONTROL.sub("", step))

        yield show


def _step_printer() -> Callable[[str, float | None], None]:
    last = ""

    def show(step: str, _: float | None) -> None:
        nonlocal last
        # What follows a middle dot, such as the time left, changes too often for a log.
        if (lead := step.partition(" · ")[0]) != last:
            tell(last := lead)

    return show
