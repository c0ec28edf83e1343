"""The parameters that the engine itself reads. It finds them by name, so presets may differ."""

from dataclasses import replace
from typing import Any

from pgworkbench.domain.experiment.kinds import (
    ByteSize,
    Choice,
    Count,
    Number,
    PathName,
    Seconds,
    Text,
    TrialLength,
)
from pgworkbench.domain.experiment.params import Param

ROUNDS = Param(
    "rounds",
    "Rounds",
    Count(1, 1000),
    default=6,
    quick=3,
    full=10,
    help="Each round runs every case once. Six rounds detect a 20% change; use ten to publish.",
)
DURATION: Param[float] = Param(
    "duration",
    "Time for each trial",
    TrialLength(),
    default=10,
    quick=2,
    full=60,
    help="This is the measured time. The warm-up comes on top of it.",
)
WARMUP = Param(
    "warmup",
    "Warm-up",
    Seconds(minimum=0),
    default=lambda values: max(int(values[DURATION]) // 5, 1) if values[DURATION] > 1 else 0,
    help="The load runs this long before each trial, and is not measured.",
    advanced=True,
)
SEED = Param(
    "seed",
    "Seed",
    Count(minimum=0),
    default=0,
    help="It fixes the order of trials and the load's random numbers. Use 0 for a new seed.",
    advanced=True,
)
MARGIN = Param(
    "margin",
    "Margin of equivalence",
    Number(0.1, 50, "%"),
    default=3.0,
    help="Two cases are called equivalent if they are shown to differ by less than this.",
    advanced=True,
)
ORDER = Param(
    "order",
    "Order of trials",
    Choice(
        ("interleaved", "blocks"),
        {
            "interleaved": "shuffled in each round",
            "blocks": "A, B, B, A: fewer switches between cases, but weaker evidence",
        },
    ),
    default="interleaved",
    advanced=True,
)
SCOPE = Param(
    "scope",
    "Apply settings",
    Choice(
        ("narrowest", "server", "by-hand"),
        {
            "narrowest": "to our sessions alone, where the setting allows it",
            "server": "to the whole server, with ALTER SYSTEM",
            "by-hand": "pause, and let me change what needs a restart or a console",
        },
    ),
    default="narrowest",
    advanced=True,
)
LOAD_FROM = Param(
    "load_from",
    "Make the load on",
    Text("ssh://loadhost or tls://scheduler:8786"),
    default="",
    help="Name an SSH host or a Dask scheduler. Leave it empty to use this machine.",
    advanced=True,
)
LOCALE = Param(
    "locale",
    "Locale",
    Text("en_US.UTF-8, or icu:de-DE"),
    default="",
    help=(
        "The locale of the scratch database. Leave it empty to use that of the copied database, "
        "or else the server's, which is C in a sandbox."
    ),
    advanced=True,
)
SCRIPT_FOLDER = Param(
    "script_folder",
    "Folder of the set-up's files",
    PathName(folder=True, is_only_read=True),
    default="",
    help="Where the set-up's \\copy and \\ir find their files. Nothing outside it is read.",
    advanced=True,
)
MAX_DISK = Param(
    "max_disk",
    "Limit on disk growth",
    ByteSize(),
    default=0,
    help=(
        "The run stops if its data grows by more. 0 means three times the estimate, or 5GB if more."
    ),
    advanced=True,
)
MAX_MEMORY = Param(
    "max_memory",
    "Limit on memory per process",
    ByteSize(minimum=1024**2),
    default=2 * 1024**3,
    help="The run stops if one of its backends, or the client, uses more private memory than this.",
    advanced=True,
)
MAX_LAG = Param(
    "max_lag",
    "Limit on replication lag",
    ByteSize(minimum=1024),
    default=1024**3,
    help="The run stops when a standby falls this much further behind.",
    advanced=True,
    applies=lambda values: not values.sandboxes_only,
)
POOLER = Param(
    "pooler",
    "Pooler",
    Choice(
        ("detect", "none"),
        {
            "detect": "detect whether the connection goes through a pooler",
            "none": "there is no pooler, even if a proxy looks like one",
        },
    ),
    default="detect",
    advanced=True,
    applies=lambda values: not values.sandboxes_only or bool(values.by_name.get("from_server")),
)

LIMITS = (MAX_DISK, MAX_MEMORY, MAX_LAG)
# Every experiment has these.
COMMON = (*LIMITS, POOLER)


def rounds(default: int = 6, quick: int = 3, full: int = 10) -> tuple[Param[Any], ...]:
    """The parameters of an experiment whose trials are timed: rounds, margin, order and seed."""
    return replace(ROUNDS, default=default, quick=quick, full=full), MARGIN, ORDER, SEED


def load_time(
    default: int = 10, quick: int = 2, full: int = 60, *, takes_fractions: bool = False
) -> tuple[Param[Any], ...]:
    """The parameters of a load of a set length: duration, warm-up and load host."""
    kind = TrialLength(takes_fractions)
    return replace(DURATION, kind=kind, default=default, quick=quick, full=full), WARMUP, LOAD_FROM
