"""The manual's pages in a reader's order, and a search through their sections."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

GROUPS = {
    "Start": ("manual.md", "window.md", "installing.md", "platforms.md"),
    "Your own questions": (
        *("saved-workloads.md", "replay.md", "statements.md", "advisors.md"),
        *("workloads.md", "data.md", "custom.md", "monitor.md"),
    ),
    "Results": ("verdicts.md", "charts.md", "exports.md", "library.md", "importing.md"),
    "Servers and sandboxes": ("servers.md", "sandboxes.md", "safety.md", "several-machines.md"),
    "Reference": ("experiments.md", "experiment-files.md", "command-line.md"),
    "For developers": ("architecture.md", "benchmarks.md"),
}
# Where a page goes that no group names.
_OTHERS = "Reference"
_HEADING = re.compile(r"#{1,6} (.*)")
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")
# Pictures, the rule under a table's heading, and the marks of code and emphasis.
_UNSEEN = re.compile(r"!\[[^\]]*\]\([^)]*\)|^[|: -]+$|`|\*\*|\\(?=\|)")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_BEFORE_THE_HIT, _EXCERPT = 24, 140


@dataclass(frozen=True)
class ManualPage:
    file: str
    group: str
    markdown: str

    @property
    def title(self) -> str:
        return self.markdown.partition("\n")[0].lstrip("# ")


@dataclass(frozen=True)
class ManualSection:
    """A heading with its text, without markup. `number` counts the page's headings from 0."""

    page: ManualPage
    number: int
    heading: str
    text: str

    def excerpt(self, query: str) -> str:
        """The text from just before the first hit on."""
        places = (self.text.lower().find(term) for term in search_terms(query))
        hit = next((place for place in places if place >= 0), 0)
        start = self.text.rfind(" ", 0, max(hit - _BEFORE_THE_HIT, 0)) + 1
        return ("…" if start else "") + self.text[start : start + _EXCERPT]


def read_pages(folder: Path) -> list[ManualPage]:
    texts = {file.name: file.read_text(encoding="utf-8") for file in folder.glob("*.md")}
    unlisted = sorted(set(texts).difference(*GROUPS.values()))
    return [
        ManualPage(name, group, texts[name])
        for group, names in GROUPS.items()
        for name in (*names, *(unlisted if group == _OTHERS else ()))
        if name in texts
    ]


def sections_of(page: ManualPage) -> Iterator[ManualSection]:
    headings: list[tuple[str, list[str]]] = []
    in_code = False
    for line in page.markdown.splitlines():
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif not in_code and (heading := _HEADING.match(line)):
            headings.append((_plain(heading[1]), []))
        elif headings:
            headings[-1][1].append(line if in_code else _plain(line))
    for number, (title, lines) in enumerate(headings):
        yield ManualSection(page, number, title, " ".join(" ".join(lines).split()))


def search_terms(query: str) -> list[str]:
    """What to look for, in lower case: the whole phrase, and then each of its words."""
    words = query.lower().split()
    return list(dict.fromkeys([" ".join(words), *words])) if words else []


def matching(sections: Sequence[ManualSection], query: str) -> list[ManualSection]:
    """The sections that have every word.

    Those with the phrase in their heading come first, and then those with it in their text.
    """
    words = query.lower().split()
    phrase = " ".join(words)
    found = [s for s in sections if all(w in f"{s.heading} {s.text}".lower() for w in words)]
    return sorted(
        found, key=lambda s: (phrase not in s.heading.lower(), phrase not in s.text.lower())
    )


def _plain(markdown: str) -> str:
    in_cells = _CELL_EDGE.sub(" ", markdown) if markdown.startswith("|") else markdown
    return _LINK.sub(r"\1", _UNSEEN.sub("", in_cells))
