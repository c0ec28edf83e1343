"""Importing text without a library, and short views of the run that it gives."""

from pgworkbench.formats.imports.csv_columns import CsvChoice
from pgworkbench.formats.imports.detect import read_run
from pgworkbench.formats.imports.source import ImportSource


def read(text, **choice):
    return read_run([ImportSource.of_text(text)], CsvChoice(**choice))


def codes(run):
    return [warning.code for warning in run.outcome.warnings]


def by_case(run, metric=""):
    """The trials of a metric, or of the deciding one, by the levels that are not the default."""
    found = {}
    for trial in run.trials:
        levels = tuple(
            level for level in run.spec.cases[trial.case].values() if level != "imported"
        )
        key = levels[0] if len(levels) == 1 else levels
        found.setdefault(key, []).append(trial.values.get(metric or run.spec.method.primary))
    return found
