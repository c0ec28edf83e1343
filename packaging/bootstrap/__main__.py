"""What ./start, ./check and packaging/build do on any platform, with the standard library alone."""

import sys

import check
import environment
import host
import system_packages
from terminal import SetupError, say


def start(arguments: list[str]) -> int:
    venv = environment.prepare(extras=())
    if _wants_window(arguments):
        system_packages.ensure(system_packages.QT)
        try:
            system_packages.ensure(system_packages.QT_ON_X11)
        except SetupError as error:
            say(f"{error}\nWithout them, the window opens only on Wayland.")
    host.become([host.program(venv, "pgworkbench"), *arguments])


def build(arguments: list[str]) -> int:
    system_packages.ensure(system_packages.BUILD)
    python = host.program(environment.prepare(extras=("dev",)), "python")
    host.become([python, environment.ROOT / "packaging" / "release", *arguments])


def _wants_window(arguments: list[str]) -> bool:
    if not arguments:
        return True
    return arguments[0] in ("tour", "open")


if __name__ == "__main__":
    try:
        sys.exit({"start": start, "check": check.main, "build": build}[sys.argv[1]](sys.argv[2:]))
    except SetupError as problem:
        say(str(problem))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
