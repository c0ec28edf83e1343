"""A report as HTML or Markdown. In both, the user's text stays text."""

import re
from base64 import b64encode
from functools import cache
from urllib.parse import quote

import jinja2

from pgworkbench.domain.records.outcome import CheckState, Verdict
from pgworkbench.domain.table_text import text_rows
from pgworkbench.formats.reports.content import Report
from pgworkbench.formats.reports.markdown import AsMarkdown, escaped, markdown_table, with_lines
from pgworkbench.system.paths import resource

# The cells that a reader looks for first, and the class that colours each.
_TONES: dict[str, str] = {
    Verdict.BETTER: "good",
    Verdict.WORSE: "bad",
    CheckState.PASSED: "good",
    CheckState.WARNED: "warn",
}


def html_report(report: Report) -> str:
    """The report as one HTML file that loads nothing and runs nothing."""
    return _template("html").render(report=report)


def markdown_report(report: Report) -> str:
    """The report as Markdown, which refers to each picture by its file name."""
    return _template("md").render(report=report)


@cache
def _template(extension: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("reports")),
        autoescape=extension == "html",
        finalize=escaped if extension == "md" else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    environment.filters["text_rows"] = text_rows
    environment.filters["tone"] = _TONES.get
    environment.filters["grid"] = lambda table: AsMarkdown(markdown_table(table))
    environment.filters["with_lines"] = with_lines
    environment.filters["fenced"] = _fenced
    environment.filters["link"] = lambda name: AsMarkdown(quote(name))
    return environment.get_template(f"report.{extension}")


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return AsMarkdown(f"{fence}{language}\n{code.strip()}\n{fence}")
