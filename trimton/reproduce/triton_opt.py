"""Replays a reproducer with the real `triton-opt`, which only a source build has."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from trimton.diagnosis.rules import Evidence, diagnose
from trimton.intake.switches import find_switches
from trimton.model.failure import Failure, Kind
from trimton.model.observation import PASSES, Doubt, Verdict
from trimton.model.options import Options
from trimton.model.result import Outcome
from trimton.reduce.mlir.reproducer import FILE_NAME, Reproducer
from trimton.runner.confinement.local_sandbox import LocalSandbox
from trimton.runner.job import Job

OUTPUT_BYTES = 8 << 20
PATIENCE = 4  # times the limit for a hang, since this is time on the clock and a debug build is slow
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
_BAD_PIPELINE = re.compile(r"does not refer to a registered pass|no such option|Unknown command line argument")


@dataclass(frozen=True)
class ToolReplay:
    verdict: Verdict
    module: str = ""  # as the passes left it
    output: str = ""


def replay_delivered(job: Job) -> None:
    texts = [draft.files[FILE_NAME] for draft in job.evidence.drafts.values() if FILE_NAME in draft.files]
    if tool := job.options.triton_opt:
        nothing = _unavailable("there is no MLIR reproducer")
        job.evidence.add(replay_with(tool, texts[-1], job.options, find_switches(texts[-1])) if texts else nothing)


def replay_with(tool: Path, text: str, options: Options, switches: Mapping[str, str]) -> ToolReplay:
    reproducer = Reproducer.read(text)
    expected = reproducer.record.failure if reproducer.record else None
    if not reproducer.passes or (expected and not expected.pass_name):
        return _unavailable("the failure is not in a pipeline of MLIR passes, which is all that it runs")
    # Alone first: a module in another release's syntax is not this failure.
    code, _, output = _run([str(tool)], reproducer.module, switches, options)
    if code != 0:
        return _unavailable(f"it cannot read the module: {_first_words(output, code)}", output)
    code, module, output = _run([str(tool), "--run-reproducer"], str(reproducer), switches, options)
    if code == 0:
        return ToolReplay(PASSES, module, output)
    if code is None and expected and expected.kind is Kind.COMPILE_HANG:
        return ToolReplay(Verdict(Outcome.SAME, expected), output=output)
    if _BAD_PIPELINE.search(output) or not (failure := _failure(output, code)):
        return _unavailable(_first_words(output, code), output)
    return ToolReplay(
        Verdict(Outcome.SAME if not expected or expected.resembles(failure) else Outcome.OTHER, failure), "", output
    )


def _failure(output: str, code: int | None) -> Failure | None:
    crash = next((each.name for each in _CRASHES if code in (-each, 128 + each)), None)
    found = diagnose(Evidence(output, signal=crash)) if crash or code == 1 else None
    return found and replace(found, pass_name=None)  # as MLIR prints it, it is not the name in the pipeline


def _run(command: list[str], text: str, switches: Mapping[str, str], options: Options) -> tuple[int | None, str, str]:
    """The exit code, or None where it did not end; then its output and its errors."""
    with (
        tempfile.TemporaryDirectory(prefix="trimton-") as name,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as errors,
    ):
        (folder := Path(name).resolve() / "scratch").mkdir()
        (folder / FILE_NAME).write_text(text)
        kept = {each: os.environ[each] for each in ("PATH", "LD_LIBRARY_PATH") if each in os.environ}
        environment = {**kept, **switches, "TMPDIR": str(folder), "CUDA_VISIBLE_DEVICES": ""}
        sandbox, streams = LocalSandbox(options, folder), {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": errors}
        process = sandbox.start_command([*command, str(folder / FILE_NAME)], folder, environment, **streams)
        try:
            code: int | None = process.wait(PATIENCE * options.hang_seconds)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            sandbox.end()
        printed = [os.pread(each.fileno(), OUTPUT_BYTES, 0).decode(errors="replace") for each in (out, errors)]
    return code, printed[0], printed[1].replace(f"{folder}/", "")


def _first_words(output: str, code: int | None) -> str:
    if code is None:
        return "it did not finish"
    return next((line.strip()[:200] for line in output.splitlines() if line.strip()), f"it exited with {code}")


def _unavailable(reason: str, output: str = "") -> ToolReplay:
    return ToolReplay(Verdict.unavailable(Doubt.TROUBLE, reason), output=output)
