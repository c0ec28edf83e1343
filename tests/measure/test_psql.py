"""Scripts through psql and through us. psql is the judge."""

import bz2
import gzip
import io
import lzma
import re
from contextlib import closing

import lz4.frame
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.datacopy.restore import restore
from pgworkbench.domain.errors import InputError, Place
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.psql.reader import Psql
from pgworkbench.measure.psql.script_files import BLOCK_BYTES, script_lines
from pgworkbench.measure.psql.user_script import reads_files, run_script
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.rules import Rules
from pgworkbench.sql.statements import tables_created
from tests.support.postgres import client_tool

FILES = {
    "rivers.csv": 'name,km\nAlder,12\n"Bir\nch",30\n',
    "with space.tsv": "Cedar\t7\n",
    "parts/first.sql": "INSERT INTO t VALUES ('first', :n);\n\\set n 2\n\\ir second.sql\n",
    "parts/second.sql": "INSERT INTO t VALUES ('second', :n)",
}
TABLE = "CREATE TABLE t (a text, n int);\n"
SCRIPTS = {
    "variables": r"""
        \set n 3
        \set word 'it''s' :n '\tb\\c\101'
        \set table t
        \set both ':n + ' :n
        INSERT INTO :"table" VALUES (:'word', :both), (':n' /* :n */, 1::int), ($$:n$$, :n);
        \unset n
        INSERT INTO t SELECT :{?n} || ' ' || :{?word}, ((ARRAY[4, 5])[2:n])[1]
        FROM (SELECT 2 n) s;
    """,
    "branches": r"""
        SELECT true AS yes, false AS no, NULL AS nothing \gset is_
        \if :is_no
          INSERT INTO t VALUES ('no; \endif', 1);
          \if true
            \set n 9
          \endif
        \elif :is_yes
          INSERT INTO t VALUES ('yes',
          \if :{?is_nothing}
            1
          \else
            2
          \endif
          );
        \else
          \! touch never
        \endif
    """,
    "gexec": r"""
        SELECT format('CREATE TABLE p%s (n int)', g), 'INSERT INTO t VALUES (0); ANALYZE t', NULL
        FROM generate_series(1, 3) g \gexec
        INSERT INTO t VALUES ('twice') \g
        \g
        INSERT INTO t VALUES ('dropped') \r
        \echo done \\ INSERT INTO t VALUES ('same line');
        \q
        INSERT INTO t VALUES ('after the end');
    """,
    "copy": (
        "COPY t FROM stdin;   \nO'Neil; -- $$\t1\n\\N\t\\N\n\\.\n"
        "copy t (n, a)\n  from STDIN with (format csv, header, delimiter ';');\n"
        'n;a\n2;"x;y"\n\\.\n'
        "\\copy t from stdin delimiter '|'\nb|3\n\\.\n"
        "\\copy t FROM 'rivers.csv' CSV HEADER;\n\\COPY t (a, n) from 'with space.tsv'\n"
    ),
    "includes": "\\set n 1\n\\i parts/first.sql\nINSERT INTO t VALUES ('last', :n);\n",
    "bodies": r"""
        CREATE FUNCTION f() RETURNS text LANGUAGE plpgsql AS $a$
        BEGIN -- it's; \q
            RETURN $$;$$ || E'\';';
        END $a$;
        CREATE FUNCTION g() RETURNS int LANGUAGE sql BEGIN ATOMIC
            SELECT 1; SELECT CASE WHEN true THEN 2 END;
        END;
        CREATE RULE r AS ON DELETE TO t DO INSTEAD (SELECT 1; SELECT 2);
        /* a /* nested; */ comment; */ INSERT INTO t AS "x;""y" VALUES (f(), g());
    """,
    "old strings": r"""
        SET standard_conforming_strings = off; SET escape_string_warning = off;
        INSERT INTO t VALUES ('it\'s; \\', 1);
    """,
    "no autocommit": r"""
        \set AUTOCOMMIT off
        INSERT INTO t VALUES ('taken back'); ROLLBACK;
        VACUUM t; INSERT INTO t VALUES ('kept'); COMMIT;
    """,
    "drops first": "DROP TABLE nothing;\nINSERT INTO t VALUES ('went on');\n",
    "goes on": "\\set ON_ERROR_STOP off\nSELECT 1 / 0;\nINSERT INTO t VALUES ('went on');\n",
    "fails in a transaction": r"""
        \set ON_ERROR_STOP off
        BEGIN; INSERT INTO t VALUES ('lost'); SELECT 1 / 0; INSERT INTO t VALUES ('too'); COMMIT;
        BEGIN; INSERT INTO t VALUES ('kept'); SAVEPOINT s; SELECT 1 / 0; ROLLBACK TO s; COMMIT;
        BEGIN; INSERT INTO t VALUES ('lost with the copy');
        \copy t FROM 'rivers.csv'
        COMMIT;
    """,
    "takes back only what fails": r"""
        \set ON_ERROR_STOP off
        \set ON_ERROR_ROLLBACK on
        BEGIN; INSERT INTO t VALUES ('kept'), ('too'); INSERT INTO t VALUES ('rows', :ROW_COUNT);
        SELECT 1 / 0; INSERT INTO t VALUES (:'SQLSTATE');
        SAVEPOINT s; INSERT INTO t VALUES ('lost'); ROLLBACK TO s; COMMIT;
    """,
    "asks how it went": r"""
        \set ON_ERROR_STOP off
        INSERT INTO t VALUES (:'LAST_ERROR_SQLSTATE');
        \copy t FROM 'rivers.csv' CSV HEADER
        UPDATE t SET n = :ROW_COUNT;
        INSERT INTO t VALUES (:'ERROR' || :'SQLSTATE', :ROW_COUNT);
        TABLE nothing;
        \if :ERROR
          INSERT INTO t VALUES (:'SQLSTATE', :ROW_COUNT);
        \endif
        CREATE INDEX ON t (n);
        INSERT INTO t VALUES (:'LAST_ERROR_SQLSTATE', :ROW_COUNT);
    """,
}
WITH_ERRORS = {"drops first", *(name for name, sql in SCRIPTS.items() if "STOP off" in sql)}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / "kit" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "kit"


