"""An invocation as pgbench's arguments and script files."""

from pgworkbench.loadgen.generator import Invocation

# A full log at 50,000 TPS is 5 GB an hour, so a longer trial logs this many seconds' worth.
_FULLY_LOGGED_SECONDS = 120


def arguments(invocation: Invocation, threads: int) -> list[str]:
    """pgbench's arguments. Scripts and logs are named relative to its working folder."""
    load = invocation.load
    # Without -n, pgbench empties any pgbench_history that it can see.
    words = ["-n", "-c", load.clients, "-j", min(threads, load.clients), "-M", load.protocol]
    words += ["-T", invocation.seconds] if invocation.seconds else ["-t", load.transactions]
    words += ["-P", 1]
    if load.rate:
        words += ["-R", f"{load.rate:.12g}"]
    if invocation.seed:
        words.append(f"--random-seed={invocation.seed}")
    if invocation.scale > 1 and all(invocation.texts):
        words += ["-s", invocation.scale]
    if load.latencies:
        words += ["-l", "--log-prefix=latency"]
        if (invocation.seconds or 0) > _FULLY_LOGGED_SECONDS and not load.stalls:
            share = _FULLY_LOGGED_SECONDS / (invocation.seconds or 1)
            words.append(f"--sampling-rate={share:.6f}")
    for number, (script, text) in enumerate(zip(load.scripts, invocation.texts, strict=True)):
        source = ["-f", f"script{number}.sql"] if text else ["-b", script.builtin]
        words += [source[0], source[1] + (f"@{script.weight}" if len(invocation.texts) > 1 else "")]
    return [str(word) for word in words]


def files(invocation: Invocation) -> dict[str, str]:
    return {f"script{number}.sql": text for number, text in enumerate(invocation.texts) if text}
