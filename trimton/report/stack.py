"""A C++ stack as lines of text."""

from trimton.model.failure import Kind
from trimton.model.result import Result
from trimton.model.stack import Frame, Stack


def stack_lines(stack: Stack) -> list[str]:
    return [f"{frame.function}{_place(frame)}" for frame in stack.frames]


def stack_in_brief(stack: Stack, most: int) -> list[str]:
    """Where it crashed, and then Triton's own frames before any others."""
    lines = stack_lines(stack)
    if len(lines) <= most + 1:
        return lines
    best = sorted(range(len(lines)), key=lambda at: at > 0 and not stack.frames[at].file)[:most]
    return [*(lines[at] for at in sorted(best)), f"and {len(lines) - most} more frames in report.md"]


def stack_remarks(result: Result) -> list[str]:
    """What the frames do not say."""
    if not (stack := result.stack):
        return []
    remarks = []
    if result.failure and result.failure.kind is Kind.PASS_FAILURE:
        remarks.append(f"The pass crashes with {stack.signal}, which MLIR catches and reports as a failure.")
    if not stack.symbolizer:
        remarks.append("Only functions are named: files and lines take `llvm-symbolizer` or `addr2line`.")
    elif not stack.files:
        remarks.append("The build has no files and lines for these frames.")
    return remarks


def _place(frame: Frame) -> str:
    return f" at {frame.file}{f':{frame.line}' if frame.line else ''}" if frame.file else ""
