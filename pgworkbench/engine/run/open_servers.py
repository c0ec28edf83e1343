"""The servers that a run has open: checking each, and leaving it clean."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing

from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.needs import Severity
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import SERVER
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.data.analyzing import Analyzer
from pgworkbench.engine.data.loader import CommonWorkload
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.preflight.checks import Preflight
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.run.server_run import ServerRun
from pgworkbench.engine.target.opener import ServerOpener
from pgworkbench.engine.target.program_finder import ProgramFinder
from pgworkbench.engine.target.server import application_name

# The code of the warning that a change is still to be undone.
CLEANUP_PENDING = "cleanup-pending"


class OpenServers:
    """The servers of one run, and what they share.

    `confirmed` holds the names of production servers that the user has typed.
    """

    def __init__(
        self,
        plan: Plan,
        resources: Resources,
        run_uid: str,
        confirmed: Collection[str],
        recorder: Recorder,
        stop: Stop,
    ) -> None:
        self._plan, self._confirmed, self._recorder = plan, confirmed, recorder
        self._spool_parent, progress = resources.sandbox_folder, recorder.unestimated_step
        self._programs = ProgramFinder(resources.builds, plan, progress, stop)
        find_program, name = self._programs.newest, application_name(run_uid)
        self._opener = ServerOpener(plan, resources, run_uid, find_program, progress, stop)
        self._sources = Sources(resources.endpoint, find_program, name, self._spool_parent, stop)
        self._preflight = Preflight(plan, resources.library.journal, self._programs, self._sources)
        self._analyzer = Analyzer(plan, recorder)
        self.workload = CommonWorkload()
        self._stacks: dict[str, ExitStack] = {}
        self.by_name: dict[str, ServerRun] = {}

    def machines(self) -> set[str]:
        """The machines that the plan's servers run on."""
        return {self._opener.machine_of(target) for target in self._plan.targets.values()}

    def check_sources(self) -> None:
        """Raise InputError if data would be copied from an unconfirmed production server."""
        self._require_typed(self._opener.production_sources())

    def enter(self, name: str, target: Target) -> None:
        """Open a server. Raise InputError unless the run can go ahead there."""
        stack = self._stacks[name] = ExitStack()
        # First in and so last out: a sandbox's tablespaces must outlast it.
        folders = stack.enter_context(ExitStack())
        server = stack.enter_context(self._opener.open(name, target))
        readiness = self._preflight.check(server, reviewed=True)
        if readiness.blocker:
            raise readiness.blocker
        self._require_typed([readiness.production] if readiness.production else [])
        for found in readiness.findings:
            text = f"{name}: {found.message} {found.fix}".strip()
            self._recorder.log("info" if found.severity is Severity.NOTE else "warning", text)
            if found.code:
                self._recorder.notices.append(Notice(found.code, f"{name}: {found.message}"))
        self.by_name[name] = ServerRun(
            self._plan,
            server,
            readiness,
            sources=self._sources,
            analyzer=self._analyzer,
            workload=self.workload,
            programs=self._programs,
            spool_parent=self._spool_parent,
            folders=folders,
            recorder=self._recorder,
        )

    def of(self, case: CaseSpec) -> ServerRun:
        return self.by_name[str(case.levels[SERVER])]

    def leave(self, names: Iterable[str]) -> None:
        """Undo every change to these servers, and close them.

        What cannot be undone becomes a warning.
        """
        for name in names:
            with self._stacks.pop(name):
                entered = self.by_name.pop(name, None)
                problems = entered.server.undo_log.undo_all() if entered else []
                for problem in problems:
                    text = f"{name}: {problem.message} `pgworkbench cleanup` will try again."
                    self._recorder.warn(CLEANUP_PENDING, text, problem)

    def close(self) -> None:
        """Leave every server, and remove the files that were copied."""
        with closing(self._sources):
            self.leave(list(self._stacks))

    def explain(self, error: WorkbenchError) -> WorkbenchError:
        """Add what the servers know about a lost connection."""
        more = " ".join(filter(None, (each.server.why_lost() for each in self.by_name.values())))
        return WorkbenchError(f"{error.message} {more}".strip(), error.hint, cause=error)

    def _require_typed(self, production: Iterable[str]) -> None:
        if untyped := sorted(set(production) - set(self._confirmed)):
            raise InputError(
                f"{untyped[0]} is a production server, and its name was not typed.",
                "Confirm it in the review step, or with --confirm NAME.",
            )
