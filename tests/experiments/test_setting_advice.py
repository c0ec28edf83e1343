"""The advised SQL, run on a real server: it applies the winner, and then takes it back."""

import pytest

from pgworkbench.domain.readings import SettingOrigin
from pgworkbench.experiments.setting_advice import apply_and_revert
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.sql.statements import sql_in
from tests.support.experiments import sweep, traces
from tests.support.postgres import owned_database, superuser


def advice(bench, where, setting, value):
    """As if the value had won there."""
    run = sweep(bench, where, scripts="SELECT 1", **{setting: value})
    origin = SettingOrigin(**run.trials[0].notes["origins"][setting])
    return apply_and_revert({setting: value}, {setting: origin}, run.spec.servers[0])


def follow(database, advised):
    for statement in sql_in(advised.sql):
        database.run(statement.text)


@pytest.mark.parametrize(
    "level",
    ["ROLE CURRENT_USER", "DATABASE {dbname}", "ROLE CURRENT_USER IN DATABASE {dbname}", None],
)
def test_a_role_that_is_no_superuser_can_follow_it(bench, postgres, level):
    with owned_database(postgres) as own:
        if level:
            own.run(f"ALTER {level.format(**own.options)} SET work_mem = '1GB'")
        before = traces(superuser(postgres)), own.value("SHOW work_mem")
        apply, revert = advice(bench, own, "work_mem", "9MB")
        follow(own, apply)
        assert own.value("SHOW work_mem") == "9MB"
        follow(own, revert)
        assert (traces(superuser(postgres)), own.value("SHOW work_mem")) == before


@pytest.mark.parametrize("libraries", ["auto_explain,pg_stat_statements", ""])
def test_the_server_starts_again_with_an_advised_list(bench, builds, libraries):
    name = "shared_preload_libraries"
    origin = SettingOrigin(shown="", source="default", context="postmaster", may_alter_system=True)
    server = sweep(bench, "17", scripts="SELECT 1").spec.servers[0]
    apply, revert = apply_and_revert({name: libraries}, {name: origin}, server)
    with Sandbox(builds.get("17"), settings={"fsync": "off"}) as sandbox:
        for advised, expected in ((apply, libraries), (revert, "")):
            follow(superuser(sandbox), advised)
            sandbox.restart()
            assert superuser(sandbox).value(f"SHOW {name}").replace(" ", "") == expected
