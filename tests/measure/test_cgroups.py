"""A server's CPU limit is seen wherever it is set. The files are as Linux writes them."""

from contextlib import closing
from pathlib import Path

import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.measure.host.procfs import LocalFiles
from pgworkbench.measure.host.procfs_machine import ProcfsMachine
from pgworkbench.measure.session import PgSession
from tests.support.postgres import superuser

SERVICE = "/system.slice/postgresql@17-main.service"
V2 = "35 24 0:30 {root} {top} rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate"
V1 = """\
33 25 0:28 / {top}/unified rw shared:10 - cgroup2 cgroup2 rw
38 25 0:33 {root} {top}/cpuset rw shared:14 - cgroup cgroup rw,cpuset
39 25 0:34 {root} {top}/cpu,cpuacct rw shared:15 - cgroup cgroup rw,cpu,cpuacct"""
IN_V1 = f"5:cpuset:/\n3:cpu,cpuacct:{SERVICE}\n0::/elsewhere"
UNLIMITED = "usage_usec 9000000\nnr_periods 0\nnr_throttled 0\nthrottled_usec 0\n"
LIMITED = "usage_usec 9000000\nnr_periods 40\nnr_throttled 30\nthrottled_usec 2500000\n"
LIMITED_IN_V1 = "nr_periods 40\nnr_throttled 30\nthrottled_time 2500000000\n"


class Placed(LocalFiles):
    """This machine's counters, with the backend in control groups of the test's own."""

    def __init__(self, files):
        self._files = files

    def read(self, session, paths):
        return super().read(session, [self._files.get(path, path) for path in paths])


@pytest.mark.parametrize(
    ("membership", "mounts", "root", "stats", "seconds"),
    [
        pytest.param(f"0::{SERVICE}", V2, "/", {f"{SERVICE}/cpu.stat": LIMITED}, 2.5, id="service"),
        pytest.param(
            f"0::{SERVICE}",
            V2,
            "/",
            {f"{SERVICE}/cpu.stat": UNLIMITED, "/system.slice/cpu.stat": LIMITED},
            2.5,
            id="slice",
        ),
        pytest.param(
            f"0::{SERVICE}",
            V2,
            "/",
            {
                f"{SERVICE}/cpu.stat.local": "throttled_usec 2500000\n",
                "/system.slice/cpu.stat": LIMITED,
            },
            2.5,
            id="counted once",
        ),
        pytest.param(
            f"0::{SERVICE}", V2, "/", {"/user.slice/cpu.stat": LIMITED}, 0, id="a neighbour's"
        ),
        pytest.param("0::/", V2, "/", {"/cpu.stat": LIMITED}, 2.5, id="container"),
        pytest.param(
            "0::/",
            V2,
            "/",
            {"/cpu.stat": UNLIMITED, "/cpu.stat.local": "throttled_usec 2500000\n"},
            2.5,
            id="a pod's, above the container",
        ),
        pytest.param("0::/../other", V2, "/", {"/cpu.stat": LIMITED}, 0, id="the reader's"),
        pytest.param(
            IN_V1, V1, "/", {"/cpu,cpuacct/system.slice/cpu.stat": LIMITED_IN_V1}, 2.5, id="v1"
        ),
        pytest.param(
            IN_V1, V1, SERVICE, {"/cpu,cpuacct/cpu.stat": LIMITED_IN_V1}, 2.5, id="v1 container"
        ),
        pytest.param("", "", "/", {}, 0, id="none"),
    ],
)
def test_throttling_is_that_of_the_backends_groups(
    postgres, tmp_path, membership, mounts, root, stats, seconds
):
    top = tmp_path / "c group"
    for name, text in stats.items():
        Path(f"{top}{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"{top}{name}").write_text(text)
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / "mounts").write_text(mounts.format(root=root, top=str(top).replace(" ", r"\040")))
    with closing(PgSession(superuser(postgres).connect(), Stop())) as session:
        files = {
            f"/proc/{session.pid}/cgroup": tmp_path / "cgroup",
            "/proc/self/mountinfo": tmp_path / "mounts",
        }
        assert ProcfsMachine(Placed(files)).counters(session).throttled_seconds == seconds
