"""Passwords: in the system's keyring, or in this process's memory. Never in a file of ours."""

from contextlib import suppress
from typing import TYPE_CHECKING

from pgworkbench.domain.records.servers import PasswordSource, Profile
from pgworkbench.servers.conninfo import describe

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_SERVICE = "pgworkbench"
# keyring's own bar for "recommended". The backends that write plain files rank below it.
_SAFE_PRIORITY = 1


class Secrets:
    """The passwords of saved servers, in memory and in the system's keyring.

    A keyring may be locked or gone at any call, and each backend fails in its own way, so its
    errors are ignored.
    """

    def __init__(self) -> None:
        self._remembered: dict[str, str] = {}

    def has_keyring(self) -> bool:
        return _keyring() is not None

    def get(self, profile: Profile) -> str | None:
        return self._remembered.get(_key(profile)) or self.stored(profile)

    def stored(self, profile: Profile) -> str | None:
        if profile.password_source is PasswordSource.KEYRING and (keyring := _keyring()):
            with suppress(Exception):
                return keyring.get_password(_SERVICE, _key(profile))
        return None

    def remember(self, profile: Profile, password: str) -> None:
        """Keep a password in memory until this process ends."""
        self._remembered[_key(profile)] = password

    def store(self, profile: Profile, password: str) -> bool:
        """Remember a password and save it in the keyring. Return whether the keyring took it."""
        self.remember(profile, password)
        if keyring := _keyring():
            with suppress(Exception):
                keyring.set_password(_SERVICE, _key(profile), password)
                return True
        return False

    def forget(self, profile: Profile) -> None:
        self._remembered.pop(_key(profile), None)
        if profile.password_source is PasswordSource.KEYRING and (keyring := _keyring()):
            with suppress(Exception):
                keyring.delete_password(_SERVICE, _key(profile))


def same_entry(one: Profile, other: Profile) -> bool:
    return _key(one) == _key(other)


def _key(profile: Profile) -> str:
    # Not the name alone: another home's "staging" must not be sent this one's password.
    return f"{profile.name} ({profile.options.get('user', '')}@{describe(profile.options)})"


def _keyring() -> "KeyringBackend | None":
    with suppress(Exception):
        import keyring

        chosen = keyring.get_keyring()
        # Where several are installed, keyring chains them, the unsafe ones included.
        backends: list[KeyringBackend] = getattr(chosen, "backends", [chosen])
        return next((b for b in backends if b.priority >= _SAFE_PRIORITY), None)
    return None
