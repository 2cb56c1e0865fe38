"""What the simulation can ignore while it only compiles, but not once values count."""

from __future__ import annotations

import functools
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..checks.places import CARRIERS
from ..patching import around
from ..simulated.contents import contents
from ..simulated.marks import mark_storage, storage_mark


def install(salt: int) -> None:
    """With a `salt` the random numbers are others, as a card's are, whatever the script's own seed."""
    around(torch.UntypedStorage, "data_ptr", _address_of_storage)
    if salt:
        around(torch, "manual_seed", lambda set_seed, seed: set_seed(int(seed) ^ salt))
    # The GPU draws from the host's generator.
    for module in (torch.cuda, torch.cuda.random):
        module.manual_seed = module.manual_seed_all = functools.partial(_seed_gpu, salt)
        module.set_rng_state = lambda new_state, device=None: torch.set_rng_state(new_state)
    for set_seed in (torch.manual_seed, random.seed, np.random.seed):  # so that another run meets the same fault
        set_seed(0)


def _seed_gpu(salt: int, seed: int) -> None:
    torch.default_generator.manual_seed(int(seed) ^ salt)


def _address_of_storage(address_of: Callable[..., int], storage: Any) -> int:
    """A kernel may be handed it, as it may a tensor's."""
    caller = str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0]
    address = address_of(storage)
    if caller not in (*CARRIERS, __name__.partition(".")[0]) and not storage_mark(storage, "host"):
        mark_storage(storage, "unknown", True)
        contents.exposed.add((address, address + storage.nbytes()))
    return address
