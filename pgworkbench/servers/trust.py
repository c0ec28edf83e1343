"""The files by which libpq judges a server's certificate."""

import re
import ssl
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pgworkbench.system.paths import cache_folder
from pgworkbench.system.platforms import PLATFORM

# Nothing else of a file leaves this machine: some also hold a private key.
_PUBLIC = re.compile(
    r"-----BEGIN ((?:TRUSTED |X509 )?CERTIFICATE|X509 CRL)-----[\sA-Za-z0-9+/=]+-----END \1-----"
)


def with_system_roots(options: dict[str, str]) -> dict[str, str]:
    """The options with the system's CA file in place of `sslrootcert=system`, for verify-full."""
    if (options.get("sslrootcert"), options.get("sslmode")) != ("system", "verify-full"):
        return options
    # `system` is unknown before libpq 16, and a bundled OpenSSL looks in its builder's folders.
    roots = ssl.get_default_verify_paths().cafile or PLATFORM.root_certificates(cache_folder())
    return options | {"sslrootcert": str(roots)} if roots else options


def authorities(options: Mapping[str, str]) -> str:
    """The root certificates, as PEM; empty if there are none."""
    return _public_parts([options.get("sslrootcert") or PLATFORM.libpq_folder() / "root.crt"])


def revocations(options: Mapping[str, str]) -> str:
    """The revocation lists of `sslcrl` and `sslcrldir` together, as PEM; empty if none."""
    files: list[str | Path] = []
    if options.get("sslcrl"):
        files.append(options["sslcrl"])
    if options.get("sslcrldir"):
        # OpenSSL reads only those that `openssl rehash` has named.
        files += sorted(Path(options["sslcrldir"]).glob("*.r[0-9]*"))
    return _public_parts(files or [PLATFORM.libpq_folder() / "root.crl"])


def _public_parts(files: Iterable[str | Path]) -> str:
    parts = []
    for file in files:
        with suppress(OSError):  # libpq, too, goes on without a file that it cannot read.
            text = Path(file).expanduser().read_text(encoding="latin-1")
            parts += [f"{block[0]}\n" for block in _PUBLIC.finditer(text)]
    return "".join(parts)
