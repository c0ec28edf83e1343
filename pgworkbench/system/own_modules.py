"""Starting one of the app's own modules as a process."""

import os
import sys
from pathlib import Path


def own_module(module: str, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The argv and environment that run `main()` of one of our modules in a new process."""
    if getattr(sys, "frozen", False):
        library_path = {k: v for k, v in os.environ.items() if k.startswith(("LD_", "_PYI_"))}
        return [sys.executable, "--run-module", module, *arguments], library_path
    root = str(Path(__file__).resolve().parents[2])
    code = f"import sys; sys.path.append({root!r}); from {module} import main; main()"
    return [sys.executable, "-P", "-c", code, *arguments], {}
