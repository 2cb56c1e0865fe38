"""Names a failure from what the compiler printed and how it ended."""

import re
from dataclasses import dataclass, replace

from trimton.diagnosis.essence import MAX_CHARACTERS, essence_of, function_name
from trimton.model.failure import Failure, Kind

_ASSERTION = re.compile(r"(?:\S+: )?\S+:\d+: (?P<function>.*): Assertion [`'](?P<expression>.*)' failed\.")
_TEMPLATE_ARGUMENTS = re.compile(r"\[(?:with )?(\w+ = .*)\]$")
_UNREACHABLE = re.compile(r"UNREACHABLE executed at (?:\S*/)?([\w.]+)")
_LLVM_ERROR = re.compile(r"LLVM ERROR: .*")
_DIAGNOSTIC = re.compile(r"(?:^|[\d)]: )error: (?!Failures have been detected|A failure has been detected)(.*)")
_PTXAS = re.compile(r"ptxas\b.*?\b(?:error|fatal) *: (?!Ptx assembly aborted)(.*)")
_FAILING_PASS = re.compile(r"Pipeline failed while executing \[?`(?:[\w:() ]*::)?(\w+)`")
_RUNNING_PASS = re.compile(r"`(?:[\w:() ]*::)?(\w{1,200})` on '")
_ABORT = re.compile(r"^\s*(what\(\):.*|(?:free|malloc|munmap_chunk|realloc)\(\): .*|double free.*|corrupted .*)")
_EXCEPTION = re.compile(r"^(?:E +)?(?:[\w.]+\.)?(?P<type>\w*(?:Error|Exception|OutOfResources|Failure))(?:: ?|$)")
_NO_CONFIG_FITS = re.compile(r"No valid triton configs\. (OutOfResources|OutOfMemoryError): out of resource: (.*)")
_FRAME = re.compile(r'^\s*File ".*", line \d+, in (\S+)')
_STAGE_FUNCTIONS = ("make_ttir", "make_ttgir", "make_llir", "optimize_ttgir", "ttgir_to_llir")
_ABOUT_VALUES = ("KeyError", "IndexError", "ValueError", "NameError")
_FRONTEND_EXCEPTIONS = ("CompilationError", "CompileTimeAssertionFailure", "UnsupportedLanguageConstruct")


@dataclass(frozen=True)
class Raised:
    """A Python exception."""

    type: str
    message: str
    cause: str = ""  # a frontend error's own words, without the source that it quotes
    function: str | None = None
    line: str | None = None

    @property
    def complaint(self) -> str:
        """Its words, where they may be the system's. An error about a value quotes it, and it may say anything."""
        return "" if self.type in _ABOUT_VALUES else str(self)

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


@dataclass(frozen=True)
class Evidence:
    output: str
    stage: str | None = None
    pass_name: str | None = None
    raised: Raised | None = None
    signal: str | None = None


@dataclass(frozen=True)
class _Finding:
    kind: Kind
    message: str
    essence: str
    function: str | None = None


def diagnose(evidence: Evidence) -> Failure | None:
    lines = [line[: 2 * MAX_CHARACTERS].rstrip() for line in evidence.output.splitlines()]
    rules = (_assertion, _unreachable, _llvm_error, _ptxas_error, _frontend_error, _diagnostic, _signal, _exception)
    # An exception that is known to be the host's may quote the compiler, and is still the host's.
    applying = (_signal, _exception) if evidence.stage == "host" else rules
    finding = next(filter(None, (rule(evidence, lines) for rule in applying)), None)
    if finding is None:
        return None
    message, nested = finding.message, None
    if blamed := _first(_FAILING_PASS, lines):
        message += f"\nPipeline failed while executing `{blamed[1]}`"
        # MLIR lists the passes that were running, from the outside in.
        if nested := next((name for name in _RUNNING_PASS.findall(blamed.string)[::-1] if name != blamed[1]), None):
            message += f", `{nested}`"
    stage = "load" if finding.kind == Kind.OUT_OF_RESOURCES else evidence.stage
    pass_name = evidence.pass_name or (blamed[1] if blamed and stage is None else None)
    found = Failure(finding.kind, stage, pass_name, message, finding.essence, finding.function, evidence.output)
    return replace(found, nested_pass=nested)


def diagnose_text(text: str) -> Failure | None:
    """For one failure's part of a log, where nothing is known beyond the text."""
    signal = "SIGSEGV" if "Segmentation fault" in text else None
    return diagnose(Evidence(text, raised=_last_exception(text.splitlines()), signal=signal))


def _first(pattern: re.Pattern[str], lines: list[str]) -> re.Match[str] | None:
    return next(filter(None, map(pattern.search, lines)), None)


def _assertion(_evidence: Evidence, lines: list[str]) -> _Finding | None:
    found = _first(_ASSERTION, [line for line in lines if "' failed." in line])
    if not found:
        return None
    function, essence = function_name(found["function"]), found["expression"]
    # Every bad cast trips the same assertion. Only the types tell two apart.
    if function.startswith("llvm::") and (types := _TEMPLATE_ARGUMENTS.search(found["function"])):
        essence += f" [{types[1].replace(';', ',')}]"
    return _Finding(Kind.ASSERTION, found[0], essence, function)


def _unreachable(_evidence: Evidence, lines: list[str]) -> _Finding | None:
    if not (found := _first(_UNREACHABLE, lines)):
        return None
    reason = _line_before(found.string, lines)
    essence = f"{essence_of(reason)} (unreachable in {found[1]})".strip()
    return _Finding(Kind.ASSERTION, f"{reason}\n{found.string}".strip(), essence)


