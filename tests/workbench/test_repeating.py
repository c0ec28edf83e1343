import shlex
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from pgworkbench.analysis.report.parameters import used_parameters
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Target
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.formats.experiment_file import read_experiment
from pgworkbench.workbench.repeating import pinned
from tests.support.sample_runs import run_with_parameters, sample_run

OWN_SQL = {"scripts": [{"name": "by id", "sql": "SELECT $1", "bindings": {"1": {"range": [1, 9]}}}]}


def request_in(spec, folder):
    if spec.experiment_file:
        (path := folder / "experiment.toml").write_text(spec.experiment_file, encoding="utf-8")
        return read_experiment(path)
    _, _, experiment, *words = shlex.split(spec.command)
    values = dict(word.split("=", 1) for word in words[1::2] if "=" in word)
    return Request(experiment, values)


def effective(run):
    return {used.name: used.value for used in used_parameters(run, EXPERIMENTS)}


@pytest.mark.parametrize("experiment", [each.id for each in EXPERIMENTS])
def test_a_quick_run_is_repeated_with_the_same_values_and_no_size(experiment, tmp_path):
    run = run_with_parameters(Request(experiment, size=Size.QUICK))
    spec = pinned(run).spec
    assert bool(spec.command) != bool(spec.experiment_file)
    again = run_with_parameters(request_in(spec, tmp_path))
    stored, repeated = run.spec.parameters, again.spec.parameters
    assert {name: repeated[name] for name in effective(again)} == {
        name: stored[name] for name in effective(run)
    }


def test_rows_and_the_minor_version_are_spelt_out():
    run = run_with_parameters(Request("unique-bloat", targets=(Target("sandbox", "17"),)))
    assert pinned(run).spec.command == (
        "pgworkbench run unique-bloat --sandbox 17.4 --set rows=1000 --set attempts=10000"
    )


def test_the_users_sql_goes_in_a_file_with_the_seed_that_was_drawn(tmp_path):
    run = run_with_parameters(Request("setting-sweep", OWN_SQL))
    run = replace(run, spec=changed(run.spec, method=changed(run.spec.method, seed=77)))
    request = request_in(pinned(run).spec, tmp_path)
    assert (request.values["seed"], request.values["scripts"][0]["sql"]) == (77, "SELECT $1")


def test_an_examples_sql_is_spelt_out_too():
    run = run_with_parameters(Request("custom"))
    assert run.spec.parameters["work"] in pinned(run).spec.experiment_file


def test_a_level_that_the_server_could_not_take_is_not_asked_for():
    run = run_with_parameters(Request("connection-memory"))
    cases = ({"connections": 5}, {"connections": 20})
    command = pinned(replace(run, spec=changed(run.spec, cases=cases))).spec.command
    assert "connections=5,20" in shlex.split(command)


@pytest.mark.parametrize("change", [{"experiment": "import"}, {"parameters": {"clients": "many"}}])
def test_a_run_that_cannot_be_planned_today_keeps_its_stored_command(change):
    run = sample_run()
    run = replace(run, spec=changed(run.spec, **change))
    assert pinned(run).spec == run.spec
