"""The values of a statement's parameters, as a server's log lists them."""

import re

_ONE = re.compile(r"\$\d+ = (?:NULL|'([^']*(?:''[^']*)*)')(?:, |\s*\Z)")
# What log_parameter_max_length leaves at the end of a value that it has cut.
CUT_MARK = "..."


def logged_values(listed: str) -> list[str | None] | None:
    """The values in `$1 = 'a', $2 = NULL`; None unless the whole text is such a list."""
    values: list[str | None] = []
    position = 0
    while position < len(listed):
        if not (found := _ONE.match(listed, position)):
            return None
        values.append(None if found[1] is None else found[1].replace("''", "'"))
        position = found.end()
    return values
