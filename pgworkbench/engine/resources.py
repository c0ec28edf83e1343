"""What the engine borrows from the workbench."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.records.servers import Profile
from pgworkbench.library.library import Library
from pgworkbench.sandboxes.builds import Builds
from pgworkbench.servers.endpoint import Endpoint


@dataclass(frozen=True)
class Resources:
    """The library, the builds and the saved servers."""

    library: Library
    builds: Builds
    # By a saved server's name or a connection string.
    endpoint: Callable[[str], Endpoint]
    production_name: Callable[[Profile, Capabilities], str | None]
    sandbox_folder: Path | None = None
