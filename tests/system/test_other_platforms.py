"""What a run does with the traits of Windows and macOS, and their code that Linux can run too."""

import ctypes
from contextlib import closing

import pytest

from pgworkbench.domain.platforms import PlatformTraits
from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.stop import Stop
from pgworkbench.loadgen.driver.generator import Driver
from pgworkbench.measure.host.portable_machine import PortableMachine
from pgworkbench.measure.host.procfs import LocalFiles
from pgworkbench.measure.host.procfs_machine import ProcfsMachine
from pgworkbench.measure.session import PgSession
from pgworkbench.system.platforms import PLATFORM, macos
from pgworkbench.system.platforms.macos import MacOs
from pgworkbench.system.platforms.posix import Posix
from tests.support.experiments import plan_of, run_experiment, warning_codes
from tests.support.machine import family
from tests.support.postgres import superuser


@pytest.fixture
def like_macos(monkeypatch):
    monkeypatch.setattr(PLATFORM, "traits", MacOs.traits)


def findings(bench, experiment, **values):
    (server,) = bench.experiments.review(plan_of(bench, experiment, "17", **values)).servers
    return " ".join(f"{each.severity}: {each.message} {each.fix}" for each in server.findings)


@pytest.mark.parametrize(
    ("experiment", "values", "said"),
    [
        ("analyze-prefetch", {}, "blocks: This run needs a cold cache, and Other lets no"),
        ("index-tablespace", {}, "blocks: Other has no RAM disk"),
        ("failover", {}, "blocks: This run keeps its cluster from other users with Unix sockets"),
        ("custom", {"work": "SELECT 1"}, "lacks: On Other, peak memory is the largest of"),
        ("noise-check", {"rate": 10}, "lacks: The timers of Other are coarse"),
    ],
)
def test_pre_flight_says_what_a_platform_cannot_do(bench, monkeypatch, experiment, values, said):
    assert "Linux" not in findings(bench, experiment, **values)
    monkeypatch.setattr(PLATFORM, "traits", PlatformTraits(name="Other"))
    assert said in findings(bench, experiment, **values)


def test_what_a_platform_cannot_read_is_absent_and_not_zero(bench, like_macos):
    run = run_experiment(bench, "connection-memory", "17", connections=3, state="idle")
    (trial,) = run.trials
    assert trial.values["private_bytes"] > 100_000
    assert trial.values.get("page_table_bytes") is None
    assert "no-smaps" in warning_codes(run)
    machine = trial.evidence["machine"]
    assert [machine[key] for key in ("steal", "swapped_bytes", "throttled")] == [None] * 3


def test_the_memory_limit_holds_without_procfs(bench, like_macos):
    work = "SELECT pg_sleep(30), length(x) FROM repeat('x', 300000000) AS x"
    values = {"work": work, "max_memory": "100MB"}
    run = run_experiment(bench, "custom", "17", expect=Status.FAILED, **values)
    assert "of private memory, past the limit" in run.outcome.conclusion


def test_a_backend_that_may_not_be_read_is_said_and_the_run_goes_on(bench, like_macos, monkeypatch):
    monkeypatch.setattr(PLATFORM, "memory_of", lambda pid: None)
    assert "so max_memory cannot stop a backend" in findings(bench, "unique-bloat")
    assert run_experiment(bench, "unique-bloat", "17", attempts=5).trials


def test_both_ways_to_read_this_machine_agree(postgres):
    with closing(PgSession(superuser(postgres).connect(), Stop())) as session:
        portable, procfs = PortableMachine(), ProcfsMachine(LocalFiles())
        assert portable.marks(session, [session.pid]) == procfs.marks(session, [session.pid])
        assert portable.counters(session).memory_used == pytest.approx(
            procfs.counters(session).memory_used, rel=0.2
        )


def test_the_lock_file_names_the_segment_that_procfs_shows(postgres):
    by_procfs = {each for each in PLATFORM.shared_memory_of([postgres.pid]) if type(each) is int}
    pids = [each.pid for each in family(postgres.pid)]
    assert Posix.shared_memory_of(PLATFORM, pids) == by_procfs != set()


def test_the_structures_of_macos_have_the_sizes_that_its_headers_give():
    assert (ctypes.sizeof(macos._RegionInfo), macos._RegionInfo.address.offset) == (96, 80)
    assert ctypes.sizeof(macos._ThreadInfo) == 112


def test_an_app_from_the_finder_finds_homebrew_after_its_own_path(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/usr/local/bin")
    path = MacOs().child_environment()["PATH"]
    assert path == "/usr/bin:/usr/local/bin:/opt/homebrew/bin:/opt/local/bin"


def test_more_clients_than_one_process_can_wait_for_get_more_workers(monkeypatch):
    monkeypatch.setattr(PLATFORM, "most_sockets", 500)
    driver = Driver([], local_workers=1, memory_limit=0)
    assert [driver._worker_count(clients) for clients in (1, 500, 501, 1001)] == [1, 1, 2, 3]
