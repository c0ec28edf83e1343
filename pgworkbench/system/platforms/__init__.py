"""All that differs between Linux, macOS and Windows. `PLATFORM` is the one that we run on."""

import sys

from pgworkbench.system.platforms.interface import Platform

if sys.platform == "win32":
    from pgworkbench.system.platforms.windows import Windows as _ThisPlatform
elif sys.platform == "darwin":
    from pgworkbench.system.platforms.macos import MacOs as _ThisPlatform
else:
    from pgworkbench.system.platforms.linux import Linux as _ThisPlatform

PLATFORM: Platform = _ThisPlatform()
