"""The steps of the wizard."""

from enum import Enum


class WizardStep(Enum):
    """A page of the wizard, with its title. A wizard has some of them, in this order."""

    QUESTION = "Question"
    SERVERS = "Servers"
    PARAMETERS = "Parameters"
    # In place of the parameters, for building a custom experiment.
    DATA = "Data"
    WORK = "Work"
    COMPARE = "Compare"
    MEASURE = "Measure"
    REVIEW = "Review"
