"""The changes with which the failing launch works, and which of them its user is offered."""

from collections.abc import Iterator
from dataclasses import dataclass

from trimton.bisect.failing_launch import is_generated, is_in_library, is_out_of_reach
from trimton.bisect.kernel_options import takes_kernel_options
from trimton.bisect.workaround_module import needs_module
from trimton.model.answers import Answer, answers
from trimton.model.change import (
    Configuration,
    DroppedConfigs,
    Fix,
    Part,
    Remedy,
    Role,
    Setting,
    Together,
    is_workaround,
)
from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE
from trimton.model.observation import Code, Observation, Purpose
from trimton.model.records import Diagnosis, FirstRun
from trimton.model.result import Outcome
from trimton.model.toolchain import build_order, is_release
from trimton.probe.launches import Origin


@dataclass(frozen=True)
class WorkaroundsSought:
    pass


@dataclass(frozen=True)
class Replayed:
    """How many of a command's launches were run with a change or, without one, on another release."""

    change: Fix | None
    tried: int
    recorded: int


def offered(evidence: Evidence) -> list[Fix]:
    """Not one after which the program still fails this way. Those with which it works come first."""
    seen = on_program(evidence)
    outcomes = {fix: answer.outcome for fix, answer in seen.items()}
    extended = [fix for fix in seen if isinstance(fix, Together) and outcomes[fix] is not Outcome.SAME]
    kept: list[Fix] = [*(fix for fix in fixes(evidence) if outcomes.get(fix) is not Outcome.SAME), *extended[-1:]]
    kept.sort(key=lambda fix: outcomes.get(fix) is not Outcome.PASSES)
    with_module = [fix for fix in kept if needs_module(fix)]  # there is one such file
    return [fix for fix in kept if fix not in with_module[1:]]


def on_program(evidence: Evidence) -> dict[object, Answer]:
    """By change: what the whole script did with it, or a command's recorded launches."""
    return tried(evidence, Purpose.WORKAROUND)


def fixes(evidence: Evidence) -> list[Part]:
    """That work on the launch, and that its user can apply. Best first."""
    origin = origin_of(evidence)
    can_launch = not (is_generated(origin) or is_out_of_reach(origin)) or takes_kernel_options(origin)
    can_edit = not (is_generated(origin) or is_in_library(origin))
    return [
        *evidence.all(DroppedConfigs)[-1:],
        *(configurations(evidence) if can_launch else ()),
        *(each for each in remedies(evidence) if can_edit or not each.edits_kernel),
    ]


def remedies(evidence: Evidence) -> list[Remedy]:
    return [change for change in _passing(evidence, Purpose.REMEDY) if isinstance(change, Remedy)]


def other_release(evidence: Evidence) -> tuple[str, Answer] | None:
    """The nearest later release on which the original passes, else the nearest earlier one."""
    first = evidence.last(FirstRun)
    assert first
    passing = {
        at.release: answer
        for at, answer in answers(evidence).items()
        if (at.code, at.target, at.change) == (Code.ORIGINAL, first.trial.target.name, None)
        and answer.outcome is Outcome.PASSES
        and is_release(at.release)
    }
    ordered = sorted(passing, key=build_order)
    later = [each for each in ordered if build_order(each) > build_order(first.release)]
    return next(((each, passing[each]) for each in later or ordered[::-1]), None)


def origin_of(evidence: Evidence) -> Origin | None:
    return diagnosis.origin if (diagnosis := evidence.last(Diagnosis)) else None


def configurations(evidence: Evidence) -> Iterator[Configuration]:
    """Nearest first. The search for a combination ends on its nearest."""
    if not (failure := evidence.failure):
        return

    def is_offered(change: Configuration) -> bool:
        roles = [each.role for each in change.settings]
        return bool(roles) and all(is_workaround(role, keeps_blocks=failure.stage == RUN_STAGE) for role in roles)

    single = list(filter(is_offered, nearest_passing(evidence)))
    # A library's block was shown harmless on one launch only, so there any option is the safer change.
    counts_steps = failure.is_about_size and not is_in_library(origin_of(evidence))
    yield from sorted(single, key=lambda each: _distance(each.settings[0], counts_steps))
    combined = [each for each in _passing(evidence, Purpose.COMBINATION) if isinstance(each, Configuration)]
    yield from (each for each in combined[-1:] if is_offered(each) and each not in single)


def _distance(setting: Setting, counts_steps: bool) -> tuple[int, bool]:
    return setting.step if counts_steps else 0, setting.role is not Role.OPTION


def nearest_passing(evidence: Evidence) -> list[Configuration]:
    """For each parameter that matters."""
    found: dict[tuple[str, str], list[Configuration]] = {}
    for change, answer in tried(evidence, Purpose.PARAMETER).items():
        if isinstance(change, Configuration):
            passing = found.setdefault((change.settings[0].name, change.settings[0].own), [])
            passing += [change] * (answer.outcome is Outcome.PASSES)
    return [min(passing, key=lambda each: each.settings[0].step) for passing in found.values() if passing]


def _passing(evidence: Evidence, purpose: Purpose) -> list[object]:
    return [change for change, answer in tried(evidence, purpose).items() if answer.outcome is Outcome.PASSES]


def tried(evidence: Evidence, purpose: Purpose) -> dict[object, Answer]:
    """By change. What was tried on a later launch says nothing of the failing one."""
    asked = (each for each in evidence.all(Observation) if each.purpose is purpose)
    wanted = {(each.code, each.change) for each in asked if each.code is not Code.LATER_LAUNCH}
    return {at.change: answer for at, answer in answers(evidence).items() if (at.code, at.change) in wanted}
