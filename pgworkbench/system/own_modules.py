"""Starting one of the app's own modules as a process."""

import os
import sys
from importlib import import_module
from pathlib import Path

from pgworkbench.system.platforms import PLATFORM

# A frozen app has no interpreter to start, so it starts itself with this.
RUN_MODULE = "--run-module"


def own_module(module: str, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The argv and environment that run `main()` of one of our modules in a new process."""
    program, env = PLATFORM.interpreter()
    if getattr(sys, "frozen", False):
        env |= {k: v for k, v in os.environ.items() if k.startswith(("LD_", "_PYI_"))}
        return [program, RUN_MODULE, module, *arguments], env
    root = str(Path(__file__).resolve().parents[2])
    code = f"import sys; sys.path.append({root!r}); from {__name__} import enter; enter({module!r})"
    return [program, "-P", "-c", code, *arguments], env


def enter(module: str) -> None:
    """Be the process that `own_module` describes."""
    PLATFORM.prepare_own_module()
    import_module(module).main()
