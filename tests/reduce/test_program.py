"""What is repaired, and what is refused, after an edit."""

import ast
from textwrap import dedent

import pytest

from trimton.reduce.edit import Edit
from trimton.reduce.python.formatting import formatted, with_header
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import count_tokens, estimate_tokens

SCRIPT = """
import torch
import triton
import triton.language as tl
SCALE = tl.constexpr(2)

@triton.jit
def twice(x, unused_after):
    return x * SCALE + unused_after

@triton.jit
def kernel(p, q, n, größe):
    total = 0
    count = 0
    for i in range(n):
        total += twice(tl.load(q + i), größe)
        count += 1
    tl.store(q, total)
    tl.store(p, count)

kernel[(1,)](torch.empty(1), torch.empty(2), 3, 4)
"""


def replaced(program, old, new, **settings):
    node = next(n for n in ast.walk(program.tree) if isinstance(n, ast.stmt | ast.expr) and program.source(n) == old)
    return program.edited([Edit((program.patch(node, new),), None, **settings)])


def canonical(source):
    return Program.parse(dedent(source)).text


def test_a_deletion_takes_all_that_only_served_it():
    program = replaced(Program.parse(SCRIPT, captured=True), "tl.store(q, total)", "pass")
    assert program.text == canonical("""
        import torch
        import triton
        import triton.language as tl

        @triton.jit
        def kernel(p, n):
            count = 0
            for i in range(n):
                count += 1
            tl.store(p, count)

        kernel[(1,)](torch.empty(1), 3)
    """)


def test_a_parameter_that_a_helper_no_longer_needs_goes_all_the_way_to_the_launch():
    program = replaced(Program.parse(SCRIPT, captured=True), "x * SCALE + unused_after", "x")
    assert "def twice(x):" in program.text
    assert "def kernel(p, q, n):" in program.text
    assert program.text.endswith("(torch.empty(1), torch.empty(2), 3)\n")
    assert "SCALE" not in program.text


def test_an_edit_may_ask_to_keep_its_orphans():
    program = replaced(Program.parse(SCRIPT, captured=True), "tl.store(q, total)", "pass", drops_orphans=False)
    assert "total += twice" in program.text


def test_what_was_dead_already_stays_since_the_failure_may_be_in_it():
    program = Program.parse("def f(a):\n    dead = g(a)\n    print(1)\n    print(2)\nf(1)\ndef g(x): ...")
    assert "dead = g(a)" in replaced(program, "print(2)", "pass").text


@pytest.mark.parametrize(("old", "new"), [("total = 0", "pass"), ("count", "missing"), ("count += 1", "count +=")])
def test_a_candidate_that_cannot_compile_gets_no_trial(old, new):
    assert replaced(Program.parse(SCRIPT, captured=True), old, new) is None


def test_an_atomic_stays_when_its_result_is_no_longer_read():
    program = Program.parse("def f(p):\n    old = p.atomic_add(1)\n    print(old)\nf(1)")
    assert "atomic_add" in replaced(program, "print(old)", "pass").text


def test_an_import_that_an_edit_needs_is_added():
    program = replaced(Program.parse("print(1)"), "1", "tl.float32")
    assert program.text == "import triton.language as tl\nprint(tl.float32)\n"


@pytest.mark.parametrize(
    ("source", "tokens"),
    [("x = a[1:] ** 2.5  # no\n", 9), ("f'{a} {b!r}'\n", 1), ("if a >= 'b c':\n\n    a //= 1\n", 8)],
)
def test_tokens_are_names_numbers_strings_and_operators(source, tokens):
    assert count_tokens(source) == tokens
    assert estimate_tokens(Program.parse(source).text) == tokens


def test_a_launch_is_laid_out_as_people_write_it():
    source = "import triton\nimport os\nos.environ['A'] = '1'\nimport torch\nk[1,](torch.empty(1, device='cuda'))\n"
    assert formatted(source, captured=True) == (
        'import os\n\nos.environ["A"] = "1"\nimport torch\nimport triton\n\nk[(1,)](torch.empty(1, device="cuda"))\n'
    )


def test_a_message_in_the_header_stays_a_comment():
    script = with_header("x = 1\n", "bad encoding: #blocked\nimport os\r\x0c", "coding=rot13 " + "long " * 500)
    assert ast.unparse(ast.parse(script.encode())) == "x = 1"
    assert max(map(len, script.splitlines())) <= 120
