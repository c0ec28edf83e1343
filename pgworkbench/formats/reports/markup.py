"""A report as HTML or Markdown. In both, the user's text stays text."""

import re
from base64 import b64encode
from functools import cache, partial
from textwrap import shorten
from urllib.parse import quote

import jinja2

from pgworkbench.analysis.report.plan_rows import plan_rows, plans_as_text
from pgworkbench.domain.records.outcome import CheckState, Verdict
from pgworkbench.domain.table_text import text_rows
from pgworkbench.formats.reports.content import Report
from pgworkbench.formats.reports.markdown import AsMarkdown, escaped, markdown_table, with_lines
from pgworkbench.sql.formatting import formatted
from pgworkbench.system.paths import resource

_BRIEF_SQL = 260
# The cells that a reader looks for first, and the class that colours each.
_TONES: dict[str, str] = {
    Verdict.BETTER: "good",
    Verdict.WORSE: "bad",
    CheckState.PASSED: "good",
    CheckState.WARNED: "warn",
}


def html_report(report: Report) -> str:
    """The report as one HTML file that loads nothing and runs nothing."""
    return _template(report, "html").render(report=report)


def markdown_report(report: Report) -> str:
    """The report as Markdown, which refers to each picture by its file name."""
    return _template(report, "md").render(report=report)


def _template(report: Report, extension: str) -> jinja2.Template:
    return _environment(extension).get_template(
        f"{'ticket' if report.ticket else 'report'}.{extension}"
    )


@cache
def _environment(extension: str) -> jinja2.Environment:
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
    environment.filters["one_line"] = partial(shorten, width=_BRIEF_SQL, placeholder=" …")
    environment.filters["laid_out"] = formatted
    environment.filters["plan_rows"] = plan_rows
    environment.filters["plans_as_text"] = plans_as_text
    return environment


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return AsMarkdown(f"{fence}{language}\n{code.strip()}\n{fence}")
