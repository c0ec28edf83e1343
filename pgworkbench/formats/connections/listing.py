"""What a connection file holds, gathered entry by entry."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.formats.connections.labels import guess_label
from pgworkbench.servers import conninfo
from pgworkbench.servers.profiles import NOT_IN_A_NAME
from pgworkbench.servers.ssh import check_destination

MAX_SERVERS = 2000


@dataclass(frozen=True)
class Found:
    """A server from a connection file, with its password if the file has one."""

    profile: Profile
    password: str | None = field(default=None, repr=False)


class Listing:
    """The servers of one file in its order, and notices of what was left out."""

    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.servers: list[Found] = []
        self.notices: list[str] = []
        self._line = 0

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """Attribute the block's errors and notices to this line."""
        self._line = line
        try:
            yield
        except InputError as error:
            raise self.broken(line, error.message, error.hint) from None

    def broken(self, line: int, message: str, hint: str = "") -> InputError:
        """An error that names the file and the line, for the caller to raise."""
        return InputError(f"{self.file_name}, line {line}: {message}", hint)

    def notice(self, text: str) -> None:
        self.notices.append(f"Line {self._line}: {text}")

    def parse(self, text: str) -> dict[str, str]:
        """A connection string's values, with its password among them."""
        options, password, notices = conninfo.parse(text)
        for notice in notices:
            self.notice(notice)
        return options | ({"password": password} if password else {})

    def add(
        self, values: Mapping[str, str], *, name: str = "", group: str = "", tunnel: str = ""
    ) -> None:
        """Add a server from `values`, keyed by libpq's keywords. `group` only affects the label."""
        if len(self.servers) >= MAX_SERVERS:
            raise InputError(f"The limit is {MAX_SERVERS:,} servers in a file.", "Split it.")
        options, password, notices = conninfo.clean(values)
        for notice in notices:
            self.notice(notice)
        if tunnel:
            check_destination(tunnel)
        profile = Profile(
            name=self._usable(name) or conninfo.describe(options),
            options=options,
            label=guess_label(options, name, group),
            ssh_tunnel=tunnel,
        )
        self.servers.append(Found(profile, password))

    def _usable(self, name: str) -> str:
        """The name without control characters, so that one odd name does not fail a whole file."""
        name = re.sub(r"[ \t\r\n\xa0]+", " ", name)
        if NOT_IN_A_NAME.search(name):
            self.notice("Left out the control characters in the server's name.")
        return NOT_IN_A_NAME.sub("", name).strip()


def significant_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    lines = enumerate(text.split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip() and not line.lstrip().startswith("#")]
