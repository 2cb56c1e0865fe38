"""`trimton submit`."""

import json
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from rich.filesize import decimal

from trimton import pipeline
from trimton.cli import flags, source
from trimton.cli.ci import ci_tags
from trimton.cli.folder import OutputFolder
from trimton.cli.following import download, follow, novelty_of, tell
from trimton.cli.packing import Upload, pack
from trimton.cli.remote import Remote
from trimton.cli.signals import stop_on_signal
from trimton.cli.this_machine import environment_for
from trimton.diagnosis.names import brief
from trimton.masking import mask_line
from trimton.model.case import Hints
from trimton.model.errors import CannotRun
from trimton.model.options import Options
from trimton.model.result import Result, Status
from trimton.probe.launches import Origin
from trimton.report import terminal
from trimton.report.document import ResultDocument

INTERRUPTED = 130
MOST_CHANGES = 10  # that are listed for one file
MODULE_CHARACTERS = 60


@click.command(cls=source.TakesCommand)
@source.path
@click.option("--server", envvar="TRIMTON_SERVER", required=True, metavar="URL", help="Or TRIMTON_SERVER.")
@click.option("--token", envvar="TRIMTON_TOKEN", help="Better TRIMTON_TOKEN, which other users cannot see.")
@flags.triton
@flags.gpu
@flags.environment
@flags.requirements
@click.option(
    "--include",
    metavar="PATH",
    multiple=True,
    help="A file, folder or glob to send beside the script and its modules. Repeatable.",
)
@click.option("--tag", "tags", metavar="NAME[=VALUE]", multiple=True, help="To find the case by. Repeatable.")
@click.option("--no-detect", is_flag=True, help="Send nothing about this machine or this CI job.")
@flags.out
@flags.budget
@flags.mlir
@flags.bisect
@flags.pick
@click.option("--github-issue", metavar="URL", help="The issue that the server posts the report to.")
@click.option("--rerun", is_flag=True, help="Start a new job even if an identical upload has one.")
@click.option("--stop-at-known", is_flag=True, help="Only count a failure that the server knows, and do not reduce it.")
@click.option("--timeout", type=flags.Seconds(), help="End this long after the upload, with the result so far.")
@click.option("--no-wait", is_flag=True, help="End once the upload is accepted.")
@click.option("--wait-for-gpu", is_flag=True, help="Wait even where the job needs a GPU and no worker has one.")
@click.option("--json", "as_json", is_flag=True, help="Print the case as JSON, and nothing else, to stdout.")
@flags.allow_write
@flags.unconfined
@flags.show_output
def submit(
    path: Path | None,
    server: str,
    token: str | None,
    include: tuple[str, ...],
    tags: tuple[str, ...],
    no_detect: bool,
    out: Path,
    timeout: float | None,
    no_wait: bool,
    wait_for_gpu: bool,
    as_json: bool,
    allow_write: tuple[Path, ...],
    unconfined: bool,
    show_output: bool,
    **fields: Any,
) -> None:
    """Upload PATH, or a command's failing launch, to a server, follow its job, and download the result.

    It sends the script and its modules, with secrets masked, this machine's versions, and a CI job's commit, branch
    and run, and lists them. Other files go only with --include.

    Ctrl-C leaves the job running, and the same command takes it up again. Exits as `minimize` does, and with 3 where
    the job fails, is cancelled or has no result in time.
    """
    if no_wait and (timeout or wait_for_gpu):
        raise click.UsageError("--no-wait goes with neither --timeout nor --wait-for-gpu.")
    if source.has_command() == bool(path):
        raise click.UsageError(source.EITHER)
    if include and not path:
        raise click.UsageError("--include goes with a PATH. Of a command, only the failing launch is sent.")
    remote, folder = Remote(server, token), None if no_wait else OutputFolder(out)
    hints = Hints(fields["triton"], fields["gpu"], fields["environment"], fields["requirements"], fields["pick"])
    machine = None if no_detect or hints.environment else environment_for
    packed = partial(pack, include=include, token=remote.token, describe=machine)
    if path:
        upload = packed(path, hints)
    else:
        options = Options(budget=fields["budget"], bisect=False, allow_write=allow_write, unconfined=unconfined)
        name, text = _capture(hints, options, show_output, as_json)
        with tempfile.TemporaryDirectory(prefix="trimton-") as scratch:
            (script := Path(scratch, name)).write_text(text, "utf-8")
            upload, fields["pick"] = packed(script, replace(hints, pick=1)), 1

    detected = {} if no_detect else ci_tags(os.environ)
    sent_tags = [mask_line(tag.replace(remote.token, "XXX")) for tag in _tags(tags, detected)]
    tell(*_listing(upload, upload.environment if machine else "", sent_tags))
    case = remote.submit(upload.name, upload.content, fields | {"environment": upload.environment, "tags": sent_tags})
    tell(f"Case {case['id']} on {remote.url}")
    if not folder:
        if as_json:
            _print_json(remote, remote.show(case["id"]))
        return
    try:
        case = follow(remote, case["id"], time.monotonic() + (timeout or math.inf), wait_for_gpu)
    except KeyboardInterrupt:
        tell("The job goes on. The same command, without --rerun, takes it up again.")
        sys.exit(INTERRUPTED)
    _end(remote, case, folder, as_json)


