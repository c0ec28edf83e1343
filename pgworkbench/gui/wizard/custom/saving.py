"""Saving a custom experiment: under My experiments, or as one file for a colleague."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.runs import LONGEST_TITLE
from pgworkbench.domain.units import some_of
from pgworkbench.experiments.questions.custom import params
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog, choose_save_file
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task

EXPERIMENT_FILES = "Experiment files (*.toml)"


class SaveDialog(Dialog):
    """Asks for a title and a description, and saves. `then` gets the request and its file."""

    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        request: Request,
        earlier: Path | None,
        then: Callable[[Request, Path], object],
    ) -> None:
        super().__init__(parent, "Save to My experiments", action="Save")
        self.title = QLineEdit(request.title, placeholderText="The question that it answers")
        self.title.setMaxLength(LONGEST_TITLE)
        self.title.setAccessibleName("Title")
        self.description = QLineEdit(str(request.values.get(params.DESCRIPTION.name, "")))
        self.description.setPlaceholderText("What it shows, in a sentence")
        self.description.setAccessibleName("Description")
        self.as_copy = QCheckBox("Keep the saved one too, and save this as a copy")
        for each in (
            label("Title"),
            self.title,
            label("Description"),
            self.description,
            self.as_copy,
        ):
            self.body.addWidget(each)
        self.as_copy.setVisible(earlier is not None)
        self.setMinimumWidth(560)
        self.ok.setEnabled(bool(request.title))
        self.title.textEdited.connect(lambda text: self.ok.setEnabled(bool(text.strip())))

        def save() -> None:
            values = {**request.values, params.DESCRIPTION.name: self.description.text()}
            named = replace(request, title=self.title.text().strip(), values=values)
            place = None if self.as_copy.isChecked() else earlier
            Task(parent).run(
                lambda: context.bench.saved_experiments.save(named, place),
                lambda path: then(named, path),
            )

        self.accepted.connect(save)


def hand_over(parent: QWidget, context: AppContext, request: Request) -> None:
    """Ask where, and write the experiment as one file."""

    def done(path: Path, inlined: list[str]) -> None:
        with_files = f", with all of {some_of(inlined)} in it" if inlined else ""
        Toast(parent, f"Saved {path.name}{with_files}.")

    def write(path: Path) -> None:
        saved = context.bench.saved_experiments
        Task(parent).run(lambda: saved.hand_over(request, path), partial(done, path))

    choose_save_file(parent, "Save as one file", "experiment.toml", EXPERIMENT_FILES, write)
