"""A GPU that is not there: kernels go through the real compiler and are never executed."""

from __future__ import annotations

import functools
from typing import Any

from ..card import card
from ..journal import Journal
from . import checks, cuda_api, driver, placement
from .contents import contents


def plug_in(target: dict[str, Any], journal: Journal) -> None:
    card.become(target)
    contents.start(journal)
    cuda_api.set_versions()
    _install()


@functools.cache
def _install() -> None:
    cuda_api.install()
    placement.install()
    checks.install()
    driver.install()
