"""Sweeps that were never run."""

from trimton.model.failure import Failure, Kind
from trimton.model.targets import TARGETS
from trimton.model.trial import Incident
from trimton.probe.launches import Origin, SourceLine
from trimton.sweep.claims import sweep_of
from trimton.sweep.document import Kernel, Outcome, Variant
from trimton.sweep.matrix import Release
from trimton.sweep.observing import Seen
from trimton.sweep.running import Ran


def cell(failing=(), compiling=(), gaps=(), gpu="sm_90", triton="3.6.0", asked=None, line=3, **texts):
    """Each kernel, a name, is launched by one test."""
    message, test, file = texts.get("message", "wrong"), texts.get("test", "test_a.py::test"), texts.get("file", "a.py")
    seen = Seen(gaps=list(gaps), tests={test: texts.get("state", "passed")})
    for name in (*failing, *compiling):
        origin = Origin(name, SourceLine(file, line, texts.get("code", "def kernel():")), test=test)
        outcome = Outcome.FAILED if name in failing else Outcome.COMPILED
        seen.kernels.append(Kernel(name, origin.source, None, (Variant({}, outcome, 2048, 40, 3),)))
        if name in failing:
            failure = Failure(Kind.FRONTEND_ERROR, "frontend", None, message, message)
            seen.incidents.append((test, Incident(failure, launch="pass\n", origin=origin)))
    return Ran(Release(asked or triton, triton), triton, TARGETS[gpu], seen)


def swept(*cells):
    return sweep_of(cells)
