"""The steps of the wizard."""

from enum import Enum


class WizardStep(Enum):
    """A page of the wizard, with its title. They come in this order."""

    QUESTION = "Question"
    SERVERS = "Servers"
    PARAMETERS = "Parameters"
    REVIEW = "Review"
