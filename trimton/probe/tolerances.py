"""How far two right results may differ."""

# Errors add up over a reduction, and a GPU's exp, division and fused multiply-add round in their own way.
LEAST_TOLERANCE = 2e-3
ROUNDINGS = 24
MOST_TOLERANCE = 0.3
# A float that lies on a boundary may become either integer, or win either side of an argmax.
STRAY_INTEGERS = 0.02


def relative_tolerance(mantissa_bits: int) -> float:
    return min(MOST_TOLERANCE, max(LEAST_TOLERANCE, ROUNDINGS * 2.0**-mantissa_bits))
