"""`pgworkbench servers`: the saved servers."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import asdict, replace

from pgworkbench.cli import output
from pgworkbench.cli.output import Commands, print_json, print_rows, print_text, tell
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import PasswordSource, Profile, ServerLabel
from pgworkbench.domain.units import plural
from pgworkbench.formats.connections.labels import guess_label
from pgworkbench.servers import conninfo
from pgworkbench.workbench.bench import Workbench

_SHOWN = ("host", "port", "dbname", "user", "sslmode")
_CONNSTRING = "a connection string, URI or JDBC URL"
# The fields of a profile that a flag sets as it is.
_FLAGS = {
    "ssh_tunnel": ("DESTINATION", "reach it through this machine: [user@]host[:port]"),
    "ssh_machine": ("DESTINATION", "the server's own machine, to read its memory over SSH"),
    "password_command": ("COMMAND", "a shell command that prints the password"),
    "restart_command": ("COMMAND", "a shell command that restarts the server"),
}


def register(commands: Commands) -> None:
    parser = commands.add_parser("servers", help="list, add, import, test and remove servers")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    parsers = {}
    for name, handler, purpose in (
        ("list", _list, "list the saved servers"),
        ("add", _add, "save a server"),
        ("edit", _edit, "change or rename a saved server; an empty value clears a flag"),
        ("duplicate", _duplicate, "save a copy of a server"),
        ("import", _import, "save the servers in another tool's file"),
        ("test", _test, "connect, and show the version, round trip and privileges"),
        ("remove", _remove, "forget a server and its password"),
    ):
        parsers[name] = actions.add_parser(name, help=purpose, description=purpose)
        parsers[name].set_defaults(handler=handler)
        output.add_json_flag(parsers[name])
    for name in ("add", "edit", "duplicate", "remove"):
        parsers[name].add_argument("name", metavar="NAME")
    parsers["add"].add_argument("connection", metavar="CONNSTRING", help=_CONNSTRING)
    parsers["edit"].add_argument("connection", metavar="CONNSTRING", nargs="?", help=_CONNSTRING)
    parsers["edit"].add_argument("--rename", metavar="NAME")
    for name in ("add", "edit"):
        _add_profile_flags(parsers[name])
    parsers["import"].add_argument("file", metavar="FILE", type=Path)
    parsers["import"].add_argument("--dry-run", action="store_true", help="show, but save nothing")
    parsers["test"].add_argument("server", metavar="NAME|CONNSTRING")


def _add_profile_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", type=str.lower, choices=[label.value for label in ServerLabel])
    for field, (metavar, purpose) in _FLAGS.items():
        parser.add_argument(f"--{field.replace('_', '-')}", metavar=metavar, help=purpose)
    parser.add_argument(
        "--read-password", action="store_true", help="read the password from the terminal or stdin"
    )


def _list(args: argparse.Namespace, bench: Workbench) -> int:
    profiles = bench.servers.all()
    if args.json or profiles:
        _show(args, [(p, args.json and bench.servers.has_password(p)) for p in profiles])
    else:
        tell("No server is saved. Add one with `pgworkbench servers add` or `servers import`.")
    return 0


def _add(args: argparse.Namespace, bench: Workbench) -> int:
    profile, password = _changed(Profile(name=args.name.strip(), options={}), args)
    if not args.label:
        profile = replace(profile, label=guess_label(profile.options, profile.name))
    _tell_all(bench.servers.add(profile, password))
    if not args.label and profile.label is not ServerLabel.DEVELOPMENT:
        tell(f"Labelled {profile.label} by its name or address; `--label` overrules that.")
    return _saved(profile.name, args, bench)


def _edit(args: argparse.Namespace, bench: Workbench) -> int:
    old = bench.servers.get(args.name)
    profile, password = _changed(replace(old, name=(args.rename or old.name).strip()), args)
    _tell_all(bench.servers.edit(old.name, profile, password))
    return _saved(profile.name, args, bench)


def _duplicate(args: argparse.Namespace, bench: Workbench) -> int:
    return _saved(bench.servers.duplicate(args.name).name, args, bench)


def _remove(args: argparse.Namespace, bench: Workbench) -> int:
    profile = bench.servers.get(args.name)
    bench.servers.remove(profile.name)
    tell(f'Removed "{profile.name}".')
    if args.json:
        print_json(_document(profile, False))
    return 0


def _import(args: argparse.Namespace, bench: Workbench) -> int:
    preview = bench.servers.preview(args.file)
    _tell_all(preview.notices)
    if args.dry_run:
        _show(args, [(c.profile, bool(c.password)) for c in preview.candidates])
    else:
        _tell_all(bench.servers.take(preview.candidates))
        saved = {profile.name: profile for profile in bench.servers.all()}
        profiles = [saved.get(c.profile.name, c.profile) for c in preview.candidates]
        _show(args, [(profile, bench.servers.has_password(profile)) for profile in profiles])
    known = sum(candidate.known for candidate in preview.candidates)
    added = plural(len(preview.candidates) - known, "server")
    tell(
        f"{'Would add' if args.dry_run else 'Added'} {added}"
        + (f"; {known:,} already saved." if known else ".")
    )
    return 0


def _test(args: argparse.Namespace, bench: Workbench) -> int:
    report = bench.servers.test(args.server)
    _tell_all(report.cautions())
    if args.json:
        missing = [{"allows": allows, "grant": grant} for allows, grant in report.missing]
        found = asdict(report.capabilities)
        found["available_extensions"] = sorted(found["available_extensions"])
        print_json({"name": report.profile.name, **found, "missing_rights": missing})
        return 0
    rights = [(right, "yes" if held else "no") for right, held in report.rights()]
    print_rows(("Server", report.profile.name), report.facts() + rights)
    if report.missing:
        print_text("\nAn administrator can allow more:")
    for allows, grant in report.missing:
        print_text(f"  -- {allows}\n  {grant}")
    return 0


def _changed(profile: Profile, args: argparse.Namespace) -> tuple[Profile, str | None]:
    password = None
    if args.connection is not None:
        options, password, notices = conninfo.parse(args.connection)
        _tell_all(notices)
        profile = replace(profile, options=options)
    if args.read_password:
        typed = output.interactive()
        password = (
            output.ask_password(profile.name) if typed else sys.stdin.readline().strip("\r\n")
        )
    if password and args.password_command:
        raise InputError("There is both a password and a password command.", "Give one of them.")
    given = {field: getattr(args, field) for field in _FLAGS if getattr(args, field) is not None}
    profile = replace(profile, label=ServerLabel(args.label or profile.label), **given)
    if password:
        return replace(profile, password_source=PasswordSource.KEYRING), password
    if profile.password_command:
        return replace(profile, password_source=PasswordSource.COMMAND), None
    if profile.password_source is PasswordSource.COMMAND:
        return replace(profile, password_source=PasswordSource.LIBPQ), None
    return profile, None


def _saved(name: str, args: argparse.Namespace, bench: Workbench) -> int:
    tell(f'Saved "{name}".')
    if args.json:
        profile = bench.servers.get(name)
        print_json(_document(profile, bench.servers.has_password(profile)))
    return 0


def _show(args: argparse.Namespace, servers: list[tuple[Profile, bool]]) -> None:
    if args.json:
        print_json([_document(*server) for server in servers])
        return
    print_rows(
        ("Name", "Label", "Address", "User", "Tunnel"),
        [
            (p.name, p.label, conninfo.describe(p.options), p.options.get("user"), p.ssh_tunnel)
            for p, _ in servers
        ],
    )


def _document(profile: Profile, has_password: bool) -> dict[str, object]:
    shown = {key: profile.options.get(key) for key in _SHOWN}
    return {"name": profile.name, **shown, "has_password": has_password}


def _tell_all(notices: Iterable[str]) -> None:
    for notice in notices:
        tell(notice)
