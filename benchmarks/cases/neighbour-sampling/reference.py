import triton
import triton.language as tl


@triton.jit
def kernel():
    for i in tl.range(2, flatten=True):
        for j in range(2):
            print("")
        if -i:
            print("", -i)


kernel[(1,)]()
