"""libpq's PQsetErrorVerbosity, which psycopg does not wrap."""

import ctypes
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
from psycopg import pq
from psycopg.pq.misc import find_libpq_full_path

_VERBOSE = 2


@contextmanager
def verbose_errors(connection: pq.abc.PGconn) -> Iterator[None]:
    """Within the block, a server's errors also name their SQLSTATE and the routine that raised it.

    The connection must not be finished before the block ends.
    """
    set_verbosity, pointer = _libpq().PQsetErrorVerbosity, ctypes.c_void_p(connection.pgconn_ptr)
    before = set_verbosity(pointer, _VERBOSE)
    try:
        yield
    finally:
        set_verbosity(pointer, before)


@cache
def _libpq() -> ctypes.CDLL:
    """The very copy that psycopg has loaded: another version lays a connection out otherwise."""
    if pq.__impl__ == "python":
        return ctypes.CDLL(find_libpq_full_path())
    if sys.platform == "win32":
        loaded = (Path(region.path) for region in psutil.Process().memory_maps())
        return ctypes.CDLL(str(next(path for path in loaded if path.match("libpq*.dll"))))
    # Everywhere else, a function is also looked for in the libraries that a module links to.
    return ctypes.CDLL(inspect.getfile(pq.PGconn))
