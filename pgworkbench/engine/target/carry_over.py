"""Giving a sandbox the settings of the server that it is filled from."""

import re
from contextlib import closing

from pgworkbench.domain.experiment.kinds import ByteSize
from pgworkbench.domain.sql import literal, name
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


def carry_over(
    source: Endpoint, own: Endpoint, sandbox: Sandbox, share: int, stop: Stop
) -> dict[str, str]:
    """Give a sandbox the settings of `source` that bear on speed, and return any that it refuses.

    `share` sandboxes run at once; together their buffers get at most a quarter of our memory.
    """
    with source.open(stop), closing(PgSession(source.connect(stop=stop), stop)) as session:
        wanted = {k: v for k, v in changed_settings(session).items() if _CARRIED.fullmatch(k)}
        # initdb writes some settings down at their defaults. Nobody would miss those.
        chosen = {k for k, each in read_settings(session).items() if each.value != each.built_in}
    most = this_machine().memory // (4 * share)
    if ByteSize().parse(wanted.get("shared_buffers", "0")) > most:
        wanted["shared_buffers"] = f"{most // 1024**2}MB"
    with closing(PgSession(own.connect(stop=stop), stop)) as session:
        # The server is the judge. It may be of another version, or on another system: before 18,
        # one on Windows or macOS does not start with an effective_io_concurrency above 0.
        taken = {key: value for key, value in wanted.items() if _accepts(session, key, value)}
        session.query("ALTER SYSTEM RESET ALL")
    sandbox.adopt(taken)
    return {key: value for key, value in wanted.items() if key in chosen and key not in taken}


def _accepts(session: PgSession, setting: str, value: str) -> bool:
    return session.attempt(f"ALTER SYSTEM SET {name(setting).text} = {literal(value)}").ok
