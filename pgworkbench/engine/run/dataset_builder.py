"""Making the datasets of one server, and the parts that work on them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain.events import Preparing
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import DataStep, DryRun, Fill, TableSample
from pgworkbench.domain.experiment.declaration import evaluate
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.locales import Locale, locale_named
from pgworkbench.domain.records.runs import Level
from pgworkbench.domain.setting_traits import shapes_data
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.engine.data.analyzing import Analyzer
from pgworkbench.engine.data.copying import Copier
from pgworkbench.engine.data.dataset import Dataset, DatasetOptions
from pgworkbench.engine.data.driver_loader import DriverLoader
from pgworkbench.engine.data.inheriting import SettingsInheritor
from pgworkbench.engine.data.loader import CommonWorkload, Loader
from pgworkbench.engine.data.pgbench_loader import PgbenchLoader
from pgworkbench.engine.data.scratch_objects import ScratchObjects
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.data.steps import StepRunner
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.step_names import step_name
from pgworkbench.engine.preflight.readiness import Readiness
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.limits import Limits, guards
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.settings_applier import SettingsApplier
from pgworkbench.measure.catalog.database_traits import DatabaseTraits


@dataclass(frozen=True)
class CaseAccess:
    """The parts that work on one case's dataset: its sessions, its loader and its step runner."""

    sessions: CaseSessions
    loader: Loader
    steps: StepRunner


class DatasetBuilder:
    """Builds and holds the datasets on one server."""

    def __init__(
        self,
        plan: Plan,
        server: TargetServer,
        readiness: Readiness,
        *,
        settings: SettingsApplier,
        scratch: ScratchObjects,
        sources: Sources,
        analyzer: Analyzer,
        workload: CommonWorkload,
        limits: Limits,
        recorder: Recorder,
    ) -> None:
        assert readiness.location_choice, "The server has passed its pre-flight."
        self._plan, self._server, self._choice = plan, server, readiness.location_choice
        self._varied, self._settings = readiness.varied_settings, settings
        self._scratch, self._sources, self._analyzer = scratch, sources, analyzer
        self._workload, self._limits, self._recorder = workload, limits, recorder
        self._loads = [step for step in plan.all_steps() if isinstance(step, Load)]
        self._uses_driver = plan.uses_driver
        self._datasets: dict[tuple[Level, ...], Dataset] = {}

    def has_dataset(self, case: CaseSpec) -> bool:
        return self._plan.dataset_key(case.levels) in self._datasets

    def dataset(self, case: CaseSpec) -> Dataset:
        return self._datasets[self._plan.dataset_key(case.levels)]

    def build(
        self, sharing: Sequence[CaseSpec], trials: int, original: Dataset | None = None
    ) -> None:
        """Make the dataset that these cases share, for so many trials, or copy an `original`."""
        plan, server, first = self._plan, self._server, sharing[0]
        server.undo_log.own_sessions(server.application_name)
        options = DatasetOptions(
            choice=self._choice,
            writes=any(map(plan.writes, sharing)),
            # A search may come back for more, and a dry run uses the data as a trial does.
            trials=trials + 1 if plan.experiment.strategy or plan.measured(first) else trials,
            locale=self._locale(first),
            # Only some builds have ICU, and those that are compared must sort alike.
            may_use_icu=len(plan.targets) == 1,
            in_catalogs=plan.experiment.data.in_catalogs,
            keeps_statistics=evaluate(plan.experiment.data.keeps_statistics, first),
            original=original,
        )
        log_sql = partial(self._recorder.log, "sql", repeats="scratch")
        dataset = Dataset(server, options, partial(self._fill, first), log_sql)
        self._datasets[plan.dataset_key(first.levels)] = dataset
        self._limits.datasets.append(dataset)
        dataset.build()
        if differences := dataset.copy.differences:
            message = f"The copy is not like its source: {'; '.join(differences)}."
            self._recorder.warn("copy-differs", f"{server.name}: {message}")

    @contextmanager
    def access(
        self, case: CaseSpec, settings: Mapping[str, str], stop: Stop | None = None
    ) -> Iterator[CaseAccess]:
        """Work on a case's dataset with these session settings, until the block ends."""
        server, dataset, recorder = self._server, self.dataset(case), self._recorder
        with closing(CaseSessions(server, dataset, case, settings, recorder, stop)) as sessions:
            loader: Loader
            if self._uses_driver:
                loader = DriverLoader(server, dataset, sessions, self._workload, recorder)
            else:
                loader = PgbenchLoader(server, dataset, sessions, self._workload, self._loads)
            inheritor = self._inheritor(dataset)
            steps = StepRunner(
                server=server,
                dataset=dataset,
                sessions=sessions,
                loader=loader,
                copier=Copier(server, dataset, sessions, self._sources, inheritor, recorder),
                inheritor=inheritor,
                analyzer=self._analyzer,
                scratch=self._scratch,
                script_folder=self._plan.script_folder,
                recorder=recorder,
            )
            yield CaseAccess(sessions, loader, steps)

    @contextmanager
    def guarded(
        self,
        dataset: Dataset,
        add_point: Callable[[str, float], None] = lambda *_: None,
        stop: Stop | None = None,
    ) -> Iterator[None]:
        """Enforce the run's limits on what the block does to a dataset, outside any trial."""
        collectors = guards(self._limits)
        with Sampler(self._server, dataset, self._recorder, collectors, add_point, stop) as sampler:
            sampler.begin()
            yield
            sampler.after_step()

    def _inheritor(self, dataset: Dataset) -> SettingsInheritor:
        return SettingsInheritor(self._server, dataset, self._varied, self._recorder)

    def _own_traits(self) -> DatabaseTraits:
        return self._sources.database("", self._server.endpoint).traits

    def _locale(self, case: CaseSpec) -> Locale:
        """The locale that the user chose, else the source's, else that of the server's database."""
        plan = self._plan
        if chosen := plan.values.get(controls.LOCALE, ""):
            return locale_named(chosen)
        own = self._server.endpoint
        declared = self._sources.declared_locale(plan.data(case), plan.script_folder, own)
        return declared or self._own_traits().locale

    def _fill(self, case: CaseSpec, dataset: Dataset) -> None:
        steps, settings = list(self._plan.data(case)), self._plan.settings(case)
        in_session = self._settings.in_session(settings)
        shaping = {key: value for key, value in in_session.items() if shapes_data(key)}
        # When data is made again for a trial, that trial's settings are in force, and stay.
        will_try = not dataset.is_tried and any(isinstance(step, DryRun) for step in steps)
        if will_try and (self._server.sandbox or any(map(shapes_data, settings))):
            self._settings.apply(settings)
        with self.access(case, shaping) as access, self.guarded(dataset):
            if dataset.dbname and not (self._server.sandbox or _brings_settings(steps)):
                self._inheritor(dataset).from_database(self._own_traits(), with_path=False)
            names = tuple(map(step_name, steps))
            for done, step in enumerate(steps):
                self._recorder.emit(Preparing(names, done))
                self._recorder.estimator.reach(done / len(steps))
                # The workload is tried as it will run. Its work_mem is no concern of the set-up.
                access.sessions.own_settings = in_session if isinstance(step, DryRun) else shaping
                access.steps.run([step])


def _brings_settings(steps: Sequence[DataStep]) -> bool:
    """Whether a dataset's settings come with its data."""
    return any(isinstance(s, Fill) or (isinstance(s, TableSample) and s.server) for s in steps)
