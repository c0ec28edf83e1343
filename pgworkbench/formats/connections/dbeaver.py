"""DBeaver's data-sources.json. Its credentials are usually in another file, which is not read."""

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.connections.document import JsonFile, JsonObject
from pgworkbench.formats.connections.listing import Listing
from pgworkbench.servers.conninfo import from_jdbc
from pgworkbench.servers.ssh import join_destination

_TLS = {
    "sslmode": "sslmode",
    "ssl.ca.cert": "sslrootcert",
    "ssl.client.cert": "sslcert",
    "ssl.client.key": "sslkey",
}


def read(document: JsonFile, listing: Listing) -> None:
    for line, _, source in document.entries(document.root.table("connections")):
        with listing.at(line):
            if "postgres" not in source.text("provider").lower():
                listing.notice("Skipped a connection to another kind of database.")
                continue
            settings = source.table("configuration")
            if settings.table("events").raw:
                listing.notice("Left out its shell commands: an import never keeps one.")
            ssh = _handler(settings, "ssh_tunnel")
            listing.add(
                _values(settings, listing),
                name=source.text("name"),
                group=settings.text("type"),
                tunnel=join_destination(*map(ssh.text, ("user", "host", "port")))
                if ssh.raw
                else "",
            )


def _values(settings: JsonObject, listing: Listing) -> dict[str, str]:
    properties = settings.table("properties")
    values = from_jdbc((key, properties.text(key.lower())) for key in properties.raw)
    # Whichever way of describing the server is not in use may be stale.
    if settings.text("configurationtype").upper() == "URL" or not settings.text("host"):
        if not settings.text("url"):
            raise InputError("The connection has neither a host nor a URL.")
        values |= listing.parse(settings.text("url"))
    else:
        values |= {key: settings.text(key) for key in ("host", "port")}
        values["dbname"] = settings.text("database")
    values |= {key: settings.text(key) for key in ("user", "password") if settings.text(key)}
    tls = _handler(settings, "postgre_ssl")
    return values | {keyword: tls.text(key) for key, keyword in _TLS.items() if tls.text(key)}


def _handler(settings: JsonObject, name: str) -> JsonObject:
    handler = settings.table("handlers").table(name)
    if not handler.is_on("enabled"):
        return JsonObject({})
    return JsonObject({"user": handler.text("user")} | handler.table("properties").raw)
