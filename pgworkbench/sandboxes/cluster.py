"""What throwaway and kept sandboxes share: a data folder, its settings, and starting it."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes.installed import Build
from pgworkbench.sandboxes.postmaster import Postmaster
from pgworkbench.system.accounts import hand_over, server_account
from pgworkbench.system.folders import private_folder
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import EndRequest
from pgworkbench.system.process_trees import data_folder_of
from pgworkbench.system.processes import DEVNULL, Child, run

SUPERUSER = "postgres"
LOOPBACK = "127.0.0.1"
# A locale in our environment that the machine lacks would stop initdb and the server.
_ENVIRONMENT = {"LC_ALL": "C", "LANG": "C", "LANGUAGE": "", "TZ": "UTC"}
POLL_SECONDS = 0.02
_CHECKSUMS_BY_DEFAULT = 18
_SETTINGS_FILE = "pgworkbench.conf"
_SETTING_NAME = re.compile(r"[A-Za-z_]\w*(\.\w+)*", re.ASCII)
# These would open the sandbox to others, or hide it from us.
_RESERVED = frozenset(
    [
        "listen_addresses",
        "port",
        "unix_socket_directories",
        "data_directory",
        "hba_file",
        "ident_file",
        "config_file",
        "external_pid_file",
        "include",
        "include_dir",
        "include_if_exists",
    ]
)


class PortTaken(WorkbenchError):
    """A failure to start because another program listens on the sandbox's port."""


def new_password() -> str:
    return secrets.token_hex(16)


def socket_folder(folder: Path, stack: ExitStack) -> Path:
    """A private folder for Unix sockets: `folder` itself, if its path allows."""
    # A socket's path ends at 103 bytes on macOS, and a comma would split libpq's `host`.
    if re.fullmatch(r"[\w/.+-]{1,85}", str(folder), re.ASCII):
        return folder
    return stack.enter_context(private_folder(PLATFORM.socket_folder, server_account()))


def check_settings(settings: Mapping[str, str]) -> None:
    for name in settings:
        if not _SETTING_NAME.fullmatch(name):
            raise InputError(f'"{name}" is not the name of a setting.', "Check its spelling.")
        if name.lower() in _RESERVED:
            raise InputError(f'A sandbox sets "{name}" itself.', "Leave that setting out.")


