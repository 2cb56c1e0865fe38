"""Watches a job on a server, and brings its result here."""

from pathlib import Path
from typing import Any

import click

from trimton.cli.folder import OutputFolder
from trimton.cli.remote import Remote, is_unfinished
from trimton.model.errors import CannotRun
from trimton.model.progress import Progress, Step
from trimton.model.result import Result, Status
from trimton.report import terminal
from trimton.report.document import ResultDocument

_NOVELTIES = {
    "new": "new: the server had not seen this failure",
    "known": "known: the server has seen this failure before",
    "regressed": "regressed: this failure was resolved, and is back",
}


def tell(*lines: str) -> None:
    click.echo(terminal.printable("\n".join(lines)), err=True)


def follow(remote: Remote, repro_id: str, deadline: float, wait_for_gpu: bool) -> dict[str, Any]:
    """The case as it stands once there is no more reason to wait."""
    with terminal.LiveProgress() as live:
        for case in remote.follow(repro_id, deadline):
            if _lacks_gpu(case) and not wait_for_gpu:
                break
            progress, best = case["progress"], case["result"] and ResultDocument.read(case["result"]).to_result({})
            if case["state"] == "queued" or progress["step"]:
                step = Step(progress["step"] or Step.WAIT)
                best = best if best and best.size_after else None
                live.show(Progress(step, progress["message"], progress["trials"], progress["seconds"], best))
    if _lacks_gpu(case) and not wait_for_gpu:
        tell(f"{case['progress']['message']} The job stays queued, and --wait-for-gpu waits for it.")
    elif is_unfinished(case):
        tell("The time is up, and the job goes on. The same command, without --rerun, takes it up again.")
    return case


def _lacks_gpu(case: dict[str, Any]) -> bool:
    needs_one = case["state"] == "queued" and case["result"] and case["result"]["status"] == Status.NEEDS_GPU
    return bool(needs_one) and case["queue"] != "cpu" and not case["progress"]["has_worker"]


def novelty_of(remote: Remote, case: dict[str, Any]) -> str | None:
    words = _NOVELTIES.get(case["novelty"])
    return words and f"{words}. {remote.page('failures/' + str(case['group']))}"


def download(remote: Remote, case: dict[str, Any], folder: OutputFolder) -> Result:
    if outside := [name for name in case["files"] if Path(name).is_absolute() or ".." in Path(name).parts]:
        raise CannotRun(f"The server named a file outside the output folder: {outside[0]!r}.")
    files = {name: remote.download(case["id"], name) for name in case["files"]}
    folder.write(files)
    return ResultDocument.read(case["result"]).to_result(files)
