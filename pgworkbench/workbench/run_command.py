"""A request as a `pgworkbench run` command for a shell."""

import shlex
from collections.abc import Sequence
from typing import Any

from pgworkbench.domain.experiment.params import Param, Values
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.experiment.sql_kinds import saved_reference
from pgworkbench.domain.workload.saved import PARAMETER


def run_command(
    subject: str, request: Request, values: Values, params: Sequence[Param[Any]]
) -> str:
    """The command that runs `subject`, an experiment's id or file, with `--set` for `params`."""
    words = ["pgworkbench", "run", subject]
    for target in request.targets:
        apart = not target.name.startswith("-")
        words += [f"--{target.kind}", target.name] if apart else [f"--{target.kind}={target.name}"]
    words += ["--size", request.size] if request.size is not Size.STANDARD else []
    for param in params:
        if saved := saved_reference(values.dumped(param) if param.name == PARAMETER else None):
            name, worst, only = saved
            words += [f"--workload={name}"] if name.startswith("-") else ["--workload", name]
            words += ["--worst", str(worst)] if worst else []
            words += [f"--only={only}"] if only else []
        else:
            words += ["--set", f"{param.name}={param.kind.text(values[param])}"]
    return shlex.join(words)
