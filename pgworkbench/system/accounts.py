"""The unprivileged account that runs servers when the app is root, and places it can reach."""

import hashlib
import os
import stat
from pathlib import Path

from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import Account

# Only root can write here, so nobody else can plant a program in a stand-in.
_STAND_INS = Path("/var/lib/pgworkbench")


def server_account() -> Account | None:
    """The account that runs PostgreSQL for us. None means our own, as for everyone but root."""
    return PLATFORM.server_account()


def can_reach(path: Path) -> bool:
    """Whether the server's account may enter each folder that exists on the way to `path`."""
    account = server_account()
    if account is None:
        return True
    steps = {step for way in (path.absolute(), path.resolve()) for step in (way, *way.parents)}
    return all(_may_enter(step.stat(), account) for step in steps if step.exists())


def reachable(folder: Path) -> Path:
    """`folder`, or its stand-in if the server's account is shut out. Nothing is opened up."""
    if can_reach(folder):
        return folder
    return _STAND_INS / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12]


def make_reachable_folder(folder: Path) -> None:
    """Create `folder` and its missing parents so that the server's account can enter them."""
    for step in reversed((folder, *folder.parents)):
        if not step.is_dir():
            step.mkdir(exist_ok=True)
            if server_account():
                step.chmod(0o755)  # Whatever the umask.


def hand_over(path: Path) -> None:
    """Give a file or folder that we made to the server's account."""
    if account := server_account():
        PLATFORM.hand_over(path, account)


def _may_enter(status: os.stat_result, account: Account) -> bool:
    if status.st_uid == account.uid:
        return bool(status.st_mode & stat.S_IXUSR)
    return bool(status.st_mode & (stat.S_IXGRP if status.st_gid == account.gid else stat.S_IXOTH))
