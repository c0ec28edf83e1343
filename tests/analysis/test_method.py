from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from pgworkbench.analysis.report.listings import given_listings, logged_listings
from pgworkbench.analysis.report.method import (
    checks_summary,
    checks_table,
    method_table,
    publication_for,
)
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.outcome import Check, CheckState
from pgworkbench.domain.records.runs import LogLine
from pgworkbench.domain.records.series import Series
from pgworkbench.engine.recording import recorder
from pgworkbench.experiments.catalog import EXPERIMENTS
from tests.support.sample_runs import SANDBOX, run_with_parameters, sample_run

LONG = "SELECT " + ", ".join(f"column_{n}" for n in range(40)) + " FROM rental WHERE id = $1"
SCRIPTS = [
    {"name": "long", "sql": LONG, "weight": 3, "bindings": {"1": {"range": [1, 5000]}}},
    {"name": "listed", "sql": "SELECT $1", "bindings": {"1": {"values": ["Mary", "Linda"]}}},
]


def method_of(run):
    return dict(method_table(run, EXPERIMENTS).rows)


def label(experiment, name):
    params = next(each.params for each in EXPERIMENTS if each.id == experiment)
    return next(param.label for param in params if param.name == name)


@pytest.mark.parametrize(
    ("experiment", "versions", "parameters", "is_quoted"),
    [
        ("version-comparison", ["11.5", "12.3"], {}, True),
        ("version-comparison", ["15.18", "18.6"], {}, False),
        ("version-comparison", ["12.3", "18.6"], {}, False),
        ("unique-bloat", ["18.6"], {}, True),
        ("backend-memory", ["15.5"], {"scenario": "jit-inlining"}, True),
        ("backend-memory", ["15.5"], {"scenario": "prepared-statements"}, False),
    ],
)
def test_a_publication_is_quoted_only_where_it_bears(experiment, versions, parameters, is_quoted):
    run = sample_run(experiment=experiment)
    servers = tuple(changed(SANDBOX, version=version) for version in versions)
    run = replace(
        run,
        spec=changed(run.spec, servers=servers, parameters=parameters),
        outcome=changed(run.outcome, published="They found this."),
    )
    assert publication_for(run) == ("They found this." if is_quoted else "")
    assert publication_for(replace(run, trials=())) == ""


def test_checks_that_do_not_apply_come_last_and_are_not_counted():
    states = [CheckState.NOT_APPLICABLE, CheckState.PASSED, CheckState.WARNED, CheckState.PASSED]
    checks = tuple(Check(str(n), "Label", state, "") for n, state in enumerate(states))
    run = sample_run()
    run = replace(run, outcome=changed(run.outcome, checks=checks))
    assert checks_table(run).keys == ("2", "1", "3", "0")
    assert checks_summary(run) == "2 of 3 validity checks passed and 1 gave a warning."


def test_the_method_is_in_words_and_leaves_out_what_had_no_effect():
    given = {"scripts": SCRIPTS, "settings": {"work_mem": ["4MB", "64MB"]}, "max_disk": "2GB"}
    table = method_table(run_with_parameters(Request("setting-sweep", given)), EXPERIMENTS)
    rows = dict(zip(table.keys, table.rows, strict=True))
    assert rows["parameter/duration"] == (label("setting-sweep", "duration"), "10 s")
    assert rows["parameter/settings"][1] == "work_mem: 4MB and 64MB"
    assert rows["parameter/max_disk"][1] == "2 GB"
    idle = ("max_memory", "max_lag", "pooler", "rate", "scale", "sample_size", "dump", "seed")
    assert [name for name in idle if f"parameter/{name}" in rows] == []
    assert rows["sql/scripts/0"][1].split() == LONG.split()


def test_a_parameter_that_no_experiment_declares_is_still_shown():
    run = sample_run(experiment="import")
    run = replace(run, spec=changed(run.spec, parameters={"query_mode": "simple", "max_disk": 0}))
    rows = method_of(run)
    assert rows["Query mode"] == "simple"
    assert [item for item in rows if "disk" in item] == []


def test_the_method_has_the_exact_version_and_the_size_of_the_data():
    run = sample_run()
    trials = tuple(
        changed(trial, evidence={"start": {"bytes": 2**20 * (1 + trial.case), "dead_tuples": 0}})
        for trial in run.trials
    )
    sizes = {"table_size": [np.nan, 5 * 2**20], "index_size": [2**20, 2**21]}
    series = tuple(Series(name, 0, 0, np.arange(2.0), np.array(y)) for name, y in sizes.items())
    rows = method_of(replace(run, trials=trials, series=series))
    assert rows["Sandbox 17"] == "PostgreSQL 17.4, from conda-forge"
    assert rows["Data before a trial"].startswith("1 MB to 2 MB of tables")
    assert rows["Data at its largest"] == "5 MB in all, with up to 2 MB of indexes"


def test_a_script_comes_whole_with_its_share_but_not_its_listed_values():
    run = run_with_parameters(Request("setting-sweep", {"scripts": SCRIPTS}))
    long, listed = given_listings(run, EXPERIMENTS)
    assert long.sql.split() == LONG.split()
    assert long.remark == (
        "It makes up 75% of the transactions. $1 is a random number from 1 to 5,000."
    )
    assert listed.remark.endswith("$1 is drawn from a list of 2 values.")


def test_a_custom_experiments_variants_probes_and_events_are_all_listed():
    given = {
        "work": "SELECT 'work'",
        "variants": [{"name": "a"}, {"name": "b", "setup": "SELECT 'setup'", "work": "SELECT 'b'"}],
        "probes": [{"sql": "SELECT 1 AS probe", "every": "2s"}],
        "events": [{"name": "lock", "sql": "SELECT 'event'", "at": "1s"}],
    }
    listings = given_listings(run_with_parameters(Request("custom", given)), EXPERIMENTS)
    assert {each.sql: each.remark for each in listings} == {
        "SELECT 'work'": "",
        "SELECT 'setup'": "",
        "SELECT 'b'": "",
        "SELECT 1 AS probe": "It is read every 2 s.",
        "SELECT 'event'": "It begins at 1 s.",
    }


def test_the_log_gives_each_statement_once_without_the_scratch_schemas():
    def copy(schema, codec):
        yield f'CREATE SCHEMA "{schema}"'
        yield f'CREATE TABLE "{schema}".t (body text)'
        yield f"ALTER TABLE t ALTER body SET COMPRESSION {codec}"

    preparing = [*copy("pgwb_0123456789ab", "pglz"), *copy("pgwb_ba9876543210", "lz4")]
    log = [LogLine(-1, "sql", text) for text in preparing]
    log += [LogLine(at, "sql", "TABLE t") for at in (1, 7)] + [LogLine(2, "command", "pgbench")]
    first, second, trial = logged_listings(replace(sample_run(), log=tuple(log)))
    assert first.sql.startswith('CREATE TABLE "pgwb_scratch".t (body text);\n\nALTER')
    assert (second.title, second.sql) == (
        "Preparing the data, copy 2",
        "ALTER TABLE t ALTER body SET COMPRESSION lz4;",
    )
    assert (trial.title, trial.sql) == ('A trial of "synchronous_commit on"', "TABLE t;")


def test_a_statement_that_the_log_cut_short_says_so_and_ends_with_a_whole_word():
    cut = ("SELECT " + "something, " * 3000)[: recorder._LONGEST_LINE]
    (listing,) = logged_listings(replace(sample_run(), log=(LogLine(1, "sql", cut),)))
    assert listing.sql.endswith(
        "something,\n-- The log keeps only the start of so long a statement."
    )
