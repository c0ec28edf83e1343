"""Importing the scripts in packaging/, which import each other by their bare names."""

import importlib
import sys
from pathlib import Path

_PACKAGING = Path(__file__).parents[2] / "packaging"


def importer_of(name, monkeypatch):
    """A fixture's body: it yields `import_module` for that folder, and forgets its modules."""
    monkeypatch.syspath_prepend(folder := _PACKAGING / name)
    yield importlib.import_module
    for module in folder.glob("[a-z]*.py"):
        sys.modules.pop(module.stem, None)
