"""What is stored changes only on purpose."""

from tests.support.record_schema import SNAPSHOT, schema

ADVICE = (
    "The stored format has changed. A new field with a default, or a new experiment, is harmless; "
    "anything else needs a migration. Then run: python -m tests.support.record_schema"
)


def test_the_stored_format_is_as_in_its_snapshot():
    assert schema().splitlines() == SNAPSHOT.read_text(encoding="utf-8").splitlines(), ADVICE
