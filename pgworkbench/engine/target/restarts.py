"""Restarting a user's server, with the user's own command."""

import time

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.folders import private_folder
from pgworkbench.system.processes import Child, ShellLine

_PATIENCE = 900


def restart_by_command(endpoint: Endpoint, stop: Stop) -> None:
    """Run the server's restart command, and return once the server answers again.

    Stop waits for the command to end, since half a restart is worse.
    """
    command = endpoint.profile.restart_command
    # To a file, as a server that the command starts would hold a pipe open. And kept: that server
    # is the user's, and must outlive us.
    with private_folder() as folder, (folder / "output").open("w+", errors="replace") as output:
        status = Child(ShellLine(command), stdout=output, kept=True).process.wait()
        output.seek(0)
        said = output.read().strip().splitlines()[-1:]
    if status != 0:
        raise WorkbenchError(
            f"The restart command of {endpoint.profile.name} failed (status {status}). "
            f"{''.join(said)}",
            "If the server is down, remove the run's line from its postgresql.auto.conf, start it, "
            "and run `pgworkbench cleanup`.",
        )
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            endpoint.connect(stop=stop).close()
            return
        except InputError as error:
            if time.monotonic() > deadline:
                raise WorkbenchError(error.message, error.hint) from None
            stop.sleep(0.2)
