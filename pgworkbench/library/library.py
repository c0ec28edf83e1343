"""The library of one home folder."""

from pathlib import Path

from pgworkbench.library.database import Database
from pgworkbench.library.journal import Journal
from pgworkbench.library.owners import Owners
from pgworkbench.library.profiles import Profiles
from pgworkbench.library.runs import RunStore
from pgworkbench.library.workloads import WorkloadStore

# In the home folder.
LIBRARY_FILE = "library.sqlite"
RUNNING_FOLDER = "running"
WORKLOADS_FOLDER = "workloads"


class Library:
    """The runs, saved servers, workloads and undo journal of one home folder."""

    def __init__(self, home: Path) -> None:
        self._database = Database(home / LIBRARY_FILE)
        self.path = self._database.path
        self.owners = Owners(home / RUNNING_FOLDER)
        self.runs = RunStore(self._database, self.owners)
        self.profiles = Profiles(self._database)
        self.workloads = WorkloadStore(self._database, home / WORKLOADS_FOLDER)
        self.journal = Journal(self._database, self.owners)

    def close(self) -> None:
        self._database.close()
