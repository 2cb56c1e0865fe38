"""Where the failing launch came from, in sentences. Backticks mark code."""

from collections.abc import Iterator, Sequence

from trimton.probe.launches import Operation, Origin, SourceLine

MOST_SETTINGS = 8
MOST_OPERATIONS = 4


def whereabouts(origin: Origin | None) -> Iterator[str]:
    if not (origin and (origin.source or origin.generated)):
        return
    package = " ".join(filter(None, [origin.library, origin.version]))
    if origin.source:
        yield f"The kernel is `{origin.kernel}` at {_place(origin.source)}{package and f', from {package}'}."
    else:
        yield f"The kernel is `{origin.kernel}`, which {package} generated."
    if origin.failing:
        yield f"It fails at {_place(origin.failing)}: `{origin.failing.code.replace(chr(96), chr(39))}`."
    if operations := list(_by_line(origin.operations)):
        more = [f"and {len(operations) - MOST_OPERATIONS} more"] * (len(operations) > MOST_OPERATIONS)
        yield f"The failing code comes from {'; '.join([*operations[:MOST_OPERATIONS], *more])}."
    settings = [f"{name}={value}" for name, value in origin.config.items()]
    shown = ", ".join([*settings[:MOST_SETTINGS], *["..."] * (len(settings) > MOST_SETTINGS)])
    parts = [
        f"from {_place(origin.caller)}" if origin.caller else None,
        origin.test and f"in the test `{origin.test}`",
        shown and f"with `{shown}`",
    ]
    if any(parts):
        yield f"It was launched {', '.join(filter(None, parts))}."


def in_brief(origin: Origin | None) -> str:
    """To follow a failure's name."""
    if not (origin and (line := origin.failing or origin.source)):
        return ""
    return f" (`{origin.kernel}` at {_place(line)}{f', in `{origin.test}`' if origin.test else ''})"


def _by_line(operations: Sequence[Operation]) -> Iterator[str]:
    names: dict[tuple[SourceLine | None, bool], list[str]] = {}
    for each in operations:
        names.setdefault((each.source, each.backward), []).append(f"`{each.name}`")
    for (line, is_backward), made in names.items():
        shown = ", ".join([*made[:MOST_OPERATIONS], *["..."] * (len(made) > MOST_OPERATIONS)])
        place = f" {'for the backward of' if is_backward else 'at'} {_place(line)}" if line else ""
        yield f"{shown}{place}" + (f", `{line.code}`" if line and line.code and "`" not in line.code else "")


def _place(line: SourceLine) -> str:
    return f"`{line.file}:{line.line}`"
