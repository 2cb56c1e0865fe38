"""Probes that a process starts before it knows its one job. None has run a trial, or has any requirement."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from trimton.model.errors import TrimtonError
from trimton.model.options import Options
from trimton.model.targets import TARGETS, Target
from trimton.model.toolchain import Toolchain
from trimton.runner.confinement.trust import STRANGER, Trust
from trimton.runner.probe import Probe
from trimton.toolchains.provision import provide
from trimton.toolchains.releases import cached_releases, installed_release


@dataclass(frozen=True)
class _Recipe:
    """All that goes into starting a probe. A spare stands in only for its equal, so it has the same walls."""

    toolchain: Toolchain
    options: Options
    is_users_own: bool
    warm: Target | None
    replays: bool = False
    real: bool = False


_spares: dict[_Recipe, Probe] = {}


def warm_up_target(target: Target) -> Target:
    """One that every release knows: on a target too new for it, any kernel may abort the server."""
    return TARGETS["gfx942" if target.is_amd else "sm_80"]


def start_probe(
    toolchain: Toolchain, options: Options, trust: Trust, warm: Target | None, replays: bool, real: bool
) -> Probe:
    spare = _spares.pop(_Recipe(toolchain, _at_start(options), trust.is_users_own, warm, replays, real), None)
    if warm:  # now the job's toolchain is known
        _close([recipe for recipe in _spares if recipe.warm or recipe.toolchain != toolchain])
    if spare and spare.hand_over(options, trust):
        return spare
    if spare:
        spare.close()
    return Probe(toolchain, options, trust, warm, replays, real)


@contextmanager
def keeping_spares(settings: Sequence[tuple[str, Target]], options: Options) -> Iterator[None]:
    """A warm one for each release and target, and for the first also one with only torch, as a confirmation takes."""
    present, no_fetch = (installed_release(), *cached_releases()), threading.Event()
    no_fetch.set()
    with ExitStack() as held:
        held.callback(lambda: _close(list(_spares)))
        for release, target in (each for each in settings if each[0] in present):
            with suppress(TrimtonError, OSError):  # the job that needs it will meet the same, and say so
                STRANGER.check(options)
                toolchain = held.enter_context(provide(release, stop=no_fetch))
                for warm in (warm_up_target(target), *([] if _spares else [None])):
                    if (recipe := _Recipe(toolchain, _at_start(options), False, warm)) not in _spares:
                        _spares[recipe] = Probe(toolchain, options, STRANGER, warm)
        yield


def _at_start(options: Options) -> Options:
    """Without what an upload chooses, none of which a probe is told when it starts."""
    return replace(options, budget=0, mlir=True, bisect=True)


def _close(recipes: Sequence[_Recipe]) -> None:
    for recipe in recipes:
        _spares.pop(recipe).close()
