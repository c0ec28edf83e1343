name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # In Debian 12, since the bundle runs only on the glibc that it was built on, or a later one.
  linux:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --init --shm-size=2g
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git libpython3.11 python3-venv
      - uses: actions/checkout@v6
      - run: ./check --portable
      - run: packaging/build
      - name: Install the .deb, and take its tour
        run: |
          apt-get install -y ./dist/*.deb
          xvfb-run pgworkbench tour unique-bloat --screenshots tour
      - uses: actions/upload-artifact@v6
        with:
          name: packages-linux
          path: dist/

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    env:
      CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: choco install nsis --yes --no-progress
      - run: .\check.cmd
        shell: cmd
      - name: Take the publisher's key
        if: env.CERTIFICATE != ''
        shell: pwsh
        run: |
          $file = Join-Path $env:RUNNER_TEMP key.pfx
          [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($env:CERTIFICATE))
          $imported = Import-PfxCertificate -FilePath $file -CertStoreLocation Cert:\CurrentUser\My
          Remove-Item $file
          "PGWORKBENCH_WINDOWS_CERTIFICATE=$($imported.Thumbprint)" >> $env:GITHUB_ENV
      - run: packaging\build.cmd
        shell: cmd
      - name: Install it, and take its tour
        shell: pwsh
        run: |
          Start-Process (Get-Item dist\*-setup.exe) /S -Wait
          & "$env:LOCALAPPDATA\Programs\pgworkbench\pgworkbench.exe" tour unique-bloat --screenshots tour
      - uses: actions/upload-artifact@v6
        with:
          name: packages-windows
          path: dist/

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    env:
      CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
      NOTARY_KEY: ${{ secrets.NOTARY_KEY }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: brew install postgresql@17
      - run: ./check
      - name: Take the publisher's key
        if: env.CERTIFICATE != ''
        run: |
          keychain="$RUNNER_TEMP/signing.keychain-db"
          security create-keychain -p "" "$keychain"
          security set-keychain-settings "$keychain"
          security unlock-keychain -p "" "$keychain"
          security list-keychains -d user -s "$keychain"
          security default-keychain -d user -s "$keychain"
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/key.p12"
          security import "$RUNNER_TEMP/key.p12" -k "$keychain" -P "" -T /usr/bin/codesign
          rm "$RUNNER_TEMP/key.p12"
          security set-key-partition-list -S apple-tool:,apple: -k "" "$keychain" >/dev/null
          echo "PGWORKBENCH_MACOS_IDENTITY=Developer ID Application" >>"$GITHUB_ENV"
      - name: Take the notary's key
        if: env.NOTARY_KEY != ''
        env:
          KEY_ID: ${{ secrets.NOTARY_KEY_ID }}
          ISSUER: ${{ secrets.NOTARY_ISSUER }}
        run: |
          cat <<<"$NOTARY_KEY" >"$RUNNER_TEMP/notary.p8"
          xcrun notarytool store-credentials release \
            --key "$RUNNER_TEMP/notary.p8" --key-id "$KEY_ID" --issuer "$ISSUER"
          rm "$RUNNER_TEMP/notary.p8"
          echo "PGWORKBENCH_NOTARY_PROFILE=release" >>"$GITHUB_ENV"
      - run: packaging/build
      - name: Open the disk image, check the signature, and take the tour
        run: |
          hdiutil attach dist/*.dmg -nobrowse -mountpoint "$RUNNER_TEMP/image"
          app="$RUNNER_TEMP/image/pgworkbench.app"
          codesign --verify --deep --strict "$app"
          "$app/Contents/MacOS/pgworkbench" tour unique-bloat --screenshots tour
      - uses: actions/upload-artifact@v6
        with:
          name: packages-macos
          path: dist/

  # With whatever was built: one platform's failure holds back no other.
  publish:
    needs: [linux, windows, macos]
    if: ${{ !cancelled() && github.ref_type == 'tag' && contains(needs.*.result, 'success') }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: packages-*
          merge-multiple: true
      - name: Check and join the checksums
        run: |
          cat SHA256SUMS-*.txt >SHA256SUMS
          rm SHA256SUMS-*.txt
          sha256sum --check SHA256SUMS
      - name: Draft the release, or add to the draft after a job was run again
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber ./*
