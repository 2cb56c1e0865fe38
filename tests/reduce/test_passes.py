"""Each pass, on kernels typed by the real frontend."""

import ast
import random
import re
from pathlib import Path
from textwrap import dedent, indent

import pytest

from tests.reduce.scheduled import names_of, passes_of
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Position, Trial
from trimton.reduce.edit import first_compatible, splice
from trimton.reduce.python import schedule
from trimton.reduce.python.passes import (
    arguments,
    compound,
    constants,
    control_flow,
    dtypes,
    effects,
    helpers,
    host,
    launch,
    layouts,
    names,
    operations,
    parameters,
    pointers,
    prints,
    shapes,
    sharing,
    slices,
    spelling,
    statements,
    stores,
    unreached,
    values,
    variables,
)
from trimton.reduce.python.program import Program
from trimton.runner.runner import Runner

CASES = Path(__file__).parents[2] / "benchmarks" / "cases"
FRONTEND = Position("frontend", None, 1)
TENSOR = "torch.empty(1, device='cuda')"


@pytest.fixture(scope="module")
def runner():
    with Runner("3.6.0", (), Options(jobs=1)) as runner:
        yield runner


def observe(runner, source):
    return runner.run(Trial.of_script(source, TARGETS["sm_90"], types=True, stop_after=FRONTEND))


def typed(runner, source):
    program = Program.parse(source, captured=True)
    return program.with_types(observe(runner, program.text).types)


def script(body, parameters="p", given=TENSOR, helper=""):
    kernel = f"@triton.jit\ndef k({parameters}):\n{indent(dedent(body).strip(), '    ')}\n"
    uses_language = "tl." in helper + kernel
    imports = (
        "import torch\n" * ("torch." in given) + "import triton\n" + "import triton.language as tl\n" * uses_language
    )
    return Program.parse(f"{imports}{helper}\n{kernel}k[(1,)]({given})").text


def outcomes(step, program):
    return [edited.text for edit in step(program) if (edited := program.edited([edit]))]


