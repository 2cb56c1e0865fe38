"""Turns whatever a reporter has into a Case. It never runs or imports their code, and needs no network."""

from trimton.intake.environment import read_environment
from trimton.intake.reading import read_case, read_command, read_text, read_upload

__all__ = ["read_case", "read_command", "read_environment", "read_text", "read_upload"]
