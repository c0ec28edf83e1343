"""A run whose cases take turns at each statement: inspect, screen, then confirm the suspects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import ExitStack
from itertools import groupby

from pgworkbench.analysis.statements.verdicts import suspects
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.events import Board
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.runs import Run, RunSpec
from pgworkbench.domain.records.statements import ByStatement, StatementResult
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import examined
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.open_cases import OpenCases
from pgworkbench.engine.run.open_servers import OpenServers
from pgworkbench.engine.run.statement_rounds import RoundRunner
from pgworkbench.engine.statements.commits import choose_commits
from pgworkbench.engine.statements.findings import find_differences
from pgworkbench.engine.statements.inspection import Inspected, inspect
from pgworkbench.engine.statements.listing import listed_statements
from pgworkbench.engine.statements.sides import BASELINE, each_group
from pgworkbench.engine.statements.timing import Turn, plan_turns
from pgworkbench.loadgen.executions.calls import earlier_writes

# A confirming round gets this share of the time of a first one, however few its suspects are.
_CONFIRMING_SHARE = 0.2
_MOST_SHOWN, _MOST_SUSPECTS_SHOWN = 5, 8


class StatementRunner:
    """Carries out the trials of a load that has an `alternation`."""

    def __init__(
        self,
        plan: Plan,
        spec: RunSpec,
        load: Load,
        cases: Sequence[CaseSpec],
        *,
        servers: OpenServers,
        recorder: Recorder,
        indexes: Iterator[int],
        so_far: Callable[[], Run],
        stop: Stop,
    ) -> None:
        self._plan, self._spec, self._load, self._recorder = plan, spec, load, recorder
        self._left_out, self._so_far, self._stop = servers.workload.left_out, so_far, stop
        self._specs = cases
        self._cases = OpenCases(plan, servers, self._specs, load)
        self._rounds = RoundRunner(self._cases, recorder, indexes, spec.method.seed)

    def run(self, scheduled: Sequence[ScheduledTrial]) -> None:
        """Inspect the statements, and time them in the trials that are left to do."""
        assert self._load.alternation
        method, seconds = self._spec.method, self._load.alternation.round_seconds
        statements = self._inspect()
        working = [(each, cases) for each in statements if (cases := each.working_cases)]
        # A statement that fails in one case counts in the whole of none.
        weights = {
            s.number: s.script.weight for s, cases in working if len(cases) == len(self._specs)
        }
        screening = [trial for trial in scheduled if trial.round < method.rounds]
        turns = plan_turns(working, seconds)
        # Until the suspects are known, their rounds are taken to be as long as all before them.
        self._recorder.estimator.expect_only(2 * self._seconds(screening, turns))
        self._time(screening, turns, weights, "Round")

        doubted: defaultdict[int, list[int]] = defaultdict(lambda: [BASELINE])
        for number, case in suspects(self._so_far()):
            doubted[number].append(case)
        if wanted := [
            (each, doubted[each.number]) for each in statements if each.number in doubted
        ]:
            confirming = [trial for trial in scheduled if trial.round >= method.rounds]
            turns = plan_turns(
                wanted, max(seconds, _CONFIRMING_SHARE * sum(t.seconds for t in turns))
            )
            self._recorder.estimator.expect_only(self._seconds(confirming, turns))
            self._recorder.emit(Board(self._table_of(wanted)))
            self._time(confirming, turns, {}, f"Confirming {plural(len(wanted), 'suspect')}, round")

    def _inspect(self) -> list[Inspected]:
        recorder, scripts, alternation = self._recorder, self._load.scripts, self._load.alternation
        statements = [
            Inspected(number, script)
            for number, script in enumerate(scripts)
            if script.name not in self._left_out
        ]
        for script in examined([each.script for each in statements]):
            if script.sql:
                recorder.log("sql", f"-- {script.name}\n{script.sql}", repeats=script.sql)
        step = f"Comparing the rows, plans and errors of {plural(len(statements), 'statement')}"
        recorder.step(step, self._plan.trial_seconds(self._specs[BASELINE]))
        earlier = earlier_writes([each.script for each in statements], self._stop)
        for sides in each_group(self._cases, range(len(self._specs))):
            with ExitStack() as guarded:
                for side in {id(side.dataset): side for side in sides}.values():
                    guarded.enter_context(
                        self._cases.server(side.case).datasets.guarded(side.dataset)
                    )
                inspect(statements, sides, earlier, recorder.estimator.reach)
            if alternation and alternation.commits and sides[0].case == BASELINE:
                choose_commits(statements, sides[0])
        self._show_errors(statements)
        recorder.step("Looking again at what differs")
        results, plans = find_differences(statements, self._cases)
        listed = listed_statements(scripts, self._left_out)
        tested = {each.number for each in statements}
        results += (
            StatementResult(statement=number, baseline=BASELINE, candidate=case)
            for number in range(len(listed))
            if number not in tested
            for case in range(1, len(self._specs))
        )
        recorder.findings(ByStatement(statements=listed, results=tuple(results), plans=plans))
        return statements

    def _show_errors(self, statements: Sequence[Inspected]) -> None:
        """Show the server's own words for the first errors. They are not stored."""
        failed = [
            (s, case, error) for s in statements for case in s.tried if (error := s.error(case))
        ]
        failed.sort(key=lambda each: bool(each[0].error(BASELINE)))
        for statement, case, error in failed[:_MOST_SHOWN]:
            where = f'"{statement.script.name}" fails with {self._spec.case_name(case)}'
            # A terminal's output often ends up in a log, which must not get a captured value.
            said = error.detail if sqlstates.is_about_names(error.sqlstate) else ""
            message = f"{where}: {sqlstates.describe(error.sqlstate)}."
            self._recorder.problem(WorkbenchError(message, detail=said))

    def _seconds(self, trials: Sized, turns: Sequence[Turn]) -> float:
        """About how long so many trials of these turns take."""
        return len(trials) * sum(turn.seconds for turn in turns) / len(self._specs)

    def _table_of(self, suspected: Sequence[tuple[Inspected, Sequence[int]]]) -> Table:
        names = ((each.script.name,) for each, _ in suspected[:_MOST_SUSPECTS_SHOWN])
        return Table("Being measured again", ("Statement",), tuple(names))

    def _time(
        self,
        scheduled: Sequence[ScheduledTrial],
        turns: Sequence[Turn],
        weights: dict[int, int],
        title: str,
    ) -> None:
        rounds = sorted({trial.round for trial in scheduled})
        for round_, trials in groupby(scheduled, lambda trial: trial.round):
            for group in self._cases.groups([trial.case for trial in trials]):
                step = f"{title} {rounds.index(round_) + 1} of {len(rounds)}"
                self._recorder.step(step, self._seconds(group, turns))
                self._recorder.log("info", step)
                self._rounds.run(round_, group, turns, weights)
