"""Looking at what a load's scripts do, without measuring them."""

from typing import Literal

from pgworkbench.domain.experiment.readings import ScriptWork
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statement_traces import RelationLock
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import examined
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.trial.own_commits import OwnCommits
from pgworkbench.loadgen import examination

Moment = Literal["before", "after"]
# What is known of one case's scripts, by their names.
KnownWork = dict[tuple[str, Moment], ScriptWork]


class LoadExamination:
    """Finds the plans, work and results of a load's scripts. Implements `Examination`."""

    def __init__(
        self, load: Load, loader: Loader, commits: OwnCommits, known: KnownWork, *, writes: bool
    ) -> None:
        self._load, self._loader, self._commits = load, loader, commits
        self._known, self._writes = known, writes
        self._examined = examined(loader.kept(load.scripts))

    def plans(self, *, analyzed: bool = False) -> dict[str, list[QueryPlan]]:
        found: dict[str, list[QueryPlan]] = {}
        for script in self._examined:
            known = self._work(script, "before").plans if analyzed else {}
            with self._loader.rehearsal(script, self._load.protocol) as rehearsal:
                found |= examination.plans(rehearsal, script.name, known)
        self._commits.add_plans(plan for plans in found.values() for plan in plans)
        return found

    def work(self) -> dict[str, ScriptWork]:
        return {script.name: self._work(script, "before") for script in self._examined}

    def lines_without_rows(self) -> dict[str, set[int]]:
        found = {name: set(each.lines_without_rows) for name, each in self.work().items()}
        for script in self._examined:
            # One script may read what another one writes.
            if found[script.name] and self._writes:
                found[script.name] &= set(self._work(script, "after").lines_without_rows)
        return found

    def locks(self) -> dict[str, set[RelationLock]]:
        found = {}
        with self._loader.sharing_a_session():
            for script in self._loader.kept(self._load.scripts):
                with self._loader.rehearsal(script, self._load.protocol) as rehearsal:
                    found[script.name] = examination.locks(rehearsal)
        return found

    def digests(self, *, count_only: bool) -> dict[str, list[str]]:
        found = {}
        for script in self._examined:
            with self._loader.rehearsal(script, self._load.protocol) as rehearsal:
                found[script.name] = examination.digests(rehearsal, count_only=count_only)
        return found

    def _work(self, script: Script, moment: Moment) -> ScriptWork:
        if (script.name, moment) not in self._known:
            with self._loader.rehearsal(script, self._load.protocol) as rehearsal:
                self._known[script.name, moment] = examination.work(rehearsal, writes=self._writes)
        return self._known[script.name, moment]
