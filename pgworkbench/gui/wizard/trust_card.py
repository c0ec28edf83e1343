"""What a file or a stored run asks for, and the switch that allows it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from pgworkbench.domain.errors import TrustNeeded, WorkbenchError
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import column
from pgworkbench.gui.kit.surfaces import Card

if TYPE_CHECKING:
    from pgworkbench.engine.planning.plan import Plan


class TrustCard(QWidget):
    """It shows only where trust makes a difference."""

    changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.banner = Banner()
        self.box = QCheckBox("I trust it")
        self.box.clicked.connect(self.changed)
        self.setLayout(column(Card(self.banner, self.box, spacing=8)))
        self.hide()

    def show_plan(
        self, plan: "Plan | None", error: WorkbenchError | None, *, trusted: bool
    ) -> None:
        self.box.setChecked(trusted)
        if isinstance(error, TrustNeeded):
            self.banner.show_message("warn", error.message)
            self.show()
        if plan is None:
            return
        in_sandbox = any(target.kind == "sandbox" for target in plan.targets.values())
        if plan.asks:
            asks = "\n".join(f"• {ask}" for ask in plan.asks)
            message = f"This comes from a file or a stored run, and it asks to:\n{asks}"
            self.banner.show_message("warn", message, "Until you allow it, nothing is reached.")
        elif trusted:
            message = "It may reach what it names, and in a sandbox its SQL runs as a superuser."
            self.banner.show_message("info", message)
        else:
            message = "This run's SQL or data may be somebody else's."
            hint = "In a sandbox it runs as a plain role. Trust it only if it needs a superuser."
            self.banner.show_message("neutral", message, hint)
        differs = plan.unconfirmed and (in_sandbox or bool(plan.values.by_name.get("settings")))
        self.setVisible(bool(plan.asks) or trusted or differs)
