"""The changes with which the failing launch works, and which of them its user is offered."""

from collections.abc import Iterator
from dataclasses import dataclass

from trimton.bisect.failing_launch import is_generated, is_in_library
from trimton.bisect.parameters import can_change_launch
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
from trimton.model.observation import Code, Purpose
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


class Tried:
    """The answers for each change, by what it was tried for, as the evidence stands."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.answers = answers(evidence)

    def __getitem__(self, purpose: Purpose) -> dict[object, Answer]:
        """What was tried on a later launch says nothing of the failing one."""
        asked = self.evidence.observed(purpose)
        wanted = {(each.code, each.change) for each in asked if each.code is not Code.LATER_LAUNCH}
        return {at.change: answer for at, answer in self.answers.items() if (at.code, at.change) in wanted}

    @property
    def on_program(self) -> dict[object, Answer]:
        """What the whole script did with it, or a command's recorded launches."""
        return self[Purpose.WORKAROUND]

    def passing(self, purpose: Purpose) -> list[object]:
        return [change for change, answer in self[purpose].items() if answer.outcome is Outcome.PASSES]


def offered(tried: Tried) -> list[Fix]:
    """Not one after which the program still fails this way."""
    outcomes = {fix: answer.outcome for fix, answer in tried.on_program.items()}
    extended = [fix for fix in outcomes if isinstance(fix, Together) and outcomes[fix] is not Outcome.SAME]
    kept: list[Fix] = [*(fix for fix in fixes(tried) if outcomes.get(fix) is not Outcome.SAME), *extended[-1:]]
    # There is one such file.
    in_file = max(filter(needs_module, kept), key=lambda fix: outcomes.get(fix) is Outcome.PASSES, default=None)
    return [fix for fix in kept if fix is in_file or not needs_module(fix)]


def fixes(tried: Tried) -> list[Part]:
    """That work on the launch, and that its user can apply. Best first."""
    origin = origin_of(tried.evidence)
    can_edit = not (is_generated(origin) or is_in_library(origin))
    return [
        *tried.evidence.all(DroppedConfigs)[-1:],
        *(configurations(tried) if can_change_launch(origin) else ()),
        *(each for each in remedies(tried) if can_edit or not each.edits_kernel),
    ]


def remedies(tried: Tried) -> list[Remedy]:
    return [change for change in tried.passing(Purpose.REMEDY) if isinstance(change, Remedy)]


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


def configurations(tried: Tried) -> Iterator[Configuration]:
    """Nearest first. The search for a combination ends on its nearest."""
    if not (failure := tried.evidence.failure):
        return

    def is_offered(change: Configuration) -> bool:
        roles = [each.role for each in change.settings]
        return bool(roles) and all(is_workaround(role, keeps_blocks=failure.stage == RUN_STAGE) for role in roles)

    single = list(filter(is_offered, nearest_passing(tried)))
    # A library's block was shown harmless on one launch only, so there any option is the safer change.
    counts_steps = failure.is_about_size and not is_in_library(origin_of(tried.evidence))
    yield from sorted(single, key=lambda each: _distance(each.settings[0], counts_steps))
    combined = [each for each in tried.passing(Purpose.COMBINATION) if isinstance(each, Configuration)]
    yield from (each for each in combined[-1:] if is_offered(each) and each not in single)


def _distance(setting: Setting, counts_steps: bool) -> tuple[int, bool]:
    return setting.step if counts_steps else 0, setting.role is not Role.OPTION


def nearest_passing(tried: Tried) -> list[Configuration]:
    """For each parameter that matters."""
    found: dict[tuple[str, str], list[Configuration]] = {}
    for change, answer in tried[Purpose.PARAMETER].items():
        if isinstance(change, Configuration):
            passing = found.setdefault((change.settings[0].name, change.settings[0].own), [])
            passing += [change] * (answer.outcome is Outcome.PASSES)
    return [min(passing, key=lambda each: each.settings[0].step) for passing in found.values() if passing]
