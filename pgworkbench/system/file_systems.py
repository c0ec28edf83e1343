"""What kind of file system a folder is on."""

import os
from pathlib import Path

import psutil

# As Linux and macOS name them. The last few are a virtual machine's view of its host's folders.
_NETWORK = frozenset(
    [
        *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs"),
        *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "sshfs", "rclone", "s3fs", "gvfsd-fuse"),
        *("9p", "vboxsf", "virtiofs", "vmhgfs-fuse"),
    ]
)


def is_on_network(folder: Path) -> bool:
    """Whether another machine serves the folder's files."""
    place = Path(os.path.realpath(folder))
    if place.drive.startswith("\\\\"):  # Windows' \\server\share.
        return True
    above = [m for m in psutil.disk_partitions(all=True) if place.is_relative_to(m.mountpoint)]
    if not above:
        return False
    # Of two mounts at one place, such as autofs and what it mounted, the later is in force.
    mount = max(reversed(above), key=lambda mount: len(mount.mountpoint))
    return mount.fstype.removeprefix("fuse.") in _NETWORK or "remote" in mount.opts.split(",")
