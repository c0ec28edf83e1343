import bz2
import gzip
import io
import lzma

import lz4.frame
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.system.text_files import decode, open_bytes, read_stream, read_text

WORDS = ["größe", "naïve1", "€", "ÅÄÖ", "“x”", "é", "µs", "–", "btree", "12,5", "PGHOST="]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6))
def test_short_texts_come_back_from_every_encoding(encoding, words):
    text = f"name,tps\n{' '.join(words)}\n"
    assert decode(text.encode(encoding), "file") == text


def test_bytes_that_are_no_text_are_refused():
    with pytest.raises(InputError, match=r"photo\.jpg is not text.*UTF-8"):
        decode(b"\x81\x8d\xff", "photo.jpg")


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("lz4", lz4.frame)]
)
def test_packed_files_are_read_or_said_to_be_cut(tmp_path, suffix, module):
    packed = module.compress("é\r\nb\rc\n".encode() * 99)
    (path := tmp_path / f"file.{suffix}").write_bytes(packed)
    assert read_text(path) == "é\nb\nc\n" * 99
    path.write_bytes(packed[:-12])
    with pytest.raises(InputError, match=r"Cannot read .*whole"):
        read_text(path)


def test_the_limit_counts_unpacked_bytes(tmp_path):
    (path := tmp_path / "big.gz").write_bytes(gzip.compress(b"a" * 2048))
    assert len(read_text(path, 2048)) == 2048
    with pytest.raises(InputError, match=r"big\.gz is over 1 kB"):
        read_text(path, 1024)


def test_a_stream_is_read_no_further_than_the_limit():
    stream = io.BytesIO(b"a" * 5000)
    with pytest.raises(InputError, match="limit"):
        read_stream(stream, "Standard input", 1024)
    assert stream.tell() == 1025


@pytest.mark.parametrize(("name", "message"), [("", "is not a file"), ("gone", "No such file")])
def test_what_is_no_file_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message), open_bytes(tmp_path / name):
        pass


def test_an_error_of_the_caller_is_not_taken_for_one_of_the_file(tmp_path):
    (path := tmp_path / "file").write_bytes(b"a")
    with pytest.raises(KeyError), open_bytes(path):
        raise KeyError
