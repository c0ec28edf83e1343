"""A run that names its server and its role in every place where a run can."""

from dataclasses import replace

from msgspec.structs import replace as changed

from pgworkbench.domain.records.outcome import Advice, Check, CheckState, Notice
from pgworkbench.domain.records.runs import LogLine
from pgworkbench.domain.records.servers import ServerInfo, Target
from tests.support.sample_runs import sample_run

HOST, ROLE = "db7.corp.example", "alice"


def private_run(host=HOST, role=ROLE, **header):
    name, conninfo = f"{host}:5432/shop", f"host={host} user={role} dbname=shop"
    server = ServerInfo(name=name, sandbox=False, version="17.4", host=host, role=role)
    run = sample_run(server=server, **{"title": f"Tuning {name}"} | header)
    spec = changed(
        run.spec,
        targets=(Target("server", conninfo),),
        command=f"pgworkbench run setting-sweep --server '{conninfo}'",
        experiment_file=f'[setup]\nfrom_server = "postgresql://{role}@{host}/shop"\n',
    )
    outcome = changed(
        run.outcome,
        conclusion=f"{name} is faster.",
        warnings=(Notice("limited", f'role "{role}" cannot read the statistics of {name}.'),),
        checks=(Check("load", "No other load", CheckState.PASSED, f"None on {name}."),),
        advice=(Advice("For one role", f"ALTER ROLE {role} SET synchronous_commit = off;"),),
    )
    return replace(
        run,
        spec=spec,
        outcome=outcome,
        log=(*run.log, LogLine(1, "command", f"pgbench -h {host} -U {role} shop")),
        chart_edits={"tps": {"title": f"Load on {name}"}},
    )
