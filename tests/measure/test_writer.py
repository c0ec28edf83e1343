from collections import Counter
from contextlib import closing

from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.published.failover import writer
from pgworkbench.measure.session import PgSession


def test_only_an_acknowledged_commit_that_is_missing_is_lost(database):
    with closing(PgSession(database.connect(), Stop())) as session:
        session.query(writer.CREATE)
        # Client 0 was told of 10 and 7 are left. Client 1's last commit was never acknowledged.
        session.query("INSERT INTO beat SELECT 1, 0, generate_series(1, 7)")
        session.query("INSERT INTO beat SELECT 1, 1, generate_series(1, 6)")
        assert writer.lost_on(session, Counter({(1, 0): 10, (1, 1): 5})) == 3
