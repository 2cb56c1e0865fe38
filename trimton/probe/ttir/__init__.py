"""The checking interpreter: executes a kernel's TTIR with numpy, many programs at a time, where there is no card.

TTIR says exactly what the frontend made of the source, which Triton's own interpreter only imitates. Each lane also
carries whether its value is known, so nothing is concluded from one that is not.
"""
