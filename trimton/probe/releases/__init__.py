"""All that differs between Triton releases. Here: launches, stages and the driver."""

from __future__ import annotations

import functools
import importlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton
from triton.runtime.jit import JITFunction

from ..patching import around, returning

# A build of main has the number of the last series and the API of the next, so what would break it is asked by name.
VERSION = tuple(int(part) for part in triton.__version__.split(".")[:2])
NVIDIA_BACKEND, AMD_BACKEND = "backends/nvidia/compiler.py", "backends/amd/compiler.py"

compiler = importlib.import_module("triton.compiler.compiler")
bindings = importlib.import_module("triton._C.libtriton" + (".triton" if VERSION < (3, 0) else ""))
ir = bindings.ir
PassManager: Any = ir.pass_manager
_LOADS_THREAD_LIMIT = "n_max_threads" in compiler.CompiledKernel._init_handles.__code__.co_names

_STAGE_FUNCTIONS_BEFORE_2_3 = {
    "optimize_ttir": "ttir",
    "ttir_to_ttgir": "ttgir",
    "optimize_ttgir": "ttgir",
    "ttgir_to_llir": "llir",
    "llir_to_ptx": "ptx",
    "ptx_to_cubin": "cubin",
}


@functools.cache
def source_has(file: str, word: str) -> bool:
    """Whether one of Triton's files has a word, in either case: the sign of a feature that has no attribute."""
    path = Path(triton.__file__).parent / file
    return path.is_file() and word.encode() in path.read_bytes().lower()


def skip_installation_hash() -> None:
    """Triton reads its whole library, hundreds of megabytes, to key a cache that here is always empty."""
    for module in ("runtime.jit", "runtime.cache", "runtime.autotuner", "common.backend", "compiler.compiler"):
        owner = sys.modules.get(f"triton.{module}")
        for name in ("triton_key", "version_key", "compute_core_version_key"):
            if hasattr(owner, name):
                setattr(owner, name, returning(triton.__version__))


def leave_home_alone() -> None:
    """Triton 2.2 makes two folders in the user's home for each kernel, which the sandbox may have to refuse."""
    if VERSION == (2, 2):
        for name in ("default_dump_dir", "default_override_dir"):
            setattr(sys.modules["triton.runtime.cache"], name, lambda: os.environ["TRITON_CACHE_DIR"])


def reread_switches() -> None:
    """Since 3.5 a few are read on import, which in a warm server was before the script set them."""
    if hasattr(knobs := sys.modules.get("triton.knobs"), "refresh_knobs") and "TRITON_DEBUG" in os.environ:
        knobs.refresh_knobs()  # type: ignore[union-attr]


def around_launch(wrapper: Callable[..., Any]) -> None:
    """`wrapper(run, kernel, *args, **kwargs)` replaces each launch, and makes it by `run(*args, **kwargs)`."""
    if VERSION < (2, 2):
        around(JITFunction, "_make_launcher", lambda make, kernel: functools.partial(wrapper, make(kernel), kernel))
    else:
        around(JITFunction, "run", lambda run, fn, /, *a, **k: wrapper(functools.partial(run, fn), fn, *a, **k))


def around_compile(wrapper: Callable[..., Any]) -> None:
    around(compiler, "compile", wrapper)
    triton.compile = triton.compiler.compile = compiler.compile


def around_stages(wrapper: Callable[..., Any]) -> None:
    """`wrapper(name, lower, source, ...)` replaces each stage of compilation."""
    if VERSION < (2, 3):
        for function, stage in _STAGE_FUNCTIONS_BEFORE_2_3.items():
            around(compiler, function, functools.partial(wrapper, stage))
        return

    def add_stages(add: Callable[..., None], backend: Any, stages: dict[str, Any], *args: Any) -> None:
        add(backend, stages, *args)
        stages.update({name: functools.partial(wrapper, name, lower) for name, lower in stages.items()})

    for backend in _backend_classes():
        around(backend, "add_stages", add_stages)


def _backend_classes() -> list[Any]:
    if VERSION < (3, 0):
        return [compiler.CUDABackend]
    return [backend.compiler for backend in importlib.import_module("triton.backends").backends.values()]


def forget_answers() -> None:
    """Triton remembers what it has learnt of the device and the switches. Only what it knows of its files stays."""
    modules = [module for name, module in sys.modules.items() if name.startswith("triton.")]
    values = [value for module in modules for value in vars(module).values()]
    members = [member for value in values if isinstance(value, type) for member in vars(value).values()]
    for value in (*values, *members):
        cached: Any = value.__func__ if isinstance(value, staticmethod) else value
        if hasattr(type(cached), "cache_clear") and not re.search("ptx|hash|key|path", cached.__name__):
            cached.cache_clear()


def loaded_binary() -> tuple[int, ...]:
    """What a driver answers: module, function, registers, spills and, since 3.4, the most threads in a block."""
    return (1, 1, 32, 0, 1024) if _LOADS_THREAD_LIMIT else (1, 1, 32, 0)


def make_target(backend: str, arch: int | str, warp_size: int) -> Any:
    if VERSION < (3, 0):
        return (backend, arch)
    return importlib.import_module("triton.backends.compiler").GPUTarget(backend, arch, warp_size)


def set_driver(driver: Any) -> None:
    if VERSION >= (3, 0):
        config = triton.runtime.driver
        config.set_active(driver)
        setattr(config, "_default" if hasattr(config, "_default") else "default", driver)
        do_without_linker()
        return
    importlib.import_module("triton.runtime.driver").driver._obj = driver
    # Triton 2 builds a C launcher for each kernel, which needs the CUDA driver's library.
    stub = str(Path(__file__).parent.parent / "simulated" / "launcher_stub.py")
    for module in ("triton.compiler.compiler", "triton.compiler.backends.cuda"):
        if module in sys.modules:
            setattr(sys.modules[module], "make_stub", returning(stub))  # noqa: B010


def do_without_linker() -> None:
    """Up to 3.4, AMD binaries are linked by the host's lld, which may be missing or too old for the code object.

    One that never runs need not be linked.
    """
    for backend in _backend_classes():
        if hasattr(backend, "path_to_rocm_lld"):
            backend.path_to_rocm_lld = staticmethod(returning(shutil.which("true", path=os.defpath) or "true"))


def jit_types() -> tuple[type, ...]:
    """The classes of the functions that Triton compiles from their source."""
    return (getattr(sys.modules["triton.runtime.jit"], "JITCallable", JITFunction),)
