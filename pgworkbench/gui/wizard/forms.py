"""Which parameters stand on which of a wizard's pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.params import Param
from pgworkbench.domain.experiment.request import Piece
from pgworkbench.domain.experiment.sql_kinds import Settings, SqlText, Variants
from pgworkbench.experiments.questions.custom import params as custom
from pgworkbench.experiments.questions.replay import params as replay
from pgworkbench.experiments.shared import advisors, workload
from pgworkbench.gui.wizard.steps import WizardStep

_Params = Sequence[Param[Any]]


@dataclass(frozen=True, kw_only=True)
class Form:
    """One page of fields. The `advanced` ones are folded away."""

    usual: _Params
    advanced: _Params
    # The first of `usual` may get the page's whole width, and its spare height.
    has_main: bool = False
    # Whether it says what the workload's tables are, and how large.
    describes_data: bool = False
    more: str = "More options"
    # Whether it has the run's size and title.
    is_last: bool = False
    # What its Try it runs.
    piece: Piece | None = None
    # Whether the variables' names are given, so that only their values are asked for.
    names_variables: bool = False

    @property
    def params(self) -> _Params:
        return [*self.usual, *self.advanced]


def plain_forms(params: _Params) -> dict[WizardStep, Form]:
    usual, advanced = ([p for p in params if p.advanced is wanted] for wanted in (False, True))
    return {WizardStep.PARAMETERS: Form(usual=usual, advanced=advanced, is_last=True)}


def guided_forms(params: _Params) -> dict[WizardStep, Form]:
    """The pages of a question about the user's own workload."""

    def named(*names: str) -> list[Param[Any]]:
        return [param for param in params if param.name in names]

    scripts = named(workload.SCRIPTS.name, "workload", replay.SPEED.name, replay.LENGTH.name)
    data = named(*(param.name for param in workload.DATA_PARAMS))
    rest = [param for param in params if param not in (*scripts, *data)]
    candidates = [p for p in rest if isinstance(p.kind, Settings | Variants) and not p.advanced]
    usual = candidates or [param for param in rest if not param.advanced]
    last = Form(
        usual=usual,
        advanced=[param for param in rest if param not in usual],
        has_main=bool(candidates) and isinstance(candidates[0].kind, Variants),
        more="Clients, duration, rounds and more"
        if candidates and named("clients")
        else "More options",
        is_last=True,
    )
    without_candidates = WizardStep.SEARCH if advisors.BUDGET in params else WizardStep.LOAD
    return {
        WizardStep.WORKLOAD: Form(usual=scripts, advanced=(), has_main=True),
        WizardStep.DATA: Form(
            usual=[param for param in data if not param.advanced],
            advanced=[param for param in data if param.advanced],
            describes_data=True,
        ),
        WizardStep.CANDIDATES if candidates else without_candidates: last,
    }


def builder_forms(params: _Params) -> dict[WizardStep, Form]:
    """The four pages on which a custom experiment is built."""
    first = (workload.DATA, custom.SETUP, custom.VARIABLES)
    others = [param for param in custom.DATA_PARAMS if param not in first]
    work = (custom.MEASURED, custom.WORK, custom.STEPS, custom.BEFORE_STEP, custom.SCRIPTS)
    forms = {
        WizardStep.DATA: Form(
            usual=first, advanced=others, piece=Piece.DATA, more="Other data, and more options"
        ),
        WizardStep.WORK: Form(
            usual=[*work, *(p for p in custom.LOAD_PARAMS if not p.advanced), custom.EVENTS],
            advanced=[param for param in custom.LOAD_PARAMS if param.advanced],
            piece=Piece.WORK,
        ),
        WizardStep.COMPARE: Form(
            usual=[custom.VARIANTS, custom.VARIABLES, custom.SETTINGS],
            advanced=[controls.SCOPE],
            piece=Piece.CASES,
        ),
    }
    # The description is asked for on saving.
    placed = [custom.DESCRIPTION, *(param for form in forms.values() for param in form.params)]
    (rest,) = plain_forms([param for param in params if param not in placed]).values()
    return forms | {WizardStep.MEASURE: replace(rest, piece=Piece.PROBES)}


def saved_forms(params: _Params, given: Mapping[str, object]) -> dict[WizardStep, Form]:
    """The one page of a saved experiment: its variables and its sizes, and none of its SQL."""
    own = [param for param in (custom.VARIABLES, custom.SETTINGS) if given.get(param.name)]
    sizes = (custom.STEPS, workload.CLIENTS, workload.RATE, controls.DURATION, controls.ROUNDS)
    usual = [*own, *(p for p in params if p.name in {size.name for size in sizes})]
    # Whoever was handed it has data, and limits, of their own.
    data = [p for p in custom.DATA_PARAMS if not (p.advanced or isinstance(p.kind, SqlText))]
    advanced = [*data, *(param for param in params if param.advanced)]
    return {
        WizardStep.PARAMETERS: Form(
            usual=usual, advanced=advanced, is_last=True, names_variables=True
        )
    }
