"""One of three workers takes the tests that wait, and no others."""

from pathlib import Path

TESTS = """
import pytest
from tests.support.scheduling import mostly_waits

@pytest.mark.parametrize("number", range(9))
def test_busy(number): ...

@mostly_waits
@pytest.mark.parametrize("number", range(2))
def test_waiting(number): ...
"""


def test_busy_tests_stay_on_two_workers(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(TESTS)
    plugins = ["-p", "xdist.plugin", "-p", "tests.support.scheduling"]
    result = pytester.runpytest_subprocess(*plugins, "-n3", "--dist=loadgroup", "-v")
    result.assert_outcomes(passed=11)
    passed = [line for line in result.outlines if "PASSED" in line]
    busy, waiting = (
        {line.split()[0] for line in passed if f"::{name}[" in line}
        for name in ("test_busy", "test_waiting")
    )
    assert (len(busy), len(waiting), busy & waiting) == (2, 1, set())
