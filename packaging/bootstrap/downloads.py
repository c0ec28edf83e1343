"""What the tests need from conda-forge. ./check runs this inside the virtual environment."""

import sys
from functools import partial

from pgworkbench.cli.output import progress_bar, tell
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.published.failover.patroni.programs import cluster_programs
from pgworkbench.sandboxes.builds import CONDA_FORGE, Builds
from pgworkbench.system.paths import cache_folder

# The list of builds: a version, then any extras.
BUILDS = ["11", "12", "13", "14", "15", "16", "17", "18"]
BUILDS += ["15.4", "15.5", "15.6", "15.7", "15.8", "17 postgis"]


def main() -> None:
    builds = Builds(cache_folder())
    with progress_bar() as progress:
        if sys.platform != "linux":
            builds.get("17", progress=progress)  # All that the portable tests need.
            return
        for version, *extras in map(str.split, BUILDS):
            builds.get(version, source=CONDA_FORGE, extras=tuple(extras), progress=progress)
        cluster_programs(partial(builds.environment, progress=progress), tell, Stop())


if __name__ == "__main__":
    try:
        main()
    except WorkbenchError as error:
        tell(str(error))
        sys.exit(2)
