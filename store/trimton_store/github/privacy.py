"""Takes local paths and user names out of text that is about to be public."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from trimton.intake.python import COMMENT_OR_STRING

_PART = r"[\w.+@~=-]{1,255}+"
_SLASH = r"(?:/|\\{1,2}+)"
# A folder's name may hold spaces, which shows where the path goes on after them.
_NEXT = rf"{_SLASH}(?:{_PART}(?: [A-Z]\w{{0,40}}+){{1,2}}(?={_SLASH}\w)|{_PART})"
_HOMES = r"(?:(?:/mnt/[a-z]|/usr/local/google|/usr|/var)?/(?:home\d?|Users)|(?<!\w)[A-Za-z]:(?:/|\\{1,2})Users)"
_HOME = re.compile(rf"{_HOMES}(?P<name>{_NEXT})")
_PATH = re.compile(
    rf"(?P<url>\bhttps?://[^\s'\"]*+)|(?:file://)?"
    rf"(?:(?:(?<![\w.~/)\]}}<*])|(?<=\\n|-I|-L)|(?<=file://))(?:~{_PART}|~|(?:[A-Za-z]:{_SLASH}|/){_PART})|{_HOMES})(?:{_NEXT})++"
)
_SYSTEM = re.compile(r"/(?:bin|dev|etc|lib|lib64|proc|sys|usr(?!/home|/local/google)|opt/(?:rocm|cuda|nvidia)[^/]*)/")
# From these on, a path names a file of a package, or of Triton's or LLVM's source.
_PUBLIC_TAIL = re.compile(
    r"(?<=-packages/).+|(?<=/)(?:third_party/(?:nvidia|amd|proton)/|(?:mlir|llvm)/(?:lib|include)/|python/(?:src|triton)/"
    r"|include/(?:triton|mlir|llvm)/|lib/(?:Analysis|Conversion|Dialect|Target|Tools)/).+"
)
_ELSEWHERE = re.compile(r"(?:torchinductor_|pytest-of-|\bUSER(?:NAME)?=)([\w.-]{1,64})")
_PROMPT = re.compile(r"(?<![\w.-])([\w.-]{1,64}+)@[\w.-]{1,64}+(?=:[~/]| ~)")
_LITERAL = re.compile(COMMENT_OR_STRING)
# Accounts that name nobody, and whose names mean something else in a report.
_IMPERSONAL = frozenset(
    {"admin", "amd", "build", "cpu", "cuda", "data", "dev", "gpu", "llvm", "nvidia", "python", "pytorch", "rocm"}
    | {"root", "runner", "test", "torch", "triton", "trimton", "ubuntu", "user"}
)
ANONYMOUS = "user"


@dataclass(frozen=True)
class Redactor:
    names: frozenset[str]

    @classmethod
    def learning_from(cls, texts: Iterable[str]) -> "Redactor":
        names: set[str] = set()
        for text in texts:
            names.update(home["name"].lstrip("/\\") for home in _HOME.finditer(text))
            names.update(_ELSEWHERE.findall(text), _PROMPT.findall(text))
        personal = (name for name in names if len(name) > 2 and name[0].isalpha() and name.lower() not in _IMPERSONAL)
        return cls(frozenset(sorted(personal)[:100]))

    def prose(self, text: str) -> str:
        text = _PATH.sub(_shortened, _PROMPT.sub(f"{ANONYMOUS}@host", text))
        if not self.names:
            return text
        names = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        return re.sub(rf"(?<![^\W_])(?<!\btt\.)(?<!\btl\.)(?:{names})(?![^\W_])", ANONYMOUS, text)

    def script(self, source: str) -> str:
        """Only comments and strings change. A word that the code uses stays, since a string may refer to it."""
        careful = self.sparing(source)
        return _LITERAL.sub(lambda literal: careful.prose(literal[0]), source)

    def sparing(self, source: str) -> "Redactor":
        """Without the words that this code uses: an error about `tl.max` is not about Max."""
        return Redactor(self.names - set(re.findall(r"[^\W_]+", _LITERAL.sub(" ", source))))


def _shortened(match: re.Match[str]) -> str:
    """A path becomes a relative one, the same wherever it stands, so a script still finds what it wrote."""
    whole = match[0].removeprefix("file://")
    is_posix = whole.startswith(("/", "~"))
    path, escape, rest = whole.partition("\\") if is_posix else (re.sub(_SLASH, "/", whole), "", "")
    if match["url"] or _SYSTEM.match(path) or "/" not in path:
        short = match[0].partition("\\")[0] if is_posix else match[0]
    elif tail := _PUBLIC_TAIL.search(path):
        short = tail[0]
    else:
        short = "." if _HOME.fullmatch(path) else path.rpartition("/")[2]
    return short + escape + _PATH.sub(_shortened, rest)
