"""The user sees all of the server's error. The library keeps its SQLSTATE and place."""

import pytest

from pgworkbench.domain.records.runs import Status
from tests.support.experiments import BRIEF, stored_bytes

ADDRESS = "ann@secret.example"
SHOP = f"""
    CREATE TABLE customer AS SELECT '{ADDRESS}' AS email;
    CREATE SEQUENCE orders;
    CREATE FUNCTION place_order(allowed int) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('orders') > allowed THEN
            RAISE 'too many open orders for %', (SELECT email FROM customer);
        END IF;
    END $$
"""


@pytest.fixture
def run_on_shop(cli, database):
    database.run(SHOP)

    def run(**values):
        settings = [f"--set={k}={v}" for k, v in (BRIEF | {"settings": "{}"} | values).items()]
        return cli("run", "setting-sweep", "--yes", "--server", database.conninfo, *settings)

    return run


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ({"scripts": "SELECT 1;\n\nSELECT place_order(0)"}, "workload, line 3"),
        ({"scripts": "SELECT 1", "setup": "SELECT 1;\nSELECT place_order(0)"}, "setup, line 2"),
    ],
)
def test_an_error_before_the_first_trial(bench, run_on_shop, values, place):
    answer = run_on_shop(data="clone", **values)
    assert answer.status == 2
    assert all(part in answer.err for part in (place, "P0001", f"open orders for {ADDRESS}"))
    assert ADDRESS.encode() not in stored_bytes(bench)


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ({"scripts": "SELECT 1;\nSELECT place_order(50)"}, "workload, line 2"),
        ({"scripts": "SELECT 1", "reset": "SELECT place_order(0)"}, "reset, line 1"),
    ],
)
def test_an_error_in_the_middle_of_a_run(bench, run_on_shop, tmp_path, values, place):
    answer = run_on_shop(data="existing", allow_writes="on", **values)
    assert (answer.status, f"open orders for {ADDRESS}" in answer.err) == (1, True)
    run = bench.runs.get(1)
    assert run.header.status is Status.FAILED
    assert any(place in line.text and "P0001" in line.text for line in run.log)
    for kind in ("json", "html", "md", "pgwb"):
        bench.exports.export(1, tmp_path / f"run.{kind}", masked=False)
    exported = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file())
    assert ADDRESS.encode() not in stored_bytes(bench) + exported + answer.out.encode()
