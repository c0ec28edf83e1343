"""Text that comes from the operating system, or from a file."""

import re


def storable(text: str) -> str:
    """A file's name or an argument as text that can be stored: a stray byte is taken as Latin-1."""
    # Python keeps each byte that is not in the system's encoding as a lone surrogate.
    return re.sub("[\ud800-\udfff]", lambda stray: chr(ord(stray[0]) & 0xFF), text)


def with_own_newlines(text: str) -> str:
    """The text with its line endings as newlines. The first line decides what an ending is.

    In a file with other endings, a carriage return is part of a value, and stays.
    """
    first = re.search(r"\r\n|\r|\n", text)
    return text.replace(first[0], "\n") if first else text
