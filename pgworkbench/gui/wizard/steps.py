"""The steps of the wizard."""

from enum import Enum


class WizardStep(Enum):
    """A page of the wizard, with its title. A wizard has some of them, in this order."""

    QUESTION = "Question"
    SERVERS = "Servers"
    PARAMETERS = "Parameters"
    # In place of the parameters, for a question about the user's own workload.
    WORKLOAD = "Workload"
    DATA = "Data"
    CANDIDATES = "Candidates"
    LOAD = "Load"
    SEARCH = "Search"
    # After the data, for building a custom experiment.
    WORK = "Work"
    COMPARE = "Compare"
    MEASURE = "Measure"
    REVIEW = "Review"
