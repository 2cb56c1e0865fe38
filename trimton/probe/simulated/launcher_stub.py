"""Loaded by Triton 2 in place of the C launcher that it would build."""


def launch(*_args: object) -> None:
    pass
