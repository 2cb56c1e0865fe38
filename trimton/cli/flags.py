"""The flags that several commands share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from trimton.bisect.commits.git import repository_at
from trimton.intake.limits import read_file
from trimton.intake.text import decode
from trimton.model.options import Options
from trimton.toolchains.named import is_build_name, named_builds


class Seconds(click.FloatRange):
    name = "seconds"

    def __init__(self) -> None:
        super().__init__(min=0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = super().convert(value, param, ctx)
        if not math.isfinite(seconds):
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


def chosen_builds(triton: str | None, also: Sequence[str] = ()) -> tuple[str | None, tuple[str, ...]]:
    """The version for a case's hints, and the builds for its options: a case itself never holds a path."""
    if not (triton and is_build_name(triton)):
        return triton, tuple(also)
    return named_builds(names := (triton, *also)).newest[triton], names


def _read_environment(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> str:
    return decode(path.name, read_file(path)) if path else ""


REPOSITORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)

triton = click.option(
    "--triton", metavar="VERSION", help="The Triton release. Default: the report's, else this machine's."
)
build = click.option(
    "--triton",
    metavar="BUILD",
    help="A release, a wheel, an installed folder or checkout, or nightly. Default: the report's, else this machine's.",
)
also = click.option(
    "--also", metavar="BUILD", multiple=True, help="A build, or a folder of wheels, to bisect too. Repeatable."
)
triton_repo = click.option(
    "--triton-repo",
    type=REPOSITORY,
    callback=lambda _context, _parameter, path: path and repository_at(path),
    help="A clone of Triton to take suspect commits from. Default: GitHub's API.",
)
triton_opt = click.option(
    "--triton-opt",
    type=click.Path(exists=True, dir_okay=False, executable=True, resolve_path=True, path_type=Path),
    help="The triton-opt of a source build, to replay the reproducer with.",
)
gpu = click.option("--gpu", metavar="NAME", help="A target such as sm_90 or gfx942, or a card's name.")
environment = click.option(
    "--env",
    "environment",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_read_environment,
    help="Text that describes the environment, such as the output of collect_env or pip freeze.",
)
requirements = click.option(
    "--require", "requirements", metavar="SPEC", multiple=True, help="A package that the script imports. Repeatable."
)
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="trimton-out",
    show_default=True,
    help="The folder for the result.",
)
budget = click.option("--budget", type=Seconds(), default=Options.budget, show_default=True, help="Time to spend.")
mlir = click.option("--no-mlir", "mlir", flag_value=False, default=True, help="Save the MLIR without reducing it.")
bisect = click.option("--no-bisect", "bisect", flag_value=False, default=True, help="Skip bisection and workarounds.")
pick = click.option(
    "--pick", type=click.IntRange(min=1), default=1, help="Which of several distinct failures to minimize."
)
hang_after = click.option(
    "--hang-after",
    "hang_seconds",
    type=Seconds(),
    default=Options.hang_seconds,
    show_default=True,
    help="Processor time in one compiler step that counts as a hang.",
)
allow_write = click.option(
    "--allow-write",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    metavar="PATH",
    multiple=True,
    help="A file or folder that your own, unedited code may really change. Repeatable.",
)
unconfined = click.option("--unconfined", is_flag=True, help="Run without the sandbox, where Linux offers none.")
show_output = click.option("--show-output", is_flag=True, help="Print what a command prints, with secrets masked.")
