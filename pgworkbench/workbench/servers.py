"""The saved servers: keeping, importing, testing and reaching them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.servers import PasswordSource, Profile, ServerLabel
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.connections.reader import read_connections
from pgworkbench.library.profiles import Profiles
from pgworkbench.servers import conninfo, defaults, identity
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.probe import missing_rights, probe
from pgworkbench.servers.profiles import checked, free_name
from pgworkbench.servers.report import ConnectionReport
from pgworkbench.servers.secrets import Secrets, same_entry

NO_KEYRING = (
    "There is no usable system keyring, so no password was saved. It will be asked for when "
    "needed, unless libpq finds it in its password file (~/.pgpass) or in PGPASSWORD."
)


@dataclass(frozen=True)
class ListedServer:
    """A server in a file. One that is `known` goes by its saved name, and is not added again."""

    profile: Profile
    password: str | None = field(repr=False)
    known: bool


@dataclass(frozen=True)
class ImportPreview:
    """The servers that a connection file holds, and notices of what was left out."""

    candidates: list[ListedServer]
    notices: list[str]


class Servers:
    """The saved servers. None gets the name of a kept sandbox, since `--server` takes both.

    Methods that save return notices for the user, such as that a password could not be kept.
    """

    def __init__(self, store: Profiles, sandbox_names: Callable[[], list[str]]) -> None:
        self._store = store
        self._sandbox_names = sandbox_names
        self._secrets = Secrets()
        # A PasswordNeeded names its server, and an unsaved one is found by that name here.
        self._reached: dict[str, Profile] = {}
        self._written: dict[tuple[str, ...], str] = {}

    def all(self) -> list[Profile]:
        return self._store.all()

    def get(self, name: str) -> Profile:
        saved = {profile.name: profile for profile in self.all()}
        if name.strip() in saved:
            return saved[name.strip()]
        # A connection string that went wrong may hold a password.
        named = "that name" if re.search(r"=|:.*@|://", name) else f'the name "{name}"'
        by_case = [known for known in saved if known.casefold() == name.casefold()]
        raise InputError(
            f"No server is saved under {named}.",
            suggest(name, by_case or saved) or "Add one, or give a connection string.",
        )

    def names_in_use(self) -> set[str]:
        """The names that a new server cannot have."""
        return {profile.name for profile in self.all()} | self._sandboxes()

    def has_keyring(self) -> bool:
        return self._secrets.has_keyring()

    def has_password(self, profile: Profile) -> bool:
        """Whether the server's password outlasts this process."""
        return bool(self._secrets.stored(profile))

    def add(self, profile: Profile, password: str | None = None) -> list[str]:
        """Save a new server.

        A password goes to the keyring, unless the profile says to ask each time.
        """
        profile = checked(profile)
        self._check_no_sandbox(profile.name)
        self._store.save(profile)
        return self._keep(profile, password)

    def edit(self, name: str, profile: Profile, password: str | None = None) -> list[str]:
        """Replace or rename a server. Given no password, it keeps the one that it has."""
        old, profile = self.get(name), checked(profile)
        if profile.name != old.name:
            self._check_no_sandbox(profile.name)
        moved = identity.login(old) != identity.login(profile)
        profile = replace(profile, system_id="" if moved else old.system_id)
        kept = profile.password_source is old.password_source
        if not password and kept and old.password_source is not PasswordSource.LIBPQ:
            password = self._secrets.get(old)
        self._store.save(profile, replacing=old.name)
        if not (kept and same_entry(old, profile)):
            self._secrets.forget(old)
        return self._keep(profile, password)

    def duplicate(self, name: str) -> Profile:
        original = self.get(name)
        copy = replace(original, name=free_name(f"{name} copy", {p.name for p in self.all()}))
        self.add(copy, self._secrets.stored(original))
        return self.get(copy.name)

    def remove(self, name: str) -> None:
        profile = self.get(name)
        self._store.remove(profile.name)
        self._secrets.forget(profile)

    def make_way_for_sandboxes(self) -> list[str]:
        """Rename the servers that have a kept sandbox's name, as those of a backup may."""
        notices, sandboxes = [], self._sandboxes()
        for profile in self.all():
            if profile.name.lower() in sandboxes:
                name = _free_name(profile.name, {p.name for p in self.all()}, sandboxes)
                notices.append(
                    f'The server "{profile.name}" is now "{name}", since a sandbox has its name.'
                )
                notices += self.edit(profile.name, replace(profile, name=name))
        return notices

    def preview(self, path: Path) -> ImportPreview:
        """What importing the file would do. Nothing is saved, and no server is reached."""
        listing = read_connections(path)
        return ImportPreview(
            self._judged([(f.profile, f.password) for f in listing.servers]), listing.notices
        )

    def take(self, candidates: Sequence[ListedServer]) -> list[str]:
        """Save the candidates of a preview that are still new, all or none."""
        chosen = [(c.profile, c.password) for c in candidates if not c.known]
        new = [candidate for candidate in self._judged(chosen) if not candidate.known]
        self._store.save(*(candidate.profile for candidate in new))
        notices = [notice for c in new for notice in self._keep(c.profile, c.password)]
        return list(dict.fromkeys(notices))

    def resolve(self, server: str) -> Profile:
        """The saved server of that name, or an unsaved profile for a connection string."""
        if not conninfo.looks_like_conninfo(server) or any(p.name == server for p in self.all()):
            return self.get(server)
        options, password, _ = conninfo.parse(server)
        profile = Profile(name=conninfo.describe(options), options=options)
        # A password typed since, because this one was wrong, stays in force.
        if password and self._written.get(identity.login(profile)) != password:
            self._written[identity.login(profile)] = password
            self._secrets.remember(profile, password)
        return profile

    def endpoint(self, server: str | Profile, password: str | None = None) -> Endpoint:
        """An endpoint for a saved name, a connection string or a profile. It is not yet open."""
        profile = self.resolve(server) if isinstance(server, str) else server
        self._reached[profile.name] = profile
        return Endpoint(profile, password or self._secrets.get(profile))

    def remember_password(self, name: str, password: str, *, keep: bool = False) -> list[str]:
        """Answer a PasswordNeeded, for this process; with `keep`, in the keyring too."""
        profile = self._reached.get(name) or self.get(name)
        self._secrets.remember(profile, password)
        if keep and (saved := self._saved(profile)):
            return self._keep(replace(saved, password_source=PasswordSource.KEYRING), password)
        return []

    def can_keep_password(self, name: str) -> bool:
        return bool(self._saved(self._reached.get(name) or self.get(name))) and self.has_keyring()

    def test(self, server: str | Profile, stop: Stop | None = None) -> ConnectionReport:
        return self._test(self.endpoint(server), stop)

    def test_draft(
        self, profile: Profile, password: str | None, editing: str = "", stop: Stop | None = None
    ) -> ConnectionReport:
        """Try a form before it is saved, with the password of the server that it is `editing`."""
        if editing and not password and profile.password_source is not PasswordSource.LIBPQ:
            password = self._secrets.get(self.get(editing))
        return self._test(Endpoint(checked(profile), password), stop)

    def production_name(
        self, profile: Profile, capabilities: Capabilities | None = None
    ) -> str | None:
        """The name to be typed, if this is a production server by whatever route it is reached."""
        system_id = capabilities.system_id if capabilities else ""
        if system_id and (saved := self._saved(profile)) and saved.system_id != system_id:
            self._store.save(replace(saved, system_id=system_id), replacing=saved.name)
        if profile.label is ServerLabel.PRODUCTION:
            return profile.name
        production = [saved for saved in self.all() if saved.label is ServerLabel.PRODUCTION]
        twin = identity.same_server(profile, production, system_id) if production else None
        return twin.name if twin else None

    def _sandboxes(self) -> set[str]:
        """The kept sandboxes' names in lower case, since they ignore letter case."""
        return {name.lower() for name in self._sandbox_names()}

    def _check_no_sandbox(self, name: str) -> None:
        if name.lower() in self._sandboxes():
            raise InputError(
                f'A kept sandbox is already named "{name}".',
                "Choose another name for the server, or remove that sandbox.",
            )

    def _test(self, endpoint: Endpoint, stop: Stop | None) -> ConnectionReport:
        with endpoint.open(stop):
            found = probe(endpoint, stop)
        production = self.production_name(endpoint.profile, found)
        return ConnectionReport(endpoint.profile, found, missing_rights(found), production)

    def _saved(self, profile: Profile) -> Profile | None:
        route = (profile.name, profile.options, profile.ssh_tunnel)
        return next((p for p in self.all() if (p.name, p.options, p.ssh_tunnel) == route), None)

    def _keep(self, profile: Profile, password: str | None) -> list[str]:
        """Put a saved profile's password away, and record where it went."""
        if not password or profile.password_source is PasswordSource.COMMAND:
            return []
        if profile.password_source is PasswordSource.ASK:
            self._secrets.remember(profile, password)
            return []
        if self._secrets.store(profile, password):
            source = PasswordSource.KEYRING
        else:
            source = PasswordSource.LIBPQ if _is_filed(profile, password) else PasswordSource.ASK
        self._store.save(replace(profile, password_source=source), replacing=profile.name)
        return [NO_KEYRING] if source is PasswordSource.ASK else []

    def _judged(self, found: Sequence[tuple[Profile, str | None]]) -> list[ListedServer]:
        saved = self.all()
        taken, sandboxes = {profile.name for profile in saved}, self._sandboxes()
        labels = {profile.name: profile.label for profile in saved}
        # A saved server stays known after its TLS settings were edited; within one file,
        # entries that differ in any option are there for a reason.
        known: dict[object, str] = {identity.login(profile): profile.name for profile in saved}
        candidates = []
        for profile, password in found:
            exactly = (profile.ssh_tunnel, frozenset(profile.options.items()))
            twin = known.get(identity.login(profile)) or known.get(exactly)
            name = twin or _free_name(profile.name, taken, sandboxes)
            label = labels.setdefault(name, profile.label)
            profile = checked(replace(profile, name=name, label=label))
            taken.add(profile.name)
            known[exactly] = profile.name
            candidates.append(ListedServer(profile, password, known=bool(twin)))
        return candidates


def proposed_name(options: Mapping[str, str], in_use: Collection[str]) -> str:
    """A name for a new server: its database's if that is telling and free, or else its address."""
    database = options.get("dbname", "").strip()
    taken = {"postgres", *(name.lower() for name in in_use)}
    if re.fullmatch(r"[\w.-]+", database) and database.lower() not in taken:
        return database
    return free_name(conninfo.describe(options), in_use)


def _free_name(wanted: str, taken: set[str], sandboxes: set[str]) -> str:
    # No sandbox's name has a space, so only `wanted` itself can clash, and not `wanted (2)`.
    return free_name(wanted, taken | {wanted} if wanted.lower() in sandboxes else taken)


def _is_filed(profile: Profile, password: str) -> bool:
    with suppress(InputError):
        return defaults.filed_password(defaults.resolve(profile.options)) == password
    return False
