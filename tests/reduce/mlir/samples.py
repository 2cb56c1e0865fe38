"""Small modules for Triton 3.6.0 on sm_90."""

_LAYOUTS = """\
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#tile = #ttg.blocked<{sizePerThread = [2, 2], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
"""

# The scan trips an assertion as it is lowered to LLVM. All else is there to be removed.
BAD_SCAN = (
    _LAYOUTS
    + """\
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i32) {
    %zero = arith.constant 0 : i32 loc("/home/someone/kernel.py":3:1)
    %one = arith.constant 1 : i32
    %positive = arith.cmpi sgt, %n, %zero : i32
    tt.assert %positive, "see /home/someone/notes.txt" : i1
    %pointers = tt.splat %p : !tt.ptr<f32> -> tensor<32x1x!tt.ptr<f32>, #tile>
    scf.for %i = %zero to %n step %one : i32 {
      %x = tt.load %pointers : tensor<32x1x!tt.ptr<f32>, #tile>
      %sums = "tt.scan"(%x) <{axis = 0 : i32, reverse = false}> ({
      ^bb0(%a: f32, %b: f32):
        %c = arith.addf %a, %b : f32
        tt.scan.return %c : f32
      }) : (tensor<32x1xf32, #tile>) -> tensor<32x1xf32, #tile>
      tt.store %pointers, %sums : tensor<32x1x!tt.ptr<f32>, #tile>
    }
    tt.return
  }
}
"""  # noqa: E501
)

# One of each kind of thing that a pass edits.
VARIED = """\
module {
  tt.func private @twice(%x: i32) -> i32 {
    %y = arith.addi %x, %x : i32
    tt.return %y : i32
  }
  tt.func public @kernel(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i32, %flag: i1) {
    %zero = arith.constant 0 : i32
    %limit = tt.call @twice(%n) : (i32) -> i32
    %range = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32>
    %base = tt.splat %p : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
    %pointers = tt.addptr %base, %range : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
    %mask = tt.splat %flag : i1 -> tensor<16xi1>
    %x = tt.load %pointers, %mask : tensor<16x!tt.ptr<f32>>
    %loop:2 = scf.for %i = %zero to %limit step %n iter_args(%sum = %x, %count = %zero) -> (tensor<16xf32>, i32) : i32 {
      %next = scf.if %flag -> (tensor<16xf32>) {
        %more = arith.addf %sum, %x : tensor<16xf32>
        scf.yield %more : tensor<16xf32>
      } else {
        scf.yield %sum : tensor<16xf32>
      }
      scf.yield %next, %i : tensor<16xf32>, i32
    } {tt.num_stages = 2 : i32}
    %best:2 = "tt.reduce"(%loop#0, %range) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %at: i32, %b: f32, %bt: i32):
      %c = arith.maxnumf %a, %b : f32
      tt.reduce.return %c, %bt : f32, i32
    }) : (tensor<16xf32>, tensor<16xi32>) -> (f32, i32)
    cf.br ^head(%loop#1 : i32)
  ^head(%left: i32):
    %again = arith.cmpi sgt, %left, %best#1 : i32
    cf.cond_br %again, ^body, ^exit
  ^body:
    tt.store %p, %best#0, %flag : !tt.ptr<f32>
    %fewer = arith.subi %left, %n : i32
    cf.br ^head(%fewer : i32)
  ^exit:
    tt.return
  }
}
"""

STORE = """\
module {
  tt.func public @kernel(%p: !tt.ptr<f32>, %x: f32) {
    tt.store %p, %x : !tt.ptr<f32>
    tt.return
  }
}
"""

_SCRIPT = """\
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(p):
{body}


kernel[(1,)](torch.empty(16, device="cuda", dtype=torch.float16))
"""

BAD_ASSEMBLY = _SCRIPT.format(
    body='    tl.store(p, tl.inline_asm_elementwise("bogus.b16 $0, $1;", "=h,h", [tl.load(p)*3], tl.float16, True, 1))'
)
BAD_CONSTRAINT = BAD_ASSEMBLY.replace("=h,h", "=h,q")
TOO_MUCH_SHARED_MEMORY = _SCRIPT.format(
    body="""\
    total, wide, narrow = tl.zeros((16, 16), tl.float32), tl.arange(0, 256), tl.arange(0, 16)
    for i in tl.range(0, 64, num_stages=9):
        a = tl.load(p + i * 16 + narrow[:, None] * 256 + wide[None, :])
        total += tl.dot(a, tl.load(p + i * 32 + wide[:, None] * 16 + narrow[None, :]))
    tl.store(p, tl.sum(total))"""
)


def with_pipeline(module, pipeline):
    """As Triton prints it when a pass fails."""
    return f"""{module}
{{-#
  external_resources: {{
    mlir_reproducer: {{
      pipeline: "{pipeline}",
      disable_threading: false,
      verify_each: true
    }}
  }}
#-}}
"""


LOWERING = (
    "builtin.module(convert-scf-to-cf, allocate-shared-memory-nv{compute-capability=90 ptx-version=87}, "
    "tritongpu-global-scratch-memory-allocation, convert-triton-gpu-to-llvm{compute-capability=90 ptx-version=87}, "
    "canonicalize{  max-iterations=10 top-down=true}, cse, enable-line-info)"
)
