"""What bisection changes about a launch or the compiler, to see whether that matters."""

from dataclasses import dataclass, field
from enum import Enum, auto

DEFAULT = "default"  # the value of an option that is not given

Config = tuple[tuple[str, bool | int | float | None], ...]  # of an autotuner: what sets it apart from the others


class Role(Enum):
    OPTION = auto()
    BLOCK_SIZE = auto()
    PROBLEM = auto()  # changes what the kernel computes


@dataclass(frozen=True)
class Setting:
    name: str
    role: Role
    own: str
    value: str
    step: int  # how far it is from the launch's own


@dataclass(frozen=True)
class Configuration:
    kernel: str
    settings: tuple[Setting, ...]
    library_file: str = ""  # where a library defines the kernel: names such as `fwd_kernel` recur
    constants: Config = ()  # of the launch on which a library's block was shown harmless; no other gets it


@dataclass(frozen=True)
class OtherConfig:
    """Of the autotuner that made the launch."""

    config: Config


@dataclass(frozen=True)
class DroppedConfigs:
    kernel: str
    configs: tuple[Config, ...]
    library_file: str = ""
    kept: Config = field(default=(), compare=False)  # one that works


@dataclass(frozen=True)
class LeftOut:
    pass_name: str


class Measure(Enum):
    PASS_TO_DOT = auto()
    DROP_LOOP_HINT = auto()
    SET_SWITCH = auto()
    UNSET_SWITCH = auto()


@dataclass(frozen=True)
class Remedy:
    """It leaves what the kernel computes alone."""

    measure: Measure
    code: str

    @property
    def edits_kernel(self) -> bool:
        return self.measure in (Measure.PASS_TO_DOT, Measure.DROP_LOOP_HINT)


Part = Configuration | DroppedConfigs | Remedy


@dataclass(frozen=True)
class Together:
    """What the failing launch needs, and what the launches after it do."""

    parts: tuple[Part, ...]


Fix = Part | Together
Change = Fix | OtherConfig | LeftOut


def parts_of(fix: Fix) -> tuple[Part, ...]:
    return fix.parts if isinstance(fix, Together) else (fix,)


def is_workaround(role: Role, keeps_blocks: bool) -> bool:
    """A block that changes under a fixed grid skips work, which would hide a failure at run time."""
    return role is Role.OPTION or (role is Role.BLOCK_SIZE and not keeps_blocks)
