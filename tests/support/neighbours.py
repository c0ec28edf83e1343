"""What else lives on a DBA's server: a logical subscriber, and an application behind a pooler."""

import threading
from contextlib import contextmanager

import psycopg

from tests.support.machine import wait_for
from tests.support.postgres import superuser

_HEARTBEAT = "CREATE TABLE heartbeat (id int PRIMARY KEY)"
# What an application would notice, if somebody's session state stayed on a pooled backend.
_SESSION_STATE = """
    SELECT current_setting('search_path'), current_setting('work_mem'), current_user,
           current_setting('transaction_read_only'), current_setting('statement_timeout'),
           current_setting('row_security'), (SELECT count(*) FROM pg_prepared_statements),
           (SELECT count(*) FROM pg_listening_channels()), pg_my_temp_schema(),
           (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
"""


class Subscription:
    """`publisher` and `subscriber` are databases that have the same tables."""

    def __init__(self, publisher, subscriber):
        self._publisher, self._subscriber = publisher, subscriber

    def __enter__(self):
        for side in (self._publisher, self._subscriber):
            side.run(_HEARTBEAT)
        self._publisher.run("CREATE PUBLICATION everything FOR ALL TABLES")
        source = self._publisher.conninfo.replace("'", "''")
        self._subscriber.run(
            f"CREATE SUBSCRIPTION copy CONNECTION '{source}' PUBLICATION everything"
        )
        copying = "SELECT count(*) FROM pg_subscription_rel WHERE srsubstate <> 'r'"
        wait_for(lambda: self._subscriber.value(copying) == 0)
        return self

    def __exit__(self, *_):
        self._subscriber.run("DROP SUBSCRIPTION copy")

    def check(self):
        """A row that is written now arrives, so all that came before it was applied."""
        beat = "INSERT INTO heartbeat SELECT count(*) FROM heartbeat RETURNING id"
        sent = self._publisher.value(beat)
        wait_for(lambda: self._subscriber.run(f"SELECT FROM heartbeat WHERE id = {sent}"), 20)


@contextmanager
def application(pooled, query):
    """Two clients that repeat the query. Give the list of their errors and changed settings."""
    over, troubles, served = threading.Event(), [], []

    def serve():
        with pooled.connect(prepare_threshold=None) as connection:
            usual = connection.execute(_SESSION_STATE).fetchone()
            while not over.wait(0.02):
                try:
                    connection.execute(query)
                    if (state := connection.execute(_SESSION_STATE).fetchone()) != usual:
                        troubles.append(state)
                except psycopg.Error as error:
                    troubles.append(error)
                served.append(threading.get_ident())

    def both_served():
        served.clear()
        wait_for(lambda: len(set(served)) == 2 and len(served) > 10)

    clients = [threading.Thread(target=serve) for _ in range(2)]
    for client in clients:
        client.start()
    try:
        both_served()
        yield troubles
        both_served()
    finally:
        over.set()
        for client in clients:
            client.join()


def new_database(sandbox, name, sql):
    superuser(sandbox).run(f"CREATE DATABASE {name}")
    database = superuser(sandbox).but(dbname=name)
    database.run(sql)
    return database
