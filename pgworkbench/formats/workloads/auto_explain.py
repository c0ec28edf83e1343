"""The statement in a plan that auto_explain has logged, in any of its formats."""

import html
import json
import re
from contextlib import suppress

# The plan's first line always has its costs.
_TEXT = re.compile(
    r"Query Text: (.*?)(?:\nQuery Parameters: (\$1 = .*?))?\n[^\n]*  \(cost=[\d.]+\.\.[\d.]+ rows=",
    re.DOTALL,
)
# JSON and YAML quote alike.
_QUOTED = r'^\s*"?Query {}"?: ("(?:[^"\\]|\\.)*")'
_XML = r"<Query-{0}>(.*?)</Query-{0}>"


def explained_statement(plan: str) -> tuple[str, str] | None:
    """Its text, and its parameters as a log lists them, which a plan has from PostgreSQL 16."""
    if found := _TEXT.match(plan):
        return found[1], found[2] or ""
    text, parameters = (_field(plan, name) for name in ("Text", "Parameters"))
    return (text, parameters) if text else None


def _field(plan: str, name: str) -> str:
    if plan.startswith("<"):
        found = re.search(_XML.format(name), plan, re.DOTALL)
        return html.unescape(found[1]) if found else ""
    if found := re.search(_QUOTED.format(name), plan, re.MULTILINE):
        with suppress(ValueError):
            return str(json.loads(found[1]))
    return ""
