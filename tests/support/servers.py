"""Saved servers in tests: an endpoint for a test database, and a keyring that lives in memory."""

import pytest

from pgworkbench.domain.records.servers import Profile
from pgworkbench.servers.endpoint import Endpoint


def endpoint_for(database, options=None, **fields):
    """`database` has `options` and `password`; `fields` are those of the profile."""
    profile = Profile(name="db", options=database.options | (options or {}), **fields)
    return Endpoint(profile, database.password)


def save_server(bench, database, name="shop", **fields):
    """Its password is remembered for as long as `bench` lives."""
    bench.servers.add(Profile(name=name, options=database.options, **fields), database.password)
    return name


@pytest.fixture
def memory_keyring():
    """In place of the system's. Its `entries` map (service, name) to a password."""
    import keyring
    from keyring.backend import KeyringBackend

    class Memory(KeyringBackend):
        priority = 1
        viable = False  # Keeps it out of keyring's own choice.

        def get_password(self, service, username):
            return self.entries.get((service, username))

        def set_password(self, service, username, password):
            self.entries[service, username] = password

        def delete_password(self, service, username):
            del self.entries[service, username]

    before, memory = keyring.get_keyring(), Memory()
    memory.entries = {}
    keyring.set_keyring(memory)
    yield memory
    keyring.set_keyring(before)
