"""Tells a failed check of a kernel's output, which cannot hold when no kernel has run, from a real error.

It imports neither torch nor Triton, because a command's own modules are loaded through it before they are.
"""
