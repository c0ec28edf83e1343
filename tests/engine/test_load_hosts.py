"""Load over real sshd, and from a real Dask scheduler with two worker processes."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.workload.load import Load, builtin
from pgworkbench.loadgen.generator import Invocation
from pgworkbench.loadgen.together import split
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import Child
from tests.support.daemons import wait_for_line
from tests.support.experiments import BRIEF, plan_of, run_experiment, warning_codes
from tests.support.machine import all_gone, wait_for
from tests.support.postgres import MARKER_PASSWORD, Database
from tests.support.traffic import import_calls, said

pytestmark = pytest.mark.slow
INSERTS = BRIEF | {"settings": {}, "data": "existing", "allow_writes": "on", "clients": 4}
INSERTS |= {"scripts": "INSERT INTO beat VALUES (:client_id)"}


class Dask:
    def __init__(self, stack, folder, scheme="tcp", env=None):
        self.address = f"{scheme}://127.0.0.1:{free_port()}"
        self.passwords = folder / "workers.pgpass"
        self._how = stack, folder, {"PGPASSFILE": str(self.passwords), **(env or {})}
        self._start(
            "scheduler",
            "Scheduler at",
            "--host",
            self.address,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        options = (
            "--no-nanny",
            "--nthreads=1",
            "--host=127.0.0.1",
            "--dashboard-address=127.0.0.1:0",
        )
        self.workers = [
            self._start("worker", "Registered to", self.address, *options) for _ in range(2)
        ]

    def let_in(self):
        self.passwords.touch(mode=0o600)
        self.passwords.write_text(f"*:*:*:*:{MARKER_PASSWORD}\n")

    def _start(self, kind, sign, *arguments):
        stack, folder, env = self._how
        log = folder / f"{kind}-{free_port()}.log"
        with log.open("w") as file:
            argv = [sys.executable, "-m", "dask", kind, "--no-dashboard", *arguments]
            child = stack.enter_context(Child(argv, stdout=file, env=env, cwd=folder))
        wait_for_line(child, log, sign)
        return child


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Dask(stack, tmp_path)


@pytest.fixture
def beats(plain_database):
    with plain_database.connect() as connection:
        connection.execute("CREATE TABLE beat (client int)")
        yield lambda: connection.execute("SELECT count(*) FROM beat").fetchone()[0]


@pytest.fixture(params=["ssh", "dask"])
def address(request):
    if request.param == "ssh":
        return f"ssh://{request.getfixturevalue('sshd').destination}"
    cluster = request.getfixturevalue("dask")
    cluster.let_in()
    return cluster.address


def command(database, address, **values):
    argv = [sys.executable, "-m", "pgworkbench", "run", "setting-sweep", "--yes"]
    argv += [f"--set={name}={value}" for name, value in (INSERTS | values).items()]
    return [*argv, "--load-from", address, "--server", Database(database.options, None).conninfo]


def loads_on(database):
    name, everyone = database.options["dbname"], psutil.process_iter(["name", "cmdline"])
    # One that has just ended has no command line.
    commands = {
        p: " ".join(p.info["cmdline"] or ()) for p in everyone if p.info["name"] == "pgbench"
    }
    return [process for process, command in commands.items() if name in command]


def test_the_rate_is_delivered_and_every_transaction_is_a_row(
    bench, plain_database, beats, address
):
    values = INSERTS | {"rate": 1500, "duration": 5, "load_from": address}
    run = run_experiment(bench, "setting-sweep", plain_database, **values)
    (trial,) = run.trials
    assert trial.values["tps"] == pytest.approx(1500, rel=0.05)
    assert trial.evidence["load"]["transactions"] == trial.histograms[""].total == beats()
    (live,) = (series.y for series in run.series if series.name == "tps")
    assert live.mean() == pytest.approx(1500, rel=0.1)
    hosts = trial.evidence["load"]["hosts"]
    assert len(hosts) == (1 if address.startswith("ssh") else 2)
    for host in hosts:
        assert abs(host["clock_offset_ms"]) < 500
        assert min(host["round_trip_ms"], host["cpu"], host["busiest_thread"]) > 0
    assert "load-hosts" in {check.code for check in run.outcome.checks}
    (report,) = bench.exports.export(run.header.id, bench.home / "run.json")
    assert not any(host["name"] in report.read_text() for host in hosts)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_pgbench_is_left_on_any_host(plain_database, beats, address, how):
    argv = command(plain_database, address, duration=600, rate=50)
    env, quiet = os.environ | {"PGPASSWORD": MARKER_PASSWORD}, subprocess.DEVNULL
    with subprocess.Popen(argv, env=env, stdout=quiet, stderr=quiet) as app:
        wait_for(lambda: beats() > 20)
        loads = loads_on(plain_database)
        commands = [" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])]
        app.send_signal(how)
    assert loads
    assert not any(MARKER_PASSWORD in command for command in commands)
    assert wait_for(lambda: all_gone(loads))


def test_a_lost_worker_makes_the_trial_invalid_never_slower(bench, plain_database, beats, dask):
    dask.let_in()
    values = INSERTS | {"duration": 3, "rate": 100, "load_from": dask.address}
    job = bench.experiments.start(plan_of(bench, "setting-sweep", plain_database, **values))
    wait_for(beats)
    dask.workers[0].kill()
    run = bench.runs.get(job.wait().run_id)
    assert (run.header.status, run.trials[0].values) == ("failed", {})
    assert "was lost" in run.trials[0].invalid.message
    assert "aborted" in warning_codes(run)


def test_no_password_travels_without_tls(bench, plain_database, beats, dask):
    with pytest.raises(InputError, match="password file of its own"):
        run_experiment(bench, "setting-sweep", plain_database, load_from=dask.address, **INSERTS)


def test_over_tls_the_password_is_sent(bench, plain_database, beats, certificates, tmp_path):
    files = {"CERT": certificates.client, "KEY": certificates.client_key}
    env = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": certificates.root}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        env |= {
            f"DASK_DISTRIBUTED__COMM__TLS__{role}__{kind}": path for kind, path in files.items()
        }
    with ExitStack() as stack:
        cluster = Dask(stack, tmp_path, "tls", env)
        argv = command(plain_database, cluster.address)
        done = subprocess.run(
            argv,
            env=os.environ | env | {"PGPASSWORD": MARKER_PASSWORD},
            capture_output=True,
            text=True,
        )
    assert (done.returncode, beats() > 0) == (0, True), done.stderr


def test_a_host_that_would_ignore_a_protection_makes_no_load(
    bench, builds, plain_database, beats, tmp_path
):
    strict = Database(plain_database.options | {"require_auth": "scram-sha-256"}, MARKER_PASSWORD)
    old = builds.get("15", source="conda-forge").tool("pgbench")
    with ExitStack() as stack:
        cluster = Dask(stack, tmp_path, env={"PGWORKBENCH_PGBENCH": str(old)})
        cluster.let_in()
        with pytest.raises(InputError, match="too old for require_auth"):
            run_experiment(bench, "setting-sweep", strict, load_from=cluster.address, **INSERTS)
    assert beats() == 0


def test_a_host_that_cannot_be_reached_is_bad_input(bench, database, sshd):
    for address in ("ssh://keyless", "-oProxyCommand=true", f"tcp://127.0.0.1:{free_port()}"):
        with pytest.raises(InputError, match=r"load host|SSH destination|cannot be reached"):
            run_experiment(bench, "noise-check", database, load_from=address, **BRIEF)


def test_the_review_names_a_load_host_and_does_not_reach_it(bench, database):
    address = f"tcp://127.0.0.1:{free_port()}"
    review = bench.experiments.review(plan_of(bench, "noise-check", database, load_from=address))
    assert (review.blocker, address in review.servers[0].findings[0].message) == (None, True)


@given(st.integers(1, 500), st.integers(1, 20), st.floats(0, 1e6))
def test_a_split_keeps_the_clients_and_the_rate(clients, hosts, rate):
    whole = Invocation(Load((builtin("select-only"),), clients, rate=rate), ("",), 5, seed=1)
    parts = list(split(whole, hosts))
    assert sum(part.load.clients for part in parts) == clients
    assert sum(part.load.rate for part in parts) == pytest.approx(rate)
    assert len({part.seed for part in parts}) == len(parts) == min(clients, hosts)


def test_a_replays_sessions_are_shared_among_the_workers(bench, dask, plain_database, tmp_path):
    plain_database.run(
        "CREATE TABLE beat (session int, step int, pid int DEFAULT pg_backend_pid())"
    )
    beat = "INSERT INTO beat VALUES ($1, $2)"
    calls = (said(session, beat, session, step) for step in range(200) for session in range(1, 6))
    import_calls(bench, tmp_path, *calls)
    values = {"scripts": {"saved": "traffic"}, "load_from": dask.address, "speed": 4, "rounds": 1}
    values |= {"data": "existing", "allow_writes": "on"}
    with pytest.raises(InputError, match="password file of its own"):
        run_experiment(bench, "replay", plain_database, **values)
    dask.let_in()
    run = run_experiment(bench, "replay", plain_database, **values)
    steps = "SELECT array_agg(step ORDER BY xmin::text::bigint), count(DISTINCT pid) "
    steps += "FROM beat GROUP BY session"
    assert plain_database.run(steps) == [(list(range(200)), 1)] * 5
    assert len(run.trials[0].evidence["load"]["hosts"]) == 2
