"""Our reading of pgbench's expressions and variables. pgbench is the judge."""

import re
from random import Random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pgworkbench.sql.pgbench_expressions import Unevaluable, evaluate, spelt
from pgworkbench.sql.pgbench_variables import uses_variables, without_variables
from pgworkbench.sql.transactions import stray_local_setting
from tests.support.postgres import client_tool, superuser

NUMBERS = st.recursive(
    st.sampled_from(["0", "1", "2", "7", "13", ":n", "2.5"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*/%|#&"), inner),
        st.builds("{}({})".format, st.sampled_from(["", "-", "abs", "int", "double"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["least", "greatest", "mod"]), inner, inner),
        st.builds(
            "CASE WHEN {} {} {} {} THEN {} END".format,
            inner,
            st.sampled_from(["<", "<=", "=", "<>", "AND", "OR"]),
            inner,
            st.sampled_from(["", "IS NOT NULL", "OR NOT :n < 0"]),
            inner,
        ),
    ),
    max_leaves=6,
)


def through_pgbench(builds, postgres, script, protocol="simple"):
    """The notice that the script raises, if it gets that far."""
    options = ["-n", "-t1", "-f-", "-M", protocol]
    done = client_tool(
        builds, "pgbench", superuser(postgres), *options, input=script.encode(), check=False
    )
    found = re.search(r"NOTICE:  <(.*)>", done.stderr.decode(), re.DOTALL)
    return found and found[1]


@given(NUMBERS)
def test_an_expression_has_the_value_that_pgbench_gives_it(builds, postgres, expression):
    script = f"\\set n -5\n\\set x {expression}\nDO $$ BEGIN RAISE NOTICE '<:x>'; END $$"
    # What pgbench refuses never gets past the dry run.
    assume(expected := through_pgbench(builds, postgres, script))
    assert spelt(evaluate(expression, {"n": "-5"}, Random(1))) == expected


@pytest.mark.parametrize("expression", ["1 / 0", ":unset", "1 +", "(1", "nothing(1)", "1 2"])
def test_what_has_no_value_says_so(expression):
    with pytest.raises(Unevaluable):
        evaluate(expression, {}, Random(1))


@pytest.mark.parametrize(
    ("call", "mean"),
    [
        ("random(1, 100)", 50.5),
        ("random_gaussian(1, 100, 4)", 50.5),
        ("random_exponential(1, 100, 5)", 19.8),
        ("random_zipfian(1, 100, 2)", 3.5),
        ("1 + permute(random(0, 99), 100)", 50.5),
        ("1 + abs(hash(random(1, 1000000))) % 100", 50.5),
    ],
)
def test_random_values_keep_their_range_and_their_shape(call, mean):
    values = [evaluate(call, {}, Random(seed)) for seed in range(2000)]
    assert 1 <= min(values) < max(values) <= 100
    assert sum(values) / len(values) == pytest.approx(mean, rel=0.2)


@given(
    st.lists(st.sampled_from([":", "scale", "MI", "'", "\\", '"', "é", " "]), max_size=6),
    st.sampled_from(["simple", "prepared"]),
)
def test_a_colon_in_a_string_is_text(builds, postgres, parts, protocol):
    value = "".join(parts)
    plain = value.replace("'", "''")
    escaped = plain.replace("\\", "\\\\")
    name = "x" + value.replace('"', '""')
    forms = f"""'{plain}', E'{escaped}', $q${value}$q$, (SELECT substr(k, 2) /* a:scale */
                FROM json_object_keys((SELECT to_json(s) FROM (SELECT 1 AS "{name}") s)) k)"""
    script = (
        f"SELECT set_config('t.v', concat_ws('|', {forms}), false);\n"
        "DO $$ BEGIN RAISE NOTICE '<%>', current_setting('t.v'); END $$"
    )
    assert not uses_variables(script)
    sent = without_variables(script, takes_any=protocol != "simple")
    assert through_pgbench(builds, postgres, sent, protocol) == "|".join([value] * 4)


@pytest.mark.parametrize(
    ("script", "uses"),
    [
        ("\\set n 1\nSELECT ':n'", True),
        ("SELECT 1 AS n \\gset\nSELECT 1", True),
        ("SELECT :client_id", True),
        ("SELECT 'image:scale', a[1:n], 1::int -- :scale", False),
    ],
)
def test_which_scripts_use_variables(script, uses):
    assert uses_variables(script) is uses


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("\\set n 1\nSET LOCAL jit = off;\nSELECT 1", 2),
        ("SELECT set_config('app.tenant', '1', true);\nSELECT 1", 1),
        ("BEGIN;\nCOMMIT;\nSET TRANSACTION READ ONLY;\nSELECT 1", 3),
        ("BEGIN;\nSET LOCAL jit = off;\nSELECT 1;\nCOMMIT", None),
        ("SET LOCAL jit = off \\; SELECT 1;\nSELECT 2", None),
        ("SET jit = off;\nSELECT set_config('app.tenant', '1', true)", None),
    ],
)
def test_a_local_setting_that_would_end_at_once_is_found(script, line):
    assert getattr(stray_local_setting(script), "line", None) == line
