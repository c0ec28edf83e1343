"""Saved workloads. Their captured values are in files of their own."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(
        "CREATE TABLE workload (uid TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL UNIQUE, "
        "record TEXT NOT NULL)"
    )
