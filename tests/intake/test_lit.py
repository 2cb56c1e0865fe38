import pytest

from tests.intake.samples import reproducer
from trimton.intake import read_text, read_upload
from trimton.model.case import Hints
from trimton.model.errors import BadInput
from trimton.reduce.mlir.reproducer import Reproducer

MODULE = "module {\n  tt.func @first() {\n    tt.return\n  }\n}\n"
TWO = f"{MODULE}\n// -----\n\n// only words\n\n// -----\n{MODULE.replace('first', 'second')}"


def lit(*lines, body=MODULE, **hints):
    return read_upload("test.mlir", ("".join(f"// RUN: {line}\n" for line in lines) + body).encode(), Hints(**hints))


def reproducers(case):
    return [Reproducer.read(case.files[part.file].decode()) for part in case.parts]


@pytest.mark.parametrize(
    "lines",
    [
        ["triton-opt %s -cse --a='x=1 y=2' | FileCheck %s --check-prefix=B"],
        ["triton-opt --cse -verify-diagnostics '-a=x=1 y=2' -o /dev/null --mlir-print-debuginfo %s 2>&1|FileCheck %s"],
        ["triton-opt %s -cse \\", '  --a="x=1 y=2" \\', "  | mlir-translate --mlir-to-llvmir | opt -S -O1"],
        ["triton-opt %s -pass-pipeline='builtin.module(cse,a{x=1 y=2})' > %t", "FileCheck %s --input-file=%t"],
        ["build/bin/triton-opt %s -cse | triton-opt -p 'builtin.module(a{x=1 y=2})'"],
        ["triton-opt %s -cse -a='x=1 y=2' > %t && FileCheck %s --input-file=%t"],
    ],
)
def test_the_run_line_is_the_pipeline(lines):
    assert [each.passes for each in reproducers(lit(*lines))] == [("cse", "a{x=1 y=2}")]


def test_each_part_runs_with_each_line_for_the_target_that_it_names():
    lines = ["env DISABLE_MMA_V3=1 SECRET_SAUCE=1 triton-opt %s -split-input-file -a=compute-capability=80"]
    case = lit(*lines, "triton-opt %s --b=arch=gfx942", body=TWO)
    assert [("@first" in each.module, "@second" in each.module) for each in reproducers(case)] == [
        (True, False),
        (False, True),
        (True, True),
    ]
    assert [(part.target.name, part.switches) for part in case.parts] == [
        *[("sm_80", {"DISABLE_MMA_V3": "1"})] * 2,
        ("gfx942", {}),
    ]
    assert case.parts[1].place == "the part that starts at line 14, with the passes of the RUN line at line 1"
    assert case.environment.assumptions == ("A RUN line sets SECRET_SAUCE, which was not applied.",)
    named = lit(*lines, gpu="H100")
    assert named.narrowed(named.parts[0]).environment.targets[0].name == "sm_90"


def test_a_pasted_or_quoted_test_is_one_too():
    test = f"// RUN: triton-opt %s -cse\n{MODULE}"
    quoted = read_text(f"With Triton 3.6.0:\n```mlir\n{test}```\nit asserts.", Hints())
    assert quoted.files == read_text(test, Hints()).files == lit("triton-opt %s -cse").files
    assert quoted.environment.triton == "3.6.0"


def test_a_reproducers_own_pipeline_wins():
    assert Reproducer.read(lit("triton-opt %s --run-reproducer", body=reproducer()).source).passes == (
        "convert-triton-gpu-to-llvm",
    )


@pytest.mark.parametrize(
    ("line", "words"), [("triton-opt %s | FileCheck %s", "No RUN line"), ("triton-opt %s -a='x", "not closed")]
)
def test_a_line_that_cannot_be_followed_is_refused(line, words):
    with pytest.raises(BadInput, match=words):
        lit(line)
