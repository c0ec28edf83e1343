"""`domain.admin.Admin`, on a real server."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.admin import Footprint
from pgworkbench.domain.sql import Sql, literal, name
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.engine.preflight.room import data_folder
from pgworkbench.measure.host import procfs
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system import processes
from pgworkbench.system.accounts import can_reach
from pgworkbench.system.folders import private_folder
from pgworkbench.system.host import RAM_DISK, drop_from_cache

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext

_LOCATION = Sql("SELECT pg_tablespace_location(oid) FROM pg_tablespace WHERE spcname = {it}")
_FILE = Sql("SELECT pg_relation_filepath({relation}::regclass)")


class CaseAdmin:
    def __init__(self, case: "CaseContext") -> None:
        self._case, self._site, self._made = case, case.site, case.station.made

    def role(self) -> str:
        with closing(self._case.aside()) as session:
            if "role" not in self._made:
                role = self._made["role"] = self._site.changes.create(session, "role").name
                session.execute(f"GRANT {name(role).text} TO CURRENT_USER")
            schema, role = name(self._case.workspace.schema or "public"), self._made["role"]
            session.execute(f"GRANT USAGE ON SCHEMA {schema.text} TO {name(role).text}")
        return str(role)

    def footprints(self, pids: Sequence[int]) -> list[Footprint]:
        with closing(self._case.aside()) as session:
            files = self._site.procfs
            return procfs.footprints(files, session, pids) if files else []

    def device(self, tablespace: str = "") -> int | None:
        if not self._site.can.local:
            return None
        with self._site.admin() as session:
            location = session.value(_LOCATION, it=tablespace) or data_folder(self._site)
        with suppress(OSError):
            return Path(location).stat().st_dev if location else None
        return None

    def tablespace(self, folder: str) -> str:
        if (key := ("tablespace", folder)) not in self._made:
            place = self._room(Path(folder).expanduser().absolute() if folder else RAM_DISK)
            with self._site.admin() as session:
                options = f"LOCATION {literal(str(place))}"
                self._made[key] = self._site.changes.create(session, "tablespace", options).name
        return str(self._made[key])

    def restart_cold(self, table: str) -> None:
        with closing(self._case.aside()) as session:
            first = self._sandbox.data / session.query(_FILE, relation=table)[0][0]
        with self._stopped():
            # Its further segments, and its other forks.
            for file in (first, *first.parent.glob(f"{first.name}[._]*")):
                drop_from_cache(file)
        self._case.claim_cold()

    def bytes_read(self) -> int | None:
        with self._site.admin() as session:
            return procfs.bytes_read(session)

    def time_checksums(self) -> float | None:
        tool = self._sandbox.build.tool("pg_checksums")
        if not shutil.which(tool):
            return None
        with self._site.admin() as session:
            were_on = session.value("SHOW data_checksums") == "on"
        seconds = {}
        with self._stopped():
            for switch in ("--disable", "--enable") if were_on else ("--enable", "--disable"):
                start, argv = time.perf_counter(), [str(tool), switch, str(self._sandbox.data)]
                account, stop = self._sandbox.account, self._site.stop
                if (done := processes.run(argv, cwd=Path("/"), account=account, stop=stop)).status:
                    raise WorkbenchError(f"pg_checksums failed: {done.stderr.strip()}")
                seconds[switch] = time.perf_counter() - start
        return seconds["--enable"]

    @property
    def _sandbox(self) -> Sandbox:
        assert self._site.sandbox, "The experiment must declare the need `sandbox`."
        return self._site.sandbox

    @contextmanager
    def _stopped(self) -> Iterator[None]:
        with self._case.disconnected():
            self._sandbox.shut_down()
            yield
            self._sandbox.start()

    def _room(self, parent: Path) -> Path:
        hint = "Give another folder, which the server's account can reach."
        needed = self._site.venue.plan.estimate().disk / 3
        try:
            if not can_reach(parent):
                raise PermissionError(13, "the server's account cannot reach it")
            if (free := shutil.disk_usage(parent).free) < needed:
                sizes = [format_value(size, Unit.BYTES) for size in (free, needed)]
                raise OSError(28, f"{sizes[0]} are free, of about {sizes[1]} needed")
            # It has to outlast the sandbox, whose own stack is left first.
            stack: ExitStack = self._site.venue.stack
            return stack.enter_context(private_folder(parent, self._sandbox.account))
        except OSError as error:
            raise InputError(
                f"No tablespace can be made in {parent}: {error.strerror}.", hint
            ) from None
