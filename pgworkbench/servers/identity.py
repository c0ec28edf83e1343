"""Whether two profiles lead to the same server, however each is spelt."""

import socket
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ipaddress import ip_address

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.servers import defaults
from pgworkbench.servers.conninfo import is_socket_folder, split_hosts

_LOOK_UP_SECONDS = 2.0
_HERE = "localhost"


def same_server(profile: Profile, others: Sequence[Profile], system_id: str = "") -> Profile | None:
    """The first of `others` that shares a host and port with it, or its cluster's identifier.

    Given an identifier, those that have none yet are also compared by their IP addresses.
    """
    places = _places(profile)
    for other in others:
        if places & _places(other) or (system_id and other.system_id == system_id):
            return other
    if not system_id or profile.ssh_tunnel:
        return None
    ports = {port for _, port in places}
    unknown = [
        (other, {place for place in _places(other) if place[1] in ports})
        for other in others
        if not (other.system_id or other.ssh_tunnel)
    ]
    if not (hosts := {host for _, theirs in unknown for host, _ in theirs}):
        return None
    addresses = _look_up(hosts | {host for host, _ in places})

    def sockets(named: set[tuple[str, str]]) -> set[tuple[str, str]]:
        return {(address, port) for host, port in named for address in addresses.get(host, ())}

    return next((other for other, theirs in unknown if sockets(theirs) & sockets(places)), None)


def login(profile: Profile) -> tuple[str, ...]:
    """A key that is equal for profiles that name the same role, database and server."""
    options = profile.options
    hosts = [f"{h['host'].lower()} {h['hostaddr']} {h['port']}" for h in split_hosts(options)]
    named = (options.get(key, "") for key in ("service", "dbname", "user"))
    return (*named, profile.ssh_tunnel, *hosts)


def _places(profile: Profile) -> set[tuple[str, str]]:
    try:
        hosts = split_hosts(defaults.options_of(profile))
    except InputError:  # Its service is gone.
        hosts = split_hosts(profile.options) if "host" in profile.options else []
    # Through a tunnel, "localhost" is the far machine.
    here = profile.ssh_tunnel.removeprefix("ssh://").rpartition("@")[2].partition(":")[0]
    names = {
        (_plain(name), host["port"].lstrip("0"))
        for host in hosts
        for name in (host["host"] or host["hostaddr"], host["hostaddr"] or host["host"])
    }
    return {(_plain(here) if name == _HERE else name, port) for name, port in names}


def _plain(host: str) -> str:
    host = host.lower().removesuffix(".")
    if not host or is_socket_folder(host):
        return _HERE
    with suppress(ValueError):
        address = ip_address(host)
        return _HERE if address.is_loopback or address.is_unspecified else address.compressed
    return host


def _look_up(hosts: Iterable[str]) -> dict[str, set[str]]:
    """The IP addresses of each host that resolves in time."""
    # All at once and briefly: with the VPN down, each name would take many seconds.
    found: dict[str, set[str]] = {}

    def look(host: str) -> None:
        with suppress(OSError, UnicodeError):
            found[host] = {_plain(str(entry[4][0])) for entry in socket.getaddrinfo(host, None)}

    threads = [threading.Thread(target=look, args=(host,), daemon=True) for host in hosts]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + _LOOK_UP_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(found)
