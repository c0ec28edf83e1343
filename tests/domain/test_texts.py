from pgworkbench.domain.errors import Place, WorkbenchError
from pgworkbench.domain.texts import storable


def test_a_stray_byte_is_latin_1():
    assert storable(b"caf\xe9 \xf0\x9f\x90\x98".decode(errors="surrogateescape")) == "café 🐘"


def test_an_error_in_a_file_with_such_a_name_can_be_stored():
    error = WorkbenchError("It failed.", place=Place("workload", 2, "caf\udce9.sql"))
    assert error.storable == "café.sql, line 2: It failed."
