"""A pytest plugin: tests that mostly wait run beside the others, and hold up no busy worker.

With three or more workers and `--dist=loadgroup`, the first takes those tests and then ends.
"""

import pytest
from xdist.scheduler import LoadGroupScheduling

_GROUP = "waiting"
# For a long test that leaves the processors idle, and that a busy machine does not upset.
mostly_waits = pytest.mark.xdist_group(_GROUP)


class _WithWaitingWorker(LoadGroupScheduling):
    _has_begun = False

    def _assign_work_unit(self, node):
        is_for_waiting = not self._has_begun and len(self.nodes) > 2
        self._has_begun = True
        if not is_for_waiting:
            super()._assign_work_unit(node)
            return
        if _GROUP in self.workqueue:
            self.workqueue.move_to_end(_GROUP, last=False)
            super()._assign_work_unit(node)
        node.shutdown()  # Once it has run what it was given.


def pytest_xdist_make_scheduler(config, log):
    return _WithWaitingWorker(config, log) if config.getvalue("dist") == "loadgroup" else None
