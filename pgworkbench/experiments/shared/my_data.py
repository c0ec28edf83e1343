"""What the experiments "on my data" share: the choice of a table, and the copy of its sample."""

from pgworkbench.domain.experiment import data_steps
from pgworkbench.domain.experiment.data_steps import DataStep, SampleColumn, TableSample
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.kinds import ByteSize, ServerName, Text
from pgworkbench.domain.experiment.params import Param, Values


def chosen(values: Values) -> bool:
    """Whether the user named a table of their own."""
    return bool(values.get(TABLE, ""))


def generated(values: Values) -> bool:
    return not chosen(values)


TABLE = Param(
    "table",
    "On my table",
    Text("shop.orders"),
    default="",
    help="A sample of it is copied; the table itself is only read. "
    "Leave it empty to use generated data.",
)
TABLE_SERVER = Param(
    "table_server",
    "Server that has it",
    ServerName(),
    default="",
    help="Name it to copy the table into a sandbox. Otherwise the run's own server is used.",
    applies=chosen,
)
SAMPLE_SIZE = Param(
    data_steps.SAMPLE_SIZE,
    "Largest sample",
    ByteSize(minimum=16 * 1024),
    default=100 * 1024**2,
    quick=8 * 1024**2,
    full=2 * 1024**3,
    applies=chosen,
)
PARAMS = (TABLE, TABLE_SERVER, SAMPLE_SIZE)
COLUMN = Param(
    "column",
    "Column",
    Text("payload"),
    default="",
    help="Leave it empty to use the first column of a fitting type.",
    applies=chosen,
)
_BYTES_A_SECOND = 20e6


def sample(values: Values, *, indexes: bool = False) -> TableSample:
    return TableSample(values[TABLE], values[TABLE_SERVER], values[SAMPLE_SIZE], indexes)


def sample_with_column(values: Values, *types: str) -> list[DataStep]:
    """The steps that copy `{sample}` without indexes, and pick a `{sample_column}` of `types`."""
    return [sample(values), SampleColumn(values[COLUMN], types)]


def location(values: Values) -> DataLocation:
    """Where the data goes. A sample gets a database if allowed, to keep its schema's name."""
    return DataLocation.DATABASE_IF_ALLOWED if chosen(values) else DataLocation.SCHEMA


def disk(values: Values) -> float:
    """The bytes that the sample needs, or 0 for generated data."""
    # Half as much again as the rows, for their headers and indexes.
    return 1.5 * values[SAMPLE_SIZE] if chosen(values) else 0


def seconds(values: Values) -> float:
    return disk(values) / _BYTES_A_SECOND
