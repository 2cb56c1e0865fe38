"""The kinds of run in which kernels are executed."""

from dataclasses import replace
from typing import Any

from trimton.model.options import Options
from trimton.model.trial import INTERPRET, Trial

EXPLAIN_SECONDS = 90  # for the interpreter, which runs some thousand operations a second
CANDIDATE_SECONDS = 10  # likewise for a single program: a candidate that needs more has probably lost its loop's end
SANITIZER_SLOWDOWN = 3
INTERPRETER_SECONDS = 40  # for all the launches of a script, in the checking interpreter


def executed(script: Trial, options: Options, **details: Any) -> Trial:
    """With a wait after each launch."""
    explains = bool(details.keys() & {"explain_fault", "explain_result", "interprets"})
    seconds = (script.host_seconds or options.host_seconds) + options.hang_seconds + 2 * EXPLAIN_SECONDS * explains
    details = {"runner": script.action, "explain_seconds": EXPLAIN_SECONDS, **details}
    return replace(script, action="execute", real=True, host_seconds=seconds, details=details)


def interpreted(script: Trial, options: Options, **details: Any) -> Trial:
    """On the simulated GPU, with the checking interpreter. Its findings are captured with their origins."""
    details = {"runner": script.action, "explain_seconds": INTERPRETER_SECONDS, "traces": True, **details}
    seconds = (script.host_seconds or options.host_seconds) + 2 * details["explain_seconds"]
    return replace(script, action=INTERPRET, capture=True, host_seconds=seconds, details=details)


def sanitized(script: Trial, options: Options) -> Trial:
    seconds = SANITIZER_SLOWDOWN * options.host_seconds
    return replace(script, action="sanitize", real=True, host_seconds=seconds, details={"runner": script.action})


def rehearsed(script: Trial, real: bool, **details: Any) -> Trial:
    """In the interpreter, and then, if that shows it to be worth it, compiled or really run."""
    details = {"explain_seconds": CANDIDATE_SECONDS, **details}
    return replace(script, action="rehearse", real=real, resident=real, traced=False, types=True, details=details)
