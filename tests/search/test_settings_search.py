"""The tuner's strategy against made-up times, where thousands of duels take no time."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.experiment.kinds import ByteSize
from pgworkbench.domain.experiment.survey import Survey, SurveyedStatement
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.records.stages import CandidateFigures, StagePurpose
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.session import PgSession
from pgworkbench.search.settings.catalogue import CATALOGUE, Conditions, rules_of_thumb
from pgworkbench.search.settings.space import SettingSpace
from pgworkbench.search.settings.strategy import SettingSearch
from tests.support.postgres import superuser
from tests.support.strategies import TERMS, stages_of

GB = 1024**3
SPACE = {f"app.{letter}": ("1",) for letter in "abcdefgh"}


@pytest.fixture(scope="module")
def survey(postgres):
    with superuser(postgres).connect() as connection:
        settings = read_settings(PgSession(connection, Stop()))
    statements = [
        SurveyedStatement(number=n, name=f"s{n}", weight=1, seconds=0.01, calls=1, plans=[])
        for n in range(3)
    ]
    changeable = dict.fromkeys([*settings, *SPACE], SettingOrigin("", "default", "user", True))
    return Survey(statements=statements, settings=settings, changeable=changeable, memory=8 * GB)


def search(survey, true_ms, seed=0, terms=TERMS, took=1.0, space=SPACE):
    """The stages of a search in which each duel `took` so long, and each time has 15% of noise."""
    random = Random(seed)

    def figures(candidate, rounds, _):
        return CandidateFigures(
            ms={
                n: tuple(ms * random.lognormvariate(0, 0.15) for _ in range(rounds))
                for n, ms in enumerate(true_ms({name[-1] for name in candidate.settings}))
            }
        )

    return stages_of(SettingSearch(terms, SettingSpace(space), 2 * GB), survey, figures, took)


def proposed(stages):
    return {each.change.name[-1] for each in stages[-1].stage.proposal.changes}


def test_noise_alone_is_hardly_ever_proposed(survey):
    assert sum(bool(proposed(search(survey, lambda _: (10, 10, 10), n))) for n in range(40)) <= 1


def test_it_keeps_the_fewest_changes_that_pay(survey):
    def true_ms(on):
        # c does what a does and more, and d gains less than it loses.
        first = 1 if "c" in on else 3 if "a" in on else 10
        return first, (2 if "b" in on else 10) * (0.5 if "d" in on else 1), 30 if "d" in on else 10

    found = [proposed(search(survey, true_ms, seed)) for seed in range(10)]
    assert [each for each in found if each not in ({"a", "b"}, {"b", "c"})] == []


def test_the_shares_follow_what_leaving_each_out_costs(survey):
    stages = search(survey, lambda on: (1 if "a" in on else 30, 1 if "b" in on else 10, 1))
    first, second = stages[-1].stage.proposal.changes
    assert (first.change.name, [each.name for each in first.helps]) == ("app.a", ["s0"])
    assert first.saving / second.saving == pytest.approx(29 / 9, rel=0.3)


def test_it_keeps_to_its_budget_and_says_what_it_left_untried(survey):
    stages = search(survey, lambda _: (10, 10, 10), terms=replace(TERMS, budget=10))
    assert [each.stage.purpose for each in stages].count(StagePurpose.CONFIRM) == 1
    assert len(stages) < 8
    assert stages[-1].stage.proposal.untried > 0
    assert all(0 < s.stage.time_limit < 10 - at for at, s in enumerate(stages[1:-1], 1))


def test_until_it_finds_a_change_it_searches_in_the_time_that_confirming_would_take(survey):
    terms = replace(TERMS, budget=13)
    early, late = (
        search(survey, lambda on, x=letter: (1 if x in on else 30, 1, 1), terms=terms)
        for letter in "ag"
    )
    assert (proposed(early), proposed(late)) == ({"a"}, {"g"})
    assert early[-1].stage.proposal.untried > late[-1].stage.proposal.untried


def test_a_doubtful_gain_with_no_time_for_more_rounds_is_never_called_none(survey):
    terms = replace(TERMS, budget=30, rounds=3, is_load=True, round_seconds=1)
    for seed in range(10):
        stages = search(survey, lambda on: (6 if "a" in on else 10,) * 3, seed, terms, took=4)
        assert proposed(stages) == {"a"}


def test_a_new_plan_that_pays_only_with_more_memory_is_found(survey):
    space = {"work_mem": ("64MB", "8MB"), "enable_partitionwise_join": ("on",)}
    stages = search(survey, lambda on: (1 if on == {"m", "n"} else 10, 1, 1), space=space)
    changes = {str(each.change) for each in stages[-1].stage.proposal.changes}
    assert changes == {"work_mem = 64MB", "enable_partitionwise_join = on"}


def test_a_quick_restart_leaves_the_budget_to_the_search(survey):
    space, terms = {"max_connections": ("77",), **SPACE}, replace(TERMS, budget=50)
    stages = search(survey, lambda on: (1 if "s" in on else 30, 1, 1), terms=terms, space=space)
    assert (proposed(stages), stages[-1].stage.proposal.untried) == ({"s"}, 0)


def test_a_gain_that_stays_in_doubt_is_not_called_none(survey):
    ends = [search(survey, lambda on: (9 if "a" in on else 10, 1, 1), n)[-1] for n in range(10)]
    doubted = [
        e.stage.proposal for e in ends if "differ too much" in str(e.stage.proposal.rejected)
    ]
    assert doubted
    assert all(each.changes or each.reservation for each in doubted)


def test_a_gain_without_row_security_is_not_proposed(survey):
    first, *others = survey.statements
    exempt = replace(survey, statements=[replace(first, exempt_tables={"t"}), *others])
    stages = search(exempt, lambda on: (1 if "a" in on else 10, 1 if "b" in on else 10, 1))
    assert (proposed(stages), stages[-1].stage.proposal.exempt_tables) == ({"b"}, ("t",))


@given(gigabytes=st.integers(1, 2048), limit=st.integers(64, 4096))
def test_all_sessions_work_mem_fits_in_memory(survey, gigabytes, limit):
    conditions = Conditions(replace(survey, memory=gigabytes * GB), limit * 1024**2, is_load=False)
    for value in [*CATALOGUE["work_mem"](conditions), rules_of_thumb(conditions)["work_mem"]]:
        assert 2 * 100 * ByteSize().parse(value) < gigabytes * GB
        assert ByteSize().parse(value) <= limit * 1024**2 / 8


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("work_mem", "64kB..64MB", ["2MB", "11MB", "320kB", "64MB", "64kB"]),
        ("random_page_cost", "1..8", ["4.8", "2.8", "8", "1.7", "1"]),
        ("max_parallel_workers_per_gather", "4..0", ["3", "1", "4", "0"]),
        ("enable_sort", "off..on", ["off"]),
    ],
)
def test_a_range_gives_round_values_the_nearest_first(survey, name, text, values):
    found, _ = SettingSpace({name: (text,)}).values(Conditions(survey, GB, is_load=False))
    assert found == {name: values}


def test_a_setting_that_cannot_act_is_named(survey):
    space = SettingSpace({"jit": ("off",), "default_statistics_target": ("500",)})
    found, skipped = space.values(Conditions(survey, GB, is_load=False))
    assert (found, [each.change for each in skipped]) == ({}, ["jit", "default_statistics_target"])
