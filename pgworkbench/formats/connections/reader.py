"""Read a connection file of any kind, told by its content."""

import re
from collections.abc import Callable
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.connections import dbeaver, dotenv, libpq_files, pgadmin, terraform
from pgworkbench.formats.connections.document import JsonFile
from pgworkbench.formats.connections.listing import Listing, significant_lines
from pgworkbench.servers.conninfo import keywords
from pgworkbench.system.text_files import read_text

LIMIT = 2 * 1024**2
_MOST_LINES = 20_000
_KINDS = (
    "It can hold connection strings, URIs or JDBC URLs, or be a pg_service.conf, a .pgpass, "
    "a .env file, pgAdmin's servers.json, DBeaver's data-sources.json or `terraform output -json`."
)


def read_connections(path: Path) -> Listing:
    """Every PostgreSQL server in the file, or an InputError that names the line at fault."""
    return parse_connections(read_text(path, LIMIT), path.name)


def parse_connections(text: str, file_name: str) -> Listing:
    listing = Listing(file_name)
    # Copied from a wiki or a chat, a file may keep its Markdown fence or a // comment.
    text = re.sub(r"(?m)^[ \t]*(```\w*[ \t]*|// .*)$", "", text.rstrip("\x1a"))
    text = _without_title(text, listing)
    if lines := significant_lines(text):
        read = _reader(lines)
        if read is None:
            raise listing.broken(lines[0][0], "This is not a connection file.", _KINDS)
        if read is not _read_json and len(lines) > _MOST_LINES:
            raise InputError(
                f"{file_name} is past the limit of {_MOST_LINES:,} lines.", "Split it."
            )
        read(text, listing)
    if not listing.servers:
        skipped = " ".join(listing.notices[:3])
        raise InputError(f"{file_name} names no PostgreSQL server. {skipped}".strip(), _KINDS)
    return listing


def _reader(lines: list[tuple[int, str]]) -> Callable[[str, Listing], None] | None:
    texts = [line.strip() for _, line in lines]
    if texts[0].startswith("{"):
        return _read_json
    if any(re.fullmatch(r"\[[^\]]*\](\s*#.*)?", line) for line in texts) or texts[0][0] == "[":
        return libpq_files.read_services
    names = [found[1] for line in texts if (found := dotenv.ASSIGNMENT.match(line))]
    if any(name not in keywords() for name in names):
        return dotenv.read
    if names or any(libpq_files.is_url(line) for line in texts):
        return libpq_files.read_strings
    if any(line.count(":") >= 3 for line in texts):
        return libpq_files.read_passwords
    return None


def _read_json(text: str, listing: Listing) -> None:
    document = JsonFile(text, listing)
    if "servers" in document.root and "value" not in document.root.table("servers"):
        pgadmin.read(document, listing)
    elif "connections" in document.root and "value" not in document.root.table("connections"):
        dbeaver.read(document, listing)
    else:
        terraform.read(document, listing)


def _without_title(text: str, listing: Listing) -> str:
    """Blank a first line of plain words, such as a heading or the command that made the file."""
    title = re.match(r"\s*+([^\W\d_]|[$>] )(?=.* )[^\n=:{\[@]*+:?[ \t]*+\n(?=\s*+\S)", text)
    if not title or title[0].lstrip().startswith(("export ", "set ")):
        return text
    with listing.at(title[0].count("\n")):
        listing.notice("Skipped the title.")
    return "\n" * title[0].count("\n") + text[title.end() :]
