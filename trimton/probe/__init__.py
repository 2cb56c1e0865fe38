"""All that runs beside the user's code.

It runs under the toolchain's interpreter, which may not have Trimton installed. So it imports only the standard
library, torch, Triton and, by relative imports, itself.
"""
