"""The .deb: the bundle under /opt, and its desktop files where desktops look."""

import platform
import shutil
import subprocess
from pathlib import Path

from pgworkbench.cli.completion import shell_code

_CONTROL = """\
Package: pgworkbench
Version: {version}
Architecture: {architecture}
Maintainer: The pgworkbench project
Installed-Size: {kilobytes}
Depends: libc6 (>= {libc}), libstdc++6, libegl1, libgl1, libfontconfig1, libxcb1, libx11-xcb1,
 libexpat1, ca-certificates
Recommends: openssh-client
Suggests: osm2pgsql
Section: database
Priority: optional
Description: experiments on PostgreSQL servers
 Answers performance questions with interleaved trials, intervals and verdicts,
 keeps the results in a library, and exports charts for slides.
"""
_COMPLETIONS = {
    "bash": "bash-completion/completions/pgworkbench",
    "zsh": "zsh/vendor-completions/_pgworkbench",
    "fish": "fish/vendor_completions.d/pgworkbench.fish",
}


def build(bundle: Path, tree: Path, dist: Path, version: str) -> None:
    """It takes the bundle's folder away."""
    usr, opt = tree / "usr", tree / "opt" / "pgworkbench"
    for folder in (usr / "bin", opt.parent, tree / "DEBIAN"):
        folder.mkdir(parents=True)
    shutil.move(bundle / "share", usr)
    shutil.move(bundle, opt)
    (usr / "bin" / "pgworkbench").symlink_to("../../opt/pgworkbench/pgworkbench")
    texts = {path: shell_code(shell) for shell, path in _COMPLETIONS.items()}
    texts["doc/pgworkbench/copyright"] = (opt / "LICENSE").read_text() + (
        "\nThe libraries that it comes with: /opt/pgworkbench/THIRD-PARTY-LICENSES.txt\n"
    )
    for path, text in texts.items():
        (usr / "share" / path).parent.mkdir(parents=True)
        (usr / "share" / path).write_text(text)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    size = sum(file.lstat().st_size for file in tree.rglob("*"))
    control = _CONTROL.format(
        version=version,
        architecture=architecture,
        kilobytes=size // 1024,
        libc=platform.libc_ver()[1],
    )
    (tree / "DEBIAN" / "control").write_text(control)
    open_to_all(tree)
    deb = dist / f"pgworkbench_{version}_{architecture}.deb"
    # xz takes five times as long, for a file that is 6% smaller. Debian 12 and Ubuntu read zstd.
    subprocess.run(
        ["dpkg-deb", "--root-owner-group", "-Zzstd", "-z9", "--build", tree, deb], check=True
    )


def open_to_all(tree: Path) -> None:
    """Whatever the builder's umask was."""
    for path in (tree, *tree.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
