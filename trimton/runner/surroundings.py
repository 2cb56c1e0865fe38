"""Fills in what a report leaves open from this machine, and says so."""

from collections.abc import Iterator
from dataclasses import replace

from trimton.intake.releases import named_release
from trimton.model.case import Case, Environment
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.runner.command.interpreter import own_release
from trimton.runner.machine import local_gpus
from trimton.runner.shell import Shell, read_shell
from trimton.toolchains.choice import choose_triton
from trimton.toolchains.named import NamedBuilds
from trimton.toolchains.releases import installed_release

USUAL_TARGET = TARGETS["sm_90"]


def settle(case: Case, options: Options, builds: NamedBuilds = NamedBuilds()) -> Environment:  # noqa: B008
    environment, command = choose_triton(case.environment, builds), case.command
    assumptions = [*environment.assumptions, *builds.problems]
    targets = environment.targets or tuple(gpu.target for gpu in local_gpus()[:1])
    if not targets:
        targets = (USUAL_TARGET,)
        assumptions.append(f"No GPU was named or found, so {USUAL_TARGET.name} was simulated.")
    if not environment.triton:
        own, installed = own_release(command[0], options) if command else None, installed_release()
        if own and own != installed:  # only a release can be had beside Trimton, so one stands in for a source build
            named = named_release(own)
            environment = choose_triton(replace(environment, triton=named.release, build=named.build), builds)
        owns = "the nearest to the command's own" if environment.build else "the command's own"
        choice = owns if own else "the installed one" if installed else "the newest"
        assumptions.append(f"No Triton release was named, so {choice} was used.")
    shell = read_shell(case.files, case.trusted)
    assumptions += _about(shell, case)
    switches = {**shell.switches, **environment.switches}
    return replace(environment, targets=targets, switches=switches, assumptions=tuple(assumptions))


def _about(shell: Shell, case: Case) -> Iterator[str]:
    for name, value in shell.switches.items():
        if name not in case.environment.switches:
            yield f"{name}={value} is set in this shell, and was applied."
    for name in shell.settings:
        value = f", to {shell.inherited[name]}" if name.endswith(("_PATH", "_PATHS", "_DIR")) else ""
        yield f"{name} is set in this shell{value}, and was applied. No delivered file sets it."
    if shell.private:
        yield f"Every run got {', '.join(shell.private)} from this shell, which the script names and no file sets."
    if shell.withheld:
        where = "only the command itself" if case.command else "no run"
        yield f"This shell sets {', '.join(shell.withheld)}, which {where} was given."
