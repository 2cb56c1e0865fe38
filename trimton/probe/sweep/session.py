"""Answers each launch of one process from a compilation that is cached, or that a child carries out.

The program waits for a child only where it could tell the difference: it may catch an error, or it reads the compiled
kernel. A failure that nothing could catch is written down, and the program goes on as if the kernel had run.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import inspect
import multiprocessing
import os
import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from triton.runtime.jit import JITFunction

from .. import releases
from ..capture.launch import Launch, to_script
from ..capture.signature import launch_of
from ..checks.excusing import own_modules
from ..exceptions import chain
from ..launches import Origin
from ..named_target import named_target
from ..origins import TEXT_CHARACTERS, definition_of, origin_of
from ..patching import around
from ..simulated import driver
from ..watch import SNAPSHOT_ATTRIBUTE, watch
from .compilations import Compilations
from .compiler import Compiler
from .errors import rebuilt
from .handlers import is_expected, may_be_caught
from .keys import Keys, cached_under, functions_of, tritons_key
from .log import log
from .pytest_hooks import tests
from .records import Compilation, Event, Fate, Launched, Settings
from .tuning import Tuning
from .warm_up import warm_up

_LAUNCHED = "trimton_launched"  # an attribute of the errors that are raised here


class _Keyed(BaseException):
    """Ends a launch where it would have been compiled. No handler on its way out may take it for a failure."""


class _Kernel:
    """What a launch returns. Few programs look at it, so it is fetched only then."""

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self._fetch = functools.cache(fetch)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fetch(), name)

    def __getitem__(self, grid: Any) -> Any:
        return self._fetch()[grid]


class Session:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._keys = Keys(settings.salt)
        self._compilations = Compilations(folder, Path(settings.cache))
        self._tuning = Tuning(settings.first_config, self._keys.forget_sources)
        self._lock = threading.RLock()
        self._asking: Launch | None = None  # for its key
        self._key = ""  # of what a child is to compile
        self._told: set[object] = set()
        releases.around_launch(self._launch)
        releases.around_compile(self._compile)
        releases.around_stages(_stage)
        around(JITFunction, "__init__", self._define)
        atexit.register(self._finish)
        around(os, "fork", self._fork)
        self._may_go_ahead = True
        self._is_warm = self._is_warming = False
        gc.freeze()  # torch's objects, which every full collection would walk

    @property
    def is_compiler(self) -> bool:
        return Compiler.current is not None

    def claims(self, error: BaseException, test: str | None) -> bool:
        """Whether it was raised here, and has now ended a test or the program."""
        launched = next((getattr(link, _LAUNCHED) for link in chain(error) if hasattr(link, _LAUNCHED)), None)
        if launched:
            origin = launched.origin
            if test and origin.test:  # a fixture's error ends each test that shares it
                origin = replace(origin, test=test[:TEXT_CHARACTERS])
            log.write(Event(replace(launched, fate="escaped", origin=origin)))
        return bool(launched)

    def _finish(self) -> None:
        self._may_go_ahead = False  # an earlier exit handler may still launch
        with self._lock:
            self._compilations.finish()
        gc.freeze()  # or Python spends a second on taking torch apart

    def _fork(self, fork: Callable[[], int]) -> int:
        """A fork of the program could not wait for these children, and its parent may never look again."""
        with self._lock:  # the thread that forks has the same id in the child, which so inherits the lock
            if not Compiler.current:
                self._compilations.finish()
            return fork()

    def _define(self, define: Callable[..., None], function: Any, *args: Any, **kwargs: Any) -> None:
        define(function, *args, **kwargs)
        if not self._is_warming and _is_own(function):
            log.write(Event(defined=Origin(function.fn.__name__, definition_of(function, watch.project))))

    def _launch(self, run: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        launch, work = Launch(kernel, args, kwargs), functools.partial(run, *args, **kwargs)
        with self._lock:
            if kwargs.get("warmup"):
                return work()
            try:
                self._asking = launch
                return work()  # it returns only if Triton holds the kernel already
            except _Keyed as keyed:
                key = keyed.args[0]
            finally:
                self._asking = None
            self._warm_up_for(key)
            origin = self._start(key, launch, work)
            if self._tuning.is_ahead:
                return None
            self._settle(key, launch, origin)
            _check_grid(launch)
            driver.pretend(launch, tuple(self._compilations.written(key)))
        return _Kernel(lambda: self._fetch(functools.partial(run, *args, **{**kwargs, "warmup": True})))

    def _warm_up_for(self, key: str) -> None:
        if not self._is_warm and self._compilations.has_built and not self._compilations.known(key):
            self._is_warm = self._is_warming = True
            warm_up()
            self._is_warming = False

    def _fetch(self, build: Callable[[], Any]) -> Any:
        with self._lock:
            compiled = build()
            compiled._init_handles()
            return compiled

    def _compile(self, compile_kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        is_here = named_target(args, kwargs) in (None, watch.request.target["name"])
        if child := Compiler.current:
            with cached_under(self._key):
                child.finish(compile_kernel(*args, **kwargs), loads=is_here)
        with self._lock:
            if self._is_warming:
                return compile_kernel(*args, **kwargs)
            launch = self._asking or watch.launch or _launch_behind(args, kwargs)
            try:
                is_config = self._tuning.is_ahead or self._tuning.is_trying
                key = self._keys.of(tritons_key(compile_kernel, args, kwargs), launch, is_config)
            except Exception:  # such as an option that is refused. The compiler raises it again, at once
                return compile_kernel(*args, **kwargs)
            if self._asking:
                raise _Keyed(key)
            origin = self._start(key, launch, lambda: self._compile(compile_kernel, *args, **kwargs))
            if not (compilation := self._compilations.result(key)).is_built:
                if not compilation.error:
                    self._tell(key, "failed", launch, origin, compilation)
                raise self._error(key, launch, origin, compilation)
            self._tell(key, "compiled", launch, origin, compilation)
            with cached_under(key) as folder:
                self._compilations.restore_files(key, Path(folder))
                compiled = compile_kernel(*args, **kwargs)
                self._compilations.keep_files(key, Path(folder))
            return compiled

    def _start(self, key: str, launch: Launch | None, work: Callable[[], object]) -> Origin:
        origin = origin_of(launch.kernel, launch.args, launch.kwargs, watch.project) if launch else Origin("compile")
        if key not in self._told:
            self._told.add(key)
            log.write(
                Event(
                    Launched(
                        key,
                        "ahead" if self._tuning.is_ahead else "started",
                        origin,
                        is_new=not self._compilations.known(key),
                    )
                )
            )
            watch.activity.finish_kernel()
            reached = [
                each for given in (functions_of(launch) if launch else ()) for each in self._keys.source(given).reached
            ]
            if called := {definition_of(each, watch.project) for each in reached if _is_own(each)} - self._told:
                self._told |= called
                log.write(Event(called=list(called)))

        def compile_in_child() -> None:
            self._key = key
            work()

        self._compilations.start(key, compile_in_child)
        return origin

    def _settle(self, key: str, launch: Launch, origin: Origin) -> None:
        """Raises what the launch would, if the program has any use for that."""
        known = self._compilations.known(key)
        is_watched = not (known and not known.reply) and (tests.expects_failure or may_be_caught())
        # Such a child ends without a word to its exit handlers.
        if is_watched or not self._may_go_ahead or multiprocessing.parent_process():
            known = self._compilations.result(key)
        if is_watched and known and known.error:
            error = self._error(key, launch, origin, known, is_told=False)
            if tests.expects_failure or may_be_caught(type(error)):
                self._write(getattr(error, _LAUNCHED))
                raise error
        configs = watch.configs

        def tell(compilation: Compilation, script: str | None) -> None:
            self._tell(key, "failed" if compilation.reply else "compiled", launch, origin, compilation, script, configs)

        self._compilations.when_done(key, tell)

    def _error(
        self, key: str, launch: Launch | None, origin: Origin, failed: Compilation, is_told: bool = True
    ) -> BaseException:
        error = rebuilt(failed.error) if failed.error else RuntimeError("The compiler crashed, or did not finish.")
        fate: Fate = "ruled_out" if self._tuning.is_trying else "raised"
        origin = replace(origin, failing=failed.failing)
        launched = Launched(key, fate, origin, _script(launch), watch.configs, is_expected=is_expected())
        record: dict[str, Any] = next(iter((failed.reply or {}).get("incidents", ())), {})
        seen = {"step": record.get("step"), "diagnostics": record.get("diagnostics"), "launch": launched.script}
        setattr(error, SNAPSHOT_ATTRIBUTE, {**seen, "origin": asdict(launched.origin)})
        setattr(error, _LAUNCHED, launched)
        if is_told:
            self._write(launched)
        return error

    def _tell(
        self,
        key: str,
        fate: Fate,
        launch: Launch | None,
        origin: Origin,
        compilation: Compilation,
        script: str | None = None,
        configs: Any = (),
    ) -> None:
        if (key, fate, origin.test) not in self._told:
            script = script or _script(launch) if fate == "failed" else None
            self._write(
                Launched(key, fate, replace(origin, failing=compilation.failing), script, (script and configs) or ())
            )

    def _write(self, launched: Launched) -> None:
        if (told := (launched.key, launched.fate, launched.origin.test)) not in self._told:
            self._told.add(told)
            log.write(Event(launched))


def _stage(name: str, lower: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    lowered = lower(*args, **kwargs)
    if name == "ttir" and Compiler.current:
        Compiler.current.tell_writes(lowered)
    return lowered


def _launch_behind(args: Any, kwargs: Any) -> Launch | None:
    given = dict(zip(("src", "target", "options"), args, strict=False)) | kwargs
    return launch_of(given.get("src"), given.get("options") or {}, watch.request.target["name"])


def _script(launch: Launch | None) -> str | None:
    with contextlib.suppress(Exception):  # it uses something that cannot be written down
        return to_script(launch, watch.request.unrelated_variables) if launch else None
    return None


def _check_grid(launch: Launch) -> None:
    """As the launcher would."""
    grid: Any = launch.kwargs.get("grid") or ()
    if callable(grid):
        parameters = inspect.signature(launch.kernel.fn).parameters
        defaults = {name: each.default for name, each in parameters.items() if each.default is not each.empty}
        grid = grid({**defaults, **dict(zip(parameters, launch.args, strict=False)), **launch.kwargs})
    driver.check_grid([grid[axis] for axis in range(len(grid))])


def _is_own(function: Any) -> bool:
    file = Path(function.fn.__code__.co_filename)
    return own_modules.include(file.absolute()) and file.is_file()
