"""A run's headline, so that a list shows what came out without reading the outcome."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE run ADD COLUMN headline TEXT NOT NULL DEFAULT ''")
