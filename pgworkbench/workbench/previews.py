"""Looking at the user's SQL before a run: its tables, its placeholders, its rows and its errors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, PasswordNeeded, WorkbenchError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import DryRun
from pgworkbench.domain.experiment.declaration import DataLocation, psql_scripts
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.experiment.sql_kinds import Scripts, SqlText, Variants
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.runs import SERVER
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.preflight.review import Review, suggested_values
from pgworkbench.engine.run.server_run import ServerRun
from pgworkbench.engine.run.try_out import try_out, with_dry_run
from pgworkbench.engine.target.settings_applier import Scope
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.experiments.questions import noise_check
from pgworkbench.experiments.questions.replay import params as replay
from pgworkbench.experiments.shared import workload
from pgworkbench.loadgen.preview import ScriptPreview, preview_script
from pgworkbench.measure.catalog.suggested_values import SuggestedValues
from pgworkbench.measure.preview.placeholders import Placeholder, read_placeholders
from pgworkbench.measure.preview.tables import KnownTable, read_tables
from pgworkbench.measure.session import PgSession, Prefix, SessionOptions
from pgworkbench.sql.splitter import terminated
from pgworkbench.workbench import trust
from pgworkbench.workbench.experiments import Experiments
from pgworkbench.workbench.servers import Servers
from pgworkbench.workbench.values import unchecked_values

_APPLICATION = "pgworkbench preview"
# How long one statement may take: when the user asks for a try, and in the review's own.
TRY_SECONDS, _CHECK_SECONDS = 10, 2
# So many cases are rehearsed on each server.
_MOST_CASES = 8


@dataclass(frozen=True)
class SqlCheck:
    """What is known of whether a plan's SQL will run.

    A `fault` was met where the run will be. A `doubt` was met on other tables than the run's.
    """

    has_run: bool
    fault: WorkbenchError | None = None
    doubt: WorkbenchError | None = None


class Previews:
    """The use cases that help to write a workload. None of them changes the user's database.

    `server` is the name of a saved server, or a connection string.
    """

    def __init__(self, servers: Servers, experiments: Experiments) -> None:
        self._servers, self._experiments = servers, experiments

    def major_version(self, server: str, stop: Stop) -> int:
        with self._session(server, stop) as session:
            return session.connection.info.server_version // 10_000

    def tables(self, server: str, stop: Stop) -> list[KnownTable]:
        with self._session(server, stop) as session:
            return read_tables(session)

    def placeholders(
        self, server: str, texts: Sequence[str], stop: Stop
    ) -> dict[str, dict[str, Placeholder]]:
        """The placeholders of each script, by its text."""
        with self._session(server, stop) as session:
            return {text: read_placeholders(session, text) for text in texts}

    def suggested_values(self, target: Target, stop: Stop) -> dict[str, SuggestedValues]:
        """The values worth trying of each of a server's settings."""
        plan = self._experiments.plan(Request(noise_check.EXPERIMENT.id, targets=(target,)))
        return suggested_values(plan, self._experiments.resources(), stop)

    def try_on_server(self, server: str, script: Script, stop: Stop) -> ScriptPreview:
        """Try a script on a server's own tables, read-only. On production it is only planned."""
        with self._session(server, stop, TRY_SECONDS) as session:
            may_run = not self._servers.production_name(self._servers.resolve(server))
            return preview_script(session, script, pooled=session.is_pooled(), may_run=may_run)

    def try_on_scratch(
        self, request: Request, script: Script, ddl: str, stop: Stop, progress: ReportProgress
    ) -> ScriptPreview:
        """Make the request's data on its first server, run `ddl` on it, and try a script there."""
        data = {param.name for param in workload.DATA_PARAMS}
        values = {name: raw for name, raw in request.values.items() if name in data}
        values[workload.SCRIPTS.name] = Scripts().dump((script,))
        if ddl.strip():
            given = unchecked_values(find_experiment(request.experiment), request)
            setup = given[workload.SETUP].sql
            values[workload.SETUP.name] = f"{terminated(setup)}\n{ddl}" if setup else ddl
        alone = replace(request, experiment=noise_check.EXPERIMENT.id, values=values, source=None)
        plan = self._harmless(self._experiments.plan(alone))

        def look(server: ServerRun, case: CaseSpec) -> ScriptPreview:
            with server.datasets.access(case, {}) as access:
                return preview_script(access.sessions.db, script)

        first = plan.cases(next(iter(plan.targets)))[:1]
        return try_out(plan, first, self._experiments.resources(), stop, progress, look)[0]

    def check(self, review: Review, stop: Stop, *, reaches_servers: bool = True) -> SqlCheck:
        """Try a plan's workload on the tables that exist already. Nothing is copied for it."""
        plan = review.plan
        # Where the cases take turns, an error is one of the findings.
        if not _has_own_sql(plan) or plan.alternating_load:
            return SqlCheck(has_run=True)
        if plan.snapshot:
            # Its run leaves out what cannot run, and names it.
            return SqlCheck(has_run=False)
        steps = plan.all_steps()
        scripts = {repr(s): s for step in steps if isinstance(step, DryRun) for s in step.scripts}
        is_in_place = plan.values.get(workload.DATA, "scratch") != "scratch"
        source = plan.values.get(workload.FROM_SERVER, "")
        servers = [each.name for each in plan.targets.values()] if is_in_place else [source]
        # A stranger's SQL is run only when the user asks for it.
        if (
            plan.unconfirmed
            or plan.asks
            or review.blocker
            or not (reaches_servers and all(servers))
        ):
            return SqlCheck(has_run=False)
        is_as_in_the_run = is_in_place and not any(s.sql for x in steps for s in psql_scripts(x))
        # Ours take the place of a candidate's timeouts, and other scopes are for the run to set.
        varied = {k: v for each in review.servers for k, v in each.varied_settings.items()}
        tried = [k for k, v in varied.items() if v.scope is Scope.SESSION and "timeout" not in k]
        passes = [
            {name: value for name, value in plan.settings(case).items() if name in tried}
            for case in _covering(plan, next(iter(plan.targets)))
        ]
        try:
            has_run = [
                self._has_run(server, [*scripts.values()], settings, stop, not review.production)
                for server in servers
                for settings in (passes if is_in_place else [{}])
            ]
        except PasswordNeeded:
            raise
        except WorkbenchError as error:
            # A lock or a slow sample may be over by the time of the run.
            is_passing = error.sqlstate in (sqlstates.LOCK_NOT_AVAILABLE, sqlstates.QUERY_CANCELED)
            is_certain = is_as_in_the_run and error.place and not is_passing
            return SqlCheck(False, fault=error) if is_certain else SqlCheck(False, doubt=error)
        return SqlCheck(is_as_in_the_run and all(has_run) and len(tried) == len(varied))

    def rehearse(self, review: Review, stop: Stop, progress: ReportProgress = quiet) -> SqlCheck:
        """Make the data on each server, and give each candidate a trial of a second. Nothing stays.

        A setting for the whole of somebody's server is changed only by the run itself.
        """
        plan = _brief(self._harmless(review.plan))
        may_measure = all(
            each.sandbox or all(v.scope is Scope.SESSION for v in each.varied_settings.values())
            for each in review.servers
        )

        def look(server: ServerRun, case: CaseSpec) -> None:
            if plan.measured(case):
                with_dry_run(server, case)
            elif may_measure and (
                problem := server.trials.run(ScheduledTrial(0, 0), case, 0, 0)[1]
            ):
                raise problem

        is_whole = may_measure
        for each in review.servers:
            cases = _covering(plan, each.server)
            is_whole &= len(cases) <= _MOST_CASES
            try:
                resources = self._experiments.resources()
                try_out(plan, cases[:_MOST_CASES], resources, stop, progress, look)
            except WorkbenchError as error:
                if not error.place:
                    raise
                return SqlCheck(has_run=False, fault=error)
        return SqlCheck(has_run=is_whole)

    def _has_run(
        self,
        server: str,
        scripts: Sequence[Script],
        settings: Mapping[str, str],
        stop: Stop,
        may_run: bool,
    ) -> bool:
        with self._session(server, stop, settings=settings) as session:
            pooled = session.is_pooled()
            previews = [
                preview_script(session, script, pooled=pooled, may_run=may_run)
                for script in scripts
                if script.sql
            ]
        return len(previews) == len(scripts) and all(each.has_run for each in previews)

    def _harmless(self, plan: Plan) -> Plan:
        if plan.asks:
            raise trust.refusal(plan.asks)
        if plan.location is DataLocation.EXISTING_WRITABLE:
            raise InputError("A try never writes to your own tables.", "Try it on a clone.")
        return plan

    @contextmanager
    def _session(
        self,
        server: str,
        stop: Stop,
        seconds: int = _CHECK_SECONDS,
        settings: Mapping[str, str] = {},
    ) -> Iterator[PgSession]:
        """A session whose every statement is read-only and brief, and waits for no lock."""
        limits = {
            **settings,
            "transaction_read_only": "on",
            "statement_timeout": f"{seconds}s",
            "lock_timeout": "250ms",
        }
        with self._experiments.resources().endpoint(server) as endpoint:
            connection = endpoint.connect(application_name=_APPLICATION, stop=stop)
            options = SessionOptions(prefix=Prefix(_APPLICATION, limits))
            with closing(PgSession(connection, stop, options)) as session:
                yield session


def _covering(plan: Plan, server: str) -> list[CaseSpec]:
    """The fewest cases that have every level of every factor between them."""
    factors = plan.axes[1:]
    count = max((len(axis.levels) for axis in factors), default=1)
    wanted = [{a.name: a.levels[min(n, len(a.levels) - 1)] for a in factors} for n in range(count)]
    return [CaseSpec(plan.values, {SERVER: server, **levels}) for levels in wanted]


def _brief(plan: Plan) -> Plan:
    """The plan with trials of a second, and no warm-up."""
    brief = {controls.DURATION.name: 1, controls.WARMUP.name: 0, replay.LENGTH.name: 1}
    by_name = {name: brief.get(name, value) for name, value in plan.values.by_name.items()}
    return replace(plan, values=replace(plan.values, by_name=by_name))


def _has_own_sql(plan: Plan) -> bool:
    kinds = (Scripts, Variants, SqlText)
    given = (p for p in plan.experiment.params if p.name in plan.values.given)
    return any(isinstance(param.kind, kinds) for param in given) and bool(plan.user_scripts())
