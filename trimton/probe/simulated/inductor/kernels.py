"""The kernels that Inductor generates.

Inductor chooses each kernel's configs as it always does. It would then compile and launch them by a way of its own, so
each is made an ordinary launch instead, specialized as Inductor asks. That can be captured like any other.
"""

from __future__ import annotations

import ast
import functools
import re
import tempfile
import types
from collections.abc import Callable
from typing import Any

import torch
import triton

from ... import provenance, releases
from ...generation import Generation
from ...origins import COPY_OF, GENERATION
from ...patching import after_import, around, returning
from ...watch import watch
from ..contents import contents

_HEURISTICS = ("pointwise", "reduction", "persistent_reduction", "cooperative_reduction", "split_scan")
_WIDE_SCALARS = {"i64": "tl.int64", "fp64": "tl.float64"}  # a launch would take them for narrower ones
_OPTIONS: tuple[str, ...] = ("launch_cooperative_grid", "launch_pdl")
if torch.__version__ < "2.13":  # which no longer hands a template's own to the compiler
    _OPTIONS += ("matrix_instr_nonkdim", "waves_per_eu")


class Kernel:
    """In the place of Inductor's `CachingAutotuner`."""

    mutated_arg_names = ()
    precompile = staticmethod(returning(None))

    def __init__(self, fn: Any, configs: list[Any], triton_meta: dict[str, Any], inductor_meta: dict[str, Any]) -> None:
        self._configs = configs
        self._declared, self._triton_meta = fn, triton_meta
        self._constants = {_name(fn, key): value for key, value in triton_meta.get("constants", {}).items()}
        self._options = {name: triton_meta[name] for name in _OPTIONS if triton_meta.get(name) not in (None, False)}
        if triton_meta.get("enable_fp_fusion") is False:
            self._options["enable_fp_fusion"] = False
        has_option = functools.partial(releases.source_has, releases.NVIDIA_BACKEND)
        if triton_meta.get("disable_ftz") and has_option("enable_reflect_ftz") and not torch.version.hip:
            self._options["enable_reflect_ftz"] = False
        if has_option("sanitize_overflow"):
            checked = inductor_meta.get("assert_indirect_indexing", True) and not torch.version.hip
            self._options.update(debug=checked, sanitize_overflow=False)
        self._origin = _origin(fn.__name__, inductor_meta)
        self._meta = inductor_meta
        self.launchers = [types.SimpleNamespace(n_regs=32, n_spills=0)]
        self._extra = len(inductor_meta.get("extra_launcher_args", ()))

    @functools.cached_property
    def _fn(self) -> Any:
        """Not at once: a template's helpers are defined after it."""
        fn = _specialized(self._declared, self._triton_meta)
        vars(fn).update(self._origin)
        return fn

    def clone_args(self, *args: Any, **kwargs: Any) -> Any:
        return args, kwargs

    def run(self, *args: Any, grid: Any = None, stream: Any = None, benchmark_run: bool = False, **kwargs: Any) -> None:
        """As in Inductor, a config that runs out of resources is a failure only if all do."""
        errors = []
        with watch.autotuning():
            for config in self._configs:
                try:
                    self._launch(config, args, kwargs)
                    if contents.follow:  # it is executed, and so must run once
                        return
                except triton.OutOfResources as error:
                    errors.append(error)
            if len(errors) == len(self._configs):
                raise errors[-1]

    def _launch(self, config: Any, given: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        args = given[: len(given) - self._extra]
        # A reduction's block was RBLOCK up to torch 2.6.
        renamed = {"R0_BLOCK": "RBLOCK"} if "RBLOCK" in self._fn.arg_names else {}
        fixed = {**{renamed.get(name, name): value for name, value in config.kwargs.items()}, **kwargs}
        names = [name for name in self._fn.arg_names if name not in fixed]
        # A call leaves out declared constants, then those that are None, and with an old Triton a 1 too.
        declared = {self._fn.arg_names[index] for index in self._fn.constexprs}
        absent = {name for name, value in self._constants.items() if value is None}
        for left_out in (declared, absent, self._constants):
            if len(args) < len(names):
                names = [name for name in names if name not in left_out or name not in self._constants]
        arguments = {**self._constants, **dict(zip(names, args, strict=False)), **fixed}
        extra = dict(zip(self._meta.get("extra_launcher_args", ()), given[len(args) :], strict=True))
        grid = self._grid(config, {**arguments, **extra}) if contents.follow else (1,)
        self._fn[grid](**{"num_warps": config.num_warps, "num_stages": config.num_stages, **self._options, **arguments})

    def _grid(self, config: Any, arguments: dict[str, Any]) -> Any:
        """Raises for a file from before torch 2.7, whose grids are not kept."""
        from torch._inductor.runtime.triton_heuristics import GridExpr

        return GridExpr.from_meta(self._meta, config).eval_slow(arguments)


def _origin(name: str, inductor_meta: dict[str, Any]) -> dict[str, Any]:
    if name in provenance.users_kernels:
        return {COPY_OF: provenance.users_kernels[name]}
    if not name.startswith("triton_"):  # the user's own, in a file that was generated elsewhere
        return {}
    return {GENERATION: provenance.generations.get(inductor_meta.get("kernel_name", name), Generation())}


def _name(fn: Any, key: int | str) -> str:
    return str(fn.arg_names[key]) if isinstance(key, int) else key


def _specialized(fn: Any, triton_meta: dict[str, Any]) -> Any:
    """The same kernel, declared so that a launch assumes no more about its arguments than Inductor does."""
    kinds = {_name(fn, key): kind for key, kind in triton_meta["signature"].items()}
    known = {_name(fn, key) for key in (*_divisible(triton_meta["configs"][0]), *triton_meta.get("constants", ()))}
    function: Any = ast.parse(fn.src).body[0]
    for parameter in function.args.args:
        if not parameter.annotation and kinds.get(parameter.arg) in _WIDE_SCALARS:
            parameter.annotation = ast.parse(_WIDE_SCALARS[kinds[parameter.arg]], mode="eval").body
    plain = [name for name, kind in kinds.items() if name not in known and re.match(r"[*iu]", kind)]
    source = f"@triton.jit(do_not_specialize={plain})\n{ast.unparse(function)}\n"
    return _load(source, fn.fn.__globals__)[function.name]


def _divisible(hints: Any) -> list[int]:
    if isinstance(hints, dict):
        return [path[0] for path, attributes in hints.items() if attributes]
    return list(getattr(hints, "divisible_by_16", None) or getattr(hints, "divisibility_16", ()))


def _load(source: str, scope: dict[str, Any]) -> dict[str, Any]:
    """From a file, because that is where Triton reads a kernel."""
    with tempfile.NamedTemporaryFile("w", suffix=".py", encoding="utf-8", delete=False) as file:
        file.write(source)
    scope = {**scope, "__name__": "inductor_kernel", "__file__": file.name}
    exec(compile(source, file.name, "exec", dont_inherit=True), scope)
    return scope


def _autotune(_original: Any, _hints: Any, configs: list[Any], triton_meta: Any, *_args: Any, **kwargs: Any) -> Any:
    distinct = list({str(config): config for config in configs}.values())

    def decorate(fn: Any) -> Kernel:
        for config in distinct:
            if "XBLOCK" not in fn.arg_names:  # the kernel fixes it
                config.kwargs.pop("XBLOCK", None)
        return Kernel(fn, distinct, triton_meta, kwargs.get("inductor_meta") or {})

    return decorate


def _with_named_hints(heuristic: Callable[..., Any], size_hints: Any, **kwargs: Any) -> Any:
    """Up to torch 2.5 the hints were a list, and in 2.6 a reduction's axis had another name."""
    is_reduction = heuristic.__name__ != "pointwise"
    if not isinstance(size_hints, dict):
        axes = ("x", "r0_") if is_reduction else ("x", "y", "z")
        size_hints = dict(zip(axes[-len(size_hints) :] if is_reduction else axes, size_hints, strict=False))
    return heuristic({"r0_" if axis == "r" else axis: size for axis, size in size_hints.items()}, **kwargs)


def _adapt_heuristics(module: Any) -> None:
    around(module, "cached_autotune", _autotune)
    if not hasattr(module, "grid"):  # files from before torch 2.7 ask for it
        module.grid = module.split_scan_grid = module.grid_combo_kernels = returning(None)
        module.cooperative_reduction_grid = module.grid
        for name in filter(vars(module).get, _HEURISTICS):
            around(module, name, _with_named_hints)


def _adapt_compiler(module: Any) -> None:
    module.AsyncCompile.triton = lambda _self, name, source, *_args, **_kwargs: _load(source, {})[name]
    module.AsyncCompile.wait = returning(None)


def _adapt_helpers(module: Any) -> None:
    module.set_driver_to_gpu = returning(None)


def install() -> None:
    after_import("torch._inductor.async_compile", _adapt_compiler)
    after_import("torch._inductor.runtime.triton_heuristics", _adapt_heuristics)
    after_import("torch._inductor.runtime.triton_helpers", _adapt_helpers)
