"""The server on which other tests show that we depend on no language and no date style."""

import psycopg
import pytest

from tests.support.postgres import Database, superuser


def test_its_errors_and_dates_are_german(german):
    with superuser(german).connect() as connection:
        assert connection.execute("SELECT date '2024-03-01'::text").fetchone() == ("01.03.2024",)
        with pytest.raises(psycopg.errors.DivisionByZero, match="Division durch Null"):
            connection.execute("SELECT 1 / 0")


def test_its_errors_at_login_are_german(german):
    with pytest.raises(psycopg.OperationalError, match="Passwort-Authentifizierung"):
        Database(german.options, "wrong").connect()
    with pytest.raises(psycopg.OperationalError, match="existiert nicht"):
        superuser(german).connect(dbname="absent")
