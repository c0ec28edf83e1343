"""Usage: ./check [--fast] [PYTEST ARGUMENTS]
       ./check --benchmarks [NAME...]

Installs what is missing, then runs the linter, the formatter's check, the type checker for each
platform, the layer rules, actionlint and the tests. On Windows and macOS, it leaves out actionlint
and the tests that need Linux.

  --fast        leave out the tests that are marked slow
  --portable    run only the tests that Windows and macOS run too
  --benchmarks  run the benchmarks in place of the checks
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import environment
import host
import system_packages
from environment import ROOT
from terminal import SetupError, say, succeeds


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return 0
    venv = _install()
    python = host.program(venv, "python")
    caches = environment.user_folder()  # The checkout may be another user's.
    env = os.environ | {
        "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
        "RUFF_CACHE_DIR": str(caches / "ruff"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(caches / "hypothesis"),
    }
    # Where Python is set to keep no bytecode, each process of the tests would compile the app anew.
    succeeds([python, "-m", "compileall", ROOT / "pgworkbench"], silent=True)
    if arguments[:1] == ["--benchmarks"]:
        _download(python)
        argv = [str(python), "-m", "tests.benchmarks", *arguments[1:]]
        return subprocess.call(argv, cwd=ROOT, env=env)
    env["QT_QPA_PLATFORM"] = "offscreen"

    def fails(title: str, command: list[str]) -> bool:
        say(f"== {title}")
        return (
            subprocess.call([host.program(venv, command[0]), *command[1:]], cwd=ROOT, env=env) != 0
        )

    with ThreadPoolExecutor() as meanwhile:
        downloads = meanwhile.submit(_download, python)
        failed = [title for title, command in _linters(caches).items() if fails(title, command)]
        downloads.result()
    if fails("tests", _pytest(arguments, caches)):
        failed.append("tests")
    if failed:
        say(f"Failed: {', '.join(failed)}.")
    return 1 if failed else 0


def _install() -> Path:
    """The virtual environment, once it and the system's packages are there."""
    if host.user_id() != 0:
        system_packages.ensure(system_packages.TESTS)  # Alone, since it may ask about sudo.
    with ThreadPoolExecutor() as meanwhile:
        venv = meanwhile.submit(environment.prepare, extras=("cluster", "dev"))
        system_packages.ensure(system_packages.TESTS)
        return venv.result()


def _download(python: Path) -> None:
    if not succeeds([python, "-P", Path(__file__).with_name("downloads.py")]):
        raise SetupError("The tests need these PostgreSQL builds.")


def _linters(caches: Path) -> dict[str, list[str]]:
    linters = {"lint": ["ruff", "check"], "format": ["ruff", "format", "--check"]}
    for platform in ("linux", "win32", "darwin"):
        cache = str(caches / f"mypy-{platform}")
        linters[f"types for {platform}"] = ["mypy", "--platform", platform, "--cache-dir", cache]
    linters["layers"] = ["lint-imports", "--cache-dir", str(caches / "layers")]
    if host.IS_LINUX:
        linters["workflows"] = ["python", "-P", str(Path(__file__).with_name("workflows.py"))]
    return linters


def _pytest(arguments: list[str], caches: Path) -> list[str]:
    chosen = ["-m", "not slow"] if "--fast" in arguments else []
    chosen += [argument for argument in arguments if argument != "--fast"]
    # One of the three takes only the tests that wait (tests/support/scheduling.py). On two cores,
    # a third busy worker would starve one-second trials.
    return [
        "pytest",
        "-n",
        "3",
        "--dist=loadgroup",
        "-o",
        f"cache_dir={caches / 'pytest'}",
        *chosen,
    ]
