"""The sentences and the matrix that every format shares. Backticks mark code."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from trimton.probe.launches import Origin
from trimton.sweep.document import Cell, Gap, Kernel, Occurrence, Outcome, Sweep, Variant

MOST_NAMED = 8
LEGEND = "Figures are the most that a kernel needs, without what is ruled out or caught."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def one_line(text: str) -> str:
    """Which a CI runner cannot take for a command of its own."""
    return " ".join(text.split()).replace("##[", "## [").replace("##vso[", "## vso[")


def headline(sweep: Sweep) -> str:
    new = sum(not group.is_known for group in sweep.failures)
    known = len(sweep.failures) - new
    scope = f"{counted(len(kernels_of(sweep)), 'kernel')} in {counted(len(sweep.cells), 'cell')}"
    beside = f" The baseline has {counted(known, 'more failure' if new else 'failure')}." if known else ""
    if new:
        return f"{counted(new, 'new failure' if known else 'failure')} among {scope}.{beside}"
    if sweep.status == "incomplete":
        return (
            f"Incomplete. Nothing {'new ' * bool(known)}failed among {scope}, but not all of the program ran.{beside}"
        )
    if known or any(cell.gaps for cell in sweep.cells):
        return f"Nothing new failed among {scope}.{beside}"
    return f"Nothing failed among {scope}." if sweep.cells else "This shard has no cells."


def costs(sweep: Sweep) -> str:
    compiled, cached = (sum(getattr(cell, name) for cell in sweep.cells) for name in ("compiled", "cached"))
    states = Counter(state for cell in sweep.cells for state in cell.tests.values())
    tests = ", ".join(f"{states[state]} {state}" for state in ("skipped", "xfailed") if states[state])
    return f"Compiled {compiled}, and took {cached} from the cache." + (f" Tests: {tests}." if tests else "")


def kernels_of(sweep: Sweep) -> list[Kernel]:
    kernels = {kernel.identity: kernel for cell in sweep.cells for kernel in cell.kernels}
    return [kernels[identity] for identity in sorted(kernels)]


def matrices(sweep: Sweep) -> Iterator[tuple[str, list[str], list[tuple[str, list[str]]]]]:
    """For each release: its title, its GPUs, and each kernel's name and entries."""
    kernels = kernels_of(sweep)
    names = Counter(kernel.name for kernel in kernels)
    for release in dict.fromkeys(cell.triton for cell in sweep.cells) if kernels else ():
        cells = [cell for cell in sweep.cells if cell.triton == release]
        found = [{kernel.identity: kernel for kernel in cell.kernels} for cell in cells]
        rows = [
            (
                kernel.name if names[kernel.name] == 1 else f"{kernel.name} ({place(kernel)})",
                [entry(own.get(kernel.identity), cell, sweep) for cell, own in zip(cells, found, strict=True)],
            )
            for kernel in kernels
        ]
        yield f"Triton {release}", [cell.gpu for cell in cells], rows


def entry(kernel: Kernel | None, cell: Cell, sweep: Sweep) -> str:
    if not kernel:
        return "not reached"
    counts, own = Counter(each.outcome for each in kernel.variants), failures_of(kernel, cell)
    parts = []
    if own:
        order = [group.signature for group in sweep.failures]
        numbers = ", ".join(str(number) for number in sorted(order.index(each.signature) + 1 for each in own))
        parts.append(f"{'known' if all(each.is_known for each in own) else 'FAILS'} ({numbers})")
    parts += _needs([each for each in kernel.variants if each.outcome in (Outcome.COMPILED, Outcome.FAILED)], cell)
    others = (Outcome.UNFINISHED, Outcome.RULED_OUT, Outcome.CAUGHT)
    return ", ".join([*parts, *(f"{counts[each]} {each.replace('_', ' ')}" for each in others if counts[each])])


def _needs(variants: Sequence[Variant], cell: Cell) -> Iterator[str]:
    shared, registers, spills = (
        max((value for each in variants if (value := getattr(each, name)) is not None), default=None)
        for name in ("shared_memory", "registers", "spills")
    )
    if shared is not None:
        yield f"{-(-shared // 1024)}/{cell.shared_memory_limit // 1024} KB"
    if registers is not None:
        yield f"{registers} regs"
    if spills:
        yield counted(spills, "spill")


def failures_of(kernel: Kernel, cell: Cell) -> list[Occurrence]:
    return [
        each
        for each in cell.failures
        if each.origin and Kernel(each.origin.kernel, each.origin.source).identity == kernel.identity
    ]


def place(kernel: Kernel) -> str:
    return f"{kernel.source.file}:{kernel.source.line}" if kernel.source else "generated"


def what_failed(origin: Origin | None) -> str:
    if not origin:
        return "On the host"
    line = origin.failing or origin.source
    return f"`{origin.kernel}`" + (f" at `{line.file}:{line.line}`" if line else "")


def some(names: Iterable[str], joint: str = ", ") -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - MOST_NAMED} more" if len(distinct) > MOST_NAMED else ""
    return joint.join(distinct[:MOST_NAMED]) + more


def where(cells: Iterable[Cell]) -> str:
    gpus: dict[str, list[str]] = {}
    for cell in cells:
        gpus.setdefault(cell.triton, []).append(cell.gpu)
    return "; ".join(f"{', '.join(dict.fromkeys(names))} with {release}" for release, names in gpus.items())


def occurrence_lines(found: Iterable[tuple[Cell, Occurrence]]) -> Iterator[str]:
    alike: dict[tuple[str, bool], list[tuple[Cell, Occurrence]]] = {}
    for cell, each in found:
        alike.setdefault((what_failed(each.origin), each.is_known), []).append((cell, each))
    for (what, is_known), pairs in alike.items():
        tests = some(f"`{test}`" for _, each in pairs for test in each.tests)
        known = " The baseline has it." * is_known
        yield f"{what}, on {where(cell for cell, _ in pairs)}{tests and f', in {tests}'}.{known}"


def gap_line(gap: Gap) -> str:
    return f"`{gap.test}`: {gap.message}" if gap.test else gap.message


def gap_lines(sweep: Sweep) -> Iterator[str]:
    alike: dict[Gap, list[Cell]] = {}
    for cell in sweep.cells:
        for gap in cell.gaps:
            alike.setdefault(gap, []).append(cell)
    for gap, cells in sorted(alike.items(), key=lambda pair: pair[0].is_known):
        yield f"{gap_line(gap).rstrip('.')}. On {where(cells)}.{' The baseline has it.' * gap.is_known}"


def mended_lines(sweep: Sweep) -> Iterator[str]:
    for each in sweep.mended:
        tests = some(f"`{test}`" for test in each.failure.tests)
        yield f"{what_failed(each.failure.origin)}, on {each.cell}{tests and f', in {tests}'}: {each.failure.message}"


def unreached_lines(sweep: Sweep) -> Iterator[str]:
    return (f"`{kernel.name}` at `{place(kernel)}`" for kernel in sweep.not_reached)


def variant_lines(sweep: Sweep, outcome: Outcome) -> Iterator[str]:
    alike: dict[tuple[str, str, str | None], list[Cell]] = {}
    for cell in sweep.cells:
        for kernel in cell.kernels:
            for each in kernel.variants:
                if each.outcome is outcome:
                    config = ", ".join(f"{name}={value}" for name, value in each.config.items())
                    alike.setdefault((kernel.name, config, each.message), []).append(cell)
    for (name, config, message), cells in alike.items():
        yield f"`{name}`{config and f' with `{config}`'}, on {where(cells)}: {message}"
