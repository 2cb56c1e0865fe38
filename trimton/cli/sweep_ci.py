"""What a sweep hands to CI and to a server."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from trimton.cli.ci import ci_tags
from trimton.cli.packing import pack
from trimton.cli.remote import Remote
from trimton.cli.submit import captured_name
from trimton.masking import mask_line
from trimton.model.case import Hints
from trimton.model.errors import BadInput, TrimtonError
from trimton.model.trial import Incident
from trimton.report.terminal import printable
from trimton.sweep.annotations import annotations
from trimton.sweep.document import Group, Sweep
from trimton.sweep.markdown import to_summary
from trimton.sweep.running import Ran

_XML_STARTS = (b"<?xml", b"<testsuite")


def check_junit(path: Path) -> None:
    """Before the work is done. Only an earlier report is overwritten."""
    try:
        if (
            path.is_file()
            and (start := path.read_bytes()[:200].lstrip())
            and not (start.startswith(_XML_STARTS) and b"<testsuite" in start)
        ):
            raise BadInput(f"{path} is no JUnit report, and would be overwritten: choose another file with --junit.")
        nearest = next(each for each in (path, *path.parents) if each.exists())
        if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
            raise BadInput(f"Cannot write to {path}.")
    except OSError as error:
        raise BadInput(f"Cannot write to {path}: {error.strerror}.") from None


def tell_github(sweep: Sweep, project: Path) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for line in annotations(sweep, project, Path(os.environ.get("GITHUB_WORKSPACE") or project).resolve()):
        click.echo(line)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(to_summary(sweep))
        except OSError as error:
            click.echo(printable(f"The step's summary was not written: {error}"), err=True)


def submitted(group: Group, examples: Iterable[tuple[Ran, Incident]], remote: Remote) -> Group:
    """Sends only launches, masked as `submit` would. Trouble with the server does not change the sweep's answer."""
    tags = [mask_line(f"{name}={value}".replace(remote.token, "XXX")) for name, value in ci_tags(os.environ).items()]
    pages, notes = [], []
    for ran, incident in examples:
        if not incident.launch:
            notes.append("It was not sent to the server, since no launch shows it.")
            continue
        hints = Hints(ran.label, ran.target.name)
        try:
            with tempfile.TemporaryDirectory(prefix="trimton-") as scratch:
                (script := Path(scratch, captured_name(incident.origin))).write_text(incident.launch, "utf-8")
                upload = pack(script, hints, token=remote.token)
            fields = {"triton": hints.triton, "gpu": hints.gpu, "tags": ["sweep", *tags]}
            pages.append(remote.page(f"cases/{remote.submit(upload.name, upload.content, fields)['id']}"))
        except TrimtonError as error:
            notes.append(mask_line(f"It was not sent to the server. {error}"))
    return replace(group, cases=tuple(pages), notes=(*group.notes, *dict.fromkeys(notes)))
