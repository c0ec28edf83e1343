"""Fetching etcd and Patroni, once, into an environment of their own."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.system import processes
from pgworkbench.system.folders import locked
from pgworkbench.system.platforms import PLATFORM

# 3.4 is the last etcd whose own discovery service is built in and on conda-forge.
_FROM_CONDA = ("etcd=3.4", "python=3.12", "pip")
# conda-forge has no Patroni; its makers publish it on PyPI.
_FROM_PYPI = ("patroni[etcd3,psycopg3]>=4.0.5,<5",)
# A server runs as another account when we are root, whatever our umask.
_PIP = "import os, runpy; os.umask(0o022); runpy.run_module('pip', run_name='__main__')"


def cluster_programs(
    environment: Callable[[str, Sequence[str]], Path], announce: Callable[[str], object], stop: Stop
) -> dict[str, Path]:
    """The paths of `etcd`, and of a `python` with Patroni."""
    prefix = environment("Patroni and etcd", _FROM_CONDA)
    python = PLATFORM.conda_python(prefix)
    if not (marker := prefix / ".patroni").exists():
        with locked(prefix / ".patroni.lock", stop):
            announce("Downloading Patroni")
            pip = [str(python), "-I", "-c", _PIP, "install", "--quiet"]
            done = processes.run([*pip, "--no-input", *_FROM_PYPI], stop=stop)
            if done.status:
                raise InputError(
                    "Could not get Patroni from PyPI.",
                    "Check the network and pip's settings, and try again.",
                )
            marker.touch()
    return {"etcd": PLATFORM.program(PLATFORM.conda_bin(prefix), "etcd"), "python": python}