@dataclass(frozen=True)
class DatabaseCluster:
    """A PostgreSQL data directory, with the build that runs it.

    `folder` is private to the server's account. With a password, the server listens on loopback.
    """

    build: Build
    folder: Path
    password: str | None

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    def initialise(
        self, stop: Stop, *, durable: bool = False, checksums: bool | None = None
    ) -> None:
        """Run initdb. If `checksums` is None, the version's default applies."""
        argv: list[str | Path] = [self.build.tool("initdb"), "--pgdata", self.data]
        if checksums:
            argv.append("--data-checksums")
        elif checksums is not None and self.build.major >= _CHECKSUMS_BY_DEFAULT:
            argv.append("--no-data-checksums")
        if not durable:
            argv.append("--no-sync")
        argv += ["--username", SUPERUSER, "--encoding=UTF8", "--locale=C", "--auth-local=trust"]
        secret = self.folder / "password"
        if self.password:
            _write(secret, self.password)
            argv += ["--auth-host=scram-sha-256", f"--pwfile={secret}"]
        else:
            argv += ["--auth-host=reject"]
        try:
            done = run(argv, env=_ENVIRONMENT, cwd=Path("/"), account=server_account(), stop=stop)
        finally:
            secret.unlink(missing_ok=True)
        if done.status:
            raise WorkbenchError(
                f"Could not create a PostgreSQL {self.build.version} sandbox: "
                + " ".join(done.stderr.split())[-500:],
                f"Check that {self.folder.parent} has room.",
            )
        # Included, so that ALTER SYSTEM still has the last word.
        _write(self.data / "postgresql.conf", f"\ninclude '{_SETTINGS_FILE}'\n", append=True)

    def configure(self, settings: Mapping[str, str], port: int, sockets: Path | None) -> None:
        """Write the settings for the next start, and raise the limit of open files to fit."""
        check_settings(settings)
        lines = {name.lower(): str(value) for name, value in settings.items()} | {
            "listen_addresses": LOOPBACK if self.password is not None else "",
            "port": str(port),
            "unix_socket_directories": str(sockets or ""),
        }
        if self.password:
            lines.setdefault("password_encryption", "scram-sha-256")
        text = "".join(f"{name} = {_quoted(value)}\n" for name, value in lines.items())
        _write(self.data / _SETTINGS_FILE, text)
        connections = lines.get("max_connections", "")
        PLATFORM.allow_open_files(2048 + 2 * (int(connections) if connections.isdecimal() else 100))

    def launch(self, stop: Stop, *, kept: bool = False) -> Postmaster:
        """Start the server as configured, and wait until it accepts connections."""
        stop.check()
        since = self._log_size()
        log = _open_private(self.log, append=True)
        try:
            launcher = Child(
                PLATFORM.server_command(self.build.bin, self.data, self.log),
                env=_ENVIRONMENT,
                cwd=Path("/"),
                account=server_account(),
                stdout=DEVNULL if PLATFORM.server_opens_its_log else log,
                end_request=EndRequest.IMMEDIATE_SHUTDOWN,
                kept=kept,
            )
        finally:
            os.close(log)
        try:
            while True:
                has_ended = launcher.process.poll() is not None
                is_ready = self._lock_file()[-1:] in (["ready"], ["standby"])
                if is_ready and (pid := self.postmaster()):
                    return Postmaster(launcher, pid, kept=kept)
                if has_ended:
                    raise self._start_failure(since)
                stop.sleep(POLL_SECONDS)
        except BaseException:
            launcher.end()
            raise

    def postmaster(self) -> int | None:
        """The pid of the running server, whoever started it."""
        lines = self._lock_file()
        # After a crash or a reboot the file stays, and its pid may be a stranger's.
        if lines and lines[0].isdecimal() and data_folder_of(int(lines[0])) == self.data:
            return int(lines[0])
        return None

    @property
    def is_locked(self) -> bool:
        """Whether postmaster.pid is there. Only a server that is killed leaves it behind."""
        return bool(self._lock_file())

    def options(self, port: int, sockets: Path | None) -> dict[str, str]:
        """libpq's keywords for the superuser."""
        host = LOOPBACK if self.password is not None else str(sockets)
        return {"host": host, "port": str(port), "user": SUPERUSER, "dbname": "postgres"}

    def log_tail(self, lines: int = 20, since: int = 0) -> str:
        try:
            with self.log.open("rb") as log:
                log.seek(max(since, self._log_size() - 65536))
                return "\n".join(log.read().decode(errors="replace").splitlines()[-lines:])
        except OSError:
            return ""

    def _lock_file(self) -> list[str]:
        """The lines of postmaster.pid: pid, data folder, start time, port, ..., state."""
        try:
            text = (self.data / "postmaster.pid").read_text("utf-8", errors="replace")
        except OSError:
            return []
        return [line.strip() for line in text.splitlines()]

    def _log_size(self) -> int:
        return self.log.stat().st_size if self.log.exists() else 0

    def _start_failure(self, since: int) -> WorkbenchError:
        """Why the server did not start, from what it logged after the offset `since`."""
        text = self.log_tail(since=since)
        said = re.findall(r"(?:LOG|FATAL|PANIC|DETAIL|HINT):  (.*)", text) or text.splitlines()
        noise = ("starting PostgreSQL", "listening on", "database system is shut down")
        reason = "; ".join(line.rstrip(".") for line in said if not line.startswith(noise))
        reason = re.sub(r' in file "[^"]*" line \d+|; configuration file .* errors', "", reason)
        message = f"PostgreSQL {self.build.version} did not start: {reason or 'it gave no reason'}."
        if "could not bind" in text:
            return PortTaken(message, "Another program uses its port; try again.")
        if "contains errors" in text:
            return InputError(message, "Correct that setting.")
        return WorkbenchError(message, "Check its settings, and the free memory and disk space.")


def _open_private(path: Path, *, append: bool) -> int:
    """Open a file of the server's for writing. Its account must not lead root through a link."""
    flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_TRUNC)
    descriptor = os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)
    hand_over(path)
    return descriptor


def _write(path: Path, text: str, *, append: bool = False) -> None:
    with os.fdopen(_open_private(path, append=append), "w", encoding="utf-8") as file:
        file.write(text)


def _quoted(value: str) -> str:
    escapes = {"\\": "\\\\", "'": "''", "\n": "\\n", "\r": "\\r"}
    return "'" + value.translate(str.maketrans(escapes)) + "'"
