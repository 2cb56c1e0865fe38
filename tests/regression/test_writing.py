import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.regression.samples import DOUBLES, IMPORTS
from trimton.intake.lit import lit_tests
from trimton.model.failure import Failure, Kind
from trimton.reduce.mlir.reproducer import Reproducer
from trimton.regression.lit_test import LitTest
from trimton.regression.unit_test import as_test, name_for

MODULE = """\
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "a,b", ttg.shared = 0 : i32} {
  tt.func private @helper() {
    tt.return
  }
  tt.func public @kernel(%a: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    tt.return
  }
}
"""
options = st.lists(st.sampled_from(["n=1", "target=cuda:90", "on=true"]), max_size=3).map(" ".join)
single = st.builds(lambda name, o: f"{name}{{{o}}}" if o else name, st.sampled_from(["cse", "a-F32Dot"]), options)


@settings(derandomize=True, max_examples=100)
@given(
    st.lists(single | single.map("tt.func({})".format), min_size=1, max_size=4),
    st.sampled_from([{}, {"DISABLE_MMA_V3": "1"}]),
)
def test_a_run_line_reads_back_as_its_passes_and_switches(passes, switches):
    [read] = lit_tests("test.mlir", str(LitTest(MODULE, passes, switches, "A title")))
    assert (Reproducer.read(read.reproducer).passes, read.switches) == (tuple(passes), switches)


def test_the_label_is_the_kernels_and_attributes_go_one_by_one():
    test = LitTest(MODULE, ["cse"], {}, "A title")
    assert "  // CHECK-LABEL: @kernel\n  tt.func public" in str(test) and str(test).count("CHECK") == 1
    assert test.attributes == ['"ttg.num-warps"', "ttg.target", "ttg.shared", "noinline"]
    lines = test.without("ttg.target").without("noinline").module.splitlines()
    assert lines[0] == 'module attributes {"ttg.num-warps" = 4 : i32, ttg.shared = 0 : i32} {'
    assert lines[4] == "  tt.func public @kernel(%a: i32 {tt.divisibility = 16 : i32}) {"


def test_no_text_of_the_users_is_a_directive():
    module = MODULE.replace("a,b", "RUN: echo a CHECK-NOT: b END. // ----- c").replace("%a:", "%RUN:")
    text = str(LitTest(module, ["tt.func(a{b=1\n// c})"], {}, "in\nRUN: echo b"))
    assert '"RUN\\3A echo a CHECK-NOT\\3A b END\\2E // \\2D---- c"' in text and "(%RUN : i32" in text
    assert (text.count("RUN:"), text.splitlines()[1:3]) == (1, ["", "// in RUN : echo b"])


names = st.sets(st.sampled_from(['"ttg.num-warps"', "ttg.target", "ttg.shared", "noinline"]))


@settings(derandomize=True, max_examples=50)
@given(names, names)
def test_just_the_attributes_stay_that_the_failure_or_the_fix_needs(to_fail, to_pass):
    test = LitTest(MODULE, ["cse"], {}, "A title")
    trimmed = test.trimmed(lambda each: to_fail <= set(each.attributes), lambda each: to_pass <= set(each.attributes))
    assert set(trimmed.attributes) == to_fail | to_pass
    assert test.trimmed(lambda _: True, lambda _: False) == test


def test_what_kernels_use_stays_outside_the_test():
    script = (
        f"import os\nos.environ['TRITON_DEBUG'] = '1'\n{IMPORTS}A = tl.constexpr(2)\nB = tl.constexpr(A * 2)\n"
        "@triton.jit\ndef kernel(x):\n    tl.store(x, B)\nx = torch.zeros(1, device='cuda')\nkernel[(1,)](x)\n"
    )
    *top, test = ast.parse(as_test(script, "test_it")).body
    assert list(map(ast.unparse, test.body)) == ["x = torch.zeros(1, device=device)", "kernel[1,](x)"]
    assert ast.unparse(top[1]).startswith("os.environ") and "A = tl.constexpr(2)" in map(ast.unparse, top)


def test_a_kernel_that_makes_descriptors_gets_an_allocator():
    assert "set_allocator" not in as_test(DOUBLES, "test_it")
    assert "set_allocator" in as_test(DOUBLES.replace("tl.load", "tl.make_tensor_descriptor"), "test_it")


@pytest.mark.parametrize(
    ("failure", "name"),
    [
        (Failure(Kind.SEGFAULT, "ttgir", "tritongpu-F32DotTC", "", ""), "test_tritongpu_f32_dot_tc_segfault"),
        (Failure(Kind.FRONTEND_ERROR, "frontend", None, "", ""), "test_frontend_error"),
        (Failure(Kind.WRONG_RESULT, "run", None, "", ""), "test_wrong_result"),
    ],
)
def test_a_test_is_named_after_its_failure(failure, name):
    assert name_for(failure) == name
