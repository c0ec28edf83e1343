"""What the docs say is what the app does."""

import re
from pathlib import Path

import pytest

from pgworkbench.analysis.validity.report import CHECKS
from pgworkbench.cli.main import build_parser
from tests.support import manual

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
