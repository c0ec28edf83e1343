"""Results by statement, in tables of their own."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("statement", "statement_result", "statement_timing", "plan"):
        op.execute(
            f'CREATE TABLE "{table}" (run_id INTEGER NOT NULL, number INTEGER NOT NULL, '
            "record TEXT NOT NULL, PRIMARY KEY (run_id, number), "
            "FOREIGN KEY (run_id) REFERENCES run (id) ON DELETE CASCADE)"
        )
