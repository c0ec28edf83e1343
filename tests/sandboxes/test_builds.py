import shutil
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import Cancelled, InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes import versions
from pgworkbench.sandboxes.builds import Builds
from pgworkbench.sandboxes.server import Sandbox
from tests.support.machine import dead_proxy, empty_cache
from tests.support.postgres import CACHE


@pytest.fixture
def empty():
    with empty_cache() as cache:
        yield Builds(cache)


@pytest.mark.parametrize(
    ("version", "said"),
    [
        ("9.6", "too old"),
        ("10", "too old"),
        ("abc", "neither a PostgreSQL version nor a folder"),
        ("", "neither"),
        ("15.5.1", "neither"),
        ("-17", "neither"),
        ("x" * 5000, "neither"),
    ],
    ids=lambda value: value[:8],
)
def test_nonsense_is_refused(empty, version, said):
    with pytest.raises(InputError, match=said):
        empty.find(version)


@given(st.text() | st.text("0123456789. "))
def test_any_text_is_a_version_or_a_clear_error(text):
    try:
        plain = versions.checked(text)
    except InputError:
        return
    assert versions.checked(plain) == plain
    assert versions.order(plain)[0] >= 11


def test_versions_sort_and_match_as_numbers():
    ordered = ["15.2", "15.10", "18beta1", "18.0"]
    assert sorted(["18.0", "15.10", "18beta1", "15.2"], key=versions.order) == ordered
    assert [v for v in ordered if versions.matches("15.1", v)] == []
    assert [v for v in ordered if versions.matches("18", v)] == ["18beta1", "18.0"]


def test_a_folder_without_a_server_is_refused(empty, tmp_path):
    with pytest.raises(InputError, match="holds no PostgreSQL server"):
        empty.find(str(tmp_path))


def test_a_folder_or_its_prefix_names_a_build(builds, empty):
    build = builds.get("17", source="conda-forge")
    for folder in (build.bin, build.bin.parent):
        found = empty.find(str(folder))
        assert (found.version, found.source) == (build.version, str(build.bin.resolve()))


def test_the_users_binaries_win_unless_a_source_is_asked_for(builds):
    older, newer = (builds.get(v, source="conda-forge") for v in ("15.5", "15.6"))
    mine = Builds(CACHE, [older.bin.parent, newer.bin, older.bin / "absent"])
    assert mine.find("15.5").source == str(older.bin.resolve())
    assert mine.find("15.5", source="conda-forge") == older
    assert versions.order(mine.find("15").version) >= (15, 6)
    assert mine.one_source(["15.5", "15.6"]) == "any"
    assert mine.one_source(["15.5", "11.0"]) == "conda-forge"
    assert mine.find("15.5", extras=("absent",)) is None


def test_a_build_that_is_there_needs_no_network(builds, monkeypatch):
    build = builds.get("18", source="conda-forge")
    with dead_proxy(monkeypatch):
        assert builds.get("18", source="conda-forge") == build
        assert builds.tool("pg_dump", at_least_major=18).name == "pg_dump"


@pytest.mark.slow
def test_offline_with_nothing_cached_offers_the_local_binaries(builds, monkeypatch):
    local = builds.get("17")
    with empty_cache() as cache, dead_proxy(monkeypatch), pytest.raises(InputError) as caught:
        Builds(cache, [local.bin]).get("12.2")
    assert "offline" in caught.value.message
    assert local.version in caught.value.hint


def test_a_version_that_was_never_built_names_the_nearest(builds):
    assert {"15.5", "15.6"} < set(builds.available())
    with pytest.raises(InputError, match=r"no build of PostgreSQL 15\.99.*nearest are 15\."):
        builds.get("15.99")


def test_a_download_that_hangs_can_be_cancelled(empty, monkeypatch):
    stop = Stop()
    with dead_proxy(monkeypatch, silent=True) as proxy:
        proxy.settimeout(60)

        def press():
            with proxy.accept()[0]:
                stop.request()

        presser = threading.Thread(target=press)
        presser.start()
        with pytest.raises(Cancelled):
            empty.environment("zones", ["tzdata"], stop=stop)
        presser.join()
    assert list(empty.folder.glob("builds/*")) == []


def test_the_users_own_binaries_are_never_removed(builds, empty):
    with pytest.raises(InputError, match="not a downloaded build"):
        empty.remove(empty.find(str(builds.get("17").bin)))


@pytest.mark.slow
def test_a_download_reports_progress_runs_and_can_be_removed(tmp_path):
    """Under pytest's closed folder, so that root takes the stand-in."""
    builds, seen = Builds(tmp_path / "cache"), []
    try:
        half = builds.folder / "builds" / "postgresql-15.5" / "bin"
        half.mkdir(parents=True)
        assert builds.find("15.5", source="conda-forge") is None
        build = builds.get("15.5", source="conda-forge", progress=lambda _, f: seen.append(f))
        fractions = [fraction for fraction in seen if fraction is not None]
        assert len(fractions) > 10
        assert fractions == sorted(fractions)
        assert fractions[-1] == 1
        assert builds.downloaded() == [build]
        assert builds.disk_bytes() >= builds.size(build) > 20 * 2**20
        with Sandbox(build):
            builds.remove_unused()
            with pytest.raises(InputError, match="in use"):
                builds.remove(build)
        builds.remove(build)
        assert (builds.downloaded(), builds.disk_bytes()) == ([], 0)
    finally:
        shutil.rmtree(builds.folder, ignore_errors=True)


def test_a_major_that_conda_forge_lacks_says_what_to_install_if_it_can_exist(builds):
    following = versions.order(builds.available()[-1])[0] + 1
    with pytest.raises(InputError, match=f"Install PostgreSQL {following} from your distribution"):
        builds.get(str(following))
    with pytest.raises(InputError, match=r"or name a folder of binaries\.$"):
        builds.get("99")


def test_a_sandbox_that_is_named_by_its_folder_brings_its_own_programs_if_they_will_do(builds):
    own = builds.get("14", source="conda-forge").bin
    assert builds.tool("pgbench", at_least_major=14, sandboxes=["17", str(own)]).parent == own
    assert builds.tool("pgbench", at_least_major=15, sandboxes=[str(own)]).parent != own
