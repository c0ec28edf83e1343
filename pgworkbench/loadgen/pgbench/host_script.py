"""The shell script that runs pgbench on a load host, and the reading of what it prints.

It arrives on the shell's standard input, so no password is in any process's arguments.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.measure.host.machine_counters import parse_machine

# Each is asked for its version: by name, the folder 9.6 would come after 17. Of equals the first
# is taken, so the program itself goes before Debian's wrapper on PATH.
_NEWEST_PGBENCH = r"""newest_pgbench() {
    IFS=:
    for place in /usr/lib/postgresql/*/bin /usr/pgsql-*/bin $PATH; do
        said=$("$place/pgbench" --version </dev/null 2>/dev/null) || continue
        printf '%s\t%s\n' "${said#*PostgreSQL) }" "$place/pgbench"
    done | awk -F '\t' '
        { split($1, number, "."); rank = 1000 * number[1] + number[2] }
        rank > best { best = rank; newest = $2 }
        END { print newest }'
}"""
_SCRIPT = """{{
umask 077; folder=$(mktemp -d) && cd "$folder" || exit
trap 'cd /; rm -rf "$folder"' EXIT; trap exit HUP PIPE TERM
{files}
{newest_pgbench}
pgbench=${{PGWORKBENCH_PGBENCH:-$(newest_pgbench)}}
[ -n "$pgbench" ] || {{ echo "pgbench is not installed there"; exit; }}
threads=$(getconf _NPROCESSORS_ONLN); [ "$threads" -lt {clients} ] || threads={clients}
ulimit -n {open_files} 2>/dev/null
echo "@ready $threads"; read go || exit
echo "@clock $(date +%s.%N)"; echo "@cpu $(head -n 1 /proc/stat 2>/dev/null)"
exec 3<&0
{variables} LC_ALL=C "$pgbench" {arguments} </dev/null 2>&1 & load=$!
(read never <&3; kill $load) >/dev/null 2>&1 & lifeline=$!
wait $load; status=$?; kill $lifeline 2>/dev/null
echo "@cpu $(head -n 1 /proc/stat 2>/dev/null)"; echo @times; times
echo @log; cat latency.* 2>/dev/null; echo "@status $status"; exit
}}"""
_LOG_LINES_AT_ONCE = 5000


def host_script(
    arguments: Sequence[str], files: Mapping[str, str], variables: Mapping[str, str], clients: int
) -> str:
    """Build the shell script that runs pgbench on a load host.

    It prints `@ready`, and waits for a line. When its input ends, so does pgbench.
    """
    words = ["$threads" if word == "@threads" else shlex.quote(word) for word in arguments]
    return _SCRIPT.format(
        files="\n".join(f"printf %s {shlex.quote(text)} >{name}" for name, text in files.items()),
        variables=" ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()),
        newest_pgbench=_NEWEST_PGBENCH,
        arguments=" ".join(words),
        clients=clients,
        open_files=max(clients + 100, 1024),
    )


@dataclass
class Transcript:
    """What a host's script printed besides pgbench's own output.

    With no `status`, the host was lost.
    """

    threads: int = 1
    clock: float | None = None
    status: int | None = None
    cpu_seconds: float | None = None
    log: LatencyLog = field(default_factory=LatencyLog)
    _cpu: list[str] = field(default_factory=list)
    _section: str = ""
    _pending: list[str] = field(default_factory=list)

    @property
    def busy(self) -> float | None:
        """The share of the whole machine's CPU that was busy during the load."""
        found = [parse_machine(line, "", "", "") for line in self._cpu]
        shares = (
            found[1].shares_since(found[0]) if len(found) == 2 and found[0] and found[1] else None
        )
        return shares[0] if shares else None

    def takes(self, line: str) -> bool:
        """Read a line, and return whether it was the script's own and not pgbench's."""
        if marker := re.fullmatch(r"@(ready|clock|cpu|times|log|status) ?(.*)\n", line):
            self._marked(marker[1], marker[2])
        elif self._section == "times":
            # The shell's own come first, and its children's last.
            self.cpu_seconds = sum(
                60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", line)
            )
        elif self._section == "log":
            self._pending.append(line)
        if len(self._pending) >= _LOG_LINES_AT_ONCE or self.status is not None:
            self.log.feed("".join(self._pending).encode())
            self._pending.clear()
        return bool(marker) or self._section in ("times", "log")

    def _marked(self, name: str, value: str) -> None:
        self._section = name
        if name == "ready":
            self.threads = int(value)
        elif name == "status":
            self.status = int(value)
        elif name == "cpu":
            self._cpu.append(value)
        elif name == "clock" and re.fullmatch(r"\d+\.\d+", value):
            self.clock = float(value)
