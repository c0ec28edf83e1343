"""What macOS builds: a disk image with the app, which is signed once nothing more goes into it."""

import os
from pathlib import Path

from bundle import check_size, run

# The name of the publisher's "Developer ID Application" identity, in a keychain that is open.
IDENTITY = "PGWORKBENCH_MACOS_IDENTITY"
# A profile that `notarytool store-credentials` has saved.
NOTARY_PROFILE = "PGWORKBENCH_NOTARY_PROFILE"


def package(bundle: Path, work: Path, stem: Path) -> None:
    check_size(bundle)
    identity = os.environ.get(IDENTITY)
    # Without an identity the signature is ad hoc, which Apple's processors need to run it at all.
    signing = ["--sign", identity, "--timestamp"] if identity else ["--sign", "-"]
    hardening = ["--options=runtime"] if identity else []
    # PyInstaller has signed each library. The licences came after that, so the seal is made anew.
    run("codesign", "--force", *signing, *hardening, bundle)
    run("codesign", "--verify", "--deep", "--strict", bundle)
    (volume := work / "volume").mkdir()
    bundle.rename(volume / bundle.name)
    (volume / "Applications").symlink_to("/Applications")
    image = f"{stem}.dmg"
    layout = ["-volname", "pgworkbench", "-fs", "HFS+", "-format", "ULFO"]
    run("hdiutil", "create", "-ov", *layout, "-srcfolder", volume, image)
    if identity:
        run("codesign", *signing, image)
    if identity and (profile := os.environ.get(NOTARY_PROFILE)):
        run("xcrun", "notarytool", "submit", image, "--keychain-profile", profile, "--wait")
        run("xcrun", "stapler", "staple", image)
