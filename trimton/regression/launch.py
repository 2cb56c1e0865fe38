"""Makes a minimized launch fit to run on a card: in bounds and checked, as far as the interpreter can say."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trimton.model.targets import Target
from trimton.model.toolchain import build_order
from trimton.model.trial import Trial
from trimton.probe.facts import Facts, Output
from trimton.problems.compiler.bounds import MOST_INTERPRETERS, OLDEST_INTERPRETER, SECONDS, with_own_tensors
from trimton.reduce.edit import Edit, Patch, splice
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name
from trimton.runner.runner import Runner

UNWRITTEN = 42  # what a buffer holds before the launch, so that a missing store shows
PERIOD = 7  # of the values in an input. Small whole numbers are exact in every type
_FACTORIES = ("empty", "zeros")
_GLOBAL = re.compile(r"(?:^|^def |import | as )(\w+)\b(?! \w)", re.MULTILINE)
_PROMISES = ("max_contiguous", "max_constancy")  # the interpreter does not check them, and a false one changes a result


@dataclass(frozen=True)
class Launch:
    script: str
    is_launched: bool  # otherwise it is only compiled
    checks_output: bool = False


def safe_launch(script: str, target: Target, releases: Sequence[str], runner: Runner) -> Launch:
    """What the interpreter has not seen to end within its tensors is compiled, and not launched."""
    program = with_own_tensors(Program.parse(script, captured=True))
    assert program.launch
    zeroed = _refilled(program, [_remade(program, call, "zeros") for call in _tensors(program)])
    able = [each for each in dict.fromkeys(releases) if build_order(each) >= build_order(OLDEST_INTERPRETER)]
    for release in able[:MOST_INTERPRETERS]:
        if facts := _interpreted(zeroed, target, release, runner):
            checked = _checked(zeroed, facts, target, release, runner)
            return Launch(checked or zeroed.text, is_launched=True, checks_output=bool(checked))
    return Launch(_only_compiled(program), is_launched=False)


def _interpreted(program: Program, target: Target, release: str, runner: Runner) -> Facts | None:
    details = {"explain_seconds": SECONDS, "also_check": "promises"}
    trial = Trial.of_script(program.text, target, action="outputs", release=release, host_code=False, details=details)
    facts = runner.run(trial).facts
    return facts if facts.interpreted and not (facts.interpreted.error or facts.interpreted.faults) else None


def _checked(zeroed: Program, on_zeros: Facts, target: Target, release: str, runner: Runner) -> str | None:
    """With telling inputs if they leave its result defined, and else with zeros."""
    assert on_zeros.interpreted
    calls, names, read = list(_tensors(zeroed)), list(on_zeros.interpreted.extents), set(on_zeros.interpreted.read)
    if len(calls) != len(names) or any(each in zeroed.text for each in _PROMISES):
        return None
    tensors, written = dict(zip(names, calls, strict=True)), {each.buffer for each in on_zeros.outputs}
    plain = [_remade(zeroed, call, "full" if name in written - read else "zeros") for name, call in tensors.items()]
    varied = [
        _varied(zeroed, call) if name in read else fill
        for (name, call), fill in zip(tensors.items(), plain, strict=True)
    ]
    for fills in (varied, plain) if read else (plain,):
        filled = _refilled(zeroed, fills)
        facts = on_zeros if filled.text == zeroed.text else _interpreted(filled, target, release, runner)
        if facts and facts.interpreted and not facts.interpreted.hazards:
            outputs = [each for each in facts.outputs if each.buffer in names and all(map(_is_plain, each.values))]
            return _with_checks(zeroed, dict(zip(names, fills, strict=True)), outputs) if outputs else None
    return None


def _is_plain(value: float) -> bool:
    return math.isfinite(value) and (isinstance(value, float) or value < 1 << 63)


def _with_checks(program: Program, fills: dict[str, str], outputs: Sequence[Output]) -> str:
    assert program.launch
    taken = {"device", *_GLOBAL.findall(program.text)}
    variables = {
        name: f"tensor_{at}" if name in taken or not name.isidentifier() else name for at, name in enumerate(fills)
    }
    patches = [program.patch(call, name) for call, name in zip(_tensors(program), variables.values(), strict=True)]
    *definitions, launch = map(ast.unparse, ast.parse(_spliced(program, patches)).body)
    tensors = (f"{variables[name]} = {fill}" for name, fill in fills.items())
    ranks = {name: len(call.args) for name, call in zip(fills, _tensors(program), strict=True)}
    sizes = {name: _size(call) for name, call in zip(fills, _tensors(program), strict=True)}
    checks = (_check(each, variables[each.buffer], ranks[each.buffer], sizes[each.buffer]) for each in outputs)
    return "\n".join([*definitions, *tensors, launch, *checks]) + "\n"


def _check(output: Output, variable: str, rank: int, size: int) -> str:
    """On the host, where every type can be indexed."""
    is_float = any(isinstance(each, float) for each in output.values)
    actual = f"{variable}.cpu()" + ".flatten()" * (rank != 1) + (".double()" if is_float else ".long()")
    actual += "" if list(output.elements) == list(range(size)) else f"[{list(output.elements)}]"
    values = [float(f"{each:.6g}") if is_float else int(each) for each in output.values]
    tolerances = f"rtol={output.relative}, atol={output.absolute}"
    return f"torch.testing.assert_close({actual}, torch.tensor({values}), {tolerances}, check_dtype=False)"


def _only_compiled(program: Program) -> str:
    launch = program.launch
    assert launch and isinstance(launch.func, ast.Subscript)
    grid = ast.keyword("grid", launch.func.slice)
    call = ast.Call(ast.Attribute(launch.func.value, "warmup"), launch.args, [*launch.keywords, grid])
    return _spliced(program, [program.patch(launch, ast.unparse(call))])


def _tensors(program: Program) -> Iterator[ast.Call]:
    """In the order of the kernel's parameters, which is the interpreter's."""
    assert program.launch
    calls = (node for node in ast.walk(program.launch) if isinstance(node, ast.Call))
    made = (call for call in calls if called_name(call) in _FACTORIES)
    return iter(sorted(made, key=lambda call: (call.lineno, call.col_offset)))


def _size(call: ast.Call) -> int:
    return math.prod(map(ast.literal_eval, call.args))


def _remade(program: Program, call: ast.Call, factory: str) -> str:
    shape, keywords = ", ".join(map(program.source, call.args)), [*map(program.source, call.keywords)]
    if factory == "full":
        is_typed = any(each.arg == "dtype" for each in call.keywords)
        return f"torch.full(({shape},), {UNWRITTEN if is_typed else float(UNWRITTEN)}, {', '.join(keywords)})"
    return f"torch.zeros({shape}, {', '.join(keywords)})"


def _varied(program: Program, call: ast.Call) -> str:
    dtype = next((program.source(each.value) for each in call.keywords if each.arg == "dtype"), "torch.float32")
    shape = f".reshape({', '.join(map(program.source, call.args))})" * (len(call.args) > 1)
    return f"(torch.arange({_size(call)}, device='cuda') % {PERIOD} + 1).to({dtype}){shape}"


def _refilled(program: Program, fills: Sequence[str]) -> Program:
    patches = [program.patch(call, fill) for call, fill in zip(_tensors(program), fills, strict=True)]
    return Program.parse(_spliced(program, patches), captured=True)


def _spliced(program: Program, patches: list[Patch]) -> str:
    return splice(program.text, [Edit(tuple(patches), "test")])