def _llvm_error(_evidence: Evidence, lines: list[str]) -> _Finding | None:
    if not (found := _first(_LLVM_ERROR, lines)):
        return None
    # The fatal line is often generic, and the particulars come just before it.
    diagnostic = _first(_DIAGNOSTIC, lines[: lines.index(found.string)])
    message = f"{diagnostic[1] if diagnostic else _line_before(found.string, lines)}\n{found[0]}".strip()
    return _Finding(Kind.LLVM_ERROR, message, essence_of(message))


def _line_before(line: str, lines: list[str]) -> str:
    """The previous line, if it reads as a sentence of the compiler's."""
    position = lines.index(line)
    previous = lines[position - 1] if position else ""
    return previous if re.match(r"[A-Za-z]\w* ", previous) and "warning" not in previous.lower() else ""


def _ptxas_error(evidence: Evidence, lines: list[str]) -> _Finding | None:
    raised = evidence.raised
    candidates = [line for line in (*lines, *str(raised or "").splitlines()) if "ptxas" in line]
    if found := _first(_PTXAS, candidates):
        return _Finding(Kind.PTXAS_ERROR, f"ptxas error: {found[1]}", essence_of(found[1]))
    if raised and (evidence.stage == "cubin" or raised.type == "PTXASError"):
        headline = str(raised).partition("\n")[0]
        return _Finding(Kind.PTXAS_ERROR, headline, essence_of(headline))
    return None


def _frontend_error(evidence: Evidence, lines: list[str]) -> _Finding | None:
    raised = evidence.raised
    if not raised or not (evidence.stage == "frontend" or raised.type in _FRONTEND_EXCEPTIONS):
        return None
    if raised.type not in _FRONTEND_EXCEPTIONS and (rejected := _first(_DIAGNOSTIC, lines)):
        return _Finding(Kind.FRONTEND_ERROR, rejected[1], essence_of(rejected[1]))
    message = f"{raised.type}: {raised.cause}" if raised.type in _FRONTEND_EXCEPTIONS else str(raised)
    return _Finding(Kind.FRONTEND_ERROR, message[:MAX_CHARACTERS], essence_of(message), raised.function)


def _diagnostic(evidence: Evidence, lines: list[str]) -> _Finding | None:
    if not (found := _first(_DIAGNOSTIC, lines)):
        return None
    return _Finding(_compiler_kind(evidence), found[1], essence_of(found[1]))


def _compiler_kind(evidence: Evidence) -> Kind:
    in_llvm = evidence.stage in ("ptx", "amdgcn", "hsaco") or "to LLVM IR" in str(evidence.raised)
    return Kind.LLVM_ERROR if in_llvm and not evidence.pass_name else Kind.PASS_FAILURE


def _signal(evidence: Evidence, lines: list[str]) -> _Finding | None:
    if not evidence.signal:
        return None
    last_words = _first(_ABORT, lines)
    message = f"{evidence.signal}: {last_words[1]}" if last_words else evidence.signal
    return _Finding(Kind.HOST_ERROR if evidence.stage == "host" else Kind.SEGFAULT, message, essence_of(message))


def _exception(evidence: Evidence, _lines: list[str]) -> _Finding | None:
    if not (raised := evidence.raised):
        return None
    message = str(raised)[:MAX_CHARACTERS]
    headline = essence_of(message.partition("\n")[0])
    if raised.type == "OutOfResources" and evidence.stage != "host":
        return _Finding(Kind.OUT_OF_RESOURCES, message, headline.partition(",")[0])
    if lacking := _NO_CONFIG_FITS.search(raised.message):  # Inductor's own launcher names the kernel, not the resource
        resource = "shared memory" if lacking[1] == "OutOfMemoryError" else lacking[2].partition(",")[0]
        return _Finding(Kind.OUT_OF_RESOURCES, lacking[0], f"OutOfResources: out of resource: {resource}")
    if raised.type == "OutOfMemoryError":  # whichever function happens to allocate next raises it
        return _Finding(Kind.HOST_ERROR, message, headline.partition(".")[0])
    names_pass = "PassManager::run" in raised.message and not (raised.line or "").startswith("raise ")
    if evidence.stage != "host" if evidence.stage else names_pass or raised.function in _STAGE_FUNCTIONS:
        return _Finding(_compiler_kind(evidence), message, headline)
    if not raised.message and raised.line:  # a bare `assert` is told from others by its expression
        message, headline = f"{message}: {raised.line}", headline + ": " + re.sub(r"[\s'\"()]|#.*", "", raised.line)
    return _Finding(Kind.HOST_ERROR, message, headline, raised.function)


def _last_exception(lines: list[str]) -> Raised | None:
    for position in reversed(range(len(lines))):
        if found := _EXCEPTION.match(lines[position][:MAX_CHARACTERS]):
            frame = _first(_FRAME, lines[position::-1])
            following = [line.removeprefix("E ").strip() for line in lines[position + 1 : position + 30]]
            cause = following[following.index("^") + 1 :][:1] if "^" in following else []
            message = lines[position][found.end() :].strip()
            line = lines[position - 1].strip() if frame and lines[position - 2] == frame.string else None
            return Raised(
                found["type"], message, "".join(cause), frame[1] if frame else None, line if message else None
            )
    return None
