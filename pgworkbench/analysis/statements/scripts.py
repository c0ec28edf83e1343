"""The scripts of a stored run's workload."""

from pgworkbench.domain.records.runs import VARIANT, Run
from pgworkbench.domain.records.statements import ListedStatement
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.workload.saved import PARAMETER, snapshot_in, weight_of
from pgworkbench.sql.shapes import digest_of


def workload_scripts(run: Run) -> dict[str, ListedStatement]:
    """The statements of the run's saved workload, or else its typed scripts, by their names."""
    if run.spec.workload:
        return {
            each.name: ListedStatement(
                id=each.id,
                name=each.name,
                sql=each.sql,
                calls=weight_of(each),
                writes=each.kind is StatementKind.WRITE,
            )
            for each in run.spec.workload.statements
        }
    return _typed(run, PARAMETER)


def variant_scripts(run: Run) -> dict[str, ListedStatement]:
    """The statements of the variants that have their own, by the variants' names."""
    return {name: each for name, each in _typed(run, "variants").items() if each.sql}


def only_script(run: Run, case: int) -> str:
    """The name of the one script that a case ran."""
    levels = run.spec.cases[case]
    if (variant := str(levels.get(VARIANT))) in variant_scripts(run):
        return variant
    if snapshot := snapshot_in(run.spec):
        return next((each.name for each in snapshot.mix), "")
    return next(iter(_typed(run, PARAMETER)), str(levels.get("workload", "")))


def named_script(name: str, sql: str = "", calls: int = 1) -> ListedStatement:
    """A script that is from no saved workload, and so goes by its name."""
    return ListedStatement(id=digest_of(name), name=name, sql=sql, calls=calls)


def _typed(run: Run, parameter: str) -> dict[str, ListedStatement]:
    given = run.spec.parameters.get(parameter)
    found = {}
    # In somebody's bundle, a parameter can be anything.
    for each in (x for x in given if isinstance(x, dict)) if isinstance(given, list) else ():
        name, weight = str(each.get("name")), each.get("weight")
        calls = weight if isinstance(weight, int) else 1
        found[name] = named_script(name, str(each.get("sql") or ""), calls)
    return found
