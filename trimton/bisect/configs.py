"""Which of an autotuner's configs fail, so that the others can be kept."""

from collections.abc import Sequence
from dataclasses import replace

from trimton.bisect.failing_launch import FailingLaunch, is_in_library
from trimton.model.answers import Place, answers
from trimton.model.change import Config, DroppedConfigs, OtherConfig
from trimton.model.evidence import Evidence
from trimton.model.failure import Kind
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
    failing = _stopping_the_autotuner(list(trials), launch.code, bench)
    if failing and Outcome.PASSES in outcomes.values():
        return DroppedConfigs(launch.kernel, failing, is_in_library(launch.origin))
    return None


def _stopping_the_autotuner(tried: Sequence[OtherConfig], code: Code, bench: Bench) -> tuple[Config, ...]:
    known = answers(bench.job.evidence)
    place = Place(code, bench.job.runner.release, bench.problem.original.target.name)
    failures = {each.config: known[replace(place, change=each)].verdict.failure for each in tried}
    return tuple(config for config, each in failures.items() if each and each.kind is not Kind.OUT_OF_RESOURCES)


def config_runs(evidence: Evidence) -> tuple[int, ...]:
    """The observations behind the failing launch's dropped configs."""
    return tuple(each.number for each in evidence.observed(Purpose.CONFIG, Code.LAUNCH))
