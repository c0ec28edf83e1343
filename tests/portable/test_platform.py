"""What each platform must do alike: processes, shells, readings and files."""

import ssl
import stat
import subprocess
import sys
import threading

import psutil
import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.measure.host.memory_limit import MemoryLimit
from pgworkbench.servers import trust
from pgworkbench.servers.password_command import PasswordCommand
from pgworkbench.system.folders import disk_temp_folder, private_folder, replacing
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.processes import PIPE, Child, run
from tests.support.machine import wait_for

MB = 1024**2


def python(code, **options):
    """A child that runs the code, and is the interpreter itself also in a virtual environment."""
    program, env = PLATFORM.interpreter()
    return Child([program, "-u", "-c", code], env=env, stdin=PIPE, **options)


def test_a_password_command_may_have_double_quotes():
    line = f"\"{sys.executable}\" -c \"import os; print(os.environ['PGUSER'], 'a & b')\""
    assert PasswordCommand(line).password({"user": "ann"}, Stop()) == "ann a & b"


def test_a_password_command_may_print_any_letter():
    assert PasswordCommand("echo pässЖ").password({}, Stop()) == "pässЖ"


def test_nothing_is_asked_of_the_null_device():
    code = "from pgworkbench.cli.output import interactive; print(interactive())"
    said = subprocess.check_output([sys.executable, "-c", code], stdin=subprocess.DEVNULL)
    assert said.strip() == b"False"


def test_a_child_gets_our_line_endings_as_they_are():
    done = run([sys.executable, "-c", "import sys; print(sys.stdin.buffer.read())"], feed="a\nb\n")
    assert done.stdout.strip() == repr(b"a\nb\n")


def test_redirected_output_keeps_every_character():
    argv = [sys.executable, "-m", "pgworkbench", "run", "−40%"]
    assert "−40%".encode() in subprocess.run(argv, capture_output=True).stderr


def test_a_childs_memory_is_read_and_one_that_has_ended_has_none():
    code = f"print(); input(); held = bytearray(b'x') * {200 * MB}; print(); input()"
    with python(code) as child:
        child.process.stdout.readline()
        before = PLATFORM.memory_of(child.pid)
        print(file=child.process.stdin, flush=True)
        child.process.stdout.readline()
        after, peak = PLATFORM.memory_of(child.pid), PLATFORM.peak_memory(child.pid)
    assert after.private - before.private == pytest.approx(200 * MB, rel=0.1)
    assert after.rss - before.rss == pytest.approx(200 * MB, rel=0.1)
    assert peak >= after.rss - MB
    absent = max(psutil.pids()) + 40_000
    assert (PLATFORM.memory_of(absent), PLATFORM.peak_memory(absent)) == (None, None)
    assert PLATFORM.thread_seconds(absent) == []


def test_a_child_that_passes_its_limit_is_ended():
    code = f"held = bytearray(b'x') * {300 * MB}; input()"
    with python(code) as child, MemoryLimit(child, 200 * MB) as limit:
        child.process.wait(60)
    assert limit.exceeded


def test_the_busiest_thread_of_a_child_is_seen():
    with python("import time\nwhile time.process_time() < 0.5: pass\nprint(); input()") as child:
        child.process.stdout.readline()
        assert 0.4 < max(PLATFORM.thread_seconds(child.pid)) < 1


def test_the_systems_authorities_are_found_where_openssl_has_no_file(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
    monkeypatch.setenv("PGWORKBENCH_CACHE", str(tmp_path))
    options = trust.with_system_roots({"sslrootcert": "system", "sslmode": "verify-full"})
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(options["sslrootcert"])
    assert context.get_ca_certs()


def test_a_file_is_created_and_then_replaced(tmp_path):
    for text in ("new", "newer"):
        with replacing(tmp_path / "é") as draft:
            draft.write_text(text)
        assert [each.read_text() for each in tmp_path.iterdir()] == [text]


def test_a_folder_goes_with_a_read_only_file_and_one_that_is_open_a_moment_longer():
    with private_folder(disk_temp_folder()) as folder:
        (folder / "read-only").touch()
        (folder / "read-only").chmod(stat.S_IREAD)
        closer = threading.Timer(0.2, (folder / "open").open("w").close)
        closer.start()
    closer.join()
    assert not folder.exists()


def test_the_machine_is_kept_awake_without_leaving_a_process():
    before = set(psutil.Process().children())
    with PLATFORM.kept_awake():
        pass
    wait_for(lambda: set(psutil.Process().children()) <= before)
