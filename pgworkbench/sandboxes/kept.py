"""Sandboxes that have a name, stay on disk and may run on after the app has closed."""

import itertools
import re
import threading
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.kept_sandboxes import KeptSandboxRecord
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes import cluster
from pgworkbench.sandboxes.installed import Build
from pgworkbench.sandboxes.ownership import KeptCluster, claim, note_of, own_folder
from pgworkbench.system import reaper
from pgworkbench.system.accounts import can_reach, hand_over, make_reachable_folder, reachable
from pgworkbench.system.folders import locked, new_folder, replacing
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import EndRequest
from pgworkbench.system.ports import free_port
from pgworkbench.system.process_trees import ask_to_end, end_backends_in, end_tree

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")


class KeptSandboxes:
    """The kept sandboxes of one home folder.

    Each listens on loopback only, with a generated password in a libpq password file.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def records(self) -> list[KeptSandboxRecord]:
        try:
            files = sorted(self._folder.glob("*.json"))
        except OSError as error:
            raise InputError(
                f"Cannot read the sandboxes in {self._folder}: {error.strerror}.",
                "Run as their owner, or set PGWORKBENCH_HOME to a folder of your own.",
            ) from error
        found = (self.find(path.stem) for path in files)
        return [record for record in found if record]

    def find(self, name: str) -> KeptSandboxRecord | None:
        """The sandbox of this name, or None. Names ignore letter case, as some file systems do."""
        if not _NAME.fullmatch(name):
            return None
        try:
            return msgspec.json.decode(
                self._file(name, "json").read_bytes(), type=KeptSandboxRecord
            )
        except (OSError, msgspec.DecodeError):
            return None

    def get(self, name: str) -> KeptSandboxRecord:
        if record := self.find(name):
            return record
        raise InputError(
            f'There is no sandbox named "{name}".',
            suggest(name, (record.name for record in self.records())) or "Create one first.",
        )

    def check_new(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise InputError(
                f'"{name}" cannot be the name of a sandbox.',
                "Use up to 40 letters, digits, dots, dashes and underscores.",
            )
        if self._file(name, "json").exists():
            raise InputError(
                f'There is already a sandbox named "{name}".', "Choose another name, or remove it."
            )

    def free_name(self, stem: str, taken: Container[str]) -> str:
        """A name made from `stem` that no sandbox has, and that is not `taken`."""
        names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
        return next(n for n in names if n not in taken and not self._file(n, "json").exists())

    def create(self, name: str, build: Build, settings: Mapping[str, str], stop: Stop) -> None:
        """Create a sandbox and start it. If either fails, nothing stays."""
        self.check_new(name)
        with self._changing(stop):
            self.check_new(name)
            parent = reachable(self._folder).resolve()
            make_reachable_folder(parent)
            folder = new_folder(parent, f"{name}-")
            record = KeptSandboxRecord(
                name=name,
                version=build.version,
                bin=str(build.bin),
                source=build.source,
                folder=str(folder),
                port=free_port(),
                settings=dict(settings),
            )
            try:
                reaper.watch_folder(folder)
                hand_over(folder)
                claim(folder, self._folder)
                self._save_password(name, cluster.new_password())
                self.cluster(record).initialise(stop, durable=True)
                self._save(record)
                reaper.forget_folder(folder)
                self._start(record, stop)
            except BaseException:
                self._remove(record)
                raise

    def start(self, name: str, build: Build, stop: Stop) -> None:
        """Start a sandbox, unless it is running. `build` is its own build, wherever that is now."""
        with self._changing(stop):
            record = msgspec.structs.replace(
                self.get(name), version=build.version, bin=str(build.bin), source=build.source
            )
            self._check_own(record)
            if not self.cluster(record).postmaster():
                self._save(record)
                self._start(record, stop)

    def shut_down(self, name: str, stop: Stop) -> None:
        with self._changing(stop):
            record = self.get(name)
            self._check_own(record)
            server = self.cluster(record)
            if pid := server.postmaster():
                ask_to_end(pid, EndRequest.FAST_SHUTDOWN)
                while server.postmaster():
                    stop.sleep(cluster.POLL_SECONDS)

    def remove(self, name: str) -> None:
        self.get(name)
        with self._changing(Stop()):
            self._remove(self.get(name))

    def cluster(self, record: KeptSandboxRecord) -> KeptCluster:
        """The record's cluster.

        It is never another home's: a copied record that lacks its data gets a folder that does not
        exist.
        """
        try:
            password = self.password_file(record.name).read_text().strip().rpartition(":")[2]
        except OSError:
            password = ""
        folder = self._own_folder(record) or self._folder / Path(record.folder).name
        return KeptCluster(build_of(record), folder, password)

    def password_file(self, name: str) -> Path:
        return self._file(name, "pgpass")

    def _own_folder(self, record: KeptSandboxRecord) -> Path | None:
        return own_folder(self._file(record.name, "json"), Path(record.folder))

    def _check_own(self, record: KeptSandboxRecord) -> None:
        if self._own_folder(record) is None:
            raise InputError(
                f'The sandbox "{record.name}" belongs to the home that this one was copied from.',
                "Use it from there; removing it here leaves it alone. To take it over, write "
                f"{self._folder} into the file {note_of(Path(record.folder))}.",
            )

    def _start(self, record: KeptSandboxRecord, stop: Stop) -> None:
        server = self.cluster(record)
        if not server.data.is_dir():
            raise InputError(
                f'The data of sandbox "{record.name}" is gone from {server.data}.',
                "Remove the sandbox, and create it again.",
            )
        if not can_reach(server.folder):
            raise InputError(
                f"The account that runs PostgreSQL cannot enter {server.folder}.",
                "Move the home folder to a place that it can enter, such as /srv.",
            )
        server.drop_copied_lock()
        try:
            server.configure(record.settings, record.port, None)
            launcher = server.launch(stop, kept=True).launcher
        except cluster.PortTaken:
            record = msgspec.structs.replace(record, port=free_port())
            self._save(record)
            server.configure(record.settings, record.port, None)
            launcher = server.launch(stop, kept=True).launcher
        # If it ends before we do, it must not linger as a zombie.
        threading.Thread(target=launcher.process.wait, name="kept sandbox", daemon=True).start()

    def _remove(self, record: KeptSandboxRecord) -> None:
        server = self.cluster(record)
        if pid := server.postmaster():
            end_tree(pid, EndRequest.IMMEDIATE_SHUTDOWN, grace=5.0)
        end_backends_in(server.data)
        PLATFORM.remove_folder(server.folder)
        reaper.forget_folder(server.folder)
        note_of(server.folder).unlink(missing_ok=True)
        for kind in ("pgpass", "json"):
            self._file(record.name, kind).unlink(missing_ok=True)
        with suppress(OSError):
            server.folder.parent.rmdir()  # A stand-in, once it is empty.

    def _save(self, record: KeptSandboxRecord) -> None:
        with replacing(self._file(record.name, "json")) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)))

    def _save_password(self, name: str, password: str) -> None:
        with replacing(self.password_file(name), private=True) as draft:
            draft.write_text(f"{cluster.LOOPBACK}:*:*:{cluster.SUPERUSER}:{password}\n")

    def _file(self, name: str, kind: str) -> Path:
        return self._folder / f"{name.lower()}.{kind}"

    @contextmanager
    def _changing(self, stop: Stop) -> Iterator[None]:
        try:
            # The home keeps the mode that its user's umask gives it.
            self._folder.mkdir(parents=True, exist_ok=True)
            with locked(self._folder / "lock", stop):
                yield
        except OSError as error:
            raise InputError(
                f"Cannot change the sandboxes in {self._folder}: {error.strerror}.",
                "Check that you may write there, and that the disk has room.",
            ) from error


def build_of(record: KeptSandboxRecord) -> Build:
    return Build(record.version, Path(record.bin), record.source)
