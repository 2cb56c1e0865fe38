"""What fills a kernel's memory, in sentences and rows. Backticks mark code."""

from collections import Counter
from dataclasses import replace

from trimton.model.result import Fit
from trimton.probe.launches import SourceLine
from trimton.probe.memory_use import SHARED, Allocation, MemoryUse

MOST_ROWS = 12
MOST_REUSING = 3

Row = tuple[str, str, str, str]


def introduction(use: MemoryUse) -> str:
    return (
        f"The original launch needs {_amount(use.required, use.memory)} of {use.memory}, and the limit is "
        f"{use.limit:,}. These buffers are live together where it is fullest:"
    )


def rows(use: MemoryUse) -> list[Row]:
    """Under a heading. Their sizes add up to what the compiler reported."""
    alike = Counter(replace(each, offset=0) for each in use.buffers if each.at_peak)
    totals = sorted(((count * (each.size or 0), count, each) for each, count in alike.items()), key=lambda row: -row[0])
    found = [(f"{size:,}", _what(each, count), _shape(each), _line(each)) for size, count, each in totals[:MOST_ROWS]]
    if rest := totals[MOST_ROWS:]:
        found.append((f"{sum(row[0] for row in rest):,}", f"{sum(row[1] for row in rest)} smaller buffers", "", ""))
    if use.unattributed:
        unknown = any(each.size is None for each in use.buffers)
        cause = "gaps, or buffers of unknown size" if unknown else "gaps between buffers"
        found.append((f"{use.unattributed:,}", f"unattributed: {cause}", "", ""))
    return [(_unit(use.memory).capitalize(), "Buffer", "Shape", "Line"), *found]


def reuse(use: MemoryUse) -> list[str]:
    """One of these is the next to overflow, once those at the peak have shrunk."""
    others = list(dict.fromkeys(_in_brief(each, use.memory) for each in use.buffers if not each.at_peak))
    more = [f"and {len(others) - MOST_REUSING} more"] * (len(others) > MOST_REUSING)
    return [f"At other times it holds: {'; '.join([*others[:MOST_REUSING], *more])}."] if others else []


def what_fits(fit: Fit) -> str:
    return f"The nearest config that fits needs {_amount(fit.required, fit.memory)}: {fit.change}."


def _what(buffer: Allocation, count: int) -> str:
    stages = f", {buffer.stages} stages" if buffer.stages > 1 else ""
    return buffer.purpose + stages + (f", {count} times" if count > 1 else "")


def _shape(buffer: Allocation) -> str:
    return "x".join(map(str, [*buffer.shape, buffer.dtype]))


def _line(buffer: Allocation) -> str:
    """A helper's line serves many buffers, so the kernel's call of it is the one that is quoted."""
    if not (shown := buffer.caller or buffer.source):
        return ""
    code = f" `{shown.code.replace('`', chr(39))}`" if shown.code else ""
    return _place(shown) + code + (f", in {_place(buffer.source)}" if buffer.caller and buffer.source else "")


def _place(source: SourceLine) -> str:
    return f"`{source.file}:{source.line}`"


def _in_brief(buffer: Allocation, memory: str) -> str:
    size = "size unknown" if buffer.size is None else _amount(buffer.size, memory)
    shown = buffer.caller or buffer.source
    return buffer.purpose + (f" at {_place(shown)}" if shown else "") + f", {size}"


def _amount(size: int, memory: str) -> str:
    return f"{size:,} {_unit(memory)}"


def _unit(memory: str) -> str:
    return "bytes" if memory == SHARED else "columns"
