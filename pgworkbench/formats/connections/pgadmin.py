"""pgAdmin's servers.json, of old and new versions. It holds no passwords."""

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.connections.document import JsonFile, JsonObject
from pgworkbench.formats.connections.listing import Listing
from pgworkbench.servers.ssh import join_destination

_RENAMED = {"maintenancedb": "dbname", "username": "user", "timeout": "connect_timeout"}
_SAME = (
    *("host", "hostaddr", "port", "service", "passfile"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl"),
)
_LEFT_OUT = {
    "passwordexeccommand": "the password command: an import never keeps a shell command",
    "role": "the role that pgAdmin switches to after connecting",
    "tunnelidentityfile": "the tunnel's key file: name it in your SSH config",
}
_STORAGE = "<STORAGE_DIR>"


def read(document: JsonFile, listing: Listing) -> None:
    for line, _, server in document.entries(document.root.table("servers")):
        with listing.at(line):
            values = _values(server, listing)
            if not any(values.get(key) for key in ("host", "hostaddr", "service")):
                raise InputError("The server has no Host, HostAddr or Service.")
            for key, what in _LEFT_OUT.items():
                if server.text(key):
                    listing.notice(f"Left out {what}.")
            tunnel = ""
            if server.is_on("usesshtunnel"):
                tunnel = join_destination(
                    *(server.text(f"tunnel{p}") for p in ("username", "host", "port"))
                )
            listing.add(values, name=server.text("name"), group=server.text("group"), tunnel=tunnel)


def _values(server: JsonObject, listing: Listing) -> dict[str, str]:
    values = {key: server.text(key) for key in _SAME}
    values |= {keyword: server.text(key) for key, keyword in _RENAMED.items()}
    parameters = server.table("connectionparameters")
    values |= {key.lower(): parameters.text(key.lower()) for key in parameters.raw}
    for key, value in values.items():
        if value.startswith(_STORAGE):
            values[key] = ""
            # Those under .postgresql stand for libpq's own defaults.
            if ".postgresql" not in value:
                listing.notice(f"Left out {key}, which is a file in pgAdmin's own storage.")
    return values
