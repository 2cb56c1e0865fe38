"""Which parameters of a failing launch matter, each with its nearest passing value."""

from collections.abc import Mapping
from dataclasses import replace

from trimton.bisect.failing_launch import FailingLaunch, is_generated, is_in_library, is_out_of_reach
from trimton.bisect.kernel_options import option_knobs, takes_kernel_options
from trimton.bisect.knobs import Knob, find_knobs
from trimton.bisect.library_blocks import as_library_allows, constants_of
from trimton.bisect.nearest import nearest_pass, nearest_together, next_step
from trimton.bisect.whole_axes import without_shrinking_axes
from trimton.model.change import Configuration, Role, Setting
from trimton.model.observation import Purpose
from trimton.model.result import Outcome
from trimton.model.trial import Trial
from trimton.probe.launches import Origin
from trimton.probe.request import FLEX_ATTENTION
from trimton.problems.bench import Bench
from trimton.problems.compiler.script import at_allocation, at_load
from trimton.reduce.edit import splice

Steps = Mapping[Knob, int]  # how far each is from its own value


def vary_parameters(launch: FailingLaunch, bench: Bench) -> None:
    knobs = knobs_of(launch, bench)
    if all(knob.role is Role.PROBLEM for knob in _vary_apart(launch, knobs, bench)):
        _vary_together(launch, knobs, bench)


def nearest_configuration(launch: FailingLaunch, bench: Bench) -> Configuration | None:
    """The first that its user could apply. Options come before blocks."""
    if not can_change_launch(launch.origin):
        return None
    knobs = [knob for knob in knobs_of(launch, bench) if knob.role is not Role.PROBLEM]
    alone = (_vary_apart(launch, [knob], bench) for knob in knobs)
    steps = next(filter(None, alone), {}) or _vary_together(launch, knobs, bench)
    return moved(launch, steps, bench)[0] if steps else None


def can_change_launch(origin: Origin | None) -> bool:
    """Whether its user can, by an edit, workaround.py or `kernel_options`."""
    return takes_kernel_options(origin) or not (is_generated(origin) or is_out_of_reach(origin))


def candidate_knobs(launch: FailingLaunch, bench: Bench) -> list[Knob]:
    """Before any block has been checked for being part of the problem."""
    problem = bench.problem
    # Any huge block runs out of room or of time, so there a larger value explains nothing.
    knobs = find_knobs(launch.program, problem.original.target, problem.failure.is_about_size)
    knobs = [knob for knob in knobs if problem.varies_blocks or knob.role is not Role.BLOCK_SIZE]
    if launch.origin and launch.origin.copied:  # Inductor sets the other options itself
        knobs = [knob for knob in knobs if knob.role is not Role.OPTION or knob.name in ("num_stages", "num_warps")]
    return knobs


def knobs_of(launch: FailingLaunch, bench: Bench) -> list[Knob]:
    knobs = candidate_knobs(launch, bench)
    if takes_kernel_options(launch.origin):
        return option_knobs(launch.program, knobs, bench.problem.failure.is_about_size)
    if is_in_library(launch.origin):
        return as_library_allows(launch, knobs, bench)
    return list(without_shrinking_axes(launch.program, knobs))


def _vary_apart(launch: FailingLaunch, knobs: list[Knob], bench: Bench) -> Steps:
    """Gives those that are enough alone."""
    failure = bench.problem.failure
    # A trial that overflows ends early, and one that fits is compiled in full. So there the nearest comes first.
    in_order = [knob for knob in knobs if at_allocation(failure) and knob.role is not Role.PROBLEM]
    halves = {knob: failure.is_about_size and knob not in in_order for knob in knobs}
    seen: dict[Knob, dict[int, Outcome]] = {knob: {} for knob in knobs}
    while steps := {k: step for k in seen if (step := next_step(len(k.settings), seen[k], halves[k]))}:
        changes = [moved(launch, {knob: step}, bench) for knob, step in steps.items()]
        outcomes = bench.observe(Purpose.PARAMETER, launch.code, dict(changes))
        for (knob, step), (configuration, _) in zip(steps.items(), changes, strict=True):
            seen[knob][step] = outcomes[configuration]
    return {knob: step for knob in knobs if (step := nearest_pass(seen[knob]))}


def shrink_together(knobs: list[Knob]) -> list[Knob]:
    """Fewer warps make neither a smaller tile nor less code, so they stay."""
    return [knob for knob in knobs if knob.role is Role.BLOCK_SIZE or knob.name == "num_stages"]


def _vary_together(launch: FailingLaunch, knobs: list[Knob], bench: Bench) -> Steps:
    knobs = shrink_together(knobs)

    def passes(steps: tuple[int, ...]) -> bool:
        configuration, trial = moved(launch, dict(zip(knobs, steps, strict=True)), bench)
        return bench.observe(Purpose.COMBINATION, launch.code, {configuration: trial})[configuration] is Outcome.PASSES

    if len(knobs) < 2 or not bench.problem.failure.is_about_size or bench.problem.original.real:
        return {}
    return dict(zip(knobs, nearest_together([len(knob.settings) for knob in knobs], passes) or (), strict=False))


def moved(launch: FailingLaunch, steps: Steps, bench: Bench) -> tuple[Configuration, Trial]:
    values = {knob: list(knob.settings)[step - 1] for knob, step in steps.items() if step}
    settings = tuple(Setting(knob.name, knob.role, knob.value, value, steps[knob]) for knob, value in values.items())
    source = splice(launch.program.text, (knob.settings[value] for knob, value in values.items()))
    kernel = FLEX_ATTENTION if takes_kernel_options(launch.origin) else launch.kernel
    trial = replace(bench.problem.launch_trial(source), stop_after=at_load(bench.problem.failure))
    blocks = {each.name for each in settings if each.role is Role.BLOCK_SIZE}
    constants = constants_of(launch.program) if blocks and launch.library_file else ()
    others = tuple(each for each in constants if each[0] not in blocks)
    return Configuration(kernel, settings, launch.library_file, others), trial
