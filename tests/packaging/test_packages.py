"""The packages as a user gets them: built by the real command, installed, and run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pgworkbench.system.accounts import server_account
from pgworkbench.system.folders import disk_bytes, disk_temp_folder, private_folder
from pgworkbench.system.processes import Child, run
from tests.support.machine import all_gone, display, family, wait_for
from tests.support.traffic import said, stderr_log

ROOT = Path(__file__).parents[2]
FORMATS = ("png", "svg", "pdf", "csv", "json", "md", "html", "pgwb")
# One worker, so that they are built once.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200), pytest.mark.xdist_group("packages")]


@pytest.fixture(scope="module")
def dist():
    with private_folder(disk_temp_folder()) as folder:
        folder.chmod(0o755)
        subprocess.run(
            [sys.executable, ROOT / "packaging" / "release", folder / "dist"], check=True
        )
        yield folder / "dist"


def install(deb):
    """With real dpkg, under a root of its own, so that this machine stays as it is."""
    root = deb.parents[1] / "root"
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True, exist_ok=True)
    (root / "var/lib/dpkg/status").touch()
    forced = "--force-depends,not-root,bad-path,unsafe-io"
    subprocess.run(["dpkg", f"--root={root}", "--log=/dev/null", forced, "-i", deb], check=True)
    root.chmod(0o755)
    return root


def test_the_deb_needs_no_python_takes_its_tour_exports_and_is_killed_cleanly(dist):
    (deb,) = dist.glob("*.deb")
    root, account = install(deb), server_account()
    assert deb.stat().st_size < 150e6
    assert disk_bytes(root) < 400e6
    for pattern in ("applications/*.desktop", "metainfo/*.xml", "mime/*/*.xml", "icons/**/*.svg"):
        assert list(root.glob(f"usr/share/{pattern}")), pattern
    notices = (root / "opt/pgworkbench/THIRD-PARTY-LICENSES.txt").read_text()
    owed = ("PySide6", "psycopg", "matplotlib", "libxcb-cursor0", "smart_open", "jeepney")
    owed += ("pganalyze", "Prefix GmbH", "PostgreSQL Global Development Group", "GNU LESSER")
    assert [name for name in owed if name not in notices] == []
    with private_folder(disk_temp_folder(), account) as home, display() as screen:
        env = {"PATH": str(root / "usr/bin"), "HOME": str(home), **screen}
        env |= {"PYTHONPATH": "", "TMPDIR": str(home)}
        env |= {f"XDG_{kind}_HOME": str(home / kind) for kind in ("CACHE", "DATA", "CONFIG")}

        def app(*arguments):
            done = run(
                [root / "usr/bin/pgworkbench", *arguments], env=env, cwd=home, account=account
            )
            assert done.status == 0, done.stderr

        app("tour", "unique-bloat", "--screenshots", "tour")
        assert len(list(home.glob("tour/*.png"))) >= 10
        assert list(home.glob("CACHE/pgworkbench/builds/postgresql-17*"))
        for kind in FORMATS:
            app("export", "1", "--output", f"run.{kind}")
            assert (home / f"run.{kind}").stat().st_size > 200
        assert "4,000 dead tuples" in (home / "run.html").read_text()
        before, endless = set(home.iterdir()), ("run", "unique-bloat", "--set=attempts=1000000")
        with Child([root / "usr/bin/pgworkbench", *endless], env=env, account=account) as killed:
            next(line for line in killed.process.stdout if line.startswith("Trial 1"))
            processes = family(killed.pid)
            killed.process.kill()
        wait_for(lambda: all_gone(processes) and set(home.iterdir()) == before)


def test_the_checksums_are_of_every_package(dist):
    (sums,) = dist.glob("SHA256SUMS-*")
    checked = subprocess.check_output(["sha256sum", "--check", sums], cwd=dist, text=True)
    assert len(checked.splitlines()) == len(list(dist.iterdir())) - 1 == 4


def test_the_archive_runs_where_it_is_unpacked_and_its_children_get_none_of_its_libraries(
    dist, tmp_path
):
    (archive,) = dist.glob("*-linux-*.tar.gz")
    subprocess.run(["tar", "-xzf", archive, "-C", tmp_path], check=True)
    # The server's own view of its environment.
    spy = (
        "CREATE TABLE env (line text); COPY env FROM PROGRAM 'env | grep -c -e _internal -e _PYI "
        "|| true'; SELECT 1 / (line = '0')::int FROM env"
    )
    argv = [tmp_path / "pgworkbench/pgworkbench", "run", "noise-check", "--set", f"setup={spy}"]
    argv += ["--set=scripts=SELECT 1", "--set=rounds=1", "--set=duration=1"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert (archive.stat().st_size < 150e6, done.returncode) == (True, 0), done.stderr


def test_the_archive_reads_a_log_starts_the_drivers_workers_and_writes_an_index(dist, tmp_path):
    (archive,) = dist.glob("*-linux-*.tar.gz")
    subprocess.run(["tar", "-xzf", archive, "-C", tmp_path], check=True)
    (log := tmp_path / "traffic.log").write_text(stderr_log(*said(1, "SELECT n + $1 FROM t", 1)))
    argv = [tmp_path / "pgworkbench/pgworkbench", "run", "noise-check", "--workload", log]
    argv += ["--set=setup=CREATE TABLE t AS SELECT 1 AS n", "--set=rounds=1", "--set=duration=1"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Transactions per second" in done.stdout
    argv = [argv[0], "run", "index-advisor", "--json", "--set=budget=10", "--set=rounds=2"]
    argv += ["--set=setup=CREATE TABLE t (n int)", "--set=scripts=SELECT FROM t WHERE abs(n) = 1"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert "CREATE INDEX ON public.t (abs(n))" in done.stdout, done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_it_outside_the_checkout(dist, tmp_path, source):
    """Into a folder of its own, as pipx does; the libraries are those that the tests run on."""
    (wanted,) = dist.glob("*.whl")
    if source == "git":
        (sdist,) = [f for f in dist.glob("*.tar.gz") if "linux" not in f.name]
        shutil.unpack_archive(sdist, tmp_path / "git")
        (clone,) = (tmp_path / "git").iterdir()
        git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
            subprocess.run([*git, *arguments], check=True)
        wanted = f"git+file://{clone}"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*pip, wanted], check=True)
    how = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        "check": True,
    }
    code = "from pgworkbench.system.paths import resource; print(resource('docs', 'manual.md'))"
    manual = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **how)
    assert Path(manual.stdout.strip()).is_relative_to(tmp_path / "site")
    assert Path(manual.stdout.strip()).exists()
    program = tmp_path / "site/bin/pgworkbench"
    subprocess.run([program, "run", "unique-bloat", "--set=attempts=5"], **how)
    subprocess.run([program, "export", "1", "--output", "run.html"], **how)