def _capture(hints: Hints, options: Options, show_output: bool, as_json: bool) -> tuple[str, str]:
    """The script's name and text. Exits where the command has no failing launch."""
    with stop_on_signal() as stop, terminal.LiveProgress(show_output) as live:
        result, script = pipeline.capture(source.read(None, hints), options, live.show, stop)
    tell(result.summary, *result.notes, *(f"Also failed: {brief(other)}" for other in result.other_failures))
    if script:
        return captured_name(result.origin), script
    if as_json:
        click.echo(json.dumps({"id": None, "result": ResultDocument.of(result).to_json()}, indent=2))
    if result.failure and result.status is Status.MINIMIZED:
        raise CannotRun(f"No launch is to blame, so nothing was sent: {brief(result.failure)}")
    tell("Nothing was sent.")
    sys.exit(result.exit_code)


def captured_name(origin: Origin | None) -> str:
    """The server tells kernels of one name apart by their file, so the script is named after it."""
    if not (origin and origin.source):
        return "captured.py"
    module = re.sub(r"\W+", "_", origin.source.file.removesuffix(".py"))
    return f"captured_{module[-MODULE_CHARACTERS:]}.py"


def _tags(given: Sequence[str], detected: dict[str, str]) -> list[str]:
    named = {tag.replace(":", "=").partition("=")[0].strip().lower() for tag in given}
    return [*(f"{name}={value}" for name, value in detected.items() if name not in named), *given]


def _listing(upload: Upload, machine: str, tags: Sequence[str]) -> Iterator[str]:
    yield "Sending:"
    yield from (f"  {file} ({decimal(size)})" for file, size in upload.sent.items())
    if machine:
        yield f"This machine: {'; '.join(machine.splitlines())}"
    if tags:
        yield f"Tags: {', '.join(tags)}"
    for file, changes in upload.masked.items():
        more = f" and {len(changes) - MOST_CHANGES} more" if len(changes) > MOST_CHANGES else ""
        yield f"Masked in {file}: {', '.join(changes[:MOST_CHANGES])}{more}"
    if upload.left_behind:
        yield f"Named in the code, and not sent without --include: {', '.join(upload.left_behind)}"


def _end(remote: Remote, case: dict[str, Any], folder: OutputFolder, as_json: bool) -> None:
    result: Result | None = download(remote, case, folder) if case["result"] else None
    if as_json:
        _print_json(remote, case)
    elif result:
        terminal.show_result(result, folder.path)
        if novelty := novelty_of(remote, case):
            click.echo(terminal.printable(novelty))
    if case["state"] in ("failed", "cancelled"):
        raise CannotRun(case["error"] or "The job was cancelled.")
    if not result:
        raise CannotRun(f"The job has no result yet. {case['progress']['message']}")
    sys.exit(result.exit_code)


def _print_json(remote: Remote, case: dict[str, Any]) -> None:
    click.echo(json.dumps(case | {"page": remote.page(f"cases/{case['id']}")}, indent=2))
