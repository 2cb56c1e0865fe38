"""Wraps Triton's entry points, so that `watch` hears of every launch, compilation and stage."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from triton.runtime.autotuner import Autotuner

from . import ahead_of_time, compile_ahead, expression_types, pass_tracing, releases, workarounds
from .capture.configs import distinguished
from .capture.launch import Launch
from .named_target import named_target
from .patching import around
from .simulated import driver
from .too_large import as_at_load
from .watch import watch


@functools.cache
def install() -> None:
    releases.skip_installation_hash()
    releases.leave_home_alone()
    releases.around_launch(_launch)
    releases.around_compile(_compile)
    ahead_of_time.install()
    around(Autotuner, "_bench", _bench)
    around(Autotuner, "run", _tune)
    around(Autotuner, "prune_configs", _prune)
    pass_tracing.install()
    expression_types.install()


def _launch(run: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = workarounds.before_launch(kernel, args, kwargs)
    releases.reread_switches()
    with watch.launching(launch := Launch(kernel, args, kwargs)):
        return run(*args, **kwargs) if kwargs.get("warmup") or watch.request.real else driver.simulate(run, launch)


def _compile(compile_kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with as_at_load(), watch.compiling(named_target(args, kwargs)):
        return compile_kernel(*args, **kwargs)


def _tune(run: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return run(*args, **kwargs)
    finally:
        compile_ahead.stop()
        watch.activity.finish_tuning()
        watch.configs = []


def _prune(prune: Callable[..., Any], tuner: Any, kwargs: dict[str, Any]) -> Any:
    configs = list(prune(tuner, kwargs))
    compile_ahead.start(tuner, configs, kwargs)
    watch.configs = distinguished(configs)
    return configs


def _bench(bench: Callable[..., Any], tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
    watch.activity.begin_config(_innermost(tuner).__name__, len(tuner.configs))
    with watch.autotuning():
        return bench(tuner, *args, **kwargs)


def _innermost(kernel: Any) -> Any:
    return _innermost(kernel.fn) if hasattr(kernel, "fn") else kernel
