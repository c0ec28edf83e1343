"""What ten times the input costs each importer, and what a large table costs the command."""

import gc
import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.pgbench_samples import EPOCH, progress, summary, transaction_log

REPEATS = 3


def _pidstat(count):
    rows = (f"{EPOCH + n} 70 4242 1.00 0.00 9000 {n + 900} 0.10 postgres\n" for n in range(count))
    return "# Time UID PID minflt/s majflt/s VSZ RSS %MEM Command\n" + "".join(rows)


# Each kind's text by its number of lines, and the smaller of the two numbers.
KINDS = {
    "pgbench output": (lambda count: summary(before=progress(*range(count))), 5_000),
    "transaction log": (lambda count: transaction_log(count, rate=20_000), 200_000),
    "aggregate log": (lambda n: "".join(f"{EPOCH + s} 9 90 900 1 20\n" for s in range(n)), 5_000),
    "pidstat": (_pidstat, 5_000),
    "CSV": (lambda n: "time,tps\n" + "".join(f"{s},{s % 97}.5\n" for s in range(n)), 5_000),
}

# Each table's header, and its row by number.
TABLES = {
    "short rows": ("time,tps\n", lambda n: f"{n},{1000 + n % 977}.5\n"),
    "dated rows": (
        "timestamp;config;tps;latency;rss_kb\n",
        lambda n: (
            f"{time.strftime('%d.%m.%Y %H:%M:%S', time.gmtime(EPOCH + n // 2))};Größe {n % 2};"
            f"{1000 + n % 977},5;{n % 89},25 ms;{n % 9973}\n"
        ),
    ),
    "quoted rows with gaps": (
        "time,config,tps\n",
        lambda n: f'{n // 2},"c, {n % 2}",{1000 + n % 977 if n % 100 else "NA"}\n',
    ),
    "wide rows": (
        f"time,{','.join(f'latency_{n}_ms' for n in range(40))}\n",
        lambda n: f"{n}{f',{n % 89}.25' * 40}\n",
    ),
}
# The same with the file's name first, and its megabytes last.
OVERSIZE = {
    "too many trials": ("large.csv", "what,tps\n", lambda n: "a,1\n", 27),
    "too many cases": ("large.csv", "time,what,tps\n", lambda n: f"{n},c{n},1\n", 60),
    "too many columns": ("large.csv", "tps\n", lambda n: "1," * 100, 60),
    "too large a file": ("large.csv.gz", "tps\n", lambda n: "1\n" * 500, 1200),
}


def measure():
    figures = []
    with tempfile.TemporaryDirectory() as folder, Workbench(Path(folder)) as bench:
        for kind, (write, count) in KINDS.items():
            paths = [Path(folder, "small"), Path(folder, "large")]
            for path, lines in zip(paths, (count, 10 * count), strict=True):
                path.write_text(write(lines))
            # Ten small imports last as long as a large one, so both meet the same noise.
            rounds = [
                [_seconds(bench, paths[0], 10), _seconds(bench, paths[1], 1)]
                for _ in range(REPEATS)
            ]
            small, large = map(min, zip(*rounds, strict=True))
            detail = f"{small:.3f} s for {count:,} lines, {large:.3f} s for {10 * count:,}"
            figures.append(
                Figure(f"Import time, 10× the {kind}", large / small, detail, at_most=12)
            )
            if kind == "transaction log":
                small, large = (_peak_megabytes(bench, path) for path in paths)
                detail = f"{small:.1f} MB for {count:,} lines, {large:.1f} MB for {10 * count:,}"
                name = f"Import memory, 10× the {kind}"
                figures.append(Figure(name, large / small, detail, at_most=2))
        figures += _large_tables(Path(folder))
    return figures


def _large_tables(folder):
    figures, path = [], folder / "large.csv"
    for kind, (header, row) in TABLES.items():
        _write(path, header, row, 50)
        seconds, megabytes = _command(path, status=0)
        figures += [
            Figure(f"Seconds for 50 MB of {kind}", seconds, at_most=10),
            Figure(f"MB of memory for 50 MB of {kind}", megabytes, at_most=500),
        ]
    for kind, (name, header, row, size) in OVERSIZE.items():
        _write(folder / name, header, row, size)
        seconds, megabytes = _command(folder / name, status=2)
        detail = f"{megabytes:.0f} MB, under a cap of 1 GB"
        figures.append(Figure(f"Seconds to refuse {kind}", seconds, detail, at_most=5))
    return figures


def _write(path, header, row, megabytes):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
        size, first = file.write(header.encode()), 0
        while size < megabytes * 1024**2:
            size += file.write("".join(map(row, range(first, first + 1000))).encode())
            first += 1000


def _command(path, status):
    """The CPU seconds and peak megabytes of the whole command, with its address space capped."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            [sys.executable, "-m", "pgworkbench", "import", path, "--json"],
            # Each of OpenBLAS's threads reserves address space that it never uses here.
            env=os.environ | {"PGWORKBENCH_HOME": home, "OPENBLAS_NUM_THREADS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1024**3, 1024**3)),
        )
        _, ending, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ending)
        errors.seek(0)
        said = errors.read()
        assert (child.returncode, "limit" in said) == (status, bool(status)), said
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _seconds(bench, path, times):
    """Of this process's CPU, which other load on the machine does not inflate."""
    gc.collect()
    start = time.process_time()
    for _ in range(times):
        bench.imports.add([ImportSource.of_file(path)])
    return (time.process_time() - start) / times


def _peak_megabytes(bench, path):
    tracemalloc.start()
    try:
        bench.imports.add([ImportSource.of_file(path)])
        return tracemalloc.get_traced_memory()[1] / 1024**2
    finally:
        tracemalloc.stop()
