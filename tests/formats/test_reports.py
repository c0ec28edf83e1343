import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace as changed

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.outcome import Advice
from pgworkbench.domain.records.runs import LogLine, Status
from pgworkbench.domain.records.tables import Table
from pgworkbench.formats.reports.content import Picture, report_of
from pgworkbench.formats.reports.markup import html_report, markdown_report
from tests.support.platforms import linux_only
from tests.support.private_runs import HOST, ROLE, private_run
from tests.support.sample_runs import run_with_parameters

RUN = private_run()
NASTY = "<script>document.title='run'</script> $x^2$ =1+1 *a* [b](c) | &amp; {{ 7 }}"
# Put beside the report, it writes what the browser made of it into its own page.
PROBE = """<iframe src="report.html" style="width: 420px"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    scripts: page.scripts.length,
    images: [...page.images].map(image => [image.naturalWidth, image.alt]),
    fetched: frames[0].performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    styled: frames[0].getComputedStyle(page.querySelector(".answer")).borderLeftWidth,
  });
};</script>"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def as_html(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def saying(text):
    outcome = changed(
        RUN.outcome,
        conclusion=text,
        tables=(Table("T", ("a",), ((text,),)),),
        advice=(Advice(text, text),),
        headline=text,
    )
    run = replace(RUN, header=changed(RUN.header, title=text, notes=text), outcome=outcome)
    return report_of(run, [], masked=False)


WRITERS = pytest.mark.parametrize(
    "write",
    [html_report, lambda report: as_html(markdown_report(report))],
    ids=["html", "markdown"],
)


@WRITERS
def test_a_report_has_every_part(write):
    run = replace(
        RUN, header=changed(RUN.header, status=Status.CANCELLED), unavailable={"rss": "no right"}
    )
    text = "".join(Page(write(report_of(run, [], masked=False))).texts)
    outcome = run.outcome
    parts = (
        run.spec.question,
        outcome.conclusion,
        outcome.warnings[0].message,
        outcome.checks[0].message,
        outcome.advice[0].sql,
        run.spec.command,
        run.spec.experiment_file.strip(),
        "1,505/s",
        "Bonferroni",
        "marked cancelled",
        "Memory (RSS) was not available: no right",
    )
    assert [part for part in parts if part not in text] == []


@WRITERS
@given(st.just(NASTY) | st.text("ab1 .)_*`~#-+=<>&[]!|\\$", min_size=1, max_size=12))
def test_the_users_text_adds_no_markup(write, text):
    text = " ".join(text.split()) or "a"
    page = Page(write(saying(text)))
    assert page.tags == Page(write(saying("plain"))).tags
    assert [part.strip() for part in page.texts].count(text) >= 6


@WRITERS
def test_the_answer_and_its_table_come_first_and_the_rest_in_a_readers_order(write):
    pictures = [Picture(f"{name}.png", name, f"{name} chart", b"") for name in ("main", "other")]
    page = write(report_of(RUN, pictures, masked=False)).partition("<h1>")[2]
    parts = (
        "50% faster than",
        RUN.outcome.conclusion,
        "<table>",
        "main chart",
        "What to doubt",
        "ALTER ROLE",
        "CREATE TABLE event",
        "Versions, data and method",
        "Repeat it",
        "Appendix",
        "Measurements",
        "other chart",
    )
    assert sorted(parts, key=page.index) == list(parts)


def test_markdown_keeps_the_lines_of_a_note():
    run = replace(RUN, header=changed(RUN.header, notes="one\n- two\n\nthree"))
    html = as_html(markdown_report(report_of(run, [], masked=False)))
    assert "<p>one<br />\n- two</p>\n<p>three</p>" in html


@pytest.mark.parametrize("kind", ["md", "html"])
def test_the_sql_and_the_way_to_repeat_it_are_masked_too(bench, tmp_path, kind):
    setup = f"GRANT ALL ON t TO {ROLE}; SELECT dblink_connect('host={HOST} password=hunter2')"
    given = run_with_parameters(Request("setting-sweep", {"setup": setup}, RUN.spec.targets))
    run = replace(
        RUN,
        spec=changed(RUN.spec, parameters=given.spec.parameters),
        log=(LogLine(1, "sql", setup),),
        outcome=changed(RUN.outcome, charts=()),
        series=(),
    )
    (run_id,) = bench.runs.store.add(run)
    (path,) = bench.exports.export(run_id, tmp_path / f"report.{kind}")
    text = path.read_text(encoding="utf-8")
    assert text.count("GRANT ALL ON t TO role_1") == 3
    assert [word for word in (HOST, ROLE, "hunter2") if word in text] == []


@pytest.mark.slow
@linux_only
def test_the_html_report_stands_alone_in_a_browser(bench, tmp_path):
    browser = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    assert browser, "Install Chromium: ./check does it."
    (run_id,) = bench.runs.store.add(private_run(title=NASTY))
    bench.exports.export(run_id, tmp_path / "report.html", scale=0.5)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "probe.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=240, check=True).stdout
    seen = json.loads(unescape(re.search("<pre>(.*)</pre>", dom, re.DOTALL)[1]))
    assert seen["title"] == NASTY
    assert "server-1 is faster." in seen["text"]
    assert (seen["scripts"], seen["fetched"], seen["overflow"], seen["styled"]) == (0, 0, 0, "4px")
    assert [width for width, _ in seen["images"]] == [800] * 5
    assert "1,505/s" in seen["images"][0][1]
