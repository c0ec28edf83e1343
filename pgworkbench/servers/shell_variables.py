"""The shell's `PG*` variables, which libpq reads from the process and not from its caller.

`servers.defaults` turns them into options, for a server of the user's. A login is then made from
its options alone, as a client program's is, so that the two agree and a sandbox gets none of them.
"""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# Settings that libpq has a variable for, but no keyword. Among options they go by these names.
_SETTINGS = {"timezone": "PGTZ", "datestyle": "PGDATESTYLE", "geqo": "PGGEQO"}
_OUR_PREFIX = "PGWORKBENCH_"
_environment = threading.Lock()


def settings() -> dict[str, str]:
    """The options that PGTZ, PGDATESTYLE and PGGEQO ask for."""
    return {name: os.environ[var] for name, var in _SETTINGS.items() if os.environ.get(var)}


def without_settings(options: Mapping[str, str], overruled: Mapping[str, str]) -> dict[str, str]:
    """The options without those PGTZ, PGDATESTYLE and PGGEQO settings that `overruled` names."""
    # A variable would win over `-c`.
    names = {name.lower() for name in overruled} & _SETTINGS.keys()
    return {key: value for key, value in options.items() if key not in names}


def split(options: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """libpq's keywords among the options, and the variables that carry the rest."""
    keywords = {key: value for key, value in options.items() if key not in _SETTINGS}
    return keywords, {var: options[name] for name, var in _SETTINGS.items() if name in options}


@contextmanager
def seen_by_libpq(variables: Mapping[str, str] | None = None) -> Iterator[None]:
    """Let libpq see only these `PG*` variables within the block; given None, the shell's.

    No keyword can cancel PGTZ or PGSERVICE, so the others leave the C library's environment for the
    moment. `os.environ` stays as it is. Keep the block short: all threads take turns.
    """
    with _environment:
        shell = {
            name: value
            for name, value in os.environ.copy().items()
            if name.startswith("PG") and not name.startswith(_OUR_PREFIX)
        }
        wanted = shell if variables is None else variables
        try:
            _change(shell, wanted)
            yield
        finally:
            _change(wanted, shell)


def _change(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for name in old.keys() - new.keys():
        os.unsetenv(name)
    for name, value in new.items() - old.items():
        os.putenv(name, value)
