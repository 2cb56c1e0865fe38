"""From a `/minimize` command to a submission, or to the one question that stands in its way."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from trimton.intake.environment import UnclearEnvironment, read_environment
from trimton.intake.gpus import find_targets, named_targets
from trimton.intake.issue import find_script
from trimton.intake.releases import named_release
from trimton.intake.reports import NoScript
from trimton.model.case import Case, Environment, Form, Hints
from trimton.model.errors import BadInput
from trimton.report.markup import Code, Fence, Part, Prose, element
from trimton.toolchains.releases import check_release
from trimton_store.github.issues import Issue
from trimton_store.submissions import Submission
from trimton_worker.github.reading import read_bounded
from trimton_worker.github.sources import Source, Sources

WHICH_SCRIPT = (
    "Which script fails? Paste its text in a `python` code block, with its imports and the kernel's launch, in the"
    " issue's description or in a comment, and comment {command} again."
)
WHICH_RELEASE = "Which Triton release does this fail on? Answer with a comment such as {command}."
WHICH_GPU = "Which GPU does this fail on? Answer with a comment such as {command}."
WHICH_MACHINE = "Which Triton release and GPU does this fail on? Answer with a comment such as {command}."
WITH_SCRIPT = "Give the script, or its link, with it again."
ONE_RELEASE = "Name one release, by its number. Bisection tries the others."
EXAMPLE = Hints(triton="3.6.0", gpu="H100")

# A release has a dot. A second number is a GPU's compute capability.
_RELEASE = re.compile(r"(?<![^\s,])(?:triton[ =]*)?v?\d+\.\d[^\s,]*", re.IGNORECASE)
_SECOND_RELEASE = re.compile(r"\bv?\d+\.\d+\.\d+")
_UNNUMBERED = re.compile(r"\b(?:main|master|nightly|latest|newest)\b", re.IGNORECASE)
# Links, mentions and references have digits, and name no machine.
_LINK = re.compile(r"(?:\[[^\[\]]{0,300}\])?[(<]?https?://\S*", re.IGNORECASE)
_ASIDE = re.compile(r"(?<!\S)\(?(?:@|[\w./-]*+#\d)\S*")
_USES_GPU = re.compile(rb"""\bjit\b|compile|device *=|\.(?:cuda|to)\(|["']cuda""")
_FLAG = re.compile(r"--(?:triton|gpu)\b=?")


class Question(Exception):
    def __init__(self, template: str, hints: Hints, cause: BadInput | None = None) -> None:
        self.is_about_script = template == WHICH_SCRIPT
        before, _, after = template.partition(" {command}")
        command = Code(f"/minimize {hints.triton or ''} {hints.gpu or ''}")
        self.blocks: list[Part] = [element("p", Prose(before), " ", command, after)]
        self.blocks += [Fence(str(cause)[:1000], "text")] if cause else []


def asked_before() -> Part:
    """It is never edited, so it must hold both before and after the report is posted."""
    return element(
        "p",
        "The script, the release and the GPU are those of an earlier ",
        Code("/minimize"),
        ", so no new job was started. That job reports here, in a comment of its own. For another, change the issue,"
        " or name another release or GPU.",
    )


def submission_for(issue: str, sources: Sources) -> tuple[Submission, Case]:
    """Raises Question. The worker's own Triton and GPU are no default, since they say nothing of the reporter's."""
    try:
        return _submission(issue, sources, _hints(sources.command.arguments))
    except Question as question:
        if not question.is_about_script and _brings_script(sources):
            question.blocks.append(element("p", WITH_SCRIPT))
        raise


def _brings_script(sources: Sources) -> bool:
    return _has_script(sources.command.remarks) or sources.named() is not None


def _submission(issue: str, sources: Sources, hints: Hints) -> tuple[Submission, Case]:
    """The first source with a script decides. What stood in the way of the others matters only if there is none."""
    last_resort = None
    for submission, is_chosen in _candidates(issue, sources, hints):
        try:
            case = read_bounded(submission)
        except UnclearEnvironment as error:
            raise _about_machine(error.understood, hints, error) from None
        except NoScript:
            continue
        except BadInput as error:
            sources.obstacles.append(str(error))
            if is_chosen:
                break
            continue
        if case.form == Form.TRACEBACK:
            continue
        if is_chosen or _may_reach_a_kernel(case):
            return submission, _complete(case, hints)
        last_resort = last_resort or (submission, case)
    if last_resort and not sources.obstacles:
        return last_resort[0], _complete(last_resort[1], hints)
    raise Question(WHICH_SCRIPT, hints, BadInput("\n".join(sources.obstacles)) if sources.obstacles else None)


def _may_reach_a_kernel(case: Case) -> bool:
    """Issues also show code that only prints a version or sets a switch."""
    return case.form == Form.MLIR or any(_USES_GPU.search(content) for content in case.files.values())


def _candidates(issue: str, sources: Sources, hints: Hints) -> Iterator[tuple[Submission, bool]]:
    """Each with whether the commenter chose it, so that no other may take its place."""
    command, name = sources.command, f"issue-{Issue.at(issue).number}.md"
    description = f"{command.body}\n\n# {command.title}\n"  # a heading to Markdown, and a comment to Python
    remarks = _if_telling(command.remarks)

    def submission(name: str, content: bytes, *machine: str) -> Submission:
        environment = "\n\n".join(filter(None, machine))
        return Submission(name, content, replace(hints, environment=environment), issue)

    def fetched(found: Iterable[Source]) -> Iterator[tuple[Submission, bool]]:
        for source in found:
            around = "" if source.around in (command.body, command.remarks) else source.around
            yield submission(source.name, source.content, remarks, around, description), False

    if (named := sources.named()) is not None:
        yield from fetched(named)
        return
    if _has_script(command.remarks):
        yield submission(name, command.remarks.encode(errors="replace"), description), True
    obstacles = len(sources.obstacles)
    yield from fetched(sources.linked_from(command.remarks))
    if len(sources.obstacles) > obstacles:
        return
    yield submission(name, description.encode(errors="replace"), remarks), False
    yield from fetched(sources.linked_from(command.body))
    yield from fetched(sources.in_comments())


def _has_script(remarks: str) -> bool:
    try:
        return bool(find_script("the comment", remarks))
    except BadInput:
        return True


def _if_telling(remarks: str) -> str:
    """A "Thanks!" below the command must not make it another job, with another comment."""
    try:
        may_name_a_package = any(map(str.isdigit, remarks))
        return remarks if may_name_a_package or read_environment(Hints(environment=remarks)) != Environment() else ""
    except BadInput:
        return remarks


def _hints(arguments: str) -> Hints:
    arguments = _LINK.sub(" ", arguments)
    words = _FLAG.sub(" ", arguments if "--gpu" in arguments else _ASIDE.sub(" ", arguments)).replace("`", " ")
    release = _RELEASE.search(words)
    rest = _RELEASE.sub("", words, 1).strip(" \t,.")
    if (unusable := _SECOND_RELEASE if release else _UNNUMBERED).search(rest):
        gpu = unusable.sub("", rest).strip(" \t,.")
        raise Question(WHICH_RELEASE, Hints(EXAMPLE.triton, gpu if _may_name_gpu(gpu) else None), BadInput(ONE_RELEASE))
    hints = Hints(release and release[0], rest if rest and ("--gpu" in arguments or _may_name_gpu(rest)) else None)
    try:
        named = named_release(hints.triton) if hints.triton else None
        hints = replace(hints, triton=(named.build or named.release) if named else None)
    except BadInput as error:
        raise Question(WHICH_RELEASE, replace(hints, triton=EXAMPLE.triton), error) from None
    try:
        if hints.gpu:
            named_targets(hints.gpu)
    except BadInput as error:
        raise Question(WHICH_GPU, replace(hints, gpu=EXAMPLE.gpu), error) from None
    return hints


def _may_name_gpu(words: str) -> bool:
    """A "please" names none. A word with a digit in it may be a mistyped card, which is asked about."""
    try:
        return any(map(str.isdigit, words)) or bool(find_targets(f"GPU: {words}"))
    except BadInput:
        return True


def _complete(case: Case, hints: Hints) -> Case:
    if not case.environment.triton or not case.environment.targets:
        raise _about_machine(case.environment, hints)
    try:
        if not case.environment.build:  # its release may be still to come
            check_release(case.environment.triton)
    except BadInput as error:
        raise Question(WHICH_RELEASE, replace(hints, triton=EXAMPLE.triton), error) from None
    return case


def _about_machine(known: Environment, hints: Hints, cause: BadInput | None = None) -> Question:
    if known.triton:
        return Question(WHICH_GPU, replace(hints, gpu=EXAMPLE.gpu), cause)
    if known.targets:
        return Question(WHICH_RELEASE, replace(hints, triton=EXAMPLE.triton), cause)
    return Question(WHICH_MACHINE, EXAMPLE, cause)
