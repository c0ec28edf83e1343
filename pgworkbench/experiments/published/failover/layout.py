"""The members of a Patroni cluster, and where they stand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The sites of a cluster's members, and its options.

    Members are named db1, db2, … and etcd1, etcd2, …, and each has a site. db1 leads at first.
    """

    database_sites: tuple[str, ...]
    etcd_sites: tuple[str, ...]
    synchronous: bool
    ttl: int
    discovery: bool = False
    # Two sites whose link can be cut. Their traffic then goes through relays of ours.
    link: tuple[str, str] | None = None

    @property
    def sites(self) -> dict[str, str]:
        """The site of each member, by name."""
        kinds = {"db": self.database_sites, "etcd": self.etcd_sites}
        return {f"{kind}{n}": s for kind, each in kinds.items() for n, s in enumerate(each, 1)}

    def __str__(self) -> str:
        members = ", ".join(f"{name} in {site}" for name, site in self.sites.items())
        return (
            f"Start Patroni and etcd on this machine's loopback: {members}.\n"
            f"ttl {self.ttl}, synchronous_mode {'on' if self.synchronous else 'off'}, etcd from "
            f"{'discovery' if self.discovery else 'a static list'}.\n"
            "pgbench inserts rows through a multi-host connection string, and starts again "
            "whenever it loses its server."
        )


@dataclass(frozen=True)
class Member:
    """One member of a cluster, with its site and its state.

    A database is `primary`, `standby` or `down`; etcd is `healthy`, `no quorum` or `down`.
    """

    name: str
    site: str
    state: str
