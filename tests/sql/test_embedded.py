import json
import shlex
import tomllib

import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.sql.embedded import in_command, in_toml

texts = st.text("'\"\\\n\t\x7f #=;$é-ab", max_size=12).map("SQL {}".format)


def change(text):
    return text.replace("SQL", 'it\'s "new"')


@given(texts)
def test_sql_in_a_command_is_changed_and_quoted_again(sql):
    words = ["run", "--set", f"setup={sql}", "--set", f"scripts={json.dumps([{'sql': sql}])}"]
    *_, setup, _, scripts = shlex.split(in_command(shlex.join(words), change))
    assert setup == f"setup={change(sql)}"
    assert json.loads(scripts.removeprefix("scripts=")) == [{"sql": change(sql)}]


@given(texts)
def test_sql_in_toml_is_changed_and_quoted_again(sql):
    kept = "# Ann's\nrounds  = 3\nlines = '''\n'a'\n'''\n"
    document = in_toml(kept + tomlkit.dumps({"sql": [sql, sql]}), change)
    assert document.startswith(kept)
    assert tomllib.loads(document)["sql"] == [change(sql)] * 2


def test_a_command_that_was_cut_short_is_changed_as_plain_text():
    command = shlex.join(["psql", "-c", "SELECT 'SQL' AS a"])[:-3]
    assert in_command(command, str.lower) == "psql -c 'select 'sql' as"