HALF = "torch.empty(1, dtype=torch.float16, device='cuda')"
DOUBLE = "@triton.jit\ndef double(x):\n    y = x + x\n    return y"
EXAMPLES = [
    (
        unreached.take_constant_branches,
        script("if F == 1:\n  tl.store(p, 1)\nelif F == 2:\n  tl.store(p, 2)", "p, F: tl.constexpr", f"{TENSOR}, 2"),
        script("if F == 1:\n  tl.store(p, 1)\nelse:\n  tl.store(p, 2)", "p, F: tl.constexpr", f"{TENSOR}, 2"),
    ),
    (
        unreached.cut_after_failure,
        script("x = tl.arange(0, 3)\ntl.store(p + x, 1)"),
        script("x = tl.arange(0, 3)"),
    ),
    (unreached.drop_dead_code, script("x = tl.load(p)\ntl.store(p, 1)"), script("tl.store(p, 1)")),
    (statements.delete_statements, script("x = 1\nx += 2\ntl.store(p, x)"), script("x = 1\ntl.store(p, x)")),
    (
        control_flow.unwrap_blocks,
        script("for i in tl.static_range(2, 4):\n  tl.store(p + i, 1)"),
        script("tl.store(p + 2, 1)"),
    ),
    (
        control_flow.simplify_ranges,
        script("for i in tl.range(0, 64, 8, num_stages=2):\n  tl.store(p, 1)"),
        script("for i in tl.range(n, num_stages=2):\n  tl.store(p, 1)", "n, p", f"2, {TENSOR}"),
    ),
    (
        arguments.drop_masks,
        script("tl.store(p, tl.load(p, (n > 0) & (n < 9), other=1.0))", "p, n", f"{TENSOR}, 5"),
        script("tl.store(p, tl.load(p))"),
    ),
    (
        pointers.collapse_pointers,
        script("i = tl.arange(0, 4)\ntl.store(p + i[:, None] * n + i[None, :], 1)", "p, n", f"{TENSOR}, 5"),
        script("tl.store(p + tl.zeros((4, 4), tl.int32), 1)"),
    ),
    (
        values.cut_values,
        script("x = tl.exp(tl.arange(0, 4) * 1.0).to(tl.float16)\ntl.store(p, tl.sum(x))"),
        script("x = tl.load(ptr + tl.arange(0, 4))\ntl.store(p, tl.sum(x))", "ptr, p", f"{HALF}, {TENSOR}"),
    ),
    (
        values.replace_values,
        script("x = tl.load(p)\ny = tl.exp(x)\ntl.store(p, x * y)"),
        script("x = tl.load(p)\ntl.store(p, x * x)"),
    ),
    (
        operations.bypass_operations,
        script("x = tl.load(p)\ntl.store(p, tl.exp(x.to(tl.float64)).to(tl.float32))"),
        script("x = tl.load(p)\ntl.store(p, x)"),
    ),
    (
        stores.store_earlier_values,
        script("x = tl.load(p + tl.arange(0, 4))\ny = tl.sum(x)\ntl.store(p, y)"),
        script("x = tl.load(p + tl.arange(0, 4))\ntl.store(p + tl.arange(0, 4), x)"),
    ),
    (
        constants.fold_constants,
        script("tl.store(p + tl.arange(0, B // 2), 1)", "p, B: tl.constexpr", f"{TENSOR}, 8"),
        script("tl.store(p + tl.arange(0, 4), 1)"),
    ),
    (
        helpers.inline_helpers,
        script("y = tl.load(p)\ntl.store(p, double(y) - y)", helper=DOUBLE),
        script("y = tl.load(p)\ny2 = y + y\ntl.store(p, y2 - y)"),
    ),
    (
        variables.inline_variables,
        script("x = tl.load(p) + 1\nx *= 2\ntl.store(p, x)"),
        script("x = (tl.load(p) + 1) * 2\ntl.store(p, x)"),
    ),
    (
        parameters.merge_parameters,
        script("tl.store(q, tl.load(p))", "p, q", f"{TENSOR}, {TENSOR}"),
        script("tl.store(p, tl.load(p))"),
    ),
    (launch.drop_options, script("tl.store(p, 1)", given=f"{TENSOR}, num_warps=8"), script("tl.store(p, 1)")),
    (
        launch.shrink_launch,
        script("tl.store(p, 1)", given="torch.empty(8, 8, dtype=torch.float16, device='cuda')"),
        script("tl.store(p, 1)", given=HALF),
    ),
    (
        shapes.shrink_dimensions,
        script("tl.store(p + tl.arange(0, 64), tl.zeros((64,), tl.int32))"),
        script("tl.store(p + tl.arange(0, 16), tl.zeros((16,), tl.int32))"),
    ),
    (
        shapes.drop_axes,
        script("tl.store(p + tl.zeros((2, 4, 8), tl.int32), tl.zeros((2, 4, 1), tl.int32))"),
        script("tl.store(p + tl.zeros((4, 8), tl.int32), tl.zeros((4, 1), tl.int32))"),
    ),
    (
        shapes.make_scalar,
        script("tl.store(p, tl.sum(tl.load(p + tl.arange(0, 4)[:, None]).to(tl.float16)))"),
        script("tl.store(p, tl.load(p + 0).to(tl.float16))"),
    ),
    (
        operations.add_operands,
        script("x = tl.load(p)\ntl.store(p, tl.maximum(x, -x))"),
        script("x = tl.load(p)\ntl.store(p, x + -x)"),
    ),
    (
        parameters.order_parameters,
        script("tl.store(p, n)", "n, p", f"5, {TENSOR}"),
        script("tl.store(p, n)", "p, n", f"{TENSOR}, 5"),
    ),
    (
        dtypes.simplify_dtypes,
        script("tl.store(p, tl.load(p).to(tl.float16))", given=HALF),
        script("tl.store(p, tl.load(p).to(tl.float32))"),
    ),
    (
        dtypes.simplify_dtypes,
        script("tl.store(p, tl.load(p))", given="torch.empty(1, dtype=torch.bool, device='cuda')"),
        script("tl.store(p, tl.load(p))", given=HALF),
    ),
    (
        values.replace_values,
        script("tl.store(p, tl.sum(tl.load(p + tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8))))"),
        script("tl.store(p, tl.sum(tl.load(p + tl.arange(0, 32)).reshape(4, 8)))"),
    ),
    (
        variables.merge_copies,
        script("a = tl.load(p)\nb = a\nfor _ in range(4):\n  b += 1\ntl.store(p, b)"),
        script("a = tl.load(p)\nfor _ in range(4):\n  a += 1\ntl.store(p, a)"),
    ),
    (
        control_flow.keep_one_branch,
        script("if tl.load(p) > 0:\n  tl.store(p, 1)\nelse:\n  tl.store(p, 2)"),
        script("if tl.load(p) > 0:\n  tl.store(p, 2)"),
    ),
    (
        shapes.drop_axes,
        script("tl.load(tl.make_block_ptr(p, (8, 9), (9, 1), (0, 0), (4, 2), (1, 0)))"),
        script("tl.load(tl.make_block_ptr(p, (9,), (1,), (0,), (2,), (0,)))"),
    ),
    (
        arguments.drop_arguments,
        script("tl.atomic_cas(p, 0.0, 1.0, 'relaxed')"),
        script("tl.atomic_cas(p, 0.0, 1.0)"),
    ),
    (
        prints.print_values,
        script("tl.store(p + tl.arange(0, 4), tl.arange(0, 4))"),
        script("print('', tl.arange(0, 4))", "", ""),
    ),
    (
        prints.print_converted_values,
        script("tl.store(p, n)", "p, n", f"{HALF}, 5"),
        script("print('', n.to(tl.float16))", "n", "5"),
    ),
    (
        parameters.unpack_tuples,
        script("print('', ns[2] + ns[0])", "ns", "(3, 4, 5)"),
        script("print('', n2 + n)", "n, n2", "3, 5"),
    ),
    (
        compound.drop_unneeded,
        script("x = 1\nif F:\n  tl.store(p, 1)", "p, n, F: tl.constexpr", "torch.empty(8, device='cuda'), 5, True"),
        script("tl.store(p, 1)"),
    ),
    (prints.print_values, script("tl.store(p + 1, 0)"), script("print('', p + 1)")),
    (
        prints.store_instead_of_loading,
        script("tl.store(p, tl.sum(tl.load(p + tl.arange(0, 4))))"),
        script("tl.store(p + tl.arange(0, 4), 1)"),
    ),
    (stores.store_earlier_values, script("x = tl.load(p)\nprint('', x + 1)"), script("x = tl.load(p)\nprint('', x)")),
    (
        sharing.share_operands,
        script("print('', tl.dot(tl.load(p + tl.arange(0, 2048)).reshape(64, 32), tl.zeros((32, 16), tl.float32)))"),
        script("x = tl.load(p + tl.arange(0, 1024)).reshape(32, 32)\nprint('', tl.dot(x, x))"),
    ),
    (
        sharing.reuse_variables,
        script("total = 0\nfor i in range(4):\n  total += n\nprint('', total)", "n", "5"),
        script("for i in range(4):\n  n += n\nprint('', n)", "n", "5"),
    ),
    (
        dtypes.simplify_dtypes,
        script("print('', tl.zeros([2], tl.int8) * tl.zeros([2], tl.int64))", "", ""),
        script("x = tl.zeros([2], tl.int8)\nprint('', x * x)", "", ""),
    ),
    (
        shapes.shrink_all_dimensions,
        script("print('', tl.dot(tl.zeros((128, 64), tl.float32), tl.zeros((64, 32), tl.float32)))", "", ""),
        script("print('', tl.dot(tl.zeros((64, 32), tl.float32), tl.zeros((32, 16), tl.float32)))", "", ""),
    ),
    (
        shapes.drop_axes,
        script("print('', tl.zeros((4, 8), tl.int32))", "", ""),
        script("print('', tl.zeros([32], tl.int32))", "", ""),
    ),
    (
        values.update_in_place,
        script("for i in range(4):\n  n = tl.abs(n)\nprint('', n)", "n", "5"),
        script("for i in range(4):\n  n += 1\nprint('', n)", "n", "5"),
    ),
    (
        spelling.cast_by_arithmetic,
        script("print('', n.to(tl.float32))", "n", "5"),
        script("print('', n * 1.0)", "n", "5"),
    ),
    (spelling.assign_in_place, script("p = p + 1\ntl.store(p, 1)"), script("p += 1\ntl.store(p, 1)")),
    (
        spelling.choose_by_expression,
        script("if n:\n  x = 1\nelse:\n  x = n\nprint('', x)", "n", "5"),
        script("print('', 1 if n else n)", "n", "5"),
    ),
    (
        slices.slice_by_data_flow,
        script("x = tl.load(p)\n" + "".join(f"x = x * {each}\n" for each in range(1, 47)) + "tl.store(p, x)"),
        script("x = tl.load(p)\n" + "".join(f"x = x * {each}\n" for each in range(21, 27)) + "tl.store(p, x)"),
    ),
    (
        names.rename,
        script("s = tl.load(Q)\nfor t in range(T):\n  s += 1\ntl.store(Q, s)", "Q, T", f"{TENSOR}, 5"),
        script("acc = tl.load(ptr)\nfor _ in range(n):\n  acc += 1\ntl.store(ptr, acc)", "ptr, n", f"{TENSOR}, 5"),
    ),
    (
        stores.halve_by_storing,
        script("a = tl.load(p)\nb = a + 1\nc = b + 2\nd = c + 3\ntl.store(p, d)"),
        script("a = tl.load(p)\nb = a + 1\ntl.store(p, b)"),
    ),
    (
        stores.simplify_stores,
        script("i = tl.arange(0, 4)\ntl.store(p + i, tl.load(p + i))"),
        script("i = tl.arange(0, 4)\ntl.store(p, tl.sum(tl.load(p + i)))"),
    ),
    (
        pointers.collapse_to_rows,
        script("i = tl.arange(0, 4)\ntl.store(p + i[:, None] * n + i[None, :], 1)", "p, n", f"{TENSOR}, 5"),
        script("tl.store(p + tl.zeros((4, 1), tl.int32) + tl.arange(0, 4), 1)"),
    ),
    (
        operations.hoist_operands,
        script("x = tl.load(p)\ntl.store(p, x.to(tl.float16))"),
        script("x = tl.load(p)\ntl.store(p, x)"),
    ),
    (
        constants.inline_constants,
        script("tl.store(p + tl.arange(0, B), B)", "p, B: tl.constexpr", f"{TENSOR}, 8"),
        script("tl.store(p + tl.arange(0, 8), 8)"),
    ),
    (constants.simplify_literals, script("tl.store(p, -0.125)"), script("tl.store(p, 1.0)")),
    (
        launch.simplify_scalars,
        script("tl.store(p, n)", "p, n", f"{TENSOR}, 4096"),
        script("tl.store(p, n)", "p, n", f"{TENSOR}, 16"),
    ),
    (
        parameters.drop_annotations,
        script("tl.store(p, n)", "p, n: tl.int64", f"{TENSOR}, 5"),
        script("tl.store(p, n)", "p, n", f"{TENSOR}, 5"),
    ),
    (
        variables.name_repeated_values,
        script("tl.store(p, tl.load(p) * tl.load(p))"),
        script("x = tl.load(p)\ntl.store(p, x * x)"),
    ),
]
ROWS = "tl.SliceLayout(0, tl.BlockedLayout([1, 2], [4, 8], [2, 2], [1, 0]))"
# These need no types.
UNTYPED_EXAMPLES = [
    (statements.delete_effects, script("x = tl.load(p)\ntl.store(p, x)\ntl.store(p, 1)"), script("tl.store(p, 1)")),
    (statements.delete_keeping_orphans, script("x = tl.load(p)\ntl.store(p, x)"), script("x = tl.load(p)")),
    (unreached.drop_unread_targets, script("x = tl.atomic_add(p, 1)"), script("tl.atomic_add(p, 1)")),
    (parameters.drop_unused_parameters, script("tl.store(p, 1)", "p, n", f"{TENSOR}, 5"), script("tl.store(p, 1)")),
    (arguments.drop_keyword_names, script("tl.sum(tl.load(p), axis=0)"), script("tl.sum(tl.load(p), 0)")),
    (
        variables.split_unpacking,
        script("a = tl.load(p)\na, b = a + 1, a\ntl.store(p, a * b)"),
        script("a = tl.load(p)\nb = a\na = a + 1\ntl.store(p, a * b)"),
    ),
    (
        layouts.flatten_slices,
        script(f"tl.load(p + tl.arange(0, 16, {ROWS}))"),
        script("tl.load(p + tl.arange(0, 16, tl.BlockedLayout([2], [32], [4], [0])))"),
    ),
]
HOST_EXAMPLES = [
    (host.drop_generators, "def f():\n    yield int('x')\nlist(f())", "def f():\n    int('x')\nf()"),
    (host.drop_entries, "{1: 2, 3: 4, **{}}[5]", "{3: 4, **{}}[5]"),
    (host.lift_imports, "import os\nos.x\nimport re\nimport os\nre.y", "import os\nimport re\nos.x\nre.y"),
    (host.drop_items, "max(1, 2, 'x')", "max(1, 'x')"),
    (host.replace_by_literals, "n = len('')\n5 // n", "5 // 0"),
    (
        host.calling_directly(["f(0)"]),
        "def f(n):\n    1 / n\ndef main():\n    f(1 - 1)\nmain()",
        "def f(n):\n    1 / n\nf(0)",
    ),
    (
        effects.drop_effects,
        "import os\nos.chdir('out')\nos.remove('log')\n1 / 0",
        "1 / 0",
    ),
]
TESTED = names_of(example[0] for example in (*EXAMPLES, *UNTYPED_EXAMPLES, *HOST_EXAMPLES))


