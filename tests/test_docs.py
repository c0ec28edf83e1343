"""What the docs say is what the app does."""

import re
from pathlib import Path

import pytest

from pgworkbench.analysis.validity.report import CHECKS
from pgworkbench.cli.main import build_parser
from pgworkbench.domain.errors import InputError
from pgworkbench.experiments import catalog
from tests.support import manual
from tests.support.experiments import figures, run_experiment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_page_of_experiments_is_as_the_declarations_give_it():
    assert text_of("experiments.md") == manual.page(), "Run: python -m tests.support.manual"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_page_command_and_check_is_listed():
    readme = PAGES[0].read_text(encoding="utf-8")
    (commands,) = build_parser()._subparsers._group_actions
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []
    assert [name for name in commands.choices if f"`{name}" not in text_of("command-line.md")] == []
    assert [code for code in CHECKS if f"`{code}`" not in text_of("verdicts.md")] == []


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", text_of("command-line.md"), re.DOTALL)
    exec(code, {})
    assert "1,000 dead tuples" in capsys.readouterr().out
    assert (tmp_path / "bloat.svg").exists()
    with pytest.raises(InputError, match=r"no build of PostgreSQL 17\.99"):
        exec(code.replace('"17"', '"17.99"'), {})


def test_reading_a_run_that_never_began_says_where_the_reason_is(bench):
    with pytest.raises(InputError, match=r"ended before it began.*`error`"):
        bench.runs.document(None)


def test_the_example_experiment_runs_as_it_is_printed(bench, database, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", text_of("architecture.md"), re.DOTALL)
    exec(code, module := {})
    monkeypatch.setattr(catalog, "EXPERIMENTS", (module["EXPERIMENT"],))
    run = run_experiment(bench, "fillfactor-size", database)
    assert figures(run, "bytes", "table") == {
        "fillfactor 100": 45 * 8192,
        "fillfactor 50": 89 * 8192,
    }
    assert (len(run.outcome.tables[0].rows), run.outcome.comparisons[0].verdict) == (4, "worse")


def test_the_architecture_names_only_files_and_types_that_exist():
    source = ROOT / "pgworkbench"
    prose = re.sub(r"```.*?```", "", text_of("architecture.md"), flags=re.DOTALL)
    names = set(re.findall(r"`([\w./]+)`", prose))
    paths = {name.rstrip("/") for name in names if "/" in name or name.endswith(".py")}
    known = [
        each.as_posix()
        for folder in ("pgworkbench", "tests", "resources")
        for each in (ROOT / folder).rglob("*")
    ]
    lost = [
        p for p in paths - {"./check", "pgworkbench"} if not any(k.endswith(f"/{p}") for k in known)
    ]
    code = "".join(path.read_text(encoding="utf-8") for path in source.rglob("*.py"))
    types = {found[0] for name in names if (found := re.match(r"[A-Z][a-z]\w+", name))}
    assert "TargetServer" in types
    assert (lost, types - set(re.findall(r"^class (\w+)", code, re.MULTILINE))) == ([], set())


def test_the_custom_example_runs_as_it_is_printed(bench, database, tmp_path):
    (text,) = re.findall(r"```toml\n(.*?)```", text_of("custom.md"), re.DOTALL)
    (path := tmp_path / "post.toml").write_text(text)
    run = run_experiment(bench, path, database, rounds=1, tasks=1000)
    alone, beside = figures(run, "size").values()
    assert beside > 1.5 * alone
