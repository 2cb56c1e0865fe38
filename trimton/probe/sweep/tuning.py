"""An autotuner's configs are compiled side by side or, where one is enough, until one fits."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

from triton.runtime.autotuner import Autotuner

from ..patching import around


class Tuning:
    def __init__(self, first_config: bool, on_start: Callable[[], None]) -> None:
        self._on_start = on_start
        self.is_trying = False  # a config, which the autotuner may rule out
        self.is_ahead = False  # a launch only starts its compiler
        self._first_config = first_config
        self._ahead: list[Any] = []
        self._fitting: Any = None  # the timing of the first config that has one
        around(Autotuner, "prune_configs", self._prune)
        around(Autotuner, "_bench", self._bench)

    def _prune(self, prune: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        configs = prune(*args, **kwargs)
        self._on_start()
        self._ahead, self._fitting = [] if self._first_config else list(configs), None
        return configs

    def _bench(self, bench: Callable[..., Any], /, *args: Any, config: Any, **kwargs: Any) -> Any:
        if self._first_config and self._fitting is not None:
            return self._fitting  # of equals, the autotuner takes the first
        try:
            self.is_ahead = True
            while self._ahead:
                with contextlib.suppress(Exception):  # it comes again, in its turn
                    bench(*args, config=self._ahead.pop(0), **kwargs)
            self.is_ahead, self.is_trying = False, True
            timing = bench(*args, config=config, **kwargs)
        finally:
            self.is_ahead = self.is_trying = False
        if math.isfinite(timing[0] if isinstance(timing, list | tuple) else timing):
            self._fitting = timing
        return timing