def each_of(examples):
    return pytest.mark.parametrize(("step", "before", "after"), examples, ids=[each[0].__name__ for each in examples])


@each_of(EXAMPLES)
def test_offers(runner, step, before, after):
    assert after in outcomes(step, typed(runner, before))


@each_of(UNTYPED_EXAMPLES)
def test_offers_without_types(step, before, after):
    assert after in outcomes(step, Program.parse(before, captured=True))


@each_of(HOST_EXAMPLES)
def test_offers_on_the_host(step, before, after):
    assert Program.parse(after).text in outcomes(step, Program.parse(before))


@pytest.mark.parametrize(
    "line", ["a, b = b, a", "a, b, c = b, c, a", "a, b, c = 1, c, b", "a, p[a] = 1, 2", "a, *b = 1, 2", "a, a = 1, a"]
)
def test_unpacking_is_not_split_where_values_would_change(line):
    assert not list(variables.split_unpacking(Program.parse(line)))


def test_every_scheduled_pass_has_an_example():
    assert passes_of(schedule.FOR_LAUNCH, schedule.FOR_LONG_KERNEL, schedule.for_script([])) - TESTED == set()


@pytest.fixture(scope="module", params=["gated-linear-attention", "layernorm-backward", "paged-attention-decode"])
def real(runner, request):
    source = (CASES / request.param / "repro.py").read_text()
    return typed(runner, runner.run(Trial.of_script(source, TARGETS["sm_90"], capture=True)).incidents[0].launch)


