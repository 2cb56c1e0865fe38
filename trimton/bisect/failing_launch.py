"""A launch whose parameters are varied: the one that was diagnosed, or one that fails once that is mended."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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
    # By a library's block and a size for it: whether the interpreter found that the kernel writes the same.
    harmless: dict[tuple[str, str], bool] = field(default_factory=dict, compare=False)

    @property
    def kernel(self) -> str:
        """As its user knows it."""
        return self.origin.kernel if self.origin else self.program.entry.name if self.program.entry else ""

    @property
    def library_file(self) -> str:
        return library_file(self.origin)


def is_in_library(origin: Origin | None) -> bool:
    return bool(origin and origin.library and not origin.generated)


def library_file(origin: Origin | None) -> str:
    return origin.source.file if origin and origin.source and is_in_library(origin) else ""


def is_out_of_reach(origin: Origin | None) -> bool:
    """Under `torch.compile` a library's kernel passes nothing that workaround.py could wrap."""
    return bool(origin and origin.copied and is_in_library(origin))


def is_generated(origin: Origin | None) -> bool:
    """Inductor writes it anew in each run, so no change to it lasts."""
    return bool(origin and origin.operations)
