"""Logs for tests: written by hand, or by a real server."""

import time
from contextlib import contextmanager
from datetime import datetime, timedelta

from pgworkbench.sandboxes.server import Sandbox
from tests.support.postgres import superuser

MARKER = "private-7c1e@example.org"
_START = datetime(2026, 3, 1, 9)
_ENDINGS = {"stderr": "log", "csvlog": "csv", "jsonlog": "json"}


def stderr_log(*entries, prefix="{time} [{pid}] app@shop "):
    """Each entry is a process id, a level and a message. They are a millisecond apart.

    A number by itself is a pause, in seconds.
    """
    lines, at = [], _START
    for entry in entries:
        if not isinstance(entry, tuple):
            at += timedelta(seconds=entry)
            continue
        pid, level, message = entry
        at += timedelta(milliseconds=level in ("LOG", "ERROR"))
        time_ = at.isoformat(" ", "milliseconds") + " UTC"
        text = message.replace("\n", "\n\t")
        lines.append(f"{prefix.format(time=time_, pid=pid)}{level}:  {text}\n")
    return "".join(lines)


def said(pid, sql, *values, name="<unnamed>"):
    """The entries of one call under log_statement. With values, it is of the extended protocol."""
    if not values:
        return [(pid, "LOG", f"statement: {sql}")]
    return [
        (pid, "LOG", f"execute {name}: {sql}"),
        (pid, "DETAIL", f"parameters: {listed(values)}"),
    ]


def listed(values):
    quoted = ("NULL" if v is None else "'" + str(v).replace("'", "''") + "'" for v in values)
    return ", ".join(f"${number} = {value}" for number, value in enumerate(quoted, 1))


def import_text(bench, folder, text, name="traffic", file="postgresql.log", **options):
    path = folder / file
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return bench.workloads.import_files([path], name, **options)


def import_calls(bench, folder, *calls, name="traffic"):
    """Each of `calls` is what `said` gives, or a pause."""
    entries = (each for call in calls for each in (call if isinstance(call, list) else [call]))
    return import_text(bench, folder, stderr_log(*entries), name)


def calls_of(workload):
    return {" ".join(each.sql.split()): each.calls for each in workload.statements}


def captured(bench, workload):
    """All of a workload's calls, in order."""
    capture = bench.workloads.snapshot(workload.name).capture
    return [call for _, calls in capture.blocks() for call in calls]


@contextmanager
def logging_server(build, **settings):
    """A server that writes each format that its version has. See `logs_since`."""
    formats = list(_ENDINGS)[: 3 if int(build.version.split(".")[0]) >= 15 else 2]
    own = {"logging_collector": "on", "log_destination": ",".join(formats), "fsync": "off"}
    own |= {"log_filename": "traffic.log", "log_rotation_size": "0", "log_directory": "log"}
    with Sandbox(build, settings=own | settings, tcp=True) as sandbox:
        yield sandbox


@contextmanager
def logs_since(sandbox, folder):
    """Yield a mapping that afterwards has, by format, a file of what was logged in the block."""
    files = {kind: sandbox.data / "log" / f"traffic.{ending}" for kind, ending in _ENDINGS.items()}

    def written_so_far():
        superuser(sandbox).run(f"DO $$ BEGIN RAISE LOG '{(mark := time.time_ns())}'; END $$")
        existing = [path for path in files.values() if path.exists()]
        while not all(str(mark).encode() in path.read_bytes() for path in existing):
            time.sleep(0.02)
        return {kind: path.read_bytes() for kind, path in files.items() if path.exists()}

    before, found = written_so_far(), {}
    yield found
    for kind, data in written_so_far().items():
        found[kind] = folder / files[kind].name
        found[kind].write_bytes(data[len(before.get(kind, b"")) :])