PLAN = schedule.FOR_LAUNCH
ALL_PASSES = {step.edits for step in (*PLAN.opening, *(step for tier in PLAN.tiers for step in tier), *PLAN.closing)}


def test_any_compatible_edits_of_a_pass_leave_valid_python(real):
    chance, tried = random.Random(0), 0
    for step in sorted(ALL_PASSES, key=lambda step: step.__name__):
        edits = list(step(real))
        for count in (1, 1, 3, len(edits)) if edits else ():
            ast.parse(splice(real.text, first_compatible(chance.sample(edits, len(edits)), count)))
            tried += 1
    assert tried > 80


def test_every_name_that_an_edit_brings_in_is_readable(real):
    def names_in(text):
        return set(re.findall(r"\b[a-zA-Z_]\w*", text))

    edits = (edit for step in sorted(ALL_PASSES, key=lambda step: step.__name__) for edit in step(real))
    new = {name for edit in edits for patch in edit.patches for name in names_in(patch.text)} - names_in(real.text)
    assert new
    assert [name for name in new if re.search(r"\d_|_\d|_$", name) and name != "_"] == []


@pytest.mark.parametrize(
    "step", [values.cut_values, operations.bypass_operations, pointers.collapse_pointers, helpers.inline_helpers]
)
def test_typed_edits_are_valid_by_construction(runner, real, step):
    edits = list(step(real))
    candidates = [real.edited([edit]) for edit in random.Random(0).sample(edits, min(4, len(edits)))]
    assert candidates
    assert [observe(runner, candidate.text).failure for candidate in candidates] == [None] * len(candidates)


def test_a_large_value_is_not_printed_and_a_large_print_is_seen(runner):
    large = "x = tl.zeros((128, 256), tl.float16)\n"
    stored = typed(runner, script(large + "tl.store(p + x.to(tl.int32), x)"))
    assert outcomes(prints.print_values, stored) == outcomes(prints.print_converted_values, stored) == []
    printed = typed(runner, script(large + "print('', tl.sum(x))\nprint('', x)"))
    assert (prints.most_printed(stored), prints.most_printed(printed)) == (0, 128 * 256)
