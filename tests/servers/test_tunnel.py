import socket

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.servers.ssh import ssh_command
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import run
from tests.support.machine import wait_for
from tests.support.postgres import MARKER_PASSWORD, Database
from tests.support.servers import endpoint_for


def test_pgbench_and_pg_dump_follow_the_tunnel(sshd, postgres, plain_database, home):
    # The password file knows the server's port, not the tunnel's.
    (home / "pgpass").touch(0o600)
    (home / "pgpass").write_text(f"127.0.0.1:{postgres.options['port']}:*:*:{MARKER_PASSWORD}\n")
    database = Database(plain_database.options, None)
    with endpoint_for(database, ssh_tunnel=sshd.destination) as endpoint:
        with endpoint.connect() as connection:
            near = connection.info.port
        text, env = endpoint.client()
        assert str(near) != postgres.options["port"]
        assert f"port={near} " in text
        (home / "script").write_text("SELECT 1")
        load = run([postgres.build.tool("pgbench"), "-nt5", "-f", home / "script", text], env=env)
        assert "processed: 5/5" in load.stdout, load.stderr
        dump = run([postgres.build.tool("pg_dump"), text], env=env)
        assert "dump complete" in dump.stdout, dump.stderr
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", near))
    with pytest.raises(InputError, match="has been closed"):
        endpoint.connect()


def test_a_dropped_tunnel_says_so_and_opens_again(sshd, database):
    with endpoint_for(database, ssh_tunnel=sshd.destination) as endpoint:
        before, _ = endpoint.client()
        assert endpoint.trouble() == ""
        sshd.drop()
        wait_for(endpoint.trouble)
        assert "tunnel through bastion has dropped" in endpoint.trouble()
        for use in (endpoint.connect, endpoint.client):
            with pytest.raises(InputError, match="has dropped"):
                use()
        endpoint.reopen()
        assert endpoint.trouble() == ""
        assert endpoint.client()[0] == before
        endpoint.connect().close()


def test_a_port_that_was_taken_meanwhile_is_not_trusted(sshd, database):
    with endpoint_for(database, ssh_tunnel=sshd.destination) as endpoint:
        with endpoint.connect() as connection:
            near = connection.info.port
        sshd.drop()
        wait_for(endpoint.trouble)
        with socket.create_server(("127.0.0.1", near)):
            endpoint.reopen()
            with endpoint.connect() as connection:
                assert connection.info.port != near


def test_a_jump_host_and_a_socket_on_the_far_side(sshd, postgres, database):
    options = {"host": str(postgres.data.parent)}
    endpoint = endpoint_for(database, options, ssh_tunnel="behind-bastion")
    with endpoint, endpoint.connect() as connection:
        assert connection.execute("SELECT inet_client_addr()").fetchone() == (None,)


@pytest.mark.parametrize(
    ("destination", "hint"), [("stranger", "host's key"), ("keyless", "ssh-add")]
)
def test_ssh_never_prompts_and_its_refusal_is_explained(sshd, database, destination, hint):
    with pytest.raises(InputError, match=f"Could not open the SSH tunnel.*{hint}"):
        endpoint_for(database, ssh_tunnel=destination).open()


def test_a_server_that_the_bastion_cannot_reach(sshd, database):
    port = str(free_port())
    with (
        endpoint_for(database, {"port": port}, ssh_tunnel=sshd.destination) as endpoint,
        pytest.raises(InputError, match=f"127.0.0.1:{port}"),
    ):
        endpoint.connect()


def test_remote_words_arrive_as_they_are(sshd):
    words = ["a b", "it's", "$HOME", "-n", "*", "; echo no"]
    done = run(ssh_command(f"{sshd.destination}:{sshd.port}", ["printf", "%s\\n", *words]))
    assert done.stdout.splitlines() == words, done.stderr


@pytest.mark.parametrize("destination", ["", "-v", "me@-v", "a b", "a;b", "ssh://-v", "a\n"])
def test_only_a_destination_is_taken_for_one(destination):
    with pytest.raises(InputError, match="not an SSH destination"):
        ssh_command(destination)
