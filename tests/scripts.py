"""Small uploads for the service's tests and benchmarks, all for Triton 3.6.0 on sm_90."""

_KERNEL = """\
import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, value):
    doubled = value * 2
    tl.store(out + tl.arange(0, {size}), doubled)


fill[(1,)](torch.empty(16, device="cuda"), 1.5)
"""

COMPILES = _KERNEL.format(size=16)
BAD_RANGE = _KERNEL.format(size=3)

ASSERTS_IN_A_PASS = """\
import torch
import triton
import triton.language as tl


@triton.jit
def squared_sums(p, n):
    unused = tl.program_id(0) + 1
    total = tl.zeros((16,), tl.float32)
    for _ in range(n):
        total += tl.sum(tl.load(p + tl.zeros((16, 256), tl.int32)), 1)
    tl.store(p + tl.arange(0, 16), total * total)


squared_sums[(1,)](torch.empty(16, device="cuda"), 2)
"""

ENDLESS = "import time\n\nimport triton\n\ntime.sleep(3600)\n"

# There is nothing to run in it, so its job is the quickest that there is.
LOG_ONLY = """\
Traceback (most recent call last):
  File "train.py", line 12, in <module>
    step[grid](x, y)
  File "site-packages/triton/compiler/compiler.py", line 400, in _init_handles
    raise OutOfResources(self.metadata.shared, max_shared, "shared memory")
triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 262144, Hardware limit: 232448.
"""
