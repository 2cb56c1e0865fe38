"""Pure functions from the evidence to what a report says. Nothing else writes one of its sentences."""

from trimton.report.claims import commits, device, hang, other_torch, resumption, two_launches  # noqa: F401 (they register their wording)
from trimton.report.claims.notes import caption
from trimton.report.claims.precedent import result_of

__all__ = ["caption", "result_of"]
