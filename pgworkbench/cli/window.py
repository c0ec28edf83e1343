"""The `open` and `tour` commands. They have no handler here: the window serves them."""

from pathlib import Path

from pgworkbench.cli.output import Commands
from pgworkbench.cli.run import Assign
from pgworkbench.domain.records.servers import Target


def register(commands: Commands) -> None:
    open_ = commands.add_parser("open", help="open the window with an experiment file or results")
    open_.add_argument("files", nargs="*", metavar="FILE")
    tour = commands.add_parser(
        "tour", help="click through the window, saving a picture of each page"
    )
    tour.add_argument("id", metavar="ID")
    tour.add_argument("--screenshots", type=Path, default=Path("screenshots"), metavar="DIR")
    tour.add_argument("--theme", choices=("light", "dark"))
    tour.add_argument("--set", action=Assign, default={}, metavar="NAME=VALUE", dest="values")
    tour.add_argument(
        "--sandbox",
        type=lambda name: Target("sandbox", name),
        action="append",
        default=[],
        metavar="VERSION",
        dest="targets",
    )
