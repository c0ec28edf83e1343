"""Writes docs/experiments.md from the declarations: `python -m tests.support.manual`."""

import textwrap
from pathlib import Path

from pgworkbench.domain.experiment.about import Topic
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.workbench.descriptions import describe

PAGE = Path(__file__).parents[2] / "docs" / "experiments.md"
_LEAD = """# Experiments

This page is generated from the experiments' declarations. `pgworkbench experiments ID` lists every
parameter, with what it takes. Those for rounds are in [verdicts](verdicts.md), those for workloads
and data in [your own workload](workloads.md), and the limits in [safety](safety.md). Published
figures were measured by others, on other machines.
"""
_ELSEWHERE = {"rounds", "duration", "data", "setup", "dump", "from_server", "allow_writes", "reset"}
_ELSEWHERE |= {"table_server", "sample_size"}


def page():
    sections = [_LEAD]
    for topic in Topic:
        sections.append(f"## {topic}\n")
        sections += [_entry(describe(each)) for each in EXPERIMENTS if each.about.topic is topic]
    return "\n".join(sections)


def _entry(found):
    paragraphs = [f"**{found['question']}** {found['mechanism']}"]
    if published := found["published"]:
        credit = (
            "[{credit}]({url})".format(**published) if published["url"] else published["credit"]
        )
        paragraphs.append(f"Published by {credit}: {published['finding']}")
    metrics = ", ".join(f"`{metric['name']}`" for metric in found["metrics"])
    measured = f"Metrics: {metrics}. " * bool(metrics)
    paragraphs.append(f"{measured}Sandboxes: {', '.join(found['sandboxes'])}.")
    rows = [
        f"| `{p['name']}` | {p['label']} | {' | '.join(map(_cell, p['text'].values()))} |"
        for p in found["parameters"]
        if not p["advanced"] and p["name"] not in _ELSEWHERE
    ]
    table = ["| Parameter | Meaning | quick | standard | full |", "|---|---|---|---|---|", *rows]
    wrapped = [
        textwrap.fill(
            text.replace(" *", " \\*"), 100, break_on_hyphens=False, break_long_words=False
        )
        for text in paragraphs
    ]
    return "\n\n".join([f"### {found['id']}", *wrapped, "\n".join(table)]) + "\n"


def _cell(text):
    if text in ("", "[]"):
        return ""
    return (
        "an example"
        if text.startswith("[")
        else textwrap.shorten(text.replace(",", ", "), 44, placeholder=" …")
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
