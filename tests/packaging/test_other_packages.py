"""The packaging for Windows and macOS, as far as Linux can try it."""

import pytest

from tests.support.scripts import importer_of


@pytest.fixture
def load(monkeypatch):
    yield from importer_of("release", monkeypatch)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """What the publisher's tools were asked to do. Each only notes its arguments."""
    (tools := tmp_path / "tools").mkdir()
    for name in ("codesign", "hdiutil", "xcrun", "signtool"):
        (tools / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tools}/calls\n')
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=":")
    return lambda: (tools / "calls").read_text().replace(f"{tmp_path}/", "").splitlines()


def test_nsis_packs_an_installer_and_has_it_and_its_uninstaller_signed(
    load, tmp_path, calls, monkeypatch
):
    (bundle := tmp_path / "a bundle" / "_internal").mkdir(parents=True)
    (bundle / "library.dll").write_text("code")
    monkeypatch.setenv(load("windows").CERTIFICATE, "0A1B")
    load("windows").installer(bundle.parent, tmp_path, tmp_path / "the setup.exe")
    assert (tmp_path / "the setup.exe").read_bytes().startswith(b"MZ")
    uninstaller, installer = calls()
    assert uninstaller.startswith("signtool sign /sha1 0A1B")
    assert installer.endswith("the setup.exe")


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        ({}, ["codesign --force --sign - ", "codesign --verify", "hdiutil create"]),
        (
            {"IDENTITY": "Ann", "NOTARY_PROFILE": "release"},
            [
                *("codesign --force --sign Ann --timestamp --options=runtime", "codesign --verify"),
                *("hdiutil create", "codesign --sign Ann", "xcrun notarytool", "xcrun stapler"),
            ],
        ),
    ],
)
def test_the_app_is_sealed_and_checked_before_it_goes_into_its_image(
    load, tmp_path, calls, monkeypatch, keys, steps
):
    macos = load("macos")
    for name, value in keys.items():
        monkeypatch.setenv(getattr(macos, name), value)
    (tmp_path / "pgworkbench.app").mkdir()
    macos.package(tmp_path / "pgworkbench.app", tmp_path, tmp_path / "out")
    assert [call[: len(step)] for call, step in zip(calls(), steps, strict=True)] == steps
    assert {each.name for each in (tmp_path / "volume").iterdir()} == {
        "Applications",
        "pgworkbench.app",
    }
