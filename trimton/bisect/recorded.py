"""What a workaround does to a command's recorded launch, which is in no library's file and has no autotuner."""

from collections.abc import Collection
from dataclasses import replace

from trimton.bisect.applying import applied
from trimton.bisect.failing_launch import is_out_of_reach, library_file
from trimton.bisect.workaround_module import is_in_module, module_for
from trimton.model.change import Config, Configuration, DroppedConfigs, Fix, Part, Remedy, Role, Together, parts_of
from trimton.model.trial import Trial
from trimton.probe.launches import Origin


def is_changed(origin: Origin, fix: Fix, functions: Collection[str]) -> bool:
    return any(_changes(part, origin) for part in _parts_for(origin, fix, functions))


def replayed_with(fix: Fix, origin: Origin, trial: Trial, functions: Collection[str], release: str) -> Trial:
    """In the place of a config that is dropped, it gets one that is kept."""
    if not is_changed(origin, fix, functions):
        return trial
    parts = _parts_for(origin, fix, functions)
    launched = [part for part in parts if not isinstance(part, DroppedConfigs)]
    trial = applied(Together(tuple(part for part in launched if not is_in_module(part))), trial, functions, release)
    details = dict(trial.details)
    if in_module := list(filter(is_in_module, launched)):
        details["preamble"] = module_for(in_module, in_any_file=True)
    for part in parts:
        if isinstance(part, DroppedConfigs) and _changes(part, origin):
            details["overrides"] = {part.kernel: dict(part.kept) | details.get("overrides", {}).get(part.kernel, {})}
    return replace(trial, details=details)


def _parts_for(origin: Origin, fix: Fix, functions: Collection[str]) -> list[Part]:
    """Those that name its kernel, or none."""

    def is_meant(part: Part) -> bool:
        if isinstance(part, Remedy):
            return not part.edits_kernel or origin.kernel in functions
        return (part.kernel, part.library_file) == (origin.kernel, library_file(origin)) and not is_out_of_reach(origin)

    return list(filter(is_meant, parts_of(fix)))


def _changes(part: Part, origin: Origin) -> bool:
    if isinstance(part, DroppedConfigs):
        return any(_has(origin, config) for config in part.configs)
    if isinstance(part, Configuration):
        return any(
            each.role is Role.OPTION or _has(origin, (*part.constants, (each.name, int(each.own))))
            for each in part.settings
        )
    return True


def _has(origin: Origin, config: Config) -> bool:
    return all(origin.config.get(name, repr(value)) == repr(value) for name, value in config)
