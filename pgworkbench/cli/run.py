"""The `run` and `resume` commands."""

import argparse
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgworkbench.cli.output import (
    CANCELLED,
    FAILED,
    Commands,
    add_json_flag,
    ask,
    confirm,
    interactive,
    print_json,
    print_text,
    progress_bar,
    tell,
)
from pgworkbench.cli.runs import print_run
from pgworkbench.domain.errors import Cancelled, InputError
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.texts import storable
from pgworkbench.system.signals import stop_signals
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.engine.planning.plan import Plan
    from pgworkbench.engine.run.job import Job


class Assign(argparse.Action):
    """An argparse action that gathers NAME=VALUE arguments in a mapping."""

    def __call__(
        self, parser: object, namespace: object, values: Any, option_string: object = None
    ) -> None:
        name, equals, value = values.partition("=")
        if not name.strip() or not equals:
            raise InputError("--set takes NAME=VALUE.", "For example: --set rounds=10")
        setattr(namespace, self.dest, {**getattr(namespace, self.dest), name.strip(): value})


def register(commands: Commands) -> None:
    run = commands.add_parser("run", help="run an experiment")
    run.add_argument("subject", metavar="ID|FILE.toml")
    run.add_argument("--size", choices=[size.value for size in Size], help="default: standard")
    run.add_argument("--set", action=Assign, default={}, metavar="NAME=VALUE", dest="values")
    run.add_argument("--title", type=storable, default="", help="the run's name in the library")
    run.add_argument(
        "--load-from", metavar="ADDRESS", help="make the load on this SSH host or Dask cluster"
    )
    run.add_argument(
        "--workload",
        type=storable,
        metavar="NAME|FILE|FOLDER",
        help="a saved workload, or a log, an SQL file or a folder to save as one",
    )
    run.add_argument(
        "--worst", type=_count, default=0, metavar="N", help="only its N worst statements"
    )
    run.add_argument("--only", default="", metavar="NAME", help="only its statement of this name")
    run.add_argument("--dry-run", action="store_true", help="check, and print what would be done")
    run.set_defaults(handler=_run)
    resume = commands.add_parser("resume", help="continue a run from its last finished round")
    resume.add_argument("run", type=int, metavar="RUN")
    resume.set_defaults(handler=_resume)
    for parser in (run, resume):
        _add_shared(parser)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise InputError("--worst takes a number of statements.", "For example: --worst 10")
    return int(text)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    targets: dict[str, Any] = {"action": "append", "dest": "targets", "default": []}
    parser.add_argument(
        "--server", type=lambda name: Target("server", name), metavar="NAME|CONNSTRING", **targets
    )
    parser.add_argument(
        "--sandbox", type=lambda name: Target("sandbox", name), metavar="VERSION", **targets
    )
    parser.add_argument(
        "--yes", action="store_true", help="confirm the review step, and allow what a file asks for"
    )
    parser.add_argument(
        "--confirm",
        action="append",
        default=[],
        metavar="NAME",
        help="confirm a run on this production server",
    )
    parser.add_argument(
        "--fail-on",
        choices=("worse", "inconclusive"),
        help="exit with 1 on that verdict, a worse script, a new error or different rows; "
        "inconclusive includes worse",
    )
    add_json_flag(parser)


def _run(args: argparse.Namespace, bench: Workbench) -> int:
    request = bench.experiments.request(
        args.subject, trusted=args.yes, to_look=args.dry_run, gets_workload=bool(args.workload)
    )
    with _workload_given(args, bench, request) as workload:
        return _run_request(args, bench, request, workload)


@contextmanager
def _workload_given(
    args: argparse.Namespace, bench: Workbench, request: Request
) -> Iterator[dict[str, object]]:
    """The value that --workload gives. A file becomes a saved workload, which a dry run removes."""
    from pgworkbench.workbench.hand_offs import workload_value

    name, is_new = args.workload, False
    if name is None:
        if args.worst or args.only:
            option = "--worst" if args.worst else "--only"
            raise InputError(f"{option} is for a saved workload.", "Name one with --workload.")
        yield {}
        return
    if name.casefold() not in map(str.casefold, bench.workloads.names()) and Path(name).exists():
        with progress_bar() as show:
            saved, is_new = bench.workloads.of_file(Path(name), progress=show)
        name = saved.name
    if is_new and not args.dry_run:
        tell(f'Saved as the workload "{name}". `pgworkbench workloads remove` removes it.')
    try:
        yield workload_value(
            request.experiment, bench.workloads.snapshot(name, args.worst, args.only)
        )
    finally:
        if is_new and args.dry_run:
            bench.workloads.remove(name)


