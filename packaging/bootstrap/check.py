"""Usage: ./check [--fast] [PYTEST ARGUMENTS]
       ./check --benchmarks [NAME...]

Installs what is missing, then runs the linter, the formatter's check, the type checker, the layer
rules and the tests.

  --fast        leave out the tests that are marked slow
  --benchmarks  run the benchmarks in place of the checks
"""

import os
import subprocess
from pathlib import Path

import environment
import system_packages
from environment import ROOT
from terminal import SetupError, say, succeeds


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return 0
    system_packages.ensure(system_packages.TESTS)
    tools = environment.prepare(extras=("cluster", "dev")) / "bin"
    if not succeeds([tools / "python", "-P", Path(__file__).with_name("downloads.py")]):
        raise SetupError("The tests need these PostgreSQL builds.")
    caches = environment.user_folder()  # The checkout may be another user's.
    env = os.environ | {
        "PATH": os.pathsep.join([str(tools), *os.get_exec_path()]),
        "RUFF_CACHE_DIR": str(caches / "ruff"),
        "MYPY_CACHE_DIR": str(caches / "mypy"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(caches / "hypothesis"),
    }
    if arguments[:1] == ["--benchmarks"]:
        argv = [str(tools / "python"), "-m", "tests.benchmarks", *arguments[1:]]
        return subprocess.call(argv, cwd=ROOT, env=env)
    env["QT_QPA_PLATFORM"] = "offscreen"
    # Where Python is set to keep no bytecode, each process of the tests would compile the app anew.
    succeeds([tools / "python", "-m", "compileall", ROOT / "pgworkbench"], silent=True)
    failed = []
    for title, (program, *words) in _steps(arguments, caches).items():
        say(f"== {title}")
        if subprocess.call([tools / program, *words], cwd=ROOT, env=env):
            failed.append(title)
    if failed:
        say(f"Failed: {', '.join(failed)}.")
    return 1 if failed else 0


def _steps(arguments: list[str], caches: Path) -> dict[str, list[str]]:
    chosen = ["-m", "not slow"] if "--fast" in arguments else []
    chosen += [argument for argument in arguments if argument != "--fast"]
    chosen = ["--dist=loadgroup", *chosen]
    return {
        "lint": ["ruff", "check"],
        "format": ["ruff", "format", "--check"],
        "types": ["mypy"],
        "layers": ["lint-imports", "--cache-dir", str(caches / "layers")],
        # On two cores, a third worker saves a tenth of the time and starves one-second trials.
        "tests": ["pytest", "-n", "2", "-o", f"cache_dir={caches / 'pytest'}", *chosen],
    }
