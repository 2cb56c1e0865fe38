"""Writes workaround.py, by which a library's user changes its launches without editing it."""

from collections.abc import Iterator, Sequence

from trimton.model.change import DEFAULT, Configuration, DroppedConfigs, Fix, Part, Remedy, Role, Setting, parts_of
from trimton.reduce.python.formatting import formatted

MODULE_NAME = "workaround.py"

_HEADER = """\
# Import this before the first launch: `import workaround`.
import triton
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
    kernel = tuner
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    for dropped in DROPPED.get(kernel.__name__, ()):
        tuner.configs = [each for each in tuner.configs if not dropped.items() <= (vars(each) | each.kwargs).items()]
    return _original(tuner, *args, **kwargs)

triton.runtime.Autotuner.run = tune
"""


def is_in_module(part: Part) -> bool:
    return not isinstance(part, Remedy) and part.in_library


def needs_module(fix: Fix) -> bool:
    return any(map(is_in_module, parts_of(fix)))


def module_for(parts: Sequence[Part]) -> str:
    lines = [f"    {line}" for part in parts if isinstance(part, Configuration) for line in _changes(part)]
    dropped = {part.kernel: list(map(dict, part.configs)) for part in parts if isinstance(part, DroppedConfigs)}
    launches, configs = _LAUNCHES.format("\n".join(lines)) if lines else "", _CONFIGS.format(dropped) if dropped else ""
    return formatted(_HEADER + launches + configs, captured=False)


def _changes(configuration: Configuration) -> Iterator[str]:
    yield f"if kernel.fn.__name__ == {configuration.kernel!r}:"
    if any(setting.role is not Role.OPTION for setting in configuration.settings):
        yield "    args, kwargs = (), dict(zip(kernel.arg_names, args)) | kwargs"
    yield from (f"    {line}" for setting in configuration.settings for line in _change(setting))


def _change(setting: Setting) -> list[str]:
    if setting.value == DEFAULT:
        return [f"kwargs.pop({setting.name!r}, None)"]
    assignment = f"kwargs[{setting.name!r}] = {int(setting.value)}"
    if setting.role is Role.OPTION:
        return [assignment]
    return [f"if kwargs.get({setting.name!r}) == {int(setting.own)}:", f"    {assignment}"]
