"""The failing pass and the optional ones before it, each left out in turn."""

import re
from dataclasses import replace

from trimton.bisect.culprit import show_pass
from trimton.model.change import LeftOut
from trimton.model.failure import Kind
from trimton.model.observation import Code, Purpose
from trimton.model.result import Outcome
from trimton.model.trial import Trial
from trimton.problems.bench import Bench

# Without one of these a kernel either does not lower, or lowers to code that is wrong, so leaving it out shows nothing.
_REQUIRED = re.compile(
    r"^convert-|-to-llvm|lower|allocat|inline|resolve|infer-|reconcile|check-|fence|barrier|membar|wait"
    r"|rewrite-tensor|decompose|descriptor-encoding|plan-cta|remove-tmem-tokens|materialize|fixup|line-info"
)


def leave_out_passes(bench: Bench) -> None:
    bench.start("Leaving out one pass at a time")
    failure, minimized = bench.problem.failure, bench.problem.minimized
    names = []
    if failure.kind is not Kind.COMPILE_HANG:  # which would be too slow
        [run] = bench.run_all([_without("", minimized)])
        names = [name for name in run.facts.passes_run if not _REQUIRED.search(name)]
    trials = {LeftOut(name): _without(name, minimized) for name in filter(None, (*names, failure.pass_name))}
    outcomes = bench.observe(Purpose.PASS, Code.MINIMIZED, trials)
    avoiding = [name for name in names if outcomes[LeftOut(name)] is Outcome.PASSES]
    if avoiding and minimized.real:
        # A pass that runs several times only tidies up, and the earlier of the rest mostly prepare for the last.
        show_pass(([name for name in avoiding if names.count(name) == 1] or avoiding)[-1], bench)


def _without(name: str, trial: Trial) -> Trial:
    return replace(trial, details={**trial.details, "leave_out": name})
