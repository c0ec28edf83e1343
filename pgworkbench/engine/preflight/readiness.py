"""The result of pre-flight on one server."""

from dataclasses import dataclass, field

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.records.runs import Levels
from pgworkbench.engine.planning.estimate import KnownSizes
from pgworkbench.engine.preflight.location import LocationChoice
from pgworkbench.engine.target.settings_applier import VariedSetting
from pgworkbench.measure.catalog.suggested_values import SuggestedValues


@dataclass(frozen=True, kw_only=True)
class Readiness:
    """One server's pre-flight result."""

    server: str
    findings: tuple[Finding, ...]
    version: str = ""
    sandbox: bool = False
    # The name that has to be typed, if it is a production server.
    production: str | None = None
    location_choice: LocationChoice | None = None
    known_sizes: KnownSizes = field(default_factory=KnownSizes)
    cases: tuple[Levels, ...] = ()
    varied_settings: dict[str, VariedSetting] = field(default_factory=dict)
    searched_settings: dict[str, VariedSetting] = field(default_factory=dict)
    # For the wizard: what each of its settings could be tried at.
    suggested_values: dict[str, SuggestedValues] = field(default_factory=dict)

    @property
    def location(self) -> DataLocation | None:
        return self.location_choice.location if self.location_choice else None

    @property
    def blocker(self) -> InputError | None:
        for found in self.findings:
            if found.severity is Severity.BLOCKS:
                message = (found.error or found).message
                return InputError(f"{self.server}: {message}", found.fix, cause=found.error)
        return None


def blocking(error: InputError) -> Finding:
    """Turn an error into a blocking finding.

    Its message has the error's detail, for the screen. `blocker` keeps that apart again.
    """
    return Finding(Severity.BLOCKS, error.explanation, error.hint, error=error)
