import threading
from concurrent.futures import ThreadPoolExecutor

from pgworkbench.workbench.bench import Workbench


def test_several_new_libraries_can_be_opened_at_once(tmp_path):
    together = threading.Barrier(4)

    def runs_in(name):
        with Workbench(tmp_path / name) as bench:
            together.wait()
            return bench.runs.list()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(runs_in, "abcd")) == [[]] * 4