def _run_request(
    args: argparse.Namespace, bench: Workbench, request: Request, workload: dict[str, object]
) -> int:
    given = args.values | workload | ({"load_from": args.load_from} if args.load_from else {})
    request = replace(
        request.with_own(given, tuple(args.targets)),
        size=Size(args.size) if args.size else request.size,
        title=args.title or request.title,
    )
    if args.dry_run:
        return _dry_run(args, bench, request)
    plan = _allowed(lambda trusted: bench.experiments.plan(replace(request, trusted=trusted)), args)
    confirmed = _reviewed(args, bench, plan)
    return _follow(args, bench, bench.experiments.start(plan, confirmed))


def _resume(args: argparse.Namespace, bench: Workbench) -> int:
    def plan_of(trusted: bool) -> "Plan":
        return bench.experiments.plan_resume(args.run, args.targets, trusted=trusted)[0]

    plan = _allowed(plan_of, args)
    confirmed = _reviewed(args, bench, plan)
    return _follow(args, bench, bench.experiments.resume(plan, bench.runs.get(args.run), confirmed))


def _allowed(plan_of: Callable[[bool], "Plan"], args: argparse.Namespace) -> "Plan":
    """The plan, once the user has allowed what it asks for. `plan_of` is told if they have."""
    from pgworkbench.workbench.review_text import asks_text

    plan = plan_of(args.yes)
    if not plan.asks:
        return plan
    tell(asks_text(plan))
    confirm("Allow it?", yes=False)
    return plan_of(True)


def _dry_run(args: argparse.Namespace, bench: Workbench, request: Request) -> int:
    from pgworkbench.workbench.review_text import review_document, review_text

    # Whatever --yes says, a dry run reaches nothing that only a file names.
    plan = bench.experiments.plan(replace(request, trusted=False))
    if args.yes and not plan.asks:
        plan = bench.experiments.plan(request)
    review = bench.experiments.review(plan)
    if review.blocker:
        raise review.blocker
    if args.json:
        print_json(review_document(review))
    else:
        print_text(review_text(review, with_script=True))
    return 0


def _reviewed(args: argparse.Namespace, bench: Workbench, plan: "Plan") -> list[str]:
    """Have the user confirm the review, and return the confirmed production servers' names."""
    from pgworkbench.workbench.review_text import review_text

    if plan.values.sandboxes_only:
        return list(args.confirm)
    review = bench.experiments.review(plan)
    if review.blocker:
        raise review.blocker
    tell(review_text(review, with_script=interactive() and not args.yes))
    confirm("Run it?", yes=args.yes)
    for name in review.production:
        if name in args.confirm:
            continue
        if not interactive() or ask(f"{name} is a production server. Type its name:") != name:
            raise InputError(
                f"{name} is a production server, and its name was not typed.",
                "Where there is no terminal to type it on, give it with --confirm NAME.",
            )
    return list(review.production)


def _follow(args: argparse.Namespace, bench: Workbench, job: "Job") -> int:
    from pgworkbench.analysis.gate import objection
    from pgworkbench.domain.events import Paused, Problem, Progress
    from pgworkbench.domain.records.outcome import Verdict
    from pgworkbench.domain.records.runs import Status
    from pgworkbench.domain.units import format_wait

    told: set[str] = set()
    with _stopping_on_signals(job), progress_bar() as show:
        for event in job.events():
            if isinstance(event, Progress):
                left = event.seconds_left
                show(event.step + (f" · {format_wait(left)} left" if left else ""), event.fraction)
            elif isinstance(event, Paused) and event.text:
                tell(f"\n{event.text}")
            elif isinstance(event, Problem) and event.error.detail and str(event.error) not in told:
                told.add(str(event.error))
                tell(f"\n{event.error}")
    finished = job.wait()
    if finished.run_id is None:
        raise finished.error or Cancelled()
    if finished.error:
        tell(f"pgworkbench: {finished.error}")
        tell(f"`pgworkbench resume {finished.run_id}` continues from the last finished round.")
    run = bench.runs.get(finished.run_id)
    print_run(run, as_json=args.json)
    if finished.status is not Status.COMPLETED:
        return CANCELLED if finished.status is Status.CANCELLED else FAILED
    if args.fail_on and (why := objection(run, Verdict(args.fail_on))):
        tell(f"pgworkbench: {why}.")
        return FAILED
    return 0


@contextmanager
def _stopping_on_signals(job: "Job") -> Iterator[None]:
    """Stop the job on Ctrl+C or a hang-up, and when the block ends, so no run goes on unseen."""
    numbers = stop_signals() if threading.current_thread() is threading.main_thread() else []
    # On a thread, since the handler may have interrupted a holder of Stop's lock.
    before = [
        signal.signal(n, lambda *_: threading.Thread(target=job.stop).start()) for n in numbers
    ]
    try:
        yield
    finally:
        job.stop()
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
