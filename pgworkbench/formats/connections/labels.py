"""The label that a server gets when nobody has chosen one."""

import re
from collections.abc import Mapping

from pgworkbench.domain.records.servers import ServerLabel

_PRODUCTION = r"prod|production|prd|live"
_NOT_YET = rf"(pre|non) ?({_PRODUCTION})"
_TEST = rf"test|testing|stage|staging|qa|uat|{_NOT_YET}"


def guess_label(options: Mapping[str, str], *names: str) -> ServerLabel:
    """Guess a server's label from the words in its names, host, service and database.

    Production wins over test, since that label guards a server and the others do not.
    """
    places = (options.get(key, "") for key in ("host", "service", "dbname"))
    texts = [_words(text) for text in (*names, *places)]
    if any(_has(_PRODUCTION, re.sub(rf"\b{_NOT_YET}\b", "", text)) for text in texts):
        return ServerLabel.PRODUCTION
    if any(_has(_TEST, text) for text in texts):
        return ServerLabel.TEST
    return ServerLabel.DEVELOPMENT


def _words(text: str) -> str:
    """The text as lower-case words: `eu_ProdDB2` is `eu prod db`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b({words})\b", text))
