"""The Debian packages that the window and the tests need, each with a way to tell it is there."""

import ctypes
import os
import shlex
import shutil
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import host
from terminal import SetupError, agrees, say, succeeds

Present = Callable[[], bool]


def _library(name: str) -> Present:
    def present() -> bool:
        try:
            ctypes.CDLL(name)
        except OSError:
            return False
        return True

    return present


def _program(name: str) -> Present:
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"])
    return lambda: shutil.which(name, path=path) is not None


def _postgres_with_jit() -> bool:
    places = ("lib/postgresql/*/lib", "pgsql-*/lib", "lib*/pgsql", "lib/postgresql")
    return any(any(Path("/usr").glob(f"{place}/llvmjit.so")) for place in places)


QT = {
    "libdbus-1-3": _library("libdbus-1.so.3"),
    "libegl1": _library("libEGL.so.1"),
    "libfontconfig1": _library("libfontconfig.so.1"),
    "libgl1": _library("libGL.so.1"),
    "libglib2.0-0": _library("libglib-2.0.so.0"),
    "libgssapi-krb5-2": _library("libgssapi_krb5.so.2"),
    "libxkbcommon0": _library("libxkbcommon.so.0"),
}
QT_ON_X11 = {
    "libx11-xcb1": _library("libX11-xcb.so.1"),
    "libxcb-cursor0": _library("libxcb-cursor.so.0"),
    "libxcb-icccm4": _library("libxcb-icccm.so.4"),
    "libxcb-image0": _library("libxcb-image.so.0"),
    "libxcb-keysyms1": _library("libxcb-keysyms.so.1"),
    "libxcb-randr0": _library("libxcb-randr.so.0"),
    "libxcb-render-util0": _library("libxcb-render-util.so.0"),
    "libxcb-shape0": _library("libxcb-shape.so.0"),
    "libxcb-sync1": _library("libxcb-sync.so.1"),
    "libxcb-xfixes0": _library("libxcb-xfixes.so.0"),
    "libxcb-xkb1": _library("libxcb-xkb.so.1"),
    "libxkbcommon-x11-0": _library("libxkbcommon-x11.so.0"),
}
# PyInstaller reads libraries with objdump, and copies those that Qt needs.
BUILD = {**QT, **QT_ON_X11, "binutils": _program("objdump")}
TESTS = {
    **BUILD,
    "dbus-daemon": _program("dbus-daemon"),
    "dunst": _program("dunst"),
    "gnome-keyring": _program("gnome-keyring-daemon"),
    "nsis": _program("makensis"),
    "git": _program("git"),
    "chromium": _program("chromium"),
    "locales": Path("/usr/share/i18n/locales/de_DE").exists,  # For a server that speaks German.
    "openssh-client": _program("ssh"),
    "openssh-server": _program("sshd"),
    "openssl": _program("openssl"),
    "osm2pgsql": _program("osm2pgsql"),
    "pgbouncer": _program("pgbouncer"),
    "poppler-utils": _program("pdftotext"),
    "postgresql": _postgres_with_jit,  # conda-forge's builds have no JIT and no translations.
    "xauth": _program("xauth"),
    "xvfb": _program("xvfb-run"),
}

# Debian starts a service as it installs it, unless this policy says no, and again at each boot.
_INSTALL = """
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'rm -f $policy' EXIT
    trap 'exit 130' HUP INT TERM
    printf '#!/bin/sh\\nexit 101\\n' > $policy && chmod 755 $policy
fi
export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" || exit
for package; do
    case $package in
        openssh-server) systemctl disable ssh.service ssh.socket 2>/dev/null || true ;;
        pgbouncer) systemctl disable pgbouncer.service 2>/dev/null || true ;;
    esac
done
"""
# Of two such scripts at once, the first to end would take the other's policy away.
_one_at_a_time = threading.Lock()


def ensure(packages: Mapping[str, Present]) -> None:
    """Install those that are missing: directly as root, else with sudo if the user agrees."""
    # Elsewhere, Qt's wheels bring all that they need, and only the portable tests run.
    missing = [name for name, present in packages.items() if host.IS_LINUX and not present()]
    if not missing:
        return
    names = shlex.join(missing)
    if not shutil.which("apt-get"):
        raise SetupError(f"Install your system's counterparts of these Debian packages: {names}")
    by_hand = f"As root, run:\n  apt-get install --no-install-recommends {names}"
    argv = ["sh", "-c", _INSTALL, "sh", *missing]
    if os.geteuid() != 0:
        if not (shutil.which("sudo") and agrees(f"Install {names} with sudo?")):
            raise SetupError(f"Some system packages are missing. {by_hand}")
        argv.insert(0, "sudo")
    say(f"Installing {names}.")
    with _one_at_a_time:
        if not succeeds(argv):
            raise SetupError(f"The system packages could not be installed. {by_hand}")
    if lacking := [name for name in missing if not packages[name]()]:
        raise SetupError(f"These packages did not bring what is needed: {shlex.join(lacking)}")
