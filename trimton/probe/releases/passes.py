"""How each release adds, names and runs MLIR passes."""

from __future__ import annotations

import json
import os
import re
import tempfile
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import VERSION, PassManager, bindings, ir

_RUN_TAKES_A_NAME = ": str" in (PassManager.run.__doc__ or "")  # since 3.6
# Triton 2 cannot print a pipeline. Its other passes are named as their bindings are.
_PASS_NAMES_IN_2 = {
    "inliner": "inline",
    "canonicalizer": "canonicalize",
    "licm": "loop-invariant-code-motion",
    "reorder-broadcast": "triton-reorder-broadcast",
    "rewrite-tensor-pointer": "triton-rewrite-tensor-pointer",
    "plan-cta": "triton-nvidia-gpu-plan-cta",
    "tritongpu-materialize-load-store": "triton-nvidia-gpu-materialize-load-store",
    "tritongpu-ws-fixup-missing-attrs": "triton-nvidia-gpu-ws-fixup-missing-attrs",
    "tritongpu-fence-insertion": "triton-nvidia-gpu-fence-insertion",
}
_OPTIONS_IN_2 = {
    "convert-triton-to-tritongpu": ["num-warps", "threads-per-warp", "num-ctas", "compute-capability"],
    "tritongpu-pipeline": ["num-stages", "num-warps", "num-ctas", "compute-capability"],
    "tritongpu-wspipeline": ["num-stages", "num-warps", "compute-capability"],
    "tritongpu-materialize-load-store": ["num-warps", "compute-capability"],
}


@dataclass(frozen=True)
class Pass:
    """One call of an `add_*` binding."""

    add: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def add_to(self, manager: Any) -> None:
        self.add(manager, *self.args, **self.kwargs)


def pass_bindings(manager_class: type) -> Iterator[tuple[Any, str]]:
    """Where each function that adds a pass lives: on the pass manager in Triton 2, in modules since."""
    owners = [manager_class] if VERSION < (3, 0) else _submodules(bindings)
    for owner in owners:
        yield from ((owner, name) for name in dir(owner) if name.startswith("add_"))


def _submodules(module: types.ModuleType) -> Iterator[types.ModuleType]:
    for value in vars(module).values():
        if isinstance(value, types.ModuleType) and value.__name__.startswith(f"{module.__name__}."):
            yield value
            yield from _submodules(value)


def pipeline_texts(context: Any, passes: Sequence[Pass]) -> list[str]:
    """Each pass with its options, as `triton-opt` spells it."""
    if VERSION < (3, 0):
        return [_pipeline_in_2(step) for step in passes]
    if hasattr(PassManager, "get_pipeline_str"):
        return [_unnested(_manager_of(context, step).get_pipeline_str()) for step in passes]
    keys = [(id(step.add), repr([arg for arg in step.args if isinstance(arg, int | str)])) for step in passes]
    for key, step in zip(keys, passes, strict=True):
        if key not in _reproducer_pipelines:
            _reproducer_pipelines[key] = _pipeline_from_reproducer(context, step)
    return [_reproducer_pipelines[key] for key in keys]


_reproducer_pipelines: dict[tuple[int, str], str] = {}


def _pipeline_in_2(step: Pass) -> str:
    binding = step.add.__name__.removeprefix("add_").removesuffix("_pass").replace("_", "-")
    values = [value for value in step.args if isinstance(value, int)]
    options = " ".join(map("{}={}".format, _OPTIONS_IN_2.get(binding, ["compute-capability"]), values))
    return _PASS_NAMES_IN_2.get(binding, binding) + (f"{{{options}}}" if options else "")


def _manager_of(context: Any, step: Pass) -> Any:
    manager = PassManager(context)
    step.add_to(manager)
    return manager


def _pipeline_from_reproducer(context: Any, step: Pass) -> str:
    """Up to 3.2 a pipeline is printed only into a reproducer, just before it runs; on an empty module it may crash."""
    with tempfile.NamedTemporaryFile("r") as reproducer:
        if (pid := os.fork()) == 0:
            try:
                os.environ["TRITON_REPRODUCER_PATH"] = reproducer.name
                os.close(2)
                _manager_of(context, step).run(ir.builder(context).create_module())
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        found = re.search(r'pipeline: (".*")', Path(reproducer.name).read_text())
    return _unnested(json.loads(found[1])) if found else step.add.__name__


def _unnested(pipeline: str) -> str:
    return re.sub(r"^(?:builtin\.module\(any\((.*)\)|(?:builtin\.module|any)\((.*))\)$", r"\1\2", pipeline.strip())


def is_printable_after(pass_name: str) -> bool:
    """In 3.3 and 3.4 the debug scopes that this pass makes are freed with its thread, and printing them crashes."""
    return pass_name != "enable-line-info"


def run_passes(manager: Any, module: Any) -> None:
    manager.run(module, *["replay"] * _RUN_TAKES_A_NAME)


def cluster_info() -> Any:
    """What the pass that plans CTAs writes into, in the releases where it takes an argument."""
    return (bindings if VERSION < (3, 0) else bindings.nvidia).ClusterInfo()
