"""The checks that every test ends with can fail, and only a marked test is tried again."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CONFTEST = """
pytest_plugins = ["tests.support.threads", "tests.support.qt"]

def pytest_configure():
    from tests.support import threads
    threads.GRACE_SECONDS = {grace}
"""


@pytest.fixture
def run_tests(pytester, monkeypatch):
    """With this project's settings, in a process that takes the leftovers with it."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shutil.copy(ROOT / "pyproject.toml", pytester.path)

    def run(code, grace=60):
        pytester.makeconftest(CONFTEST.format(grace=grace))
        return pytester.runpytest_subprocess(pytester.makepyfile(code))

    return run


def blamed(result):
    return re.findall(r"ERROR at teardown of (\w+)", result.stdout.str())


def test_a_thread_that_stays_fails_its_own_test_and_no_other(run_tests):
    result = run_tests(
        """
        import threading
        import pytest

        def linger():
            threading.Event().wait()

        @pytest.fixture(scope="module")
        def shared():
            threading.Thread(target=linger, daemon=True).start()

        def test_leaky():
            threading.Thread(target=linger, name="forgotten", daemon=True).start()

        def test_next(shared):
            assert threading.active_count() >= 3
        """,
        grace=0.1,
    )
    result.assert_outcomes(passed=2, errors=1)
    assert blamed(result) == ["test_leaky"]
    result.stdout.fnmatch_lines(['*left the thread "forgotten" running*', "*in linger"])


def test_a_thread_that_is_ending_is_waited_for(run_tests):
    result = run_tests("""
        import threading

        def test_ending():
            threading.Timer(0.3, int).start()
        """)
    result.assert_outcomes(passed=1)


def test_a_widget_that_stays_fails_its_own_test_and_no_other(run_tests):
    result = run_tests("""
        from PySide6.QtWidgets import QLabel

        KEPT = []

        def test_leaky(qapp):
            KEPT.append(QLabel(windowTitle="forgotten"))

        def test_tidy(qapp, qtbot):
            assert qapp.topLevelWidgets() == []
            KEPT.append(QLabel())
            qtbot.addWidget(KEPT[-1])
        """)
    result.assert_outcomes(passed=2, errors=1)
    assert blamed(result) == ["test_leaky"]
    result.stdout.fnmatch_lines(['*left widgets behind: QLabel "forgotten".'])


def test_only_a_flaky_tests_assertion_is_tried_again_and_it_is_listed(run_tests):
    result = run_tests("""
        import pytest

        plain, timed, crashing = iter([0, 1]), iter([0, 1]), iter([0, 1])

        def test_plain():
            assert next(plain)

        @pytest.mark.flaky(reruns=2, reason="a timing")
        def test_timed():
            assert next(timed)

        @pytest.mark.flaky(reruns=2, reason="a timing")
        def test_crashing():
            assert 1 / next(crashing)
        """)
    summary = re.findall(r"^(FAILED|RERUN) \S+::(\w+)", result.stdout.str(), re.MULTILINE)
    assert sorted(summary) == [
        ("FAILED", "test_crashing"),
        ("FAILED", "test_plain"),
        ("RERUN", "test_timed"),
    ]
