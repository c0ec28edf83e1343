"""A write load that outlives its server, and knows which of its commits were acknowledged."""

import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from pgworkbench.loadgen.pgbench.local import read_output
from pgworkbench.loadgen.summary import ProgressLine
from pgworkbench.measure.session import PgSession
from pgworkbench.system.processes import Child

CREATE = "CREATE TABLE beat (attempt int, client int, number int)"
SCRIPT = "\\set number :number + 1\nINSERT INTO beat VALUES (:attempt, :client_id, :number);\n"
_CLIENTS = 4
_RETRY_SECONDS = 0.1


class Writer:
    """A pgbench insert load that goes on when its server fails.

    pgbench ends with its connections, so it is started again and again, as `attempt` 1, 2, … Its
    log has a line for each commit that a server acknowledged.
    """

    def __init__(
        self, pgbench: Path, database: str, env: Mapping[str, str], folder: Path, rate: float
    ) -> None:
        (folder / "beat.sql").write_text(SCRIPT)
        self._folder, self._env = folder, {**env, "LC_ALL": "C"}
        self.argv = [str(pgbench), "-n", "-f", "beat.sql", "-c", str(_CLIENTS), "-R", f"{rate:g}"]
        self.argv += ["-T", "86400", "-P", "1", "-l", "-D", "number=0"]
        self._database = database
        self._commits, self._lock, self._over = 0.0, threading.Lock(), threading.Event()
        self._child: Child | None = None
        self._thread = threading.Thread(target=self._work, name="writer", daemon=True)
        self._thread.start()

    def take_commits(self) -> float:
        """The commits in pgbench's latest progress line; 0 if none came since the last call."""
        with self._lock:
            commits, self._commits = self._commits, 0.0
        return commits

    def wind_down(self) -> bool:
        """Start no further attempt, and return whether the last has ended and written its log."""
        self._over.set()
        self._thread.join(0.2)
        return not self._thread.is_alive()

    def close(self) -> None:
        with self._lock:
            self._over.set()
            child = self._child
        if child:
            child.end()
        self._thread.join()

    def acknowledged(self) -> tuple[list[float], Counter[tuple[int, int]]]:
        """When each commit came back, and how many did for each attempt and client."""
        times, counts = [], Counter[tuple[int, int]]()
        for path in self._folder.glob("attempt*"):
            attempt = int(path.name.removeprefix("attempt").partition(".")[0])
            for line in path.read_text().split("\n")[:-1]:
                with suppress(ValueError):  # A transaction that failed has a word for its latency.
                    client, _, _, _, seconds, micros = map(int, line.split()[:6])
                    times.append(seconds + micros / 1e6)
                    counts[attempt, client] += 1
        return sorted(times), counts

    def _work(self) -> None:
        attempt = 0
        while True:
            attempt += 1
            argv = [*self.argv, "-D", f"attempt={attempt}", f"--log-prefix=attempt{attempt}"]
            with ExitStack() as stack:
                with self._lock:
                    if self._over.is_set():
                        return
                    child = Child([*argv, self._database], env=self._env, cwd=self._folder)
                    self._child = stack.enter_context(child)
                read_output(child.process.stdout or (), self._count, lambda: None)
                child.process.wait()
            self._over.wait(_RETRY_SECONDS)

    def _count(self, tick: ProgressLine) -> None:
        with self._lock:
            self._commits = tick.tps


def lost_on(session: PgSession, acknowledged: Counter[tuple[int, int]]) -> int:
    """How many acknowledged commits this database does not have.

    A row beyond the last acknowledged one was committed, but nobody was told: it is no loss.
    """
    kept = Counter(
        (attempt, client)
        for attempt, client, number in session.query("TABLE beat")
        if number <= acknowledged[attempt, client]
    )
    return (acknowledged - kept).total()
