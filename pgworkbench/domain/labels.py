"""Labels for long texts that begin alike, as an ORM's statements do."""

import re
from collections.abc import Sequence
from itertools import takewhile

# About as much of a line as a table's cell or a chart's label shows.
_VISIBLE = 48
_GAP = "… "
_WORD = re.compile(r"[^ ,]+[ ,]*")


def told_apart(texts: Sequence[str], tail: int | None = None) -> list[str]:
    """A one-line label for each text, with `…` for shared words that would hide the difference.

    With `tail`, a label ends that many characters after the last word that sets it apart.
    """
    lines = [_WORD.findall(" ".join(text.split()) + " ") for text in texts]
    return [_label(words, lines, tail) for words in lines]


def _label(words: list[str], others: list[list[str]], tail: int | None) -> str:
    forks = {_shared(words, other) for other in others if other != words}
    last = max(forks, default=0)
    head, rest = "".join(words[: last + 1]), "".join(words[last + 1 :]).rstrip()
    if len("".join(words[:last])) > _VISIBLE:
        kept = {0, 1, *forks, last - 1}
        head = "".join(
            word if at in kept else _GAP
            for at, word in enumerate(words[: last + 1])
            if at in kept or at - 1 in kept
        )
    if tail is not None and len(rest) > tail:
        rest = rest[:tail] + _GAP
    return (head + rest).rstrip()


def _shared(words: list[str], other: list[str]) -> int:
    """How many words both begin with."""
    pairs = zip(words, other, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
