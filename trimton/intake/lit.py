"""A lit test as the reproducers that `triton-opt` would run: one for each RUN line and each part of the file."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from trimton.intake.reproducers import has_module, with_pipeline
from trimton.intake.switches import ALLOWED
from trimton.model.errors import BadInput

_RUN = re.compile(r"^[ \t]*+//[ \t]*+RUN:(.*+)\n?", re.MULTILINE)
_SPLIT = re.compile(r"^[ \t]*+// -----[ \t]*+\n", re.MULTILINE)
_EXPECTS_ERROR = re.compile(r"// *+expected-error")
_SETTING = re.compile(r"\w+=.*")
# The tool's own flags. Any other is a pass.
_FLAG = re.compile(
    r"(?:mlir|verify|debug|dump|log|emit|profile-actions)(?:-[\w-]+)?|o|split-input-file|allow-unregistered-dialect"
    r"|no-implicit-module|output-split-marker|run-reproducer"
)
_SEPARATORS = ("|", ";", "&&", "||")
_TAKES_VALUE = ("o", "p", "pass-pipeline", "debug-only")


@dataclass(frozen=True)
class Test:
    reproducer: str
    pipeline: str
    place: str  # in words
    switches: dict[str, str]
    expects_error: bool


@dataclass
class _Command:
    line: int
    passes: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    settings: dict[str, str] = field(default_factory=dict)
    must_fail: bool = False


def is_lit_test(text: str) -> bool:
    """A reproducer's own pipeline wins over a RUN line."""
    return bool(_RUN.search(text)) and has_module(text) and "mlir_reproducer" not in text


def lit_tests(name: str, text: str) -> Iterator[Test]:
    commands = (_command(name, line, words) for line, words in _run_lines(text))
    has_passes = False
    for command in (each for each in commands if each.passes):
        has_passes, pipeline, line = True, ", ".join(command.passes), 1
        pieces = _SPLIT.split(text) if "split-input-file" in command.flags else [text]
        for piece in pieces:
            if has_module(piece):
                part = f"the part that starts at line {line}, with " if len(pieces) > 1 else ""
                yield Test(
                    with_pipeline(_RUN.sub("//\n", piece), pipeline),
                    pipeline,
                    f"{part}the passes of the RUN line at line {command.line}",
                    command.settings,
                    command.must_fail or ("verify-diagnostics" in command.flags and bool(_EXPECTS_ERROR.search(piece))),
                )
            line += piece.count("\n") + 1
    if not has_passes:
        raise BadInput(
            f"No RUN line of {name} has `triton-opt %s` run a pass: "
            "add one, or remove them to send the module through the rest of the compiler."
        )


def without_run_lines(text: str) -> str:
    return _RUN.sub("//\n", text)


def is_applied(name: str, value: str) -> bool:
    return name in ALLOWED and bool(re.fullmatch(r"[\w,-]*", value))


def unapplied_settings(text: str) -> list[str]:
    names = (name for _, line in _run_lines(text) for name in re.findall(r"(?<!\S)([A-Z][A-Z\d_]{2,80}+)=", line))
    return [name for name in dict.fromkeys(names) if name not in ALLOWED]


def _run_lines(text: str) -> Iterator[tuple[int, str]]:
    first, words = 0, list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        if found := _RUN.match(line):
            first = first if words else number
            words.append(found[1].rstrip().removesuffix("\\"))
            if not line.rstrip().endswith("\\"):
                yield first, " ".join(words)
                words = []
    if words:
        yield first, " ".join(words)


def _command(name: str, line: int, text: str) -> _Command:
    """The `triton-opt` that reads the file, and those that it is piped into."""
    lexer, command = shlex.shlex(text, posix=True, punctuation_chars="|;"), _Command(line)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        stages = [list(words) for is_pipe, words in groupby(lexer, lambda word: word in _SEPARATORS) if not is_pipe]
    except ValueError:
        raise BadInput(f"The RUN line at line {line} of {name} has a quote that is not closed.") from None
    if stages and "%s" in stages[0]:
        for words in takewhile(lambda stage: any(word.endswith("triton-opt") for word in stage), stages):
            _add(words, command)
    return command


def _add(words: list[str], command: _Command) -> None:
    before = list(takewhile(lambda word: not word.endswith("triton-opt"), words))
    settings = (word.split("=", 1) for word in before if _SETTING.fullmatch(word))
    command.settings |= {name: value for name, value in settings if is_applied(name, value)}
    command.must_fail |= "not" in before and "--crash" not in before
    arguments = iter(words[len(before) + 1 :])
    for argument in arguments:
        name, sign, value = argument.lstrip("-").partition("=")
        if not argument.startswith("-") or not name:
            continue
        if name in _TAKES_VALUE and not sign:
            value = next(arguments, "")
        if name in ("p", "pass-pipeline"):
            command.passes.append(value)
        elif _FLAG.fullmatch(name):
            command.flags.add(name)
        else:
            command.passes.append(f"{name}{{{value}}}" if value else name)
