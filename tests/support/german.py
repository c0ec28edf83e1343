"""A real server that speaks German and writes its dates day first."""

import pytest

from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.accounts import server_account
from pgworkbench.system.folders import private_folder
from pgworkbench.system.processes import run

LOCALE = "de_DE.UTF-8"
_SETTINGS = {"fsync": "off", "lc_messages": LOCALE, "DateStyle": "German, DMY"}


class _SandboxWithLocales(Sandbox):
    """A sandbox whose server, at every start, finds its locales in the folder `locales`."""

    def __init__(self, build, locales, **options):
        super().__init__(build, **options)
        self._locales = locales

    def start(self, settings=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LOCPATH", str(self._locales))
            super().start(settings)


@pytest.fixture(scope="session")
def german_locales():
    """A folder for LOCPATH that has LOCALE. Few machines do, and only root could add it."""
    with private_folder(owner=server_account()) as locales:
        argv = ["localedef", "--inputfile=de_DE", "--charmap=UTF-8", locales / LOCALE]
        done = run(argv, cwd=locales, account=server_account())
        assert done.status == 0, done.stderr
        yield locales


@pytest.fixture(scope="session")
def german(builds, german_locales):
    """Like `postgres`, but of the system's own build: conda-forge's have no translations."""
    with german_sandbox(builds, german_locales) as sandbox:
        yield sandbox


def german_sandbox(builds, locales, **settings):
    """Another such server, for a test that reconfigures it."""
    build = _translated(builds)
    return _SandboxWithLocales(build, locales, settings=_SETTINGS | settings, tcp=True)


def _translated(builds):
    """The newest build on this machine that comes with translations."""
    for build in reversed(builds.local()):
        pg_config = build.tool("pg_config")
        if pg_config.exists() and "--enable-nls" in run([pg_config, "--configure"]).stdout:
            return build
    pytest.fail("No PostgreSQL on this machine has translations. Run ./check, which installs one.")
