"""Finding a way to see a server's own machine, and never another."""

import re
from contextlib import ExitStack
from dataclasses import dataclass

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.sql import name
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.host.portable_machine import PortableMachine
from pgworkbench.measure.host.procfs import LocalFiles, Procfs, ServerFiles, SshFiles
from pgworkbench.measure.host.procfs_machine import ProcfsMachine
from pgworkbench.measure.host.server_machine import ServerMachine
from pgworkbench.measure.session import PgSession
from pgworkbench.system.platforms import PLATFORM

_STARTED = "SELECT extract(epoch FROM backend_start) FROM pg_stat_get_activity(pg_backend_pid())"
_CLOCK_TICKS = 100


@dataclass(frozen=True)
class MachineAccess:
    """What can be seen of a server's machine."""

    machine: ServerMachine | None
    # Why backends' memory cannot be read, and the way out; None if it can.
    no_memory: Finding | None = None


def find_machine(
    session: PgSession, capabilities: Capabilities, ssh_machine: str, stack: ExitStack, stop: Stop
) -> MachineAccess:
    """The cheapest way to the server's machine that proves right, or why there is none."""
    if capabilities.pooler:
        return _lacking(
            "a pooler hides which backends are ours", "Connect to the server's own port."
        )
    if capabilities.local:
        return _this_machine(session)
    if _is_this_backend(ServerFiles(), session):
        return MachineAccess(ProcfsMachine(ServerFiles()))
    if ssh_machine:
        try:
            if _is_this_backend(remote := SshFiles(ssh_machine, stack, stop), session):
                return MachineAccess(ProcfsMachine(remote))
        except WorkbenchError as error:
            return _lacking(error.message.rstrip("."), error.hint)
        stop.check()
        return _lacking(
            "the SSH machine does not answer, or does not run this server",
            "Check the server's SSH machine under Servers.",
        )
    role = name(capabilities.role).text
    return _lacking(
        "the server is not on this machine, and this role may not read its files",
        f"Name its SSH machine under Servers, or: GRANT pg_read_server_files TO {role}; "
        f"GRANT EXECUTE ON FUNCTION pg_read_file(text, bigint, bigint, boolean) TO {role};",
    )


def _this_machine(session: PgSession) -> MachineAccess:
    machine = ProcfsMachine(LocalFiles()) if PLATFORM.traits.has_procfs else PortableMachine()
    if machine.memory(session, [session.pid]):
        return MachineAccess(machine)
    return _lacking(
        f"{PLATFORM.traits.name} keeps it from this user, so max_memory cannot stop a backend",
        "Use a sandbox, or a server that runs under your own account.",
        machine,
    )


def _is_this_backend(procfs: Procfs, session: PgSession) -> bool:
    """Whether `procfs` shows the session's backend, and so is that of the server's machine."""
    # The same pid, a PostgreSQL name and the same start time: no other machine has all three.
    process, system = procfs.read(session, [f"/proc/{session.pid}/stat", "/proc/stat"])
    booted = re.search(r"^btime (\d+)", system, re.MULTILINE)
    if not booted or not re.search(r"\((postgres|postmaster)", process):
        return False
    started = int(booted[1]) + int(process.rpartition(")")[2].split()[19]) / _CLOCK_TICKS
    return abs(started - float(session.query(_STARTED)[0][0])) < 3


def _lacking(reason: str, fix: str, machine: ServerMachine | None = None) -> MachineAccess:
    message = f"The backends' memory cannot be read: {reason}."
    return MachineAccess(machine, Finding(Severity.LACKS, message, fix))