def contents(builds, database):
    dumped = client_tool(builds, "pg_dump", database).stdout
    return re.sub(rb"\\(un)?restrict .*", b"", dumped)


def as_setup(database, sql, folder):
    with closing(PgSession(database.connect(), Stop())) as session:
        guard = SqlGuard(session, Bounds(Rules(shared_server=True)))
        return run_script(Script("setup", sql), guard, session.execute, folder)


def as_dump(database, path):
    with closing(PgSession(database.connect(), Stop())) as session:
        psql, guard = Psql(path.parent, session), SqlGuard(session, Bounds(Rules()))
        with script_lines(path, psql.codec) as lines:
            steps = psql.steps(lines, Place(path.name, 1), path.parent)
            return restore(steps, guard, session.query)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_gives_what_psql_makes_of_it(builds, database, other_database, folder, name):
    (path := folder / "main.sql").write_text(TABLE + SCRIPTS[name])
    said = client_tool(builds, "psql", other_database, "-X", "-f", path, cwd=folder).stderr
    assert (b"ERROR" in said) == (name in WITH_ERRORS)
    expected = contents(builds, other_database)
    as_setup(database, path.read_text(), folder)
    assert contents(builds, database) == expected
    database.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    other_database.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    as_dump(database, path)
    client_tool(builds, "psql", other_database, "-X", "-f", path, cwd=folder)
    assert contents(builds, database) == contents(builds, other_database)


