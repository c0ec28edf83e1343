"""The editor of a custom experiment's variants."""

from functools import partial

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.custom_kinds import CustomVariant, CustomVariants
from pgworkbench.experiments.questions.custom import params
from pgworkbench.gui.kit.controls import Segmented
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.wizard.custom.entries import Entry, EntryList
from pgworkbench.gui.wizard.custom.events_editor import EventsEditor
from pgworkbench.gui.wizard.custom.variables_editor import VariablesEditor
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.editors import Editor
from pgworkbench.gui.wizard.settings_editor import SettingsEditor, Suggestions


class VariantEntry(Entry):
    """A variant's name, and a tab for each thing that it can change."""

    def __init__(self, draft: Draft, suggestions: Suggestions) -> None:
        super().__init__("variant")
        self._draft = draft
        # What has no field here, such as a statement's bindings.
        self._kept: dict[str, object] = {}
        self.name = self.line("Name of the variant", "Name")
        self.sql = self.sql_editor("SQL of the variant", "Empty to run the same as the others")
        self.setup = self.sql_editor("Set-up of the variant", "CREATE INDEX …, after the set-up")
        self.variables, self.events = VariablesEditor(may_vary=False), EventsEditor()
        self.settings = SettingsEditor("setting", suggestions, one_value=True)
        self._pages: dict[str, Editor] = {
            "SQL": self.sql,
            "Set-up": self.setup,
            "Variables": self.variables,
            "Settings": self.settings,
            "Events": self.events,
        }
        self.tabs = Segmented({title: title for title in self._pages}, name="What it changes")
        self.frame(row((self.name, 1), self.tabs, self.remove), *self._pages.values())
        for editor in (self.variables, self.settings, self.events):
            editor.edited.connect(self.changed)
        self.tabs.changed.connect(self._show_tab)
        self.edited.connect(self._show_tab)
        self._show_tab()

    def raw(self) -> dict[str, object]:
        is_fixed = params.is_fixed(self._draft.values)
        return ({} if is_fixed else self._kept) | {
            "name": self.name.text(),
            "work" if is_fixed else "sql": self.sql.raw(),
            "setup": self.setup.raw(),
            "variables": self.variables.raw(),
            "settings": self.settings.raw(),
            "events": self.events.raw(),
        }

    def show_value(self, value: CustomVariant) -> None:
        (raw,) = CustomVariants().dump((value,))
        self._kept = {key: raw[key] for key in ("builtin", "bindings") if key in raw}
        self.name.setText(value.name)
        self.name.setCursorPosition(0)
        self.sql.show_value(value.work or value.workload)
        self.setup.show_value(value.setup)
        self.variables.show_value(value.variables)
        self.settings.show_value({name: (each,) for name, each in value.settings.items()})
        self.events.show_value(value.events)
        self.tabs.set_value(next((t for t, page in self._pages.items() if page.raw()), "SQL"))
        self._show_tab()

    def show_problem(self, problem: WorkbenchError | None) -> None:
        name, is_fixed = self.name.text().strip(), params.is_fixed(self._draft.values)
        self.sql.title, self.setup.title = f"{name}, work" if is_fixed else name, f"{name}, setup"
        for page in self._pages.values():
            page.show_problem(problem)

    def begin(self, number: int) -> None:
        self.name.setText(f"variant {number}")
        self.name.selectAll()
        self.name.setFocus()

    def _show_tab(self) -> None:
        """Show the chosen tab alone, and put a dot on each that holds something."""
        for title, page in self._pages.items():
            page.setVisible(title == self.tabs.value)
            self.tabs.buttons[title].setText(f"{title} •" if page.raw() else title)


class CustomVariantsEditor(EntryList[VariantEntry]):
    def __init__(self, draft: Draft, suggestions: Suggestions) -> None:
        super().__init__("Add a variant", partial(VariantEntry, draft, suggestions))
        self._draft, self._was_fixed = draft, params.is_fixed(draft.values)
        draft.validated.connect(self._follow)

    def _follow(self) -> None:
        """A variant's SQL stands for the work or for the workload, whichever is measured now."""
        was_fixed, self._was_fixed = self._was_fixed, params.is_fixed(self._draft.values)
        if was_fixed != self._was_fixed and any(entry.sql.raw() for entry in self.entries):
            self.changed()
