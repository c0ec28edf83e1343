"""Giving a dataset the settings of the database that it stands for."""

import re
from collections.abc import Collection, Mapping
from contextlib import closing

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.units import some_of
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.database_traits import DatabaseTraits
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.psql.script_database import StandIn
from pgworkbench.measure.session import ConnectionLost
from pgworkbench.sql.superuser import is_harmless_setting

# A run sets these itself, or lifts them, or they would lead it out of its scratch space.
_OURS = re.compile(
    r"role|session_authorization|application_name|client_encoding|\w+_timeout"
    r"|(default_)?transaction_read_only|pg_stat_statements\.track"
)


class SettingsInheritor:
    """Gives a dataset its source's settings, except those that the run itself varies."""

    def __init__(
        self, server: TargetServer, dataset: Dataset, varied: Collection[str], recorder: Recorder
    ) -> None:
        self._server, self._dataset, self._varied, self._recorder = (
            server,
            dataset,
            varied,
            recorder,
        )

    def from_database(self, traits: DatabaseTraits, *, with_path: bool = True) -> None:
        """Inherit the settings of a live database.

        Turn `with_path` off if its schemas are not copied, since its search path is then of no use.
        """
        self._inherit({k: v for k, v in traits.settings.items() if with_path or k != "search_path"})
        if with_path and traits.other_roles:
            roles = some_of(traits.other_roles)
            self._dataset.copy.add_difference(
                f"it runs without the settings of other roles ({roles})"
            )

    def from_dump(self, stand_in: StandIn) -> None:
        """Inherit the settings that a dump gives its database and the application's role.

        A dump shows which role that is only if just one role has settings.
        """
        roles = {role: own for role, own in stand_in.role_settings.items() if own}
        ours = next(iter(roles)) if len(roles) == 1 else self._server.capabilities.role
        if own := roles.pop(ours, {}):
            message = f"The workload gets the settings of the dump's role {ours}: {', '.join(own)}."
            self._recorder.log("info", message, repeats=ours)
        if roles:
            others = some_of(list(roles))
            self._dataset.copy.add_difference(f"it runs without the settings of roles ({others})")
        self.from_script(stand_in.settings | own)

    def from_script(self, settings: Mapping[str, str]) -> None:
        """Inherit the settings that a SQL file gives.

        Outside a sandbox, those that could name a program or a library are left out.
        """
        if not settings:
            return
        with self._server.admin() as session:
            known = {} if self._server.sandbox else read_settings(session, *settings)
        unsafe = [
            key
            for key, found in known.items()
            if not is_harmless_setting(found.name, found.kind, found.context, [settings[key]])
        ]
        if unsafe:
            self._dataset.copy.add_difference(f"it lacks its source's {some_of(unsafe)}")
        self._inherit({key: value for key, value in settings.items() if key not in unsafe})

    def _inherit(self, settings: Mapping[str, str]) -> None:
        """Give settings to the dataset's sessions, and note those that the server refuses."""
        dataset, varied = self._dataset, self._varied
        wanted = {k: v for k, v in settings.items() if k not in varied and not _OURS.fullmatch(k)}
        dataset.overridden |= {k: v for k, v in settings.items() if k in varied}
        if wanted and not self._accepts(wanted):
            refused = [key for key, value in wanted.items() if not self._accepts({key: value})]
            dataset.copy.add_difference(f"it lacks its source's {some_of(refused)}")
            wanted = {key: value for key, value in wanted.items() if key not in refused}
        dataset.inherited |= wanted

    def _accepts(self, settings: Mapping[str, str]) -> bool:
        try:
            with closing(self._server.connect("side", self._dataset.dbname, settings)) as session:
                session.query("SELECT")
        except (ConnectionLost, QueryError):
            return False
        return True
