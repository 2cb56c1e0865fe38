"""The tests that are written for Triton's own suites."""

from dataclasses import dataclass

LIT_TEST = "test.mlir"
REGRESSION_TEST = "test_regression.py"


@dataclass(frozen=True)
class WrittenTest:
    """As a record, what is known without a run. In a result, with what its runs showed."""

    name: str
    checks_output: bool = False  # against the interpreter's values, or by the script's own check
    only_compiles: bool = False  # its launch is not known to be in bounds, so it makes none
    fails_on: str | None = None  # a release and a target, such as "3.6.0 sm_90"
    passes_on: str | None = None
    observations: tuple[int, ...] = ()
