"""Text that comes from the operating system."""

import re


def storable(text: str) -> str:
    """A file's name or an argument as text that can be stored: a stray byte is taken as Latin-1."""
    # Python keeps each byte that is not in the system's encoding as a lone surrogate.
    return re.sub("[\ud800-\udfff]", lambda stray: chr(ord(stray[0]) & 0xFF), text)
