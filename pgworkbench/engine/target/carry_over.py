"""Giving a sandbox the settings of the server that it is filled from."""

import re
from contextlib import closing, suppress

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import ByteSize
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.catalog.settings import changed_settings, read_settings
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.machine import this_machine

# Those that bear on speed, and that need nothing of the other machine.
_CARRIED = re.compile(
    r"enable_\w+|\w+_cost|jit(_\w+_cost)?|geqo\w*|\w+_collapse_limit|plan_cache_mode|\w*work_mem"
    r"|hash_mem_multiplier|effective_cache_size|\w+_io_concurrency|default_statistics_target"
    r"|max_parallel_\w+|min_parallel_\w+|max_worker_processes|max_locks_per_transaction|temp_buffers"
    r"|shared_buffers|autovacuum\w*|vacuum_\w+|bgwriter_\w+|checkpoint_\w+|m(in|ax)_wal_size"
    r"|wal_(buffers|compression)|synchronous_commit|commit_\w+|default_toast_compression"
    r"|constraint_exclusion|cursor_tuple_fraction|recursive_worktable_factor|gin_\w+_limit"
    r"|parallel_leader_participation|wal_log_hints"
)


def has_checksums(source: Endpoint, stop: Stop) -> bool:
    with source.open(stop), closing(PgSession(source.connect(stop=stop), stop)) as session:
        return session.query("SHOW data_checksums") == [("on",)]


def carry_over(source: Endpoint, own: Endpoint, sandbox: Sandbox, share: int, stop: Stop) -> None:
    """Give a sandbox those settings of `source` that bear on speed.

    `share` sandboxes run at once; together their buffers get at most a quarter of our memory.
    """
    with source.open(stop), closing(PgSession(source.connect(stop=stop), stop)) as session:
        wanted = {k: v for k, v in changed_settings(session).items() if _CARRIED.fullmatch(k)}
    most = this_machine().memory // (4 * share)
    if ByteSize().parse(wanted.get("shared_buffers", "0")) > most:
        wanted["shared_buffers"] = f"{most // 1024**2}MB"
    with closing(PgSession(own.connect(stop=stop), stop)) as session:
        known = read_settings(session, *wanted) if wanted else {}
    taken = {}
    for name, setting in known.items():
        with suppress(InputError):  # A value that this version does not have.
            setting.check(wanted[name])
            taken[name] = wanted[name]
    sandbox.adopt(taken)
