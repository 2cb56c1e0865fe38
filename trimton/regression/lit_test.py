"""A reproducer as a lit test, in the style of Triton's `test/` folder."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trimton.reduce.mlir.text import split_outside_brackets

_FUNCTION = re.compile(  # in the usual form, or the generic one
    r"^( *)(?:(?:tt|llvm)\.func (?!private|internal)[^@\n]*@([\w$.]+)\(.*\{$"
    r'|"(?:tt|llvm)\.func".*sym_name = "([\w$.]+)")',
    re.MULTILINE,
)
_ATTRIBUTES = re.compile(r"^( *(?:module|tt\.func|llvm\.func)\b.*?) attributes \{(.*)\} \{$", re.MULTILINE)
_PASS = re.compile(r"([\w-]+)(?:\{(.*)\})?", re.DOTALL)
# lit and FileCheck act on these anywhere in a line, and `triton-opt` splits at the last.
_DIRECTIVE = re.compile(r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE|CHECK[\w{}-]{0,30}):|END\.|// -(?=--)")
_STRING_OR_REST = re.compile(r'"(?:\\.|[^"\\\n])*+"|[^"]+')


@dataclass(frozen=True)
class LitTest:
    module: str
    passes: Sequence[str]
    switches: Mapping[str, str]
    title: str  # it names the release and the target, which `trimton replay` reads back

    def __str__(self) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.switches.items()]
        command = [*["env"] * bool(settings), *settings, "triton-opt %s -split-input-file", *_flags(self.passes)]
        module = _FUNCTION.sub(lambda f: f"{f[1]}// CHECK-LABEL: @{f[2] or f[3]}\n{f[0]}", _inert(self.module), count=1)
        run, title = (" ".join(line.split()) for line in (" ".join(command), self.title))
        return f"// RUN: {run} | FileCheck %s\n\n// {_spaced(title)}\n{module.strip()}\n"

    @property
    def has_label(self) -> bool:
        """FileCheck refuses a file without one."""
        return bool(_FUNCTION.search(self.module))

    @property
    def attributes(self) -> list[str]:
        """The names of those of the module and its functions. The reducer has seen to the operations' own."""
        return list(dict.fromkeys(_name(each) for found in _ATTRIBUTES.finditer(self.module) for each in _items(found)))

    def trimmed(self, fails: Callable[["LitTest"], bool], passes: Callable[["LitTest"], bool]) -> "LitTest":
        """Passes rely on attributes that no verifier asks for, so one goes only if a fixed build `passes` without."""
        if not (self.attributes and passes(self)):
            return self
        # That build is slow to ask, so it is asked of each attribute only if it objects to the whole.
        for holds in (fails, lambda each: fails(each) and passes(each)):
            least = self
            for attribute in self.attributes:
                least = smaller if holds(smaller := least.without(attribute)) else least
            if least is self or passes(least):
                return least
        return self

    def without(self, attribute: str) -> "LitTest":
        def rewrite(found: re.Match[str]) -> str:
            kept = ", ".join(each for each in _items(found) if _name(each) != attribute)
            return f"{found[1]} attributes {{{kept}}} {{" if kept else f"{found[1]} {{"

        return replace(self, module=_ATTRIBUTES.sub(rewrite, self.module))


def _inert(module: str) -> str:
    """The same module, in which no string or name of the user's is a command to whoever runs the test."""
    return _STRING_OR_REST.sub(lambda piece: (_escaped if piece[0][0] == '"' else _spaced)(piece[0]), module)


def _escaped(string: str) -> str:
    return _DIRECTIVE.sub(lambda found: f"{found[0][:-1]}\\{ord(found[0][-1]):02X}", string)


def _spaced(text: str) -> str:
    return _DIRECTIVE.sub(lambda found: f"{found[1]} :" if found[1] else found[0], text)


def _items(found: re.Match[str]) -> list[str]:
    return split_outside_brackets(found[2], ",")


def _name(attribute: str) -> str:
    return attribute.partition("=")[0].strip()


def _flags(passes: Sequence[str]) -> Iterator[str]:
    """A flag for each pass, unless one is nested in an operation: only a pipeline can say that."""
    if not all(map(_PASS.fullmatch, passes)):
        yield "--pass-pipeline=" + shlex.quote(f"builtin.module({', '.join(passes)})")
        return
    for found in filter(None, map(_PASS.fullmatch, passes)):
        options = " ".join((found[2] or "").split())
        yield f"--{found[1]}={shlex.quote(options)}" if options else f"--{found[1]}"
