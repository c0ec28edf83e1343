"""The etcd of a cluster. Its members talk through sockets; only Patroni needs a port."""

from functools import partial

from pgworkbench.experiments.published.failover.layout import Layout
from pgworkbench.experiments.published.failover.patroni.process_group import ProcessGroup
from pgworkbench.sandboxes.cluster import LOOPBACK

_DISCOVERY = "/v2/keys/discovery/pgworkbench"
# etcd wants the name of a socket to look like host:port. These stand in for the port.
_CLIENT, _PEER, _RELAY = 1, 2, 3


def _url(socket: str) -> str:
    return f"unix://{socket}"


class Etcd:
    """Starts a cluster's etcd members, and reports their state."""

    def __init__(self, group: ProcessGroup, layout: Layout) -> None:
        self._group, self._layout = group, layout
        self.sites = {name: site for name, site in layout.sites.items() if name.startswith("etcd")}
        self._clients = {name: group.port() for name in self.sites}
        way_in = _RELAY if layout.link else _PEER
        self._advertised = {name: f"{name}:{way_in}" for name in self.sites}
        if layout.link:
            for name, socket in self._advertised.items():
                group.relay_socket(socket, f"{name}:{_PEER}", partial(self._from_afar, name))

    def start(self) -> None:
        group, names = self._group, list(self.sites)
        members = ",".join(f"{name}={_url(socket)}" for name, socket in self._advertised.items())
        bootstrap = self._discovery() if self._layout.discovery else f"--initial-cluster={members}"
        tls = [f"--cert-file={group.certificate}", f"--key-file={group.key}"]
        tls += [f"--trusted-ca-file={group.certificate}", "--client-cert-auth"]
        for name in names:
            client_url = f"https://{LOOPBACK}:{self._clients[name]}"
            self._launch(name, client_url, self._advertised[name], bootstrap, *tls)
        group.wait_for("etcd", names, lambda: all(self.state(name) == "healthy" for name in names))
        if self._layout.discovery:
            group.kill(["discovery"])

    def state(self, name: str) -> str:
        if not self._group.is_running(name):
            return "down"
        # Unlike /health, this answers at once where there is no quorum.
        status = self._group.ask(self._clients[name], "/v3/maintenance/status", {})[1]
        return "healthy" if status.get("leader") else "no quorum"

    def hosts_for(self, site: str) -> list[str]:
        """The addresses at which a Patroni in that site reaches the members, the nearest first."""
        nearest_first = sorted(self.sites, key=lambda name: self.sites[name] != site)
        ports = (
            self._group.relay(self._clients[name])
            if self._apart(site, name)
            else self._clients[name]
            for name in nearest_first
        )
        return [f"{LOOPBACK}:{port}" for port in ports]

    def _apart(self, site: str, name: str) -> bool:
        return {site, self.sites[name]} == set(self._layout.link or ())

    def _from_afar(self, receiver: str, request: bytes) -> bool:
        """Whether a request to `receiver` comes from across the link."""
        # A socket does not tell who calls, but each member gives its own address in a header.
        far = (
            socket
            for name, socket in self._advertised.items()
            if self._apart(self.sites[receiver], name)
        )
        return any(f"x-peerurls: {_url(socket)}\r".encode() in request.lower() for socket in far)

    def _discovery(self) -> str:
        """Start a discovery service, and return the argument that leads a member to it."""
        group, client, peer = self._group, f"discovery:{_CLIENT}", f"discovery:{_PEER}"
        alone = f"--initial-cluster=discovery={_url(peer)}"
        self._launch("discovery", _url(client), peer, alone, "--enable-v2")
        size = f"{_DISCOVERY}/_config/size?value={len(self.sites)}"
        group.wait_for(
            "Discovery",
            ["discovery"],
            lambda: group.ask(group.sockets / client, size, {}, method="PUT")[0] in (200, 201),
        )
        return f"--discovery={_url(client)}{_DISCOVERY}"

    def _launch(self, name: str, client_url: str, advertised: str, *more: str) -> None:
        arguments = [
            f"--name={name}",
            f"--data-dir={self._group.folder / name}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={_url(f'{name}:{_PEER}')}",
            f"--initial-advertise-peer-urls={_url(advertised)}",
        ]
        self._group.start(name, "etcd", [*arguments, *more])
