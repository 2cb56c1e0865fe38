"""A failure that has been reproduced, which is where every later stage starts."""

from dataclasses import dataclass

from trimton.model.failure import Failure
from trimton.model.targets import Target
from trimton.model.trial import Incident, Run, Trial


@dataclass(frozen=True)
class Finding:
    original: Trial  # the reporter's own files, as they were run
    incident: Incident

    @property
    def failure(self) -> Failure:
        return self.incident.failure

    @property
    def target(self) -> Target:
        return self.original.target

    def incident_in(self, run: Run) -> Incident | None:
        """The one with exactly this signature, or the same caught crash in MLIR's other words for it."""
        return next((each for each in run.incidents if self._is_same(each.failure)), None)

    def _is_same(self, seen: Failure) -> bool:
        if self.failure.may_be_caught_crash and seen.may_be_caught_crash:
            return (seen.stage, seen.pass_name) == (self.failure.stage, self.failure.pass_name)
        return seen.signature == self.failure.signature
