"""A pytest plugin: a test that leaves a thread behind fails."""

import sys
import threading
import time
import traceback

import pytest

# Only a test that fails waits this long. A thread that was told to end gets its turn well within
# it, even on a busy machine.
GRACE_SECONDS = 5.0


@pytest.fixture(autouse=True)
def no_thread_left():
    """The threads of wider-scoped fixtures and of plugins were there before, and may stay."""
    before = set(threading.enumerate())
    yield
    deadline = time.monotonic() + GRACE_SECONDS
    while left := set(threading.enumerate()) - before:
        if time.monotonic() > deadline:
            pytest.fail("\n".join(map(_whereabouts, left)), pytrace=False)
        time.sleep(0.01)


def _whereabouts(thread):
    frame = sys._current_frames().get(thread.ident)
    stack = "".join(traceback.format_stack(frame)) if frame else ""
    return f'The test left the thread "{thread.name}" running:\n{stack}'
