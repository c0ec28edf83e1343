"""A failover cluster is closed to the other users of the machine."""

import http.client
import socket
import ssl
import stat
import struct
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import psycopg
import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.published.failover.cluster import require_tls
from pgworkbench.experiments.published.failover.layout import Layout
from pgworkbench.experiments.published.failover.patroni.certificate import new_certificate
from pgworkbench.experiments.published.failover.patroni.databases import Databases
from pgworkbench.experiments.published.failover.patroni.etcd import Etcd
from pgworkbench.experiments.published.failover.patroni.process_group import ProcessGroup
from pgworkbench.experiments.published.failover.patroni.programs import cluster_programs
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.accounts import server_account
from pgworkbench.system.folders import private_folder
from tests.support.scheduling import mostly_waits
from tests.support.servers import endpoint_for

pytestmark = [pytest.mark.slow, mostly_waits]
TLS_REQUEST = struct.pack("!IHH", 8, 1234, 5679)


def start(builds, version, layout, folder, stack):
    group = ProcessGroup(folder, cluster_programs(builds.environment, print, Stop()), stack, Stop())
    etcd = Etcd(group, layout)
    databases = Databases(group, layout, builds.get(version).bin, etcd)
    etcd.start()
    databases.start()
    return group, databases


def listening(processes):
    """The TCP ports and the Unix sockets at which they listen."""
    ports, sockets = set(), set()
    for process in processes:
        tcp = process.net_connections("tcp")
        ports |= {each.laddr.port for each in tcp if each.status == psutil.CONN_LISTEN}
        named = [each.laddr for each in process.net_connections("unix") if each.laddr]
        sockets |= {Path(process.cwd(), name) for name in named}
    return ports, sockets


def members(group):
    """etcd, Patroni and the postmasters: all name the cluster's folder in their arguments."""
    everyone = psutil.process_iter(["cmdline"])
    return [p for p in everyone if str(group.folder) in " ".join(p.info["cmdline"] or ())]


@pytest.fixture(scope="module")
def cluster(builds):
    """With discovery and relays, in a folder whose path is too long for a socket."""
    with ExitStack() as stack:
        parent = stack.enter_context(private_folder(owner=server_account())) / ("long" * 25)
        parent.mkdir()
        parent.chmod(0o755)
        folder = stack.enter_context(private_folder(parent, server_account()))
        ports_before, sockets_before = listening([psutil.Process()])
        layout = Layout(("A", "B"), ("A", "A", "B"), False, 20, discovery=True, link=("A", "B"))
        group, databases = start(builds, "17", layout, folder, stack)
        ports, sockets = listening([psutil.Process(), *members(group)])
        yield SimpleNamespace(
            group=group,
            databases=databases,
            ports=ports - ports_before,
            sockets=sockets - sockets_before,
        )


def answers_http(port, tls=None):
    if tls:
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=tls)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        with closing(connection):
            connection.request("GET", "/version")
            connection.getresponse()
    except (OSError, http.client.HTTPException):
        return False
    return True


def lets_in(port, **options):
    try:
        psycopg.connect(
            host="127.0.0.1", port=port, user="postgres", connect_timeout=2, **options
        ).close()
    except psycopg.OperationalError:
        return False
    return True


def tls_client(*certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(*certificate)
    return context


def test_every_port_wants_our_credentials(cluster, tmp_path):
    group = cluster.group
    (tmp_path / "another.pem").write_text("".join(new_certificate()))
    strangers = (None, tls_client(), tls_client(tmp_path / "another.pem"))
    web = {p for p in cluster.ports if answers_http(p, tls_client(group.certificate, group.key))}
    databases = cluster.ports - web
    # Three of etcd and two of Patroni, and relays to each etcd and to db1's Patroni.
    assert len(web) == 3 + 2 + 3 + 1
    assert len(databases) == 2 + 1
    for port in web:
        assert not any(answers_http(port, stranger) for stranger in strangers)
    for port in databases:
        assert lets_in(port, password=group.password, **cluster.databases.tls)
        assert not lets_in(port)
        assert not lets_in(port, password="guess")


def test_every_socket_and_the_key_are_in_a_private_folder(cluster):
    assert len(cluster.sockets) == 3 + 3  # Each member of etcd, and its relay.
    for path in (*cluster.sockets, Path(cluster.group.key)):
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700


@pytest.mark.parametrize("version", ["11", "18"])
def test_whoever_takes_a_killed_members_port_is_not_logged_in_to(builds, version):
    with ExitStack() as stack:
        folder = stack.enter_context(private_folder(owner=server_account()))
        layout = Layout(("A", "A"), ("A",), False, 30)
        group, databases = start(builds, version, layout, folder, stack)
        group.kill(["db1"])
        # The standby keeps calling there until the leader's key expires.
        listener = stack.enter_context(socket.create_server(("127.0.0.1", databases.ports["db1"])))
        listener.settimeout(60)
        caller = stack.enter_context(listener.accept()[0])
        caller.settimeout(60)
        requests = []
        while len(request := caller.recv(1024)) == len(TLS_REQUEST):
            requests.append(request)
            caller.sendall(b"N")  # As a server without encryption answers.
    assert TLS_REQUEST in requests
    assert request == b""


def test_a_build_without_tls_is_refused(builds, postgres):
    def check(server):
        with closing(PgSession(endpoint_for(server).connect(), Stop())) as session:
            require_tls(session)

    check(postgres)
    # As such a build has it.
    with (
        Sandbox(builds.get("17"), settings={"ssl_ciphers": "none"}) as sandbox,
        pytest.raises(InputError, match="built without TLS"),
    ):
        check(sandbox)
