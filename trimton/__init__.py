"""Cuts a failing Triton script down to the smallest kernel that fails the same way."""

from trimton.errors import BadInput, CannotRun, TrimtonError
from trimton.intake import read_case
from trimton.intake.case import Hints
from trimton.options import Options
from trimton.pipeline import minimize
from trimton.report.files import output_files
from trimton.report.result import Result

__all__ = [
    "BadInput",
    "CannotRun",
    "Hints",
    "Options",
    "Result",
    "TrimtonError",
    "minimize",
    "output_files",
    "read_case",
]
