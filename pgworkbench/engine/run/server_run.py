"""One server's part in a run."""

from contextlib import ExitStack
from pathlib import Path

from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain.experiment import controls
from pgworkbench.engine.data.analyzing import Analyzer
from pgworkbench.engine.data.loader import CommonWorkload
from pgworkbench.engine.data.scratch_objects import ScratchObjects
from pgworkbench.engine.planning.estimate import disk_limit, estimate_run
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.preflight.readiness import Readiness
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.dataset_builder import DatasetBuilder
from pgworkbench.engine.run.trial_runner import TrialRunner
from pgworkbench.engine.sampling.limits import Limits
from pgworkbench.engine.target.program_finder import ProgramFinder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.settings_applier import SettingsApplier


class ServerRun:
    """A server that has passed its pre-flight, with the parts that make its data and its trials."""

    def __init__(
        self,
        plan: Plan,
        server: TargetServer,
        readiness: Readiness,
        *,
        sources: Sources,
        analyzer: Analyzer,
        workload: CommonWorkload,
        programs: ProgramFinder,
        spool_parent: Path | None,
        folders: ExitStack,
        recorder: Recorder,
    ) -> None:
        self.server, self.cases = server, readiness.cases
        self.settings = SettingsApplier(
            server, readiness.varied_settings, readiness.searched_settings, recorder
        )
        self.limits = limits = Limits(
            disk_limit=disk_limit(plan),
            memory_limit=plan.values[controls.MAX_MEMORY],
            lag_limit=plan.values[controls.MAX_LAG],
            data_folder=server.data_folder(),
        )
        self.datasets = DatasetBuilder(
            plan,
            server,
            readiness,
            settings=self.settings,
            scratch=ScratchObjects(server, estimate_run(plan).disk, folders),
            sources=sources,
            analyzer=analyzer,
            workload=workload,
            limits=limits,
            recorder=recorder,
        )
        self.trials = TrialRunner(
            plan,
            server,
            settings=self.settings,
            datasets=self.datasets,
            limits=limits,
            programs=programs,
            spool_parent=spool_parent,
            recorder=recorder,
        )
