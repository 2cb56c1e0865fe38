"""Writes workaround.py, by which a library's user changes its launches without editing it."""

from collections.abc import Iterator, Sequence

from trimton.model.change import (
    DEFAULT,
    Config,
    Configuration,
    DroppedConfigs,
    Fix,
    Part,
    Remedy,
    Role,
    Setting,
    parts_of,
)
from trimton.reduce.python.formatting import formatted

MODULE_NAME = "workaround.py"
MOST_DEFAULT_STAGES = 3

_HEADER = """\
# Import this before the first launch: `import workaround`.
import inspect

import triton

def is_kernel(kernel, name, file):
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    return kernel.__name__ == name and kernel.__code__.co_filename.endswith(file)
"""
_NAMED = """
def by_name(kernel, args, kwargs):
    given = inspect.signature(kernel.fn).bind_partial(*args)
    given.apply_defaults()
    return given.arguments | kwargs
"""
_LAUNCHES = """
def run(kernel, *args, _original=triton.runtime.JITFunction.run, **kwargs):
{}
    return _original(kernel, *args, **kwargs)

triton.runtime.JITFunction.run = run
"""
_CONFIGS = """
DROPPED = {!r}

def tune(tuner, *args, _original=triton.runtime.Autotuner.run, **kwargs):
    for name, file, config in DROPPED:
        if is_kernel(tuner, name, file):
            tuner.configs = [each for each in tuner.configs if not config.items() <= (vars(each) | each.kwargs).items()]
    return _original(tuner, *args, **kwargs)

triton.runtime.Autotuner.run = tune
"""


def is_in_module(part: Part) -> bool:
    return not isinstance(part, Remedy) and bool(part.library_file)


def needs_module(fix: Fix) -> bool:
    return any(map(is_in_module, parts_of(fix)))


def module_for(parts: Sequence[Part], in_any_file: bool = False) -> str:
    def file_of(part: Configuration | DroppedConfigs) -> str:
        return "" if in_any_file else part.library_file

    changed = [part for part in parts if isinstance(part, Configuration)]
    lines = [f"    {line}" for part in changed for line in _changes(part, file_of(part))]
    tuned = [part for part in parts if isinstance(part, DroppedConfigs)]
    dropped = [(part.kernel, file_of(part), dict(config)) for part in tuned for config in part.configs]
    named = _NAMED if any(map(_changes_a_block, changed)) else ""
    launches, configs = _LAUNCHES.format("\n".join(lines)) if lines else "", _CONFIGS.format(dropped) if dropped else ""
    return formatted(_HEADER + named + launches + configs, captured=False)


def _changes_a_block(configuration: Configuration) -> bool:
    return any(setting.role is not Role.OPTION for setting in configuration.settings)


def _changes(configuration: Configuration, file: str) -> Iterator[str]:
    yield f"if is_kernel(kernel, {configuration.kernel!r}, {file!r}):"
    if _changes_a_block(configuration):
        yield "    args, kwargs = (), by_name(kernel, args, kwargs)"
    yield from (f"    {line}" for each in configuration.settings for line in _change(each, configuration.constants))


def _change(setting: Setting, constants: Config) -> list[str]:
    name = setting.name
    if setting.value == DEFAULT:
        return [f"kwargs.pop({name!r}, None)"]
    value = int(setting.value)
    assignment = f"kwargs[{name!r}] = {value}"
    if setting.role is not Role.OPTION:
        return [f"if {dict([*constants, (name, int(setting.own))])!r}.items() <= kwargs.items():", f"    {assignment}"]
    if name != "num_stages":
        return [assignment]
    # A launch with fewer stages keeps them: more might not fit.
    return [f"if (kwargs.get({name!r}) or {MOST_DEFAULT_STAGES}) > {value}:", f"    {assignment}"]
