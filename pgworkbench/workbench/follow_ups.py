"""From one statement of a result to the experiment that looks into it."""

from collections.abc import Mapping
from dataclasses import replace

from pgworkbench.domain.experiment.request import Origin, Request, Size
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import SERVER, VARIANT, Run
from pgworkbench.domain.records.servers import ServerInfo, Target
from pgworkbench.domain.records.statements import StatementResult
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.workload.saved import PARAMETER, WorkloadSnapshot
from pgworkbench.experiments.questions import setting_sweep, version_bisect, version_comparison
from pgworkbench.experiments.shared import ddl_variants, workload
from pgworkbench.sql.splitter import terminated


def why_no_bisection(run: Run, result: StatementResult) -> str:
    """Why no search of the releases can follow, in a sentence; empty if one can."""
    before, after = _servers(run, result)
    if before.version == after.version:
        return "Both sides ran on the same release."
    if not _what_changed(result):
        return "A search follows a change of time or of plan, or an error."
    return _why_not_alone(run, result)


def why_no_sweep(run: Run, result: StatementResult) -> str:
    """Why no sweep of settings can follow, in a sentence; empty if one can."""
    is_refused = result.after.error or run.by_statement.statement_of(result).left_out
    return "The statement does not run there." if is_refused else _why_not_alone(run, result)


def bisection_request(run: Run, again: Request, result: StatementResult) -> Request:
    """The search for the release that changed a statement. `again` repeats the run."""
    before, after = _servers(run, result)
    data = _data(run, again, result)
    if not before.sandbox and data.pop(workload.DATA.name, "scratch") != "scratch":
        # The search's sandboxes start empty.
        data[workload.FROM_SERVER.name] = _target(run, before).name
    settings = ";".join(f"{name}={each[0]}" for name, each in _settings(run, result).items())
    given = (
        data | {workload.CLIENTS.name: 1} | ({workload.SETTINGS.name: settings} if settings else {})
    )
    values = {
        version_bisect.GOOD.name: before.version,
        version_bisect.BAD.name: after.version,
        version_bisect.SUBJECT.name: version_comparison.EXPERIMENT.id,
        version_bisect.METRIC.name: _what_changed(result),
        version_bisect.GIVEN.name: {name: [str(each)] for name, each in given.items()},
        PARAMETER: _alone(run, again, result),
    }
    return _request(version_bisect.EXPERIMENT.id, values, ())


def sweep_request(run: Run, again: Request, result: StatementResult) -> Request:
    """The sweep of settings on a statement, where it is a candidate. `again` repeats the run."""
    values = _data(run, again, result) | {
        PARAMETER: _alone(run, again, result),
        workload.SETTINGS.name: _settings(run, result),
        workload.CLIENTS.name: 1,
    }
    target = _target(run, _servers(run, result)[1])
    return _request(setting_sweep.EXPERIMENT.id, values, (target,))


def _request(experiment: str, values: Mapping[str, object], targets: tuple[Target, ...]) -> Request:
    # The run may have come in a bundle.
    return Request(experiment, values, targets, Size.QUICK, origin=Origin(values, targets))


def _servers(run: Run, result: StatementResult) -> tuple[ServerInfo, ServerInfo]:
    by_name = {server.name: server for server in run.spec.servers}
    before, after = (run.spec.cases[case][SERVER] for case in (result.baseline, result.candidate))
    return by_name[str(before)], by_name[str(after)]


def _target(run: Run, server: ServerInfo) -> Target:
    return run.spec.targets[run.spec.axes[0].levels.index(server.name)]


def _what_changed(result: StatementResult) -> str:
    """The metric of a search for the change."""
    if bool(result.before.error) != bool(result.after.error):
        return "error"
    # A plan is found in one trial, and without noise.
    if result.plan_changed:
        return "plan"
    return "tps" if result.verdict in (Verdict.BETTER, Verdict.WORSE) else ""


def _why_not_alone(run: Run, result: StatementResult) -> str:
    statement, saved = run.by_statement.statement_of(result), run.spec.workload
    if not (statement.sql and run.spec.targets):
        return "The run does not have the statement's SQL."
    kinds = (each.kind for each in saved.statements if each.id == statement.id) if saved else ()
    if StatementKind.SESSION in kinds:
        return "No load runs this kind of statement by itself."
    return ""


def _alone(run: Run, again: Request, result: StatementResult) -> object:
    """The workload of just that statement, with its values."""
    name = run.by_statement.statement_of(result).name
    if isinstance(whole := again.values.get(PARAMETER), WorkloadSnapshot):
        return replace(whole, worst=0, only=name)
    return [each for each in run.spec.parameters[PARAMETER] if each["name"] == name]


def _data(run: Run, again: Request, result: StatementResult) -> dict[str, object]:
    """The values that make the candidate's data."""
    stored = run.spec.parameters
    names = [p.name for p in workload.DATA_PARAMS if p.name in again.values or p is workload.SCALE]
    found = {name: stored[name] for name in names if stored.get(name)}
    variant = run.spec.cases[result.candidate].get(VARIANT)
    for each in stored.get(ddl_variants.VARIANTS.name, ()):
        if each["name"] == variant and each.get("setup"):
            setup = terminated(found.get(workload.SETUP.name, ""))
            found[workload.SETUP.name] = f"{setup}\n{each['setup']}".strip()
    return found


def _settings(run: Run, result: StatementResult) -> dict[str, list[str]]:
    """The candidate's settings, each with its one value."""
    levels = run.spec.cases[result.candidate]
    given = run.spec.parameters.get(workload.SETTINGS.name, {})
    return {name: [str(levels.get(name, each[0]))] for name, each in given.items()}
