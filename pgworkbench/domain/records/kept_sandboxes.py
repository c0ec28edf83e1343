"""A kept sandbox, as its folder describes it."""

import msgspec


class KeptSandboxRecord(msgspec.Struct, frozen=True, kw_only=True):
    """What is saved about a kept sandbox. Its password is in a file of its own."""

    name: str
    version: str
    bin: str
    source: str
    # As at its creation. `KeptSandboxes.cluster` knows where it is now.
    folder: str
    port: int
    settings: dict[str, str]
