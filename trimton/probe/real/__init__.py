"""Kernels that really run: on this machine's GPU, and in Triton's interpreter, which explains what the GPU did."""
