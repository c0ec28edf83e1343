import re
import tomllib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Target
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.formats.experiment_file import read_experiment, write_experiment
from pgworkbench.formats.toml_lines import Lines
from pgworkbench.system.paths import resource

EXAMPLE = resource("examples", "synchronous-commit.toml").read_text()


@pytest.fixture
def plan(bench, tmp_path):
    def of(text, encoding="utf-8"):
        (tmp_path / "x.toml").write_bytes(text.encode(encoding))
        return bench.experiments.plan(read_experiment(tmp_path / "x.toml"))

    return of


def test_the_example(plan):
    made = plan(EXAMPLE)
    assert (made.experiment.id, made.method.rounds) == ("setting-sweep", 6)
    assert made.axes[1].levels == ("on", "off")
    assert (made.parameters["duration"], made.parameters["scale"]) == (5, 0)


@pytest.mark.parametrize(
    ("name", "experiment"), [("partial-index", "query-comparison"), ("capacity", "capacity-check")]
)
def test_what_a_file_holds_tells_its_experiment(plan, name, experiment):
    assert plan(resource("examples", f"{name}.toml").read_text()).experiment.id == experiment


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (EXAMPLE.replace("\n", "\r\n"), "utf-8-sig"),
        (EXAMPLE, "utf-16"),
        (EXAMPLE.replace(" = ", "\xa0=\xa0"), "utf-8"),
        (re.sub(r"(?m)^\[?\w+", lambda key: key[0].upper(), EXAMPLE), "utf-8"),
        (EXAMPLE.replace('["on", "off"]', "[true, false]").replace("= 4", '= "4"'), "cp1252"),
    ],
)
def test_a_file_as_people_save_it(plan, text, encoding):
    assert plan(text, encoding).parameters == plan(EXAMPLE).parameters


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('"5s"', "5s", 9, "not valid TOML"),
        ("clients", "client", 8, 'Did you mean "clients"'),
        ("clients = 4", "rounds = 4", 8, r"belongs in \[trials\]"),
        ("[trials]", "[trails]", 14, 'Did you mean "trials"'),
        ("rounds = 6", "rounds = -1", 15, "from 1 to"),
        ("clients = 4", 'file = "load.sql"', 8, "both given"),
        ('sql = "INSERT', 'file = "gone.sql" #', 7, "Cannot read"),
        ("title", "version = 2\ntitle", 1, "Update pgworkbench"),
        ("title", "sandboxes = [15.10]\ntitle", 1, "in quotes"),
        ("VALUES ('x')", "VALUES ($1)", 7, "has no values"),
    ],
)
def test_an_error_names_file_and_line(plan, old, new, line, message):
    with pytest.raises(InputError, match=rf"x\.toml, line {line}: .*{message}"):
        plan(EXAMPLE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("synchronous_commit =", "synchronus_commit =", 'x.toml, line 12: .*"synchronous_commit"'),
        ('"off"]', '"of course"]', "x.toml, line 12: synchronous_commit cannot be"),
        (
            "\"INSERT INTO event (body) VALUES ('x')\"",
            '"""\n-- one\nSELECT 1;\nSELECT\n  nope"""',
            "x.toml, line 11: .*nope",
        ),
        ('sql = "CREATE', 'file = "schema.sql" #', "schema.sql, line 3: .*txet"),
    ],
)
def test_what_only_a_server_can_judge_is_named_before_any_trial(
    cli, database, tmp_path, old, new, place
):
    (tmp_path / "schema.sql").write_text("/* psql */\r\nCREATE TABLE event (\r\n  body txet)")
    (tmp_path / "x.toml").write_text(EXAMPLE.replace(old, new))
    answer = cli("run", tmp_path / "x.toml", "--server", database.conninfo, "--yes")
    assert answer.status == 2
    assert re.search(place, answer.err, re.DOTALL)
    assert cli("runs", "--json").json == []


def test_the_example_runs_and_gates_a_ci_job(cli, tmp_path):
    slow = "SELECT pg_sleep(0.01 + 0.04 * (current_setting('synchronous_commit') = 'off')::int)"
    (path := tmp_path / "x.toml").write_text(
        EXAMPLE.replace("INSERT INTO event (body) VALUES ('x')", slow)
    )
    answer = cli(
        "run", path, "--set", "duration=1", "--set", "rounds=3", "--json", "--fail-on", "worse"
    )
    assert answer.status == 1
    assert (answer.json["status"], answer.json["comparisons"][0]["verdict"]) == (
        "completed",
        "worse",
    )
    assert answer.json["title"] == "Does synchronous_commit matter for my inserts?"


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.id)
def test_every_experiment_is_saved_and_opened_whole(bench, tmp_path, experiment):
    first = bench.experiments.plan(Request(experiment.id, size=Size.QUICK, title="A 'title'"))
    spelt_out = bench.experiments.plan(Request(experiment.id, first.parameters))
    for plan in (first, spelt_out):
        bench.experiments.save(plan, tmp_path / "x.toml")
        again = bench.experiments.plan(read_experiment(tmp_path / "x.toml"))
        assert (again.parameters, again.title) == (plan.parameters, plan.title)


def test_a_saved_file_holds_no_password(bench, database):
    request = Request("unique-bloat", targets=(Target("server", database.conninfo),))
    assert database.password not in bench.experiments.plan(request).experiment_file


TEXT = st.text(st.sampled_from("'\"\\\n\t #[]=aé{"), max_size=20)


@given(sql=TEXT.filter(bool), title=TEXT)
def test_any_text_survives(tmp_path, sql, title):
    request = Request("setting-sweep", {"setup": sql}, title=" ".join(title.split()))
    (path := tmp_path / "x.toml").write_text(write_experiment(request), encoding="utf-8")
    found = read_experiment(path)
    assert replace(found, values={"setup": found.values["setup"]["sql"]}, source=None) == request


@given(st.lists(TEXT, max_size=4))
def test_lines_are_not_misled_by_what_strings_hold(texts):
    variants = [{"name": "v", "sql": text} for text in texts]
    text = write_experiment(Request("x", {"variants": variants, "rounds": 1, "zz": [[1], [2]]}))
    assert tomllib.loads(text).get("variants", []) == variants
    assert text.split("\n")[Lines(text).of("parameters", "zz") - 1].startswith("zz = ")


def test_a_title_has_a_limit(tmp_path):
    (path := tmp_path / "a.toml").write_text(f'experiment = "noise-check"\ntitle = "{"é" * 300}"')
    assert read_experiment(path).title == "é" * 300
    path.write_text(path.read_text().replace("é", "éé", 1))
    with pytest.raises(InputError, match=r"line 2: the title has 301 characters.*300"):
        read_experiment(path)


def test_a_file_is_saved_only_if_it_can_be_read_back(bench, tmp_path):
    def save(megabytes):
        setup = f"-- {'x' * round(megabytes * 1024**2)}\nSELECT 1"
        plan = bench.experiments.plan(Request("noise-check", {"setup": setup}))
        bench.experiments.save(plan, tmp_path / "a.toml")
        return plan.parameters

    saved = save(0.99)
    with pytest.raises(InputError, match="may have 1 MB"):
        save(1.01)
    again = bench.experiments.plan(bench.experiments.request(str(tmp_path / "a.toml")))
    assert again.parameters == saved
