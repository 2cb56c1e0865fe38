"""How each release reads a module from a file, and takes it through the stages of compilation."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ..card import card
from ..patching import around
from . import VERSION, bindings, compiler, do_without_linker, ir, make_target

Stages = dict[str, Callable[[Any, dict[str, Any]], Any]]


def new_context() -> Any:
    context = ir.context()
    if VERSION >= (3, 0):  # Triton 2 loads its dialects as it parses
        ir.load_dialects(context)
        _backend().load_dialects(context)
    return context


def parse_module(path: str, context: Any) -> Any:
    module = ir.parse_mlir_module(path, context)
    module.context = context
    return module


def lowering_stages(options: dict[str, int]) -> tuple[Stages, dict[str, Any]]:
    """The stages in order, and the metadata that they start from and add to."""
    if VERSION < (2, 3):
        return _stages_in_2_1(options) if VERSION < (2, 2) else _stages_in_2_2(options), {}
    do_without_linker()
    backend = _backend()
    parsed = backend.parse_options(options)
    languages = getattr(sys.modules.get("triton.backends.compiler"), "Language", None)  # since 3.4
    language = [languages.TRITON] if languages else []
    stages: Stages = {}
    backend.add_stages(stages, parsed, *language)
    return stages, {"target": backend.target if VERSION >= (3, 0) else None, "ids_of_folded_args": (), **vars(parsed)}


def _backend() -> Any:
    target = make_target("hip" if card.is_amd else "cuda", card.arch, card.warp_size)
    return compiler.CUDABackend(target) if VERSION < (3, 0) else compiler.make_backend(target)


def _stages_in_2_1(options: dict[str, int]) -> Stages:
    def to_ttgir(module: Any, _metadata: Any) -> Any:
        return compiler.optimize_ttgir(compiler.ttir_to_ttgir(module, options["num_warps"]), 3, card.arch)

    return _stages_before_2_3(card.arch, to_ttgir)


def _stages_in_2_2(options: dict[str, int]) -> Stages:
    shape = (options["num_warps"], options["num_ctas"])
    target = compiler.CudaTargetDescriptor(card.arch, options["num_warps"], enable_fp_fusion=True)

    def to_ttgir(module: Any, _metadata: Any) -> Any:
        converted = compiler.ttir_to_ttgir(module, *shape, target)
        return compiler.optimize_ttgir(converted, 3, *shape, target, bindings.ClusterInfo(), False, False, False)

    return _stages_before_2_3(target, to_ttgir, bindings.TMAInfos())


def _stages_before_2_3(target: Any, to_ttgir: Callable[[Any, Any], Any], *tma_infos: Any) -> Stages:
    def to_llir(module: Any, metadata: dict[str, Any]) -> Any:
        lowered = compiler.ttgir_to_llir(module, {}, target, *tma_infos)
        metadata["shared"] = bindings.get_shared_memory_size(module)
        return lowered

    return {
        "ttir": lambda module, _: compiler.optimize_ttir(module, target),
        "ttgir": to_ttgir,
        "llir": to_llir,
        "ptx": lambda llir, _: compiler.llir_to_ptx(llir, target),
        "cubin": lambda ptx, _: compiler.ptx_to_cubin(ptx, target),
    }


def around_llvm_optimizer(wrapper: Callable[..., Any]) -> None:
    """`wrapper(optimize, llvm_module, ...)`. In Triton 2 the optimizer is out of Python's reach."""
    if VERSION >= (3, 0):
        around(bindings.llvm, "optimize_module", wrapper)
