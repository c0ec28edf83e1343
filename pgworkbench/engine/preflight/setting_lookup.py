"""Finding the settings that a run names, those of extensions too, and whether each can act."""

import re
from collections.abc import Mapping, Sequence

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.settings import Setting
from pgworkbench.domain.setting_traits import acts_only_on_writes
from pgworkbench.domain.sql import Sql
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.sql.superuser import is_harmless_setting

_PRELOADING = ("shared_preload_libraries", "session_preload_libraries")
# These do their work only if a session has them from its start.
_NEED_PRELOADING = ("auto_explain", "pg_hint_plan", "pg_stat_statements", "pgaudit")
# Settings that act only while a switch has none of these values.
_SWITCHES = (
    (r"jit_\w+", "jit", ("off",)),
    (r"geqo_\w+", "geqo", ("off",)),
    (r"autovacuum_(?!\w*freeze)\w+", "autovacuum", ("off",)),
    (r"commit_delay|commit_siblings|wal_sync_method", "fsync", ("off",)),
    (r"wal_compression", "full_page_writes", ("off",)),
    (r"max_parallel_(workers_per_gather|maintenance_workers)", "max_parallel_workers", ("0",)),
    (r"parallel_\w+|min_parallel_\w+", "max_parallel_workers_per_gather", ("0",)),
    (r"io_workers", "io_method", ("sync", "io_uring")),
)


def look_up(server: TargetServer, wanted: Mapping[str, Sequence[str]]) -> dict[str, Setting]:
    """Read all of the server's settings, after loading the libraries that the run will have."""
    prefixes = {setting.partition(".")[0] for setting in wanted if "." in setting}
    libraries = [each for key in _PRELOADING for each in wanted.get(key, ()) if each]
    # Any other name could be that of a file, which only the user may have loaded.
    is_installed = is_harmless_setting(_PRELOADING[0], "string", "", libraries)
    if server.sandbox and prefixes and libraries and is_installed:
        server.sandbox.restart({_PRELOADING[0]: ",".join(libraries)})
    with server.admin() as session:
        if not server.capabilities.pooler:
            for prefix in prefixes & server.capabilities.available_extensions:
                # A library's settings exist only once it is loaded. Not every role may do that.
                session.attempt(Sql("LOAD {library}"), library=prefix)
        return read_settings(session)


def find(
    server: TargetServer,
    plan: Plan,
    setting: str,
    known: Mapping[str, Setting],
    parameter: str = "settings",
) -> Setting:
    """Return the setting of that name, or raise InputError.

    An unknown name with a dot is taken for a custom setting, unless its library is loaded or needs
    preloading.
    """
    if setting in known:
        return known[setting]
    prefix, dot, _ = setting.partition(".")
    is_loaded = any(name.startswith(f"{prefix}.") for name in known)
    if dot and not is_loaded and prefix not in _NEED_PRELOADING:
        return Setting(setting, "", "", "", "string", "user", "default", None, None, [], False, "")
    if dot and not is_loaded:
        message = f"{setting} would have no effect, since the server has not loaded {prefix}."
        hint = f"Set shared_preload_libraries = {prefix} too, in a sandbox."
    else:
        version = server.capabilities.version
        message = f'"{setting}" is neither a parameter nor a setting of PostgreSQL {version}.'
        hint = suggest(setting, [*known, *(param.name for param in plan.experiment.params)])
    raise plan.values.problem(f"{parameter}.{setting}", message, hint)


def check_can_act(
    server: TargetServer,
    plan: Plan,
    factor: str,
    wanted: Mapping[str, Sequence[str]],
    known: Mapping[str, Setting],
) -> None:
    """Raise InputError if no value of the varied setting `factor` could make a difference."""

    def refusal(why: str, way_out: str) -> InputError:
        message = f"{factor} would have no effect here: {why}."
        return plan.values.problem(f"settings.{factor}", message, way_out)

    is_at_rest = plan.location is DataLocation.EXISTING and acts_only_on_writes(factor)
    is_not_analyzed = plan.location is DataLocation.EXISTING_WRITABLE and "statistics" in factor
    if is_at_rest or is_not_analyzed:
        raise refusal(
            "it applies when data is written or analyzed, and the run only reads your tables",
            "Vary it on a clone, or on a table's sample.",
        )
    if re.fullmatch(r"jit(_\w+)?", factor) and not server.capabilities.jit:
        raise refusal(
            "this build of PostgreSQL has no JIT compiler",
            "Use your own server, or a sandbox of binaries with LLVM, as Debian's and PGDG's are.",
        )
    for settings, switch, off in _SWITCHES:
        if re.fullmatch(settings, factor):
            values = wanted.get(switch) or [known[switch].shown]
            if all(value.lower() in off for value in values):
                raise refusal(f"{switch} is {values[0]}", f"Give {switch} another value too.")
