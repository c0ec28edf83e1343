"""A pytest plugin: Windows and macOS run the portable tests, as `--portable` does on Linux.

The others need Debian's programs, such as sshd and PgBouncer, or conda-forge's many builds.
"""

import sys
from pathlib import Path

import pytest

_TESTS = Path(__file__).parents[1]
_PORTABLE = (
    *("analysis", "charts", "domain", "search", "sql", "portable"),
    *("gui/kit", "gui/plots", "formats", "library"),
    *("test_record_schema.py", "test_released_runs.py", "test_stored_formats.py"),
)
# For a test among the portable ones.
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs the files of POSIX")


def pytest_addoption(parser):
    parser.addoption("--portable", action="store_true", help="run only what every platform runs")


def pytest_ignore_collect(collection_path, config):
    is_limited = sys.platform != "linux" or config.getoption("portable")
    if is_limited and collection_path.match("test_*.py") and collection_path.is_relative_to(_TESTS):
        return not any(collection_path.is_relative_to(_TESTS / each) for each in _PORTABLE) or None
    return None
