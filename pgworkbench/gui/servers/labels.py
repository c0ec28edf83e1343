"""Development, test and production, each in its colour."""

from typing import Literal

from pgworkbench.domain.records.servers import ServerLabel
from pgworkbench.gui.kit.feedback import Badge

LABEL_TONES: dict[ServerLabel, Literal["good", "warn", "bad"]] = {
    ServerLabel.DEVELOPMENT: "good",
    ServerLabel.TEST: "warn",
    ServerLabel.PRODUCTION: "bad",
}


def label_badge(label: ServerLabel) -> Badge:
    return Badge(label.value, LABEL_TONES[label])
