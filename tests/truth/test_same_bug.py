"""A result shows its original's bug, and so its fix."""

from dataclasses import replace

import pytest

from tests.jobs import Forking, problem_in
from trimton.bisect.stage import bisect
from trimton.diagnosis.names import headline
from trimton.diagnosis.rules import diagnose_text
from trimton.model.failure import Failure, Kind
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.problems.compiler.bounds import fit_tensors
from trimton.reduce.driver import reduce
from trimton.reduce.edit import Edit, Patch
from trimton.reduce.mlir import program as mlir
from trimton.reduce.mlir.passes.operations import erase_operations
from trimton.reduce.python.program import Program
from trimton.report.owner import likely_owner

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"


@pytest.fixture(scope="module")
def runner():
    with Forking("3.6.0", (), Options(jobs=1, budget=3600, mlir=False)) as runner:
        yield runner


def test_the_result_works_where_the_original_does(runner, monkeypatch):
    """Without its condition the assertion is shorter, and fails on every release."""
    monkeypatch.setenv("TRIMTON_RELEASES", "newest")
    monkeypatch.setattr("trimton.bisect.targets.GENERATIONS", ())
    script = f"""{IMPORTS}
@triton.constexpr_function
def is_mended():
    return triton.__version__ > "3.6.0"

@triton.jit
def kernel():
    tl.static_assert(is_mended(), "broken")

kernel[(1,)]()
"""
    problem = problem_in(script, "sm_90", runner)
    for reduction in problem.reductions():
        reduce(reduction, problem.job)
    bisect(problem)
    result = problem.job.result()
    newest = result.bisection.releases[-1]
    assert "__version__" in result.artifacts["minimized.py"]
    assert (newest.outcome, newest.original, result.control) == ("passes", "passes", f"{newest.value} sm_90")


@pytest.mark.parametrize(
    ("body", "fitted"),
    [
        ("tl.store(p + tl.arange(0, 64) * 2, 1.0)", "torch.empty(127, device='cuda'), torch.empty(1, d"),
        ("tl.store(p + 5 + tl.load(q + 3), 1.0)", "torch.empty(6, device='cuda'), torch.zeros(4, d"),
        ("tl.store(p - tl.arange(0, 4), 1.0)", "torch.empty(17, device='cuda')[16:], torch.empty(1, d"),
        ("tl.make_tensor_descriptor(p, [8], [1], [8]).load([0])", "torch.zeros(8, device='cuda'), torch.empty(1, d"),
        ("tl.store(p + (1 << 40), 1.0)", None),
    ],
)
def test_tensors_hold_the_accesses_or_that_is_said_to_be_unknown(runner, body, fitted):
    arguments = "torch.empty(1, device='cuda'), torch.empty(1, dtype=torch.int32, device='cuda')"
    program = Program.parse(f"{IMPORTS}@triton.jit\ndef k(p, q):\n    {body}\nk[(1,)]({arguments})", captured=True)
    found, obstacle = fit_tensors(program, lambda text: Trial.of_script(text, TARGETS["sm_90"]), ["3.6.0"], runner)
    assert fitted in found.text if fitted else (found, obstacle) == (None, "they reach too far")


@pytest.mark.parametrize(("columns", "is_allowed"), [(8, True), (4, False)])
def test_a_descriptors_rows_keep_sixteen_bytes(columns, is_allowed):
    descriptor = "TensorDescriptor.from_tensor(torch.empty(64, 64, dtype=torch.float16, device='cuda'), [16, 32])"
    imports = f"{IMPORTS}from triton.tools.tensor_descriptor import TensorDescriptor\n"
    program = Program.parse(f"{imports}@triton.jit\ndef k(d):\n    d.load([0, 0])\nk[(1,)]({descriptor})", True)
    at = program.text.index("32]")
    assert bool(program.edited([Edit((Patch(at, at + 2, str(columns)),), "row")])) == is_allowed


def test_a_block_pointer_never_becomes_a_modules_argument():
    block = "!tt.ptr<tensor<1xf32>>"
    program = mlir.Program.of(
        f""""builtin.module"() ({{
  "tt.func"() <{{function_type = () -> (), sym_name = "k"}}> ({{
    %0 = "tt.make_tensor_ptr"() : () -> {block}
    "tt.store"(%0) : ({block}) -> ()
    "tt.return"() : () -> ()
  }}) : () -> ()
}}) : () -> ()
""",
        (),
    )
    edited = [program.edited([edit]) for edit in erase_operations(program)]
    assert any(edited) and not any(
        "tt.store" in each.text and "make_tensor" not in each.text for each in edited if each
    )


def test_a_type_that_a_release_spells_differently_is_the_same_failure():
    failure = Failure(Kind.LLVM_ERROR, "llir", "lower", "", "Unsupported conversion from f8E4M3FN to f16 in ttg.x")
    older = replace(failure, essence="Unsupported conversion from f8E4M3FNUZ to f16 in triton_gpu.x")
    assert failure.resembles(older) and not failure.repeats(older)
    assert not failure.resembles(replace(failure, essence=failure.essence.replace("E4M3FN", "E5M2")))


def test_an_assertion_is_quoted_as_it_was_printed():
    failure = diagnose_text("python: a.h:3: T& llvm::Small<T>::back() [with T = Group]: Assertion `!empty()' failed.")
    assert headline(failure) == "Assertion `!empty()' failed in llvm::Small::back [T = Group]"


@pytest.mark.parametrize(
    ("message", "owner"),
    [
        ("Feature '.bf16' requires .target sm_80 or higher", "kernel"),
        ("Instruction 'wgmma.fence' not supported on .target 'sm_120a'", "compiler"),
    ],
)
def test_a_type_that_the_gpu_lacks_is_no_compiler_bug(message, owner):
    assert likely_owner(Failure(Kind.PTXAS_ERROR, "cubin", None, f"ptxas error: {message}", ""))[0] == owner


def test_a_tensor_that_two_arguments_share_is_fitted_too(runner):
    kernel = "@triton.jit\ndef k(a, b):\n    tl.store(a + tl.arange(0, 8), tl.load(b))\n"
    launch = "t = torch.empty(1, device='cuda')\nk[1,](t, t)\n"
    program = Program.parse(f"import torch\nimport triton\nimport triton.language as tl\n{kernel}{launch}", True)
    found, _ = fit_tensors(program, lambda text: Trial.of_script(text, TARGETS["sm_90"]), ["3.6.0"], runner)
    assert found.text.endswith("k[1,](torch.empty(8, device='cuda'), torch.zeros(1, device='cuda'))\n")


def test_gluon_is_not_put_to_the_interpreter():
    kernel = "import torch\nfrom triton.experimental import gluon\n@gluon.jit\ndef k(p):\n    p + 1\n"
    program = Program.parse(f"{kernel}k[1,](torch.empty(1, device='cuda'))\n", True)
    assert fit_tensors(program, None, ["3.6.0"], None) == (None, "the interpreter does not run Gluon")
