"""What a run of a workload tests, in a few words, for its title."""

from collections.abc import Sequence

from pgworkbench.domain.experiment.sql_kinds import Scripts, Settings
from pgworkbench.domain.records.runs import LONGEST_TITLE, NO_CHANGE, VARIANT
from pgworkbench.domain.units import plural
from pgworkbench.engine.planning.plan import Plan

_MOST_NAMED = 3


def subject_of(plan: Plan) -> str:
    """What varies, and for which workload: `work_mem and jit for 5 statements`.

    It is empty for an experiment that takes no workload, whose question says it all.
    """
    params, values = plan.experiment.params, plan.values
    workloads = [param for param in params if isinstance(param.kind, Scripts)]
    if plan.space.picks_releases or not workloads:
        return ""
    scripts = [s.name for p in workloads if not p.applies or p.applies(values) for s in values[p]]
    workload = plural(len(scripts), "statement") if scripts[1:] else "".join(scripts)
    if saved := plan.snapshot:
        worst = f"the {plural(len(scripts), 'worst statement')} of " if saved.worst else ""
        workload = saved.only or f"{worst}{saved.workload.name}"
    settings = {name for p in params if isinstance(p.kind, Settings) for name in values[p]}
    varying = {axis.name: list(map(str, axis.levels)) for axis in plan.axes if axis.levels[1:]}
    varied = [
        _few([name for name in varying.get(VARIANT, []) if name != NO_CHANGE], "or", "variant"),
        _few(varying.get(plan.axes[0].name, []), "against", "server"),
        _few([name for name in varying if name in settings], "and", "setting"),
    ]
    if plan.space.budget or not any(varied):
        return f"{plan.experiment.question} ({workload})"[:LONGEST_TITLE] if workload else ""
    return " for ".join(filter(None, [", ".join(filter(None, varied)), workload]))[:LONGEST_TITLE]


def _few(names: Sequence[str], joint: str, noun: str) -> str:
    if len(names) > _MOST_NAMED:
        return plural(len(names), noun)
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
