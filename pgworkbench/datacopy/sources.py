"""The dumps and databases that one run copies from."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

from pgworkbench.datacopy.dumps import DumpFile, FindProgram
from pgworkbench.datacopy.source_database import SourceDatabase
from pgworkbench.domain.experiment.data_steps import DataStep, Fill, TableSample
from pgworkbench.domain.locales import Locale
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.psql.user_script import script_outline
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.folders import spool_folder


class Sources:
    """A run's sources, each opened once. `close` removes the files that were read from them."""

    def __init__(
        self,
        endpoint_of: Callable[[str], Endpoint],
        find_program: FindProgram,
        application_name: str,
        spool_parent: Path | None,
        stop: Stop,
    ) -> None:
        self._endpoint_of, self._find_program, self._stop = endpoint_of, find_program, stop
        self._application_name, self._spool_parent = application_name, spool_parent
        self._folders = ExitStack()
        self._dumps: dict[Fill, DumpFile] = {}
        self._databases: dict[str | Endpoint, SourceDatabase] = {}

    def dump(self, fill: Fill) -> DumpFile:
        if fill not in self._dumps:
            path = Path(fill.dump)
            self._dumps[fill] = DumpFile(path, fill.database, self._find_program, self._stop)
        return self._dumps[fill]

    def database(self, saved_server: str, own: Endpoint) -> SourceDatabase:
        """Return a saved server's database, or that of the case's `own` server if none is named."""

        def reach() -> AbstractContextManager[Endpoint]:
            if saved_server:
                return self._endpoint_of(saved_server).open(self._stop)
            return nullcontext(own)

        key = saved_server or own
        if key not in self._databases:
            self._databases[key] = SourceDatabase(
                saved_server or own.profile.name,
                reach,
                is_another_server=bool(saved_server),
                application_name=self._application_name,
                find_program=self._find_program,
                new_folder=lambda: self._folders.enter_context(spool_folder(self._spool_parent)),
                stop=self._stop,
            )
        return self._databases[key]

    def declared_locale(
        self, steps: Iterable[DataStep], script_folder: Path | None, own: Endpoint
    ) -> Locale | None:
        """The locale of the first of the steps' sources that names one."""
        for step in steps:
            if isinstance(step, Fill) and step.dump:
                declared = self.dump(step).outline.locale
            elif isinstance(step, Fill | TableSample):
                declared = self.database(step.server, own).traits.locale
            elif isinstance(step, Script):
                declared = script_outline(step, script_folder).locale
            else:
                continue
            if declared:
                return declared
        return None

    def close(self) -> None:
        self._folders.close()
