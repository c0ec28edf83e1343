"""Undoing what interrupted runs left on servers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from pgworkbench.domain.errors import InputError, PasswordNeeded, WorkbenchError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.records.undo import JournalEntry
from pgworkbench.engine.target import undo
from pgworkbench.library.library import Library
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.workbench.servers import Servers


@dataclass
class Cleaned:
    """What a clean-up did, and what it could not do."""

    done: list[str] = field(default_factory=list)
    # What stays on the list, and why.
    problems: list[str] = field(default_factory=list)
    # The first server that wants a password: give it, and clean up again.
    password_needed: PasswordNeeded | None = None


class Cleanup:
    """Undoes the changes that interrupted runs left on servers."""

    def __init__(self, library: Library, servers: Servers) -> None:
        self._library, self._servers = library, servers

    def pending(self) -> list[JournalEntry]:
        """The undo steps that are left, in the order in which they will be done.

        A live run's steps are never among them.
        """
        entries = self._library.journal.abandoned()
        return sorted(entries, key=lambda e: (e.owner, e.server.name, undo.rank(e.step)))

    def run(self, owner: str = "", connection_strings: Sequence[str] = ()) -> Cleaned:
        """Perform the pending undo steps of the run with the uid `owner`, or else of all runs.

        `connection_strings` bring the passwords that were not saved.
        """
        cleaned = Cleaned()
        given = {e.profile.name: e for e in map(self._servers.endpoint, connection_strings)}
        entries = [entry for entry in self.pending() if owner in ("", entry.owner)]
        for (uid, name), group in groupby(entries, lambda e: (e.owner, e.server.name)):
            steps = list(group)
            try:
                # Holding the run's lock keeps a resume, or another clean-up, from starting now.
                with self._library.owners.holding(uid):
                    self._undo(steps, given.get(name) or self._endpoint(steps[0].server), cleaned)
            except InputError as error:
                cleaned.problems.append(f"{name} stays on the clean-up list: {error}")
                if isinstance(error, PasswordNeeded):
                    cleaned.password_needed = cleaned.password_needed or error
        return cleaned

    def forget(self, server: str) -> int:
        """Drop the pending steps of a server that is gone for good, and return their number."""
        entries = [entry for entry in self.pending() if entry.server.name == server]
        for entry in entries:
            self._library.journal.done(entry.id)
        return len(entries)

    def _undo(self, entries: Sequence[JournalEntry], endpoint: Endpoint, cleaned: Cleaned) -> None:
        with endpoint:
            endpoint.connect().close()
            for entry in entries:
                try:
                    undo.perform(entry.step, endpoint)
                except WorkbenchError as error:
                    cleaned.problems.append(f"{entry.server.name}: could not {entry.step}. {error}")
                else:
                    self._library.journal.done(entry.id)
                    cleaned.done.append(f"{entry.server.name}: {entry.step}")

    def _endpoint(self, journalled: Profile) -> Endpoint:
        """The endpoint for a server in the journal.

        It is that of a saved server that leads to the same place, if there is one: the server may
        have been renamed.
        """
        place = ("host", "hostaddr", "port", "dbname", "service", "user")
        for saved in sorted(self._servers.all(), key=lambda saved: saved.name != journalled.name):
            same = all(saved.options.get(key) == journalled.options.get(key) for key in place)
            if same and saved.ssh_tunnel == journalled.ssh_tunnel:
                return self._servers.endpoint(saved)
        return self._servers.endpoint(journalled)
