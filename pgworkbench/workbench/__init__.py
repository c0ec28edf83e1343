"""The use cases, and the public Python API. docs/command-line.md lists what is promised."""

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Target
from pgworkbench.workbench.bench import Workbench

__all__ = ["InputError", "Request", "Size", "Target", "Workbench", "WorkbenchError"]
