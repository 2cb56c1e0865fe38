"""Cuts a failing Triton script down to the smallest kernel that fails the same way."""

from trimton.intake import read_case
from trimton.model.case import Hints
from trimton.model.errors import BadInput, CannotRun, TrimtonError
from trimton.model.options import Options
from trimton.model.result import Result
from trimton.pipeline import minimize
from trimton.report.files import output_files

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
