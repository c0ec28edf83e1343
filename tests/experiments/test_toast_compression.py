import gzip
import json

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.experiments.published.toast_compression.json_lines import documents
from tests.support.experiments import (
    figures,
    run_experiment,
    stored_bytes,
    warning_codes,
)
from tests.support.my_table import SECRET, my_table

TINY = {"rows": 60, "clients": "1", "scans": 1, "rounds": 1}
LINES = [json.dumps({"n": n, "text": "é word " * 900}, ensure_ascii=False) for n in range(5)]


def test_each_codec_is_really_used(bench, database):
    run = run_experiment(bench, "toast-compression", database, **TINY | {"rows": 300})
    sizes = figures(run, "total_bytes")
    assert sizes["external"] > 1.8 * max(sizes["pglz"], sizes["lz4"])
    assert "mechanism" not in warning_codes(run)
    assert len(run.trials[0].parts["scan_ms"]) == 3
    # One round gives no verdict.
    assert run.outcome.headline.startswith("No difference in scan time was shown between pglz, lz4")


def test_small_documents_are_said_to_show_nothing(bench, database, tmp_path):
    (tmp_path / "d.json").write_text('{"a": 1}\n')
    run = run_experiment(
        bench, "toast-compression", database, file=str(tmp_path / "d.json"), **TINY
    )
    assert "mechanism" in warning_codes(run)
    assert run.outcome.headline.startswith("No document was compressed")


def test_lz4_is_left_out_where_it_is_missing_unless_it_was_asked_for(bench):
    run = run_experiment(bench, "toast-compression", "13", **TINY)
    assert set(figures(run, "total_bytes")) == {"pglz", "external"}
    with pytest.raises(InputError, match="without lz4"):
        run_experiment(bench, "toast-compression", "13", storage="pglz,lz4", **TINY)


def test_on_my_data_not_even_a_key_reaches_the_library(bench, plain_database):
    run = run_experiment(
        bench, "toast-compression", plain_database, **TINY | my_table(plain_database)
    )
    sizes = figures(run, "total_bytes")
    assert sizes["external"] > 2 * sizes["lz4"]
    assert SECRET.encode() not in stored_bytes(bench)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress("\n".join(LINES).encode()),
        "\r\n\r\n".join(LINES).encode("utf-8-sig"),
        "\r\n".join([*LINES, ""]).encode("utf-16"),
    ],
    ids=["gzip", "windows", "utf-16"],
)
def test_a_file_as_people_save_it(tmp_path, content):
    (tmp_path / "d").write_bytes(content)
    assert list(documents(str(tmp_path / "d"))) == LINES


def test_a_broken_line_is_named_and_not_quoted(bench, database, tmp_path):
    (tmp_path / "d.json").write_text(f'{{"a": "\\u0000"}}\n\n{{"b": {SECRET}\n')
    with pytest.raises(InputError, match=r"d\.json, line 3 is not") as refusal:
        run_experiment(bench, "toast-compression", database, file=str(tmp_path / "d.json"), **TINY)
    assert SECRET not in str(refusal.value)
