"""Running statement-impact in tests, and made-up results of it."""

from dataclasses import replace
from random import Random

from msgspec import structs

from pgworkbench.analysis.report.headline import headline_of
from pgworkbench.analysis.report.outcome import plainly_judged
from pgworkbench.analysis.report.statement_charts import changed_plan_charts, changes_chart
from pgworkbench.analysis.statements.verdicts import suspects
from pgworkbench.domain.records.metrics import CALL_TIME
from pgworkbench.domain.records.plans import PlanNode, QueryPlan
from pgworkbench.domain.records.runs import Axis, Method, Run, Status, TrialRecord
from pgworkbench.domain.records.servers import ServerInfo, Target
from pgworkbench.domain.records.statements import (
    ByStatement,
    ListedStatement,
    RowsFinding,
    StatementResult,
    StatementSide,
    StatementTimings,
)
from tests.support.experiments import run_experiment
from tests.support.sample_runs import sample_run

# Enough for errors, rows and plans, and for no verdict on a time.
UNTIMED = {"rounds": 1, "duration": 0.01}
ROUNDS = 6


def impact(bench, *where, **values):
    return run_experiment(bench, "statement-impact", *where, **UNTIMED | values)


def with_ddl(ddl):
    return [{"name": "as it is"}, {"name": "changed", "setup": ddl}]


def scripts(**by_name):
    return [{"name": name, "sql": sql} for name, sql in by_name.items()]


def by_name(bench, run, candidate=1):
    """The entries of `statements` in the run's JSON."""
    found, levels = bench.runs.document(run.header.id)["statements"], run.spec.cases[candidate]
    return {each["name"]: each for each in found if each["candidate"] == levels}


def timed_plan(*nodes):
    """Each node is its depth, its label and its milliseconds with those below it."""
    made = tuple(
        PlanNode(depth, label, 1, 10, 10, "", label.partition(" on ")[2], 1, ms, buffers=3)
        for depth, label, ms in nodes
    )
    return QueryPlan(made, seconds=nodes[0][2] / 1000)


def simulated_run(count, slower=None, seed=1, noise=0.1):
    """15 against 18 for statements of 1 ms. `slower` has the true ratios, by their numbers."""
    random, slower, sample = Random(seed), slower or {}, sample_run()
    spec = structs.replace(
        sample.spec,
        experiment="statement-impact",
        question="Which of my statements will change?",
        parameters={"scripts": [_script(number) for number in range(count)]},
        axes=(Axis("server", "Server", ("15", "18")),),
        cases=({"server": "15"}, {"server": "18"}),
        metrics=(CALL_TIME,),
        method=Method(
            rounds=ROUNDS,
            confirming_rounds=2 * ROUNDS,
            margin=0.05,
            primary=CALL_TIME.name,
            across=("server",),
        ),
        servers=tuple(ServerInfo(name=v, sandbox=True, version=f"{v}.4") for v in ("15", "18")),
        targets=tuple(Target("sandbox", version) for version in ("15", "18")),
    )
    plans, results = [], []
    for number in range(count):
        scan = (1, f"Seq Scan on t{number}", 0.8)
        after = [(1, "Sort", 0.9 * slower[number]), (2, *scan[1:])] if number in slower else [scan]
        plans += [timed_plan((0, "Limit", 1), scan)]
        plans += [timed_plan((0, "Limit", slower.get(number, 1)), *after)]
        sides = [StatementSide(rows=1, buffers=3, plan=2 * number + side) for side in (0, 1)]
        results.append(
            StatementResult(
                statement=number,
                baseline=0,
                candidate=1,
                before=sides[0],
                after=sides[1],
                plan_changed=number in slower,
                rows=RowsFinding.SAME,
            )
        )
    listed = (
        ListedStatement(id=str(n), name=f"query {n}", sql=_sql(n), calls=1) for n in range(count)
    )
    found = ByStatement(statements=tuple(listed), results=tuple(results), plans=tuple(plans))
    header = structs.replace(sample.header, experiment=spec.experiment, title="15 against 18")
    run = Run(header=header, spec=spec, by_statement=found)
    run = _with_rounds(run, range(ROUNDS), range(count), slower, random, noise)
    doubted = [number for number, _ in suspects(run)]
    run = plainly_judged(
        _with_rounds(run, range(ROUNDS, 3 * ROUNDS), doubted, slower, random, noise / 2)
    )
    charts = (changes_chart(run), *changed_plan_charts(run))
    outcome = structs.replace(
        run.outcome, charts=charts, headline=headline_of(run, Status.COMPLETED)
    )
    return replace(run, outcome=outcome)


def _script(number):
    bindings = {placeholder: {"range": [1, 9]} for placeholder in "12"}
    return {"name": f"query {number}", "sql": _sql(number), "bindings": bindings}


def _sql(number):
    return f"SELECT id, password FROM t{number} WHERE customer = $1 ORDER BY day LIMIT $2"


def _with_rounds(run, rounds, numbers, slower, random, noise):
    trials, timings = list(run.trials), list(run.by_statement.timings)
    for round_, case in ((round_, case) for round_ in rounds for case in (0, 1)):
        true = (slower.get(number, 1) if case else 1 for number in numbers)
        ms = tuple(each * random.lognormvariate(0, noise / 2**0.5) for each in true)
        values = {CALL_TIME.name: sum(ms) / len(ms)} if round_ < ROUNDS else {}
        timings.append(StatementTimings(len(trials), tuple(numbers), ms))
        trials.append(TrialRecord(index=len(trials), case=case, round=round_, values=values))
    found = structs.replace(run.by_statement, timings=tuple(timings))
    return replace(run, trials=tuple(trials), by_statement=found)
