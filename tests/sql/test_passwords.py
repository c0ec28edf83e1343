import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.sql import literal
from pgworkbench.sql.parser import parse
from pgworkbench.sql.passwords import (
    HIDDEN,
    has_lost_password,
    without_any_passwords,
    without_passwords,
)
from tests.support.experiments import plan_of

SECRET = "Tapir-91"
WITH_A_PASSWORD = [
    "CREATE ROLE app LOGIN PASSWORD '{}'",
    "alter user app with encrypted password\n  E'{}' valid until 'infinity'",
    "CREATE ROLE app PASSWORD $x${}$x$",
    "CREATE ROLE app PASSWORD 'it''s {}'",
    "CREATE ROLE app PASSWORD U&'{}'",
    "CREATE ROLE app PASSWORD 'first half'\n  '{}'",
    "SELECT dblink_connect('host=db password=a&b;c\\d{} dbname=shop')",
    "SELECT 1 -- ALTER ROLE app PASSWORD E'it''s {}'",
    "SELECT 1 -- ALTER ROLE app PASSWORD $${}$$",
    "CREATE USER MAPPING FOR app SERVER s OPTIONS (user 'app', password '{}')",
    "ALTER USER MAPPING FOR app SERVER s OPTIONS (SET \"password\" '{}')",
    "CREATE SERVER s FOREIGN DATA WRAPPER w OPTIONS (aws_secret_access_key '{}')",
    "SELECT dblink_connect('host=db user=app password={} dbname=shop')",
    "SELECT dblink_connect('host=db password = ''a {} b'' dbname=shop')",
    "SELECT dblink_connect(E'host=db password=\\'a {}\\'')",
    "CREATE SUBSCRIPTION s CONNECTION 'postgresql://app:{}@db/shop' PUBLICATION p",
    "SELECT dblink_connect('postgres://db/shop?user=app&password={}&sslmode=require')",
    "COPY t FROM PROGRAM 'PGPASSWORD={} psql -c \"COPY t TO STDOUT\"'",
    "DO $$ BEGIN CREATE ROLE app PASSWORD '{}'; END $$",
    "DO $$ BEGIN PERFORM dblink_exec('password={}', 'SELECT 1'); END $$",
    "DO $$ BEGIN EXECUTE 'CREATE ROLE app PASSWORD ''{}'''; END $$",
    "DO $$ BEGIN EXECUTE format('CREATE ROLE %I PASSWORD %L', r, '{}'); END $$",
    "SELECT dblink_connect('host=db password=' || '{}')",
    "SELECT 1 -- psql postgresql://app:{}@db/shop",
    "/* ALTER ROLE app PASSWORD '{}'; */ SELECT 1",
    "SELECT * FROM dblink('host=db password=''{}''', 'SELECT 1') AS t (n int)",
    "SELECT format('host=db password=%s', '{}')",
    "DO 'BEGIN EXECUTE ''ALTER ROLE app PASSWORD ''''{}''''''; END'",
    "SET app.password = '{}'",
    "ALTER ROLE app SET app.db_password TO '{}'",
    "SELECT set_config('app.db_password', '{}', true)",
    "DO $$ DECLARE v_password varchar(20) := '{}'; BEGIN END $$",
    "DO $$ BEGIN pwd := '{}'; END $$",
    "SELECT log_in(name => 'ann', password => '{}')",
]
WITHOUT = [
    "CREATE TABLE account (name text, password text DEFAULT '')",
    "SELECT * FROM account WHERE password = crypt($1, password) AND name = 'password'",
    "SELECT jsonb_build_object('password', 'none'), body ->> 'password' = 'x' FROM t",
    "INSERT INTO page VALUES ('https://example.org:8443/a@b'), ('Forgot your password?')",
    "CREATE ROLE app PASSWORD NULL",
    "SET password_encryption = 'md5'",
    "DO $$ BEGIN password := p; name := 'ann'; END $$",
    "DO $$ BEGIN UPDATE account SET password = md5(name); END $$",
    "CREATE FUNCTION f(p text) RETURNS int LANGUAGE sql AS 'SELECT 1 FROM t WHERE password = p'",
    f"SELECT '{HIDDEN}' AS card",
]


@pytest.mark.parametrize("template", WITH_A_PASSWORD)
def test_a_password_is_hidden_and_the_rest_is_still_sql(template):
    sql = template.format(SECRET)
    hidden = without_passwords(sql)
    assert SECRET not in hidden
    assert parse(hidden).kind == parse(sql).kind
    assert without_passwords(hidden) == without_any_passwords(sql) == hidden
    assert (has_lost_password(hidden), has_lost_password(sql)) == (True, False)


@pytest.mark.parametrize("where", ["setup", "scripts"])
@pytest.mark.parametrize("template", WITH_A_PASSWORD)
def test_no_form_of_a_plan_that_is_stored_holds_the_password(bench, template, where):
    sql = template.format(SECRET)
    plan = plan_of(bench, "setting-sweep", **{where: sql if where == "setup" else [sql, "SELECT"]})
    assert SECRET not in plan.command + plan.experiment_file + repr(plan.parameters)
    assert any(HIDDEN in word for word in shlex.split(plan.command))


@pytest.mark.parametrize("sql", WITHOUT)
def test_sql_that_only_speaks_of_passwords_stays_as_it_is(sql):
    assert without_passwords(sql) == without_any_passwords(sql) == sql
    assert not has_lost_password(sql)


@given(st.text(st.characters(exclude_categories=("Cs", "Cc"))))
def test_any_password_of_a_role_is_hidden_whole(rest):
    sql = f"CREATE ROLE app PASSWORD {literal(SECRET + rest)} LOGIN"
    assert without_passwords(sql) == f"CREATE ROLE app PASSWORD '{HIDDEN}' LOGIN"


@given(st.lists(st.sampled_from(["password", "=", "'", "$$", " ", "\\", "--", "://", "@", "E"])))
def test_broken_sql_is_taken_too(parts):
    sql = f"CREATE ROLE app PASSWORD '{SECRET}' {''.join(parts)}"
    assert SECRET not in without_passwords(sql) + without_any_passwords(sql)


@pytest.mark.parametrize(
    "template",
    [
        "host=db password={} dbname=shop",
        "host = db password = {}",
        "password = {} host=db",
        "host=db password=a;b--{}",
        "It can't reach postgresql://app:a;{}@db/shop.",
        "Ann's set-up failed: CREATE ROLE app PASSWORD '{}'",
        "It failed: \"EXECUTE 'ALTER ROLE app PASSWORD ''{}'''\"",
        "CREATE ROLE app PASSWORD '{}",
        "Function Call: dblink('host=db password={}'::text, 'SELECT 1'::text)",
        "\\set id 1\nALTER ROLE app PASSWORD '{}' \\; SELECT :id",
    ],
)
def test_a_password_is_hidden_in_text_that_is_not_all_sql(template):
    hidden = without_any_passwords(template.format(SECRET))
    assert SECRET not in hidden
    assert without_any_passwords(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "\\set p random(1, 9)\nSELECT 1 FROM account WHERE password=:p \\gset",
        "Filter: (password = crypt($1, password))",
        "UPDATE account SET name = ?, password = ?, age = ? WHERE password=?",
        'It did not accept the password for the user "app". Check the user\'s name.',
    ],
)
def test_other_text_that_only_speaks_of_passwords_stays_as_it_is(text):
    assert without_any_passwords(text) == text


def test_strings_nested_without_end_are_hidden_whole():
    sql = "".join(f"$t{n}$ " for n in range(2000)) + f"password={SECRET}"
    assert SECRET not in without_passwords(sql)
