"""Writes a failure as tests for Triton's own suites, and runs them."""
