"""Hands each launch to whichever action is running. A resident process runs many, one after another."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .. import compiler_hooks, releases
from ..capture.launch import Launch

Start = Callable[[], Any]  # compiles and launches, and gives the compiled kernel
Handler = Callable[[Launch, Start], Any]

_handlers: list[Handler] = []


def handle_launches(handler: Handler) -> None:
    install()
    _handlers[:] = [handler]


@functools.cache
def install() -> None:
    compiler_hooks.install()
    releases.around_launch(_launch)


def _launch(run: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    start = functools.partial(run, *args, **kwargs)
    return start() if kwargs.get("warmup") else _handlers[0](Launch(kernel, args, kwargs), start)
