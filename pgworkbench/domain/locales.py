"""How a database stores, sorts and classifies text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pgworkbench.domain.sql import literal

_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[_-]([A-Z]{2}))?(?![A-Za-z])")
_PROVIDERS_SINCE = 15


@dataclass(frozen=True)
class Locale:
    """A database's encoding, collation and character classes."""

    encoding: str = "UTF8"
    # The operating system's names.
    collate: str = "C"
    ctype: str = "C"
    # libc, icu or builtin. The last two sort by a `name` of their own.
    provider: str = "libc"
    name: str = ""
    icu_rules: str = ""

    def __str__(self) -> str:
        return self.collate if self.provider == "libc" else f"{self.name} ({self.provider})"

    @property
    def sorts_as_bytes(self) -> bool:
        """Whether it is C, where a plain B-tree serves LIKE 'abc%'."""
        return (self.name or self.collate) in ("C", "POSIX")

    def options(self, major: int) -> str:
        """The options of CREATE DATABASE that give this locale, on that major version."""
        given = {"ENCODING": self.encoding, "LC_COLLATE": self.collate, "LC_CTYPE": self.ctype}
        if major >= _PROVIDERS_SINCE or self.provider != "libc":
            given["LOCALE_PROVIDER"] = self.provider
        given |= {f"{self.provider.upper()}_LOCALE": self.name, "ICU_RULES": self.icu_rules}
        return " ".join(f"{key} {literal(value)}" for key, value in given.items() if value)

    def nearest(self, *, with_icu: bool) -> Iterator["Locale"]:
        """This locale, and then those that can stand in for it on a server that lacks it."""
        yield self
        if self.provider != "libc":
            yield from (replace(self, collate=each, ctype=each) for each in ("C.UTF-8", "C"))
        if not self.sorts_as_bytes:
            language = _LANGUAGE.match(self.name or self.collate)
            if with_icu and language:
                tag = "-".join(filter(None, language.groups()))
                yield from (Locale(self.encoding, c, c, "icu", tag) for c in ("C.UTF-8", "C"))
            yield from (Locale(self.encoding, c, c) for c in ("C.UTF-8", "en_US.UTF-8"))
        yield Locale(self.encoding)


def locale_named(name: str) -> Locale:
    """The locale for a name such as `en_US.UTF-8`, `icu:de-DE` or `builtin:C.UTF-8`."""
    provider, _, own = name.rpartition(":")
    if provider.lower() in ("icu", "builtin"):
        return Locale(collate="C.UTF-8", ctype="C.UTF-8", provider=provider.lower(), name=own)
    return Locale(collate=name, ctype=name)
