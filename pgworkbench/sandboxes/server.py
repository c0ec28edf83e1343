"""A throwaway PostgreSQL server, closed to other users, that never outlives the app."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes import cluster
from pgworkbench.sandboxes.installed import Build
from pgworkbench.sandboxes.postmaster import Postmaster
from pgworkbench.system.accounts import can_reach, make_reachable_folder, server_account
from pgworkbench.system.folders import disk_temp_folder, private_folder
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import EndRequest, Segment
from pgworkbench.system.ports import free_port
from pgworkbench.system.process_trees import ask_to_end, end_backends_in


class Sandbox:
    """A throwaway server. Entering `with` creates and starts it; leaving stops and removes it.

    `settings` hold for its whole life. Its data goes under `parent`, unless the server's account
    cannot get there. It listens on a private socket. With `tcp`, and on Windows, it listens on
    loopback, with a password.
    """

    def __init__(
        self,
        build: Build,
        *,
        settings: Mapping[str, str] | None = None,
        parent: Path | None = None,
        tcp: bool = False,
        checksums: bool | None = None,
        stop: Stop | None = None,
    ) -> None:
        self.build = build
        self.account = server_account()
        self._has_socket = PLATFORM.traits.has_unix_sockets
        self.password = cluster.new_password() if tcp or not self._has_socket else None
        self._settings = dict(settings or {})
        self._extra: dict[str, str] = {}
        self._parent, self._checksums = parent, checksums
        self._stop = stop or Stop()
        self._port = free_port()
        self._postmaster: Postmaster | None = None
        self._segments: set[Segment] = set()
        cluster.check_settings(self._settings)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = self._make_folder(stack)
            self._cluster = cluster.DatabaseCluster(self.build, folder, self.password)
            self._sockets = cluster.socket_folder(folder, stack) if self._has_socket else None
            self._cluster.initialise(self._stop, checksums=self._checksums)
            stack.callback(self.shut_down, immediate=True)
            try:
                self.start()
            except cluster.PortTaken:  # While initdb ran.
                self._port = free_port()
                self.start()
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._leave.close()

    @property
    def data(self) -> Path:
        return self._cluster.data

    @property
    def options(self) -> dict[str, str]:
        """libpq's keywords for the superuser. They stay the same over a restart."""
        return self._cluster.options(self._port, self._sockets)

    def profile(self, name: str) -> Profile:
        """A profile that leads to this sandbox. Give it to an Endpoint together with `password`."""
        return Profile(name=name, options=self.options, sandbox=True)

    @property
    def pid(self) -> int:
        """The postmaster's pid; 0 once it is shut down."""
        return self._postmaster.pid if self._postmaster else 0

    @property
    def running(self) -> bool:
        return self._postmaster is not None and self._postmaster.running

    def log_tail(self, lines: int = 20) -> str:
        return self._cluster.log_tail(lines)

    def start(self, settings: Mapping[str, str] | None = None) -> None:
        """Start the server, unless it is running.

        `settings` go on top of the lifelong ones, in place of those of an earlier start.
        """
        if self.running:
            return
        self.shut_down(immediate=True)  # Whatever a crash left behind.
        extra = self._extra if settings is None else dict(settings)
        self._cluster.configure(self._settings | extra, self._port, self._sockets)
        self._postmaster = self._cluster.launch(self._stop)
        self._segments = PLATFORM.shared_memory_of([self.pid])
        self._extra = extra

    def shut_down(self, immediate: bool = False) -> None:
        """Stop the server. An `immediate` stop makes no checkpoint, so the next start recovers."""
        if self._postmaster is None:
            return
        try:
            if not immediate and self.running:
                ask_to_end(self.pid, EndRequest.FAST_SHUTDOWN)
                while self.running:
                    self._stop.sleep(cluster.POLL_SECONDS)
        finally:
            self._postmaster.end()
            if self._cluster.is_locked:
                # A backend that is busy does not notice that its postmaster was killed.
                end_backends_in(self.data)
                PLATFORM.release_shared_memory(self._segments)
            self._postmaster = None

    def restart(self, settings: Mapping[str, str] | None = None) -> None:
        cluster.check_settings(settings or {})
        self.shut_down()
        self.start(settings)

    def adopt(self, settings: Mapping[str, str]) -> None:
        """Restart with more lifelong settings. Those that it was made with stay as they are."""
        self._settings = {**settings, **self._settings}
        self.restart()

    def _make_folder(self, stack: ExitStack) -> Path:
        parent = self._parent if self._parent and can_reach(self._parent) else disk_temp_folder()
        try:
            make_reachable_folder(parent)
            return stack.enter_context(private_folder(parent.absolute(), self.account))
        except OSError as error:
            raise InputError(
                f"Cannot create a sandbox in {parent}: {error.strerror}.",
                "Choose a folder that you may write to.",
            ) from error
