"""A trial's process that stays for the next. A CUDA context, or a fork's page faults, cost more than most trials."""

from __future__ import annotations

import gc
import linecache
import os
import signal
import sys

import torch

from .journal import Journal
from .request import Request


def await_request(last: Request, journal: Journal) -> Request:
    """The server takes a stop for the end of the trial, and continues the process once it has another."""
    sys.modules["__main__"] = sys.modules["trimton_probe_main"]
    linecache.clearcache()
    gc.collect()
    if not (_context_is_sound() if last.real else _compiler_is_sound(journal)):
        os._exit(0)
    os.kill(os.getpid(), signal.SIGSTOP)
    return Request(**journal.request.get())


def _context_is_sound() -> bool:
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except RuntimeError:  # a fault has poisoned it
        return False
    return True


def _compiler_is_sound(journal: Journal) -> bool:
    """Past the frontend, an exception may be a crash that Triton has caught."""
    return all((each.get("step") or {}).get("stage") == "frontend" for each in journal.incidents.values())
