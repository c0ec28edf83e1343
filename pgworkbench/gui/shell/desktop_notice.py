"""A notification through the session's D-Bus, as Linux desktops show it without a tray."""

from contextlib import suppress

from jeepney import DBusAddress, HeaderFields, MatchRule, Message, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from PySide6.QtCore import QObject, QSocketNotifier, QTimer, Signal
from PySide6.QtGui import QGuiApplication

_NAME = "org.freedesktop.Notifications"
_DAEMON = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
# A notification can wait in the desktop's list for as long as the user is away.
_LISTENING_MS = 12 * 3600 * 1000


class DesktopNotice(QObject):
    """One notification. It deletes itself once the desktop has closed it.

    `title` is plain text, and `body` may be read as HTML.
    """

    clicked = Signal()

    def __init__(self, parent: QObject, title: str, body: str) -> None:
        super().__init__(parent)
        self._id: int | None = None
        try:
            self._bus = bus = open_dbus_connection()
        except (OSError, KeyError, ValueError, RuntimeError):  # A session without a bus.
            self.deleteLater()
            return
        self.destroyed.connect(lambda: bus.close())
        # Nothing here waits for the daemon, which may have to be started first.
        self._answers = QSocketNotifier(bus.sock.fileno(), QSocketNotifier.Type.Read, self)
        self._answers.activated.connect(self._read)
        app_id, self._serial = QGuiApplication.desktopFileName(), next(bus.outgoing_serial)
        hints = {"desktop-entry": ("s", app_id)}
        arguments = ("pgworkbench", 0, app_id, title, body, ["default", "Open"], hints, -1)
        with suppress(OSError):
            bus.send(message_bus.AddMatch(MatchRule(type="signal", interface=_NAME)))
            bus.send(new_method_call(_DAEMON, "Notify", "susssasa{sv}i", arguments), self._serial)
        QTimer.singleShot(_LISTENING_MS, self, self._end)

    def _read(self) -> None:
        try:
            while True:
                self._heed(self._bus.receive(timeout=0))
        except TimeoutError:
            return
        except OSError:
            self._end()

    def _heed(self, message: Message) -> None:
        fields = message.header.fields
        if fields.get(HeaderFields.reply_serial) == self._serial:
            if HeaderFields.error_name in fields:  # No daemon.
                self._end()
            else:
                self._id = message.body[0]
        elif fields.get(HeaderFields.interface) == _NAME and message.body[:1] == (self._id,):
            if fields[HeaderFields.member] == "ActionInvoked":
                self.clicked.emit()
            elif fields[HeaderFields.member] == "NotificationClosed":
                self._end()

    def _end(self) -> None:
        self._answers.setEnabled(False)
        self.deleteLater()
