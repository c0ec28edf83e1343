"""What this machine's operating system cannot measure of a run."""

from collections.abc import Iterator, Sequence

from pgworkbench.domain.experiment.declaration import DeclaredStep
from pgworkbench.domain.experiment.needs import Finding, ServerFacts, Severity
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.work import Work

_CODE = "platform-limit"


def platform_findings(
    server: ServerFacts, steps: Sequence[DeclaredStep], *, makes_load: bool
) -> Iterator[Finding]:
    """The platform's limits that bear on these steps. `makes_load` is whether this machine does."""
    platform, is_here = server.platform, server.capabilities.local
    if is_here and not platform.has_procfs:
        yield Finding(
            Severity.NOTE,
            f"{platform.name} does not tell whether this machine swaps or is throttled, so the "
            "run cannot warn of that.",
        )
    peaks = (ProgramCall, Work) if is_here else (ProgramCall,)
    if not platform.keeps_peaks and any(isinstance(step, peaks) for step in steps):
        yield Finding(
            Severity.LACKS,
            f"On {platform.name}, peak memory is the largest of readings up to 50 ms apart, and "
            "can miss a spike.",
            code=_CODE,
        )
    if makes_load and not platform.has_fine_timers and any(map(_is_scheduled, steps)):
        yield Finding(
            Severity.LACKS,
            f"The timers of {platform.name} are coarse. Under a rate or in a replay, a transaction "
            "can start a millisecond or more late, which counts in its latency.",
            "For short statements, make the load on a Linux machine, with load_from.",
            code=_CODE,
        )


def _is_scheduled(step: DeclaredStep) -> bool:
    return isinstance(step, Load) and bool(step.rate or (step.replay and step.replay.speed))
