"""What ran, where that is not what the report named."""

from trimton.model.evidence import Evidence
from trimton.model.records import FirstRun
from trimton.runner.other_torch import OtherTorch


def triton_that_ran(evidence: Evidence, label: str | None) -> str:
    build = evidence.case.environment.build
    return f"Triton {label} (standing in for {build})" if build and build != label else f"Triton {label}"


def assumptions_of(evidence: Evidence) -> tuple[str, ...]:
    torch = (
        f"The script ran with torch {each.used}, and not with the report's {each.reported}."
        for each in evidence.all(OtherTorch)
    )
    return (*_of_the_case(evidence), *torch)


def _of_the_case(evidence: Evidence) -> tuple[str, ...]:
    """A script that chooses its own target overrules all that was assumed about the GPU."""
    environment = evidence.case.environment
    first = next((each for each in evidence.all(FirstRun) if not each.card), None)
    if not first or not environment.targets or first.trial.target in environment.targets:
        return environment.assumptions
    for target in environment.targets:
        environment = environment.revised(target.name)
    return (
        *environment.assumptions,
        f"The script itself compiles for {first.trial.target.name}, so that is the target.",
    )
