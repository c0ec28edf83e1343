"""libpq's PQsetErrorVerbosity, which psycopg does not wrap."""

import ctypes
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from psycopg import pq
from psycopg.pq.misc import find_libpq_full_path

from pgworkbench.system.platforms import PLATFORM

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
    return ctypes.CDLL(PLATFORM.library_behind(inspect.getfile(pq.PGconn), "libpq"))
