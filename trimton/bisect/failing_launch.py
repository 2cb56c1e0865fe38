"""A launch whose parameters are varied: the one that was diagnosed, or one that fails once that is mended."""

from collections.abc import Sequence
from dataclasses import dataclass

from trimton.model.change import Config
from trimton.model.observation import Code
from trimton.probe.launches import Origin
from trimton.reduce.python.program import Program


@dataclass(frozen=True)
class FailingLaunch:
    program: Program
    origin: Origin | None
    configs: Sequence[Config] = ()  # of the autotuner that made it
    code: Code = Code.LAUNCH

    @property
    def kernel(self) -> str:
        """As its user knows it."""
        return self.origin.kernel if self.origin else self.program.entry.name if self.program.entry else ""


def is_in_library(origin: Origin | None) -> bool:
    return bool(origin and origin.library and not origin.generated)


def is_generated(origin: Origin | None) -> bool:
    """Inductor writes it anew in each run, so no change to it lasts."""
    return bool(origin and origin.operations)
