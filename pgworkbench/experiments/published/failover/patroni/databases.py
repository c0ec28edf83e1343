"""The database members of a cluster, each a real Patroni with its PostgreSQL."""

import json
import threading
from pathlib import Path

from pgworkbench.experiments.published.failover.layout import Layout
from pgworkbench.experiments.published.failover.patroni.etcd import Etcd
from pgworkbench.experiments.published.failover.patroni.process_group import ProcessGroup
from pgworkbench.sandboxes.cluster import LOOPBACK, SUPERUSER

_LOOP_WAIT = 2
_FIRST = "db1"


class Databases:
    """Configures and starts a cluster's Patroni members, and can ask them for a switchover."""

    def __init__(self, group: ProcessGroup, layout: Layout, bin_folder: Path, etcd: Etcd) -> None:
        self._group, self._layout, self._bin, self._etcd = group, layout, bin_folder, etcd
        self.sites = {name: site for name, site in layout.sites.items() if name.startswith("db")}
        self.ports = {name: group.port() for name in self.sites}
        self._rest = {name: group.port() for name in self.sites}
        # libpq's keywords for every client, so that only a member is ever sent the password.
        self.tls = {"sslmode": "verify-ca", "sslrootcert": group.certificate}

    def start(self) -> None:
        group, (first, *others) = self._group, self.sites
        self._launch(first)
        group.wait_for(
            "Patroni", [first], lambda: group.ask(self._rest[first], "/primary")[0] == 200
        )
        for name in others:
            self._launch(name)
        group.wait_for("Replication", [*others, first], lambda: self._replicating(len(others)))

    def switch_over(self) -> None:
        """Ask Patroni for a switchover, without waiting for it."""
        # On a thread, since Patroni answers only once it is done.
        request = (self._rest[_FIRST], "/switchover", {"leader": _FIRST})
        patient = {"patience": 60}
        threading.Thread(target=self._group.ask, args=request, kwargs=patient, daemon=True).start()

    def _replicating(self, count: int) -> bool:
        members = self._group.ask(self._rest[_FIRST], "/cluster", patience=2)[1].get("members", [])
        roles = [member["role"] for member in members if member["state"] == "streaming"]
        return len(roles) == count and ("sync_standby" in roles or not self._layout.synchronous)

    def _launch(self, name: str) -> None:
        # JSON is YAML too.
        file = self._group.write(f"{name}.yml", json.dumps(self._configuration(name)))
        self._group.start(name, "python", ["-I", "-m", "patroni", file])

    def _addresses(self, name: str, port: int) -> dict[str, str]:
        """Patroni's `listen` and `connect_address` for one port of a member."""
        # The first member is alone in its site: all that others send it crosses the link.
        reached = self._group.relay(port) if self._layout.link and name == _FIRST else port
        return {"listen": f"{LOOPBACK}:{port}", "connect_address": f"{LOOPBACK}:{reached}"}

    def _configuration(self, name: str) -> dict[str, object]:
        group, layout = self._group, self._layout
        login = {"password": group.password, **self.tls}
        identity = {"certfile": group.certificate, "keyfile": group.key}
        return {
            "scope": "pgworkbench",
            "name": name,
            "restapi": {
                **self._addresses(name, self._rest[name]),
                **identity,
                "cafile": group.certificate,
                "verify_client": "required",
            },
            # How one Patroni asks another.
            "ctl": {**identity, "cacert": group.certificate},
            "etcd3": {
                "hosts": self._etcd.hosts_for(self.sites[name]),
                # Or else Patroni would learn etcd's own addresses, and go round a cut link.
                "use_proxies": True,
                "protocol": "https",
                "cacert": group.certificate,
                "cert": group.certificate,
                "key": group.key,
            },
            "bootstrap": {
                "dcs": {
                    "ttl": layout.ttl,
                    "loop_wait": _LOOP_WAIT,
                    "retry_timeout": layout.ttl // 3,
                    "synchronous_mode": layout.synchronous,
                },
                "initdb": [{"encoding": "UTF8"}, {"locale": "C"}],
            },
            "postgresql": {
                **self._addresses(name, self.ports[name]),
                "data_dir": str(group.folder / name),
                "bin_dir": str(self._bin),
                "pgpass": str(group.folder / f"{name}.pgpass"),
                "authentication": {
                    "superuser": {"username": SUPERUSER, **login},
                    "replication": {"username": "replicator", **login},
                },
                "basebackup": [{"checkpoint": "fast"}, "no-sync"],
                "parameters": {
                    "unix_socket_directories": "",
                    "shared_buffers": "32MB",
                    "ssl": "on",
                    "ssl_cert_file": group.certificate,
                    "ssl_key_file": group.key,
                },
                "pg_hba": [
                    f"hostssl {kind} all {LOOPBACK}/32 md5" for kind in ("all", "replication")
                ],
            },
            "watchdog": {"mode": "off"},
        }
