"""Runs actionlint, from conda-forge. ./check runs this inside the virtual environment."""

import subprocess
import sys
from pathlib import Path

from pgworkbench.cli.output import tell
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.sandboxes.builds import Builds
from pgworkbench.system.paths import cache_folder

if __name__ == "__main__":
    try:
        programs = (
            Builds(cache_folder()).environment("actionlint", ["actionlint>=1.7.12", "shellcheck"])
            / "bin"
        )
    except WorkbenchError as error:
        tell(str(error))
        sys.exit(2)
    files = sorted(Path(".github", "workflows").glob("*.yml"))
    shellcheck = f"-shellcheck={programs / 'shellcheck'}"
    sys.exit(subprocess.call([programs / "actionlint", shellcheck, *files]))
