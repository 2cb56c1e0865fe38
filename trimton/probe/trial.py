"""One trial from the inside: set the forked process up, do what the request asks, and exit."""

from __future__ import annotations

import base64
import functools
import importlib
import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import processes, workplace
from .facts import Facts
from .journal import Journal
from .request import Request
from .sandbox.layers import confine_trial
from .sandbox.policy import LocalPolicy, Policy, Rights
from .scratch import CACHE, scratch_variables

# Each action is a module with `run(request, journal)`. They are imported late, because they import Triton,
# and a server that is shared between releases learns which Triton only from the request.
ACTIONS = {"script": ".script", "pytest": ".script", "replay": ".replay", "outputs": ".outputs", "resize": ".resizing"}
ACTIONS |= {"execute": ".real.execution", "rehearse": ".real.rehearsal", "sanitize": ".real.sanitizer"}
ACTIONS |= {"interpret": ".interpreted.session", "rehearse_ttir": ".interpreted.rehearsal"}


def prepare_parent(settings: dict[str, Any]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not settings["replays_only"]:
        importlib.import_module("torch")


def warm_parent(settings: dict[str, Any]) -> None:
    if settings["replays_only"]:
        _import(".replay").prepare(settings["warm"])
    elif settings["real"]:
        _import(".real.execution").prepare()  # CUDA itself does not survive a fork
    else:
        _import(".warm_up").warm_up(settings["warm"], Path(settings["scratch"]))


def source_folder(folder: Path) -> Path:
    return folder / "source"


def run_and_exit(
    request: Request, settings: dict[str, Any], folder: Path, journal: Journal, foreign_fds: Sequence[int]
) -> NoReturn:
    try:
        _detach(journal, foreign_fds)
        copy = confine_trial(settings["sandbox"], Rights(**request.rights), folder)
        while True:
            _move_in(request, folder, _workplace(request, folder, settings["sandbox"], copy is not None))
            _import(ACTIONS[request.action]).run(request, journal)
            journal.note(Facts(ended=True))
            if not request.resident or (copy and copy.is_changed):  # the next must not see what this one wrote
                break
            _move_out(folder, keeps_caches=request.real)
            request = _import(".resident").await_request(request, journal)
    except BaseException:
        journal.note(Facts(probe_error=traceback.format_exc()))
    finally:
        os._exit(0)


def _detach(journal: Journal, foreign_fds: Sequence[int]) -> None:
    os.setsid()
    processes.die_with_parent()
    processes.adopt_orphans()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for fd in foreign_fds:
        os.close(fd)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(journal.output.fd, 1)
    os.dup2(journal.output.fd, 2)


def _workplace(request: Request, folder: Path, policy: Policy, has_copy: bool) -> Path:
    files = {name: base64.b64decode(content) for name, content in request.files.items()}
    home, rights = Path(request.home) if request.home else None, Rights(**request.rights)
    real = list(map(Path, policy.writable)) if isinstance(policy, LocalPolicy) and rights.unedited else []
    takes_writes = home and (has_copy or any(map(home.is_relative_to, real)))
    if home and takes_writes and workplace.use_home(home, files, may_write=not rights.unedited):
        return home
    (source := source_folder(folder)).mkdir(exist_ok=True)
    workplace.write_files(source, files)
    if home:
        workplace.mirror(home, source, real)
    return source


def _move_in(request: Request, folder: Path, here: Path) -> None:
    os.chdir(here)
    tempfile.tempdir = str(folder)
    sys.dont_write_bytecode = True
    os.environ.update(request.switches, **scratch_variables(folder))
    if request.path:
        sys.path[:0] = request.path


def _move_out(folder: Path, keeps_caches: bool) -> None:
    """On a card the compilers' caches stay, since building a launcher again would cost more than the trial."""
    for path in folder.iterdir():
        if path.name != CACHE or not keeps_caches:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


_import = functools.partial(importlib.import_module, package=__package__)
