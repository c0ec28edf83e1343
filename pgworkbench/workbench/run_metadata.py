"""Keeping the library in order: what its runs can be filtered by, and their labels."""

from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import LONGEST_TITLE, RunHeader
from pgworkbench.library.search import RunFilter
from pgworkbench.workbench.runs import Runs

LONGEST_NOTES = 100_000


@dataclass(frozen=True)
class Facets:
    """The values that runs can be filtered by.

    `versions` has each major version ahead of its minor ones.
    """

    experiments: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()


class RunMetadata:
    """Edits the titles, tags, notes and stars of runs, and lists the values to filter by."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def facets(self) -> Facets:
        kinds = self._runs.list(RunFilter(one_of_each_kind=True))
        whole = {version for header in kinds for version in header.versions}
        versions = whole | {version.partition(".")[0] for version in whole}
        return Facets(
            tuple(sorted({header.experiment for header in kinds})),
            tuple(sorted({name for header in kinds for name in header.servers}, key=str.casefold)),
            tuple(sorted(versions, key=lambda text: [part.zfill(6) for part in text.split(".")])),
        )

    def edit(
        self,
        run_id: int,
        *,
        title: str | None = None,
        tags: str | None = None,
        notes: str | None = None,
        starred: bool | None = None,
    ) -> RunHeader:
        """Change what is given. `tags` are separated by commas."""
        if title is not None and not (title := " ".join(title.split())):
            raise InputError("A run needs a title.", "Type one.")
        limits = {"title": LONGEST_TITLE, "tags": LONGEST_TITLE, "notes": LONGEST_NOTES}
        for (name, limit), text in zip(limits.items(), (title, tags, notes), strict=True):
            if len(text or "") > limit:
                raise InputError(f"The {name} may have {limit:,} characters.", "Shorten the text.")
        words = (" ".join(tag.split()) for tag in (tags or "").split(","))
        listed = None if tags is None else tuple(dict.fromkeys(filter(None, words)))
        self._runs.store.edit(run_id, title=title, tags=listed, notes=notes, starred=starred)
        return self._runs.store.load(run_id, samples=False).header
