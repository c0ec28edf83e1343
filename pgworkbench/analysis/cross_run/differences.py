"""What differed between runs besides their results."""

from collections.abc import Sequence

from pgworkbench.analysis.report.method import machine_text
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table

_UNKNOWN = "not recorded"
# By what it is: the value to compare, and the text to show, which may be cut short.
_Facts = dict[tuple[str, str], tuple[object, str]]
_GROUPS = ("Run", "Server", "Machine", "Factor", "Parameter", "Setting")


def differences_table(runs: Sequence[Run], names: Sequence[str]) -> Table:
    """One row for each thing that is not the same in all of the runs."""
    settings = sorted({name for run in runs for s in run.spec.servers for name in s.settings})
    facts = [_facts(run) | _settings(run, settings) for run in runs]
    keys = sorted(
        dict.fromkeys(k for each in facts for k in each), key=lambda k: _GROUPS.index(k[0])
    )
    rows = []
    for group, name in keys:
        values = [each.get((group, name), (None, _UNKNOWN)) for each in facts]
        if any(value != values[0][0] for value, _ in values):
            texts = [text for _, text in values]
            if len(set(texts)) == 1:
                texts = [f"(differs further on) {text}" for text in texts]
            rows.append((f"{group}/{name}", (group, name, *texts)))
    return Table.keyed("What else differed", ("Kind", "Name", *names), rows)


def _facts(run: Run) -> _Facts:
    spec = run.spec
    versions = dict.fromkeys(server.version for server in spec.servers)
    builds = dict.fromkeys(server.build for server in spec.servers)
    texts = {
        ("Run", "experiment"): spec.experiment,
        ("Run", "rounds"): str(spec.method.rounds),
        ("Run", "pgworkbench"): spec.app_version,
        ("Server", "name"): ", ".join(map(str, spec.axes[0].levels)),
        ("Server", "version"): ", ".join(filter(None, versions)),
        ("Server", "build"): ", ".join(filter(None, builds)),
        ("Machine", "machine"): machine_text(spec.machine),
    }
    for axis in spec.axes[1:]:
        if axis.name not in spec.parameters:
            texts["Factor", axis.name] = ", ".join(map(axis.spell, axis.levels))
    facts: _Facts = {key: (text, text) for key, text in texts.items() if text}
    for name, given in spec.parameters.items():
        if (shown := _brief(given)) and name != "rounds":
            # An import lists its one number of clients, where an experiment has just the number.
            single = isinstance(given, list | tuple) and len(given) == 1
            facts["Parameter", name] = (given[0] if single else given, shown)
    return facts


def _settings(run: Run, names: Sequence[str]) -> _Facts:
    """The run's value of each named setting.

    An imported run gives none: its settings are unknown, and need not have been the defaults.
    """
    if not run.spec.targets:
        return {}
    facts: _Facts = {}
    for name in names:
        values = dict.fromkeys(server.settings.get(name, "default") for server in run.spec.servers)
        facts["Setting", name] = (text := ", ".join(values), text)
    return facts


def _brief(given: object) -> str:
    """A parameter on one line; its full text is in the run's experiment file."""
    if isinstance(given, dict):
        pairs = (f"{key} = {_brief(item)}" for key, item in given.items())
        return str(given["name"]) if "name" in given else "; ".join(pairs)
    if isinstance(given, list | tuple):
        return ", ".join(map(_brief, given))
    if isinstance(given, bool):
        return "on" if given else "off"
    text = "" if given is None else " ".join(str(given).split()).removesuffix(".0")
    return text if len(text) <= 120 else f"{text[:119]}…"
