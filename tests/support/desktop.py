"""A desktop session of the tests' own: a bus, a notification daemon and a Secret Service."""

from contextlib import ExitStack, contextmanager

from jeepney import message_bus
from jeepney.io.blocking import open_dbus_connection

from pgworkbench.system.folders import private_folder
from pgworkbench.system.processes import DEVNULL, PIPE, Child
from tests.support.daemons import program
from tests.support.machine import wait_for

# With no folder of services, so that it starts none of this machine's.
_BUS = """<busconfig>
  <type>session</type><listen>unix:dir={folder}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>"""


class Desktop:
    """`env` leads a program into the session, and `bus` is a connection to it."""

    def __init__(self, folder, stack):
        self._stack = stack
        (folder / "bus.conf").write_text(_BUS.format(folder=folder))
        argv = [program("dbus-daemon"), f"--config-file={folder}/bus.conf", "--print-address"]
        address = stack.enter_context(Child(argv, stderr=DEVNULL)).process.stdout.readline().strip()
        self.env = {"DBUS_SESSION_BUS_ADDRESS": address, "HOME": str(folder)}
        self.env |= {f"XDG_{kind}": str(folder) for kind in ("RUNTIME_DIR", "DATA_HOME")}
        self.bus = stack.enter_context(open_dbus_connection(address))

    def start(self, name, command, *arguments, env=None, feed=""):
        """Start a daemon, and wait until it has taken its name on the bus."""
        argv, env = [program(command), *arguments], self.env | (env or {})
        child = self._stack.enter_context(Child(argv, env=env, stdin=PIPE, stderr=DEVNULL))
        child.process.stdin.write(feed)
        child.process.stdin.close()
        wait_for(lambda: self.bus.send_and_get_reply(message_bus.NameHasOwner(name)).body[0])
        return child


@contextmanager
def desktop_session():
    with private_folder() as folder, ExitStack() as stack:
        yield Desktop(folder, stack)