@pytest.mark.parametrize(
    ("encoding", "named", "word"),
    [
        ("koi8_r", "KOI8R", "Казань"),
        ("cp1252", "WIN1252", "Besançon €"),
        # Its second byte is a backslash.
        ("shift_jis", "SJIS", "表"),
        ("cp1252", "", "Besançon €"),
        ("utf-16", "", "Казань"),
        ("utf-16", "UTF8", "Казань"),
        ("utf-8-sig", "UTF8", "Казань"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_arrives_whatever_its_encoding_and_line_ending(
    database, tmp_path, encoding, named, word, ending
):
    head = f"SET client_encoding = '{named}';\n" if named else ""
    text = f"{head}{TABLE}INSERT INTO t VALUES ('{word}\n');\nCOPY t (a) FROM stdin;\n{word}\n\\.\n"
    (path := tmp_path / "d.sql").write_text(text, encoding=encoding, newline=ending)
    assert as_dump(database, path).failures == []
    assert database.run("SELECT a FROM t") == [(f"{word}\n",), (word,)]


@pytest.mark.parametrize(("top", "rest"), [("\r\n", "\n"), ("\n", "\r\n"), ("\r", "\n")])
def test_a_script_may_be_put_together_on_two_systems(database, tmp_path, top, rest):
    rows = "-- rows\n\\set n 2\nCOPY t FROM stdin;\na\t1\n\\.\nINSERT INTO t VALUES ('b', :n);\n"
    text = TABLE.replace("\n", top) + rows.replace("\n", rest)
    (path := tmp_path / "dump.sql").write_bytes(text.encode())
    assert as_dump(database, path).failures == []
    assert database.run("TABLE t") == [("a", 1), ("b", 2)]


def test_a_late_accent_and_a_return_inside_a_value_are_kept(database, tmp_path):
    text = TABLE + "-- filler\n" * (BLOCK_BYTES // 9) + "INSERT INTO t VALUES ('Malmö\r\n');\n"
    (path := tmp_path / "d.sql").write_bytes(text.encode("cp1252"))
    as_dump(database, path)
    assert database.value("SELECT a FROM t") == "Malmö\r\n"


@pytest.mark.parametrize(
    ("ending", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("lz4", lz4.frame.compress),
    ],
)
def test_a_script_and_its_rows_may_be_compressed(database, tmp_path, ending, pack):
    (tmp_path / f"rows.{ending}").write_bytes(pack("\ufeffMalmö\t1\r\n".encode()))
    (path := tmp_path / f"d.sql.{ending}").write_bytes(
        pack(f"{TABLE}\\copy t FROM rows.{ending}\n".encode())
    )
    as_dump(database, path)
    assert database.run("TABLE t") == [("Malmö", 1)]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("\\! touch {mark}", "is not supported"),
        ("\\set x `touch {mark}`", "would start a program"),
        ("\\copy t FROM PROGRAM 'touch {mark}'", "would start a program"),
        ("SELECT 1 \\g |touch {mark}", "would start a program"),
        ("\\o |touch {mark}", "is not supported"),
        ("\\copy t TO '{mark}'", "can only load"),
        ("\\getenv x HOME", "is not supported"),
        ("\\cd ..", "is not supported"),
        ("\\copy t (a) FROM '../secret'", "not below the script's own folder"),
        ("\\copy t (a) FROM link", "not below the script's own folder"),
        ("\\i {secret}", "not below the script's own folder"),
        ("\\ir absent.sql", "there is no file"),
    ],
)
def test_it_starts_nothing_and_reads_only_below_its_folder(database, folder, line, why):
    mark, secret = folder / "mark", folder.parent / "secret"
    secret.write_text("INSERT INTO t VALUES (1);\n")
    (folder / "link").symlink_to(secret)
    (path := folder / "d.sql").write_text(TABLE + line.format(mark=mark, secret=secret) + "\n")
    (failure,) = as_dump(database, path).failures
    assert re.search(f"line 2: .*{why}", failure.message)
    with pytest.raises(InputError, match=f"line 2: .*{why}"):
        as_setup(database, path.read_text().replace(TABLE, "\n"), folder)
    assert (database.run("TABLE t"), mark.exists()) == ([], False)


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("\\ir loop.sql", "includes itself"),
        ("\\set x ':x'\nSELECT :x;", "refers to itself"),
        ("\\if :unset\n\\endif", "needs true or false"),
        ("\\if true\nSELECT 1;", "has no .endif"),
        ("SELECT 1 WHERE false \\gset", "needs one row"),
        ("\\ir parts/second.sql", r"second\.sql, line 1: the variable :n has no value"),
        ("SELECT 1;\nSELECT\n  nothing;", "line 3: the server refused"),
    ],
)
def test_a_fault_of_a_set_up_is_named_at_its_place(database, folder, sql, why):
    (folder / "loop.sql").write_text("\\ir loop.sql\n")
    with pytest.raises(InputError, match=why):
        as_setup(database, sql, folder)


def test_a_drop_that_fails_its_transaction_stops_a_set_up(database, folder):
    with pytest.raises(InputError, match="line 2"):
        as_setup(database, f"BEGIN; {TABLE} DROP TABLE nothing; COMMIT", folder)


def test_rows_are_no_sql_to_those_who_only_read_a_script():
    sql = "COPY t FROM stdin;\nO'Neil\n\\.\nCREATE TABLE u (); CREATE ROLE r PASSWORD 'hush';"
    assert tables_created(sql) == {"u"}
    assert without_passwords(sql).partition("PASSWORD")[0] == sql.partition("PASSWORD")[0]
    assert "hush" not in without_passwords(sql)
    assert [reads_files(each) for each in (sql, "\\ir a.sql", "\\copy t from a")] == [0, 1, 1]


@given(st.lists(st.text(";'\"\\:$-/*()\n ax", max_size=12), min_size=1, max_size=4))
def test_nothing_inside_quotes_ends_a_statement(values):
    def spellings(value):
        plain = value.replace("'", "''")
        yield f"'{plain}'"
        yield "E'{}'".format(value.replace("\\", "\\\\").replace("'", "\\'"))
        yield f"$tag${value}$tag$"
        yield '"{}"'.format(value.replace('"', '""'))

    statements = [f"SELECT {each}" for value in values for each in spellings(value)]
    lines = io.StringIO(";".join(statements))
    steps = Psql(None, variables={"a": "?", "x": "?"}).steps(lines, Place("", 1), None)
    assert [step.text for step in steps] == statements
