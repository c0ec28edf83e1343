"""The text between pgbench's invocations. Any of it may tell of a change, unless it is listed here.

It may hold secrets, so it is only compared. Nothing but a heading of plain words is ever stored.
"""

import re

# What pgbench prints besides its summary's figures, and the server's messages that it passes on.
_OWN = re.compile(
    r"pgbench(?: \(|:)|progress:|starting vacuum|end\.$|client \d+ (?:script|abort|got|rep)"
    r"|Run was aborted|total number of|SQL script \d|script statistics:"
    r"|(?:- )?statement latencies|\d+\.\d{3} +(?:\d+ +)*(?:\\|[A-Za-z]{3,}[ ;])|setting random seed"
    r"|- (?:weight|latency|(?:total )?number of|\d+ transactions)|\d+ of \d+ tuples|done in \d"
    r"|(?:dropping old|creating|generating|vacuuming|set primary)[\w ()-]*\.\.\.$"
    r"|(?:ERROR|FATAL|DETAIL|CONTEXT|HINT|NOTICE|WARNING):  "
)
# "Run 2" numbers a repeat, but "run 2 workers" does not.
_REPEAT = re.compile(
    r"\b(?:run|round|trial|iter(?:ation)?|rep(?:eat|etition)?|attempt|pass)[ #:=]*\d++"
    r"(?>(?: ?(?:/|of) ?\d+)?)(?!\w|\.\d| +(?!(?:with|at|on|for|done)\b|start|finish)[a-z])",
    re.IGNORECASE,
)
_DAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# After an equals sign, 00:05:00 is a setting's value.
_MOMENT = re.compile(
    rf"\b{_DAY}(?:{_MONTH} +\d\d?|\d\d? {_MONTH})\b(?:,? \d{{4}})?"
    r"|\b(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4})(?:[T ]\d\d:\d\d(?!:))?T?"
    r"|(?<!=)(?<!= )(?<!\d)\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?"
    r"(?:Z| ?[-+]\d\d(?::?\d\d)?| (?:UTC|[A-Z]{1,2}[SDEM]T))?(?: 20\d\d\b)?|^1\d{9}(?:\.\d+)?$"
)
# Without those, all that is left of a line that only keeps time: a prompt, a rule, "started at".
_IDLE = re.compile(
    r"(?:(?:\[[^]]*\]|\S*)[$#>](?: |$))?"
    r"(?>(?:\W|_|(?:start(?:ed|ing)|finished|done|at|date|\^C)\b"
    r"|(?:real|user|sys|time|took|elapsed|sleep(?:ing)?)[: ]+\d[\d.,m]* ?(?:m?s|seconds)?)*)",
    re.IGNORECASE,
)
# A single # may be root's prompt.
_HEADING = re.compile(r"(?:#{2,}|={2,}|-{2,}|\*{2,})\W*(\w[\w ,]*)[#=*:\s-]*|(\w[\w ,]*):")
_LONGEST_HEADING = 80
_MOST_LINES = 50


def news_in(line: str) -> str:
    """The line without times and the repeat's number; empty if it can tell of no change."""
    if _OWN.match(line := line.removeprefix("^C")):
        return ""
    line = " ".join(_REPEAT.sub("", _MOMENT.sub("", line)).split())
    return "" if _IDLE.fullmatch(line) else line


def in_force(earlier: tuple[str, ...], lines: list[str]) -> tuple[str, ...]:
    """The text that holds for an invocation, with the nearest line first.

    New lines replace as many earlier ones, so a title stays in force over the subtitles below it.
    """
    near, far = lines[: -_MOST_LINES - 1 : -1], lines[:-_MOST_LINES]
    new = (*near, *([str(hash(tuple(far)))] if far else []))
    return (*new, *earlier[len(new) :])


def heading_in(line: str) -> str:
    """The words of a heading such as `After:` or `== pooled ==`; empty for any other line."""
    found = len(line) <= _LONGEST_HEADING and "pgbench" not in line and _HEADING.fullmatch(line)
    return (found[1] or found[2]).strip(" ,") if found else ""
