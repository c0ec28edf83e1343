"""What an experiment's `measure` is handed, on a real server."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.needs import ServerFacts
from pgworkbench.domain.experiment.params import CaseSpec, Param
from pgworkbench.domain.experiment.programs import Programs
from pgworkbench.domain.experiment.trial import Backends, Examination, LiveDisplay, SandboxControl
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.sql import Verbatim
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load, LoadResult
from pgworkbench.domain.workload.session_events import Traces
from pgworkbench.domain.workload.work import Work, WorkResult
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.data.steps import StepRunner
from pgworkbench.engine.trial.beside import Beside
from pgworkbench.engine.trial.loads import LoadRunner
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.engine.trial.work import run_work
from pgworkbench.measure.session import PgSession


class TrialContext:
    """The `Trial` that an experiment measures with.

    It only passes each call on to the part that does the work.
    """

    def __init__(
        self,
        *,
        case: CaseSpec,
        server: ServerFacts,
        names: Mapping[str, str],
        sessions: CaseSessions,
        steps: StepRunner,
        loads: LoadRunner,
        beside: Beside,
        traces: Traces,
        examine: Callable[[Load], Examination],
        setting_origins: Callable[[], dict[str, SettingOrigin]],
        backends: Backends,
        programs: Programs,
        sandbox: SandboxControl | None,
        live: LiveDisplay,
        results: TrialResults,
        stop: Stop,
    ) -> None:
        self.case, self.server, self.names, self.stop = case, server, names, stop
        self.backends, self.programs, self.live = backends, programs, live
        self.traces, self._beside = traces, beside
        self._sessions, self._steps, self._loads, self._results = sessions, steps, loads, results
        self._examine, self._setting_origins, self._sandbox = examine, setting_origins, sandbox

    def __getitem__(self, param: Param[Any]) -> Any:
        return self.case[param]

    def setting_origins(self) -> dict[str, SettingOrigin]:
        return self._setting_origins()

    @property
    def db(self) -> PgSession:
        return self._sessions.db

    def connect(self, settings: Mapping[str, str] | None = None) -> PgSession:
        return self._sessions.connect(settings)

    def run(self, steps: Iterable[DataStep]) -> None:
        self._steps.run(steps)

    def extension(self, name: str, /) -> Verbatim | None:
        return self._steps.extension(name)

    def tables(self) -> list[str]:
        return self._sessions.tables()

    def run_load(self, load: Load) -> LoadResult:
        return self._loads.run(load)

    def work(self, work: Work) -> WorkResult:
        return run_work(work, self._beside)

    def examine(self, load: Load) -> Examination:
        return self._examine(load)

    @property
    def sandbox(self) -> SandboxControl:
        assert self._sandbox, "The experiment must declare the need `sandbox`."
        return self._sandbox

    def record(self, metric: Metric, value: float | None, part: str = "") -> None:
        self._results.record(metric, value, part)

    def record_load(self, result: LoadResult) -> None:
        self._results.record_load(result)

    def note(self, key: str, value: object) -> None:
        self._results.note(key, value)

    def warn(self, code: str, message: str) -> None:
        self._results.warn(code, message)
