"""What pgbench alone makes of some changes: the same transactions on a database for each."""

import re
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from pgworkbench.sandboxes.builds import Builds
from pgworkbench.sandboxes.server import Sandbox
from tests.support.postgres import CACHE, client_tool, superuser

# Fewer rounds cannot resolve 15% on a virtual machine.
ROUNDS, SECONDS = 31, 0.5
_NAMED = re.compile(r"^-- name: .*?(?:, weight (\d+))?(?: \(.*\))?$", re.MULTILINE)


def relative_times(setup, workload, changes):
    """The time with each of `changes`, which are scripts by their names, over that with the first.

    A script has DDL, or SETs, which then hold for its database.
    """
    builds = Builds(CACHE)
    with Sandbox(builds.get("17")) as sandbox, TemporaryDirectory() as folder:
        server, files = superuser(sandbox), _script_files(workload, Path(folder))
        client_tool(
            builds, "psql", server.but(dbname="template1"), "-f", setup, "-c", "VACUUM ANALYZE"
        )
        databases = {name: server.but(dbname=f"d{n}") for n, name in enumerate(changes)}
        for name, database in databases.items():
            dbname = database.options["dbname"]
            server.run(f"CREATE DATABASE {dbname}")
            database.run(
                re.sub("(?m)^SET ", f"ALTER DATABASE {dbname} SET ", changes[name]) or "SELECT"
            )

        def seconds_each(database, seed, *length):
            argv = ["-n", f"--random-seed={seed}", *length, *files]
            said = client_tool(builds, "pgbench", database, *argv).stdout.decode()
            return 1 / float(re.search(r"tps = ([\d.]+)", said)[1])

        quickest = min(seconds_each(each, 1, "-T", 1) for each in databases.values())
        count = max(round(SECONDS / quickest), 30)
        rounds = []
        for seed in range(1, ROUNDS + 1):
            order = Random(seed).sample(list(databases), len(databases))
            rounds.append({n: seconds_each(databases[n], seed, "-t", count) for n in order})
    first = next(iter(changes))
    return {name: median(each[name] / each[first] for each in rounds) for name in changes}


def _script_files(workload, folder):
    _, *pieces = _NAMED.split(workload.read_text())
    arguments = []
    for number, (weight, sql) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        (path := folder / f"{number}.sql").write_text(sql)
        arguments += ["-f", f"{path}@{weight or 1}"]
    return arguments
