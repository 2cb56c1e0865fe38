"""Which of an autotuner's configs fail, so that the others can be kept."""

from dataclasses import replace

from trimton.bisect.failing_launch import FailingLaunch
from trimton.model.change import DroppedConfigs, OtherConfig
from trimton.model.evidence import Evidence
from trimton.model.failure import Failure, Kind
from trimton.model.observation import Code, Purpose
from trimton.model.result import Outcome
from trimton.problems.bench import Bench

MOST_CONFIGS = 64


def configs_to_drop(launch: FailingLaunch, bench: Bench) -> DroppedConfigs | None:
    """None where no config works. An autotuner runs out of resources only once it has tried them all."""
    problem, entry = bench.problem, launch.program.entry
    if not entry or len(launch.configs) < 2 or problem.failure.kind is Kind.OUT_OF_RESOURCES:
        return None
    base = problem.launch_trial(launch.program.text)
    trials = {
        OtherConfig(config): replace(base, details={**base.details, "overrides": {entry.name: dict(config)}})
        for config in launch.configs[:MOST_CONFIGS]
    }
    outcomes = bench.observe(Purpose.CONFIG, launch.code, trials)
    # The latest, since an earlier kernel may have had the same config.
    failures = {each.change: each.verdict.failure for each in bench.job.evidence.observed(Purpose.CONFIG, launch.code)}
    failing = tuple(each.config for each in trials if _stops_the_autotuner(failures[each]))
    kept = next((each.config for each in trials if outcomes[each] is Outcome.PASSES), None)
    return DroppedConfigs(launch.kernel, failing, launch.library_file, kept) if failing and kept is not None else None


def _stops_the_autotuner(failure: Failure | None) -> bool:
    return bool(failure and failure.kind is not Kind.OUT_OF_RESOURCES)


def config_runs(evidence: Evidence) -> tuple[int, ...]:
    """The observations behind the failing launch's dropped configs."""
    return tuple(each.number for each in evidence.observed(Purpose.CONFIG, Code.LAUNCH))
