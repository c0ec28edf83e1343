"""Running custom experiments in tests."""

from textwrap import dedent

from tests.support.experiments import run_experiment

TABLE = """CREATE TABLE t (id int PRIMARY KEY, n int) WITH (autovacuum_enabled = off);
INSERT INTO t SELECT i, 0 FROM generate_series(1, 1000) AS i"""


def custom(bench, *where, **values):
    """One round on a table `t` of 1,000 rows, unless `values` ask for something else."""
    return run_experiment(bench, "custom", *where, **{"setup": TABLE, "rounds": 1} | values)


def only_trial(run):
    (trial,) = run.trials
    assert trial.invalid is None
    return trial.values


def samples(run, name, case=0):
    """The values of a series in a case's first trial."""
    return next(s.y.tolist() for s in run.series if (s.name, s.case) == (name, case))


def chart(run, name):
    return next(each for each in run.outcome.charts if each.name == name)


def file_of(folder, text):
    path = folder / "post.toml"
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path
