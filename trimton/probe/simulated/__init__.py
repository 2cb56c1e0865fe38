"""A GPU that is not there: kernels go through the real compiler and are never executed."""

from __future__ import annotations

import functools
from typing import Any

import torch
import triton.testing

from ..card import card
from ..journal import Journal
from ..patching import around
from . import autocast, cuda_api, driver, inductor, legacy_types, placement, reach, timing
from .contents import contents


def plug_in(target: dict[str, Any], journal: Journal) -> None:
    card.become(target)
    contents.start(journal)
    cuda_api.set_versions()
    _install()


@functools.cache
def _install() -> None:
    for part in (cuda_api, autocast, legacy_types, placement, driver, timing, inductor, reach):
        part.install()
    around(torch.testing, "assert_close", contents.compare)
    around(triton.testing, "assert_close", contents.compare)
