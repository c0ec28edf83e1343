"""The stored format: all that a library, a bundle, the undo journal or the preferences hold.

Field names, tags and enum values are stored, and class names are not. A new field needs a default.
tests/test_record_schema.py compares every record with a snapshot.
"""
