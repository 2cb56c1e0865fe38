"""The release, targets, packages and switches that a case runs with."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from typing import TypeVar

from trimton.intake.comments import statements
from trimton.intake.gpus import find_targets, left_out_of, named_targets
from trimton.intake.machines import find_machine
from trimton.intake.releases import Choice, find_release, find_torch, named_release
from trimton.intake.requirements import distributions_of, find_requirements, named_requirements
from trimton.intake.switches import find_switches
from trimton.intake.text import tidy
from trimton.intake.unpublished import find_unpublished
from trimton.model.case import Environment, Hints
from trimton.model.errors import BadInput
from trimton.model.targets import Target, target_named

T = TypeVar("T")

# A huge text is a log, which describes its machine at its start or its end.
_END_CHARACTERS = 250_000
# Issue forms put a label on one line and its value on the next.
_LONE_LABEL = re.compile(
    r"^[#* ]{0,9}(triton|gpus?|hardware)(?: version| model| type)?[*: ]{0,9}\n[\s`*-]{0,9}(?![^\n]{0,30}: )",
    re.IGNORECASE | re.MULTILINE,
)


class UnclearEnvironment(BadInput):
    """The text names a release or a GPU that cannot be used."""

    understood = Environment()


def read_environment(
    hints: Hints, report_text: str = "", imports: Iterable[str] = (), comments: str = "", compiles_for: str = ""
) -> Environment:
    """Flags win over `hints.environment`, which wins over the report and the `comments` that open its script.

    `imports` are the script's outside modules, and `compiles_for` is the target in its call of `triton.compile`.
    """
    given, report, stated = map(_prepared, (hints.environment, report_text, statements(_ends(comments))))
    sources, texts = [(given, ""), (report, stated)], [given, f"{tidy(_ends(comments))}\n{report}"]
    problems: list[str] = []
    triton = named_release(hints.triton) if hints.triton else _first(find_release, sources, problems) or Choice(None)
    gpus = (named_targets(hints.gpu), list(left_out_of(hints.gpu))) if hints.gpu else _own_target(compiles_for)
    targets, about_targets = gpus or _first(_targets, sources, problems) or ((), [])
    named = named_requirements(hints.requirements)
    unpublished = find_unpublished("\n".join(texts))
    listed = find_requirements(imports, "\n".join(texts), named)
    found = {module: spec for module, spec in listed.items() if unpublished.isdisjoint(distributions_of(module))}
    switches = find_switches(texts[1]) | find_switches(texts[0])
    assumptions = (
        *triton.assumptions,
        *about_targets,
        *(
            f"The text shows {module} as a local install, so it is not fetched."
            for module in listed
            if module not in found
        ),
        *(f"{name}={value} was read from the text, and is applied." for name, value in switches.items()),
    )
    packages = (*named, *found.values())
    environment = Environment(
        triton.release,
        targets,
        packages,
        switches,
        assumptions,
        found,
        unpublished,
        triton.build,
        triton.torch,
        _first(find_torch, sources, problems),
        find_machine(given, report, stated),
    )
    if problems:
        error = UnclearEnvironment(" ".join(problems))
        error.understood = environment
        raise error
    return environment


def _prepared(text: str) -> str:
    return _LONE_LABEL.sub(r"\1: ", tidy(_ends(text)))


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _END_CHARACTERS else f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"


def _first(find: Callable[[str, str], T | None], sources: Sequence[tuple[str, str]], problems: list[str]) -> T | None:
    try:
        return next(filter(None, starmap(find, sources)), None)
    except BadInput as error:
        problems.append(str(error))
        return None


def _own_target(name: str) -> tuple[tuple[Target, ...], list[str]] | None:
    if not (target := target_named(name)):
        return None
    return (target,), [f"The target {name} was read from the script, which passes it to `triton.compile`."]


def _targets(text: str, comments: str) -> tuple[tuple[Target, ...], list[str]] | None:
    mentions = find_targets(text, comments)
    if not mentions:
        return None
    (first, words), *others = ((mention.value.name, mention.words) for mention in mentions)
    assumptions = [
        f'The target {first} was read from "{words}" in the text.',
        *(f'{other}, read from "{words}", is tried if {first} does not fail.' for other, words in others),
    ]
    return tuple(mention.value for mention in mentions), assumptions
