import pytest

from pgworkbench.domain.errors import InputError
from tests.support.traffic import import_text

FILE = """\
SELECT * FROM guest WHERE id = 1;
SELECT * FROM guest WHERE id = 2;
BEGIN; UPDATE guest SET name = 'a
-- name: only text'; COMMIT;

-- name: login, weight 30 (the hottest one)
SELECT * FROM guest WHERE id = 3;
-- NAME: login again
SELECT * FROM guest WHERE id = $1
"""


def listed(workload):
    return {each.name: (each.calls, each.kind, each.lacks) for each in workload.statements}


@pytest.mark.parametrize(
    "text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")], ids=["plain", "Windows"]
)
def test_named_scripts_stay_apart_and_the_others_are_merged(bench, tmp_path, text):
    workload = import_text(bench, tmp_path, text, file="Shop.SQL")
    assert listed(workload) == {
        "login": (30, "read", ()),
        "SELECT guest by id": (2, "read", ()),
        "UPDATE guest": (1, "write", ()),
        "login again": (1, "read", ("1",)),
    }
    assert workload.statements[0].sql == "SELECT * FROM guest WHERE id = $1"


def test_in_a_folder_a_file_without_names_is_one_script(bench, tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports" / "top.sql").write_text("SET LOCAL work_mem = '9MB'; SELECT * FROM guest")
    (tmp_path / "two.sql").write_text("-- name: a\nSELECT 1;\n-- name: a\nSELECT 1")
    assert set(listed(bench.workloads.import_files([tmp_path], "all"))) == {"top", "a", "a (2)"}


def test_a_script_for_pgbench_stays_as_it_is(bench, tmp_path):
    text = "\\set id random(1, 9)\nSELECT * FROM guest WHERE id = :id;"
    assert [each.sql for each in import_text(bench, tmp_path, text, file="a.sql").statements] == [
        text
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-- name: a, weight many\nSELECT 1", "line 1: a weight is a whole number"),
        ("SELECT 1;\n-- name: a\n-- name: b\nSELECT 1", 'line 2: "a" has no SQL'),
        ("-- name: a\nSELECT 1;\nSELEC 2", "line 3: PostgreSQL's parser cannot read"),
        ("CREATE TABLE t (id int)", "no query or change of rows"),
        ("\\shell rm x\nSELECT 1", "cannot be used in a workload"),
    ],
)
def test_a_fault_is_named_with_its_line(bench, tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        import_text(bench, tmp_path, text, file="a.sql")
