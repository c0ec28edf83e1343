"""The queue. Runs that share a machine would measure each other, so they take turns.

Each waiting or running run leaves a ticket in a folder, which works across processes too.
"""

import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pgworkbench.domain.stop import Stop
from pgworkbench.library.owners import Owners
from pgworkbench.system.folders import locked


@contextmanager
def queue_turn(
    folder: Path,
    owners: Owners,
    uid: str,
    machines: Collection[str],
    stop: Stop,
    waiting: Callable[[int], None],
) -> Iterator[None]:
    """Enter once no earlier run uses any of `machines`. `waiting` is told how many are ahead."""
    folder.mkdir(exist_ok=True)
    with locked(folder / "tickets.lock", stop):
        last = max((int(ticket.stem) for ticket in folder.glob("*.json")), default=0)
        ours = folder / f"{max(last + 1, time.time_ns())}.json"
        ours.write_text(json.dumps({"uid": uid, "machines": list(machines)}))
    try:
        while ahead := sum(_blocks(t, ours, owners, machines) for t in folder.glob("*.json")):
            waiting(ahead)
            stop.sleep(0.25)
        yield
    finally:
        _remove(ours)


def _blocks(ticket: Path, ours: Path, owners: Owners, machines: Collection[str]) -> bool:
    if int(ticket.stem) >= int(ours.stem):
        return False
    with suppress(OSError, ValueError):
        holder = json.loads(ticket.read_text())
        # After a resume, the ticket of the run's dead self bears its own uid.
        if owners.is_alive(holder["uid"]) and holder["uid"] != json.loads(ours.read_text())["uid"]:
            return not set(holder["machines"]).isdisjoint(machines)
    _remove(ticket)
    return False


def _remove(ticket: Path) -> None:
    # Windows refuses while another run reads it. That run then removes it, as its holder is gone.
    with suppress(FileNotFoundError, PermissionError):
        ticket.unlink()
