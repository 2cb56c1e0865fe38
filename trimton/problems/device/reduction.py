"""What every reduction of a failure at run time shares."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from trimton.model.records import Draft
from trimton.model.trial import SCRIPT_NAME, Run
from trimton.problems.device.problem import DeviceProblem
from trimton.reduce.mlir.reproducer import FILE_NAME
from trimton.reduce.mlir.text import without_folders, without_locations
from trimton.reduce.python.formatting import with_header
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import count_tokens
from trimton.reduce.reduction import Reduction


class DeviceReduction(Reduction[Program, Program]):
    def __init__(self, problem: DeviceProblem) -> None:
        self.problem = problem
        self.original = problem.original
        self.job = problem.job
        self.runner = problem.job.runner
        self._module = ""

    @abstractmethod
    def files(self, program: Program) -> dict[str, str]: ...

    def findings(self, _program: Program) -> list[object]:
        """For the script's header, and for the report."""
        return []

    def finalist(self, program: Program) -> Program:
        return program

    def draft(self, finalist: Program) -> Draft:
        files, caption = self.files(finalist), self.job.caption(self.problem.failure, self.findings(finalist))
        files[SCRIPT_NAME] = with_header(files[SCRIPT_NAME], *caption)
        return Draft(files, count_tokens(files[SCRIPT_NAME]))

    def keep_module(self, runs: Sequence[Run]) -> None:
        ttgir = next((run.facts.ttgir for run in runs if run.facts.ttgir), "")
        self._module = ttgir and without_folders(without_locations(ttgir))

    def conclude(self, finalist: Program, draft: Draft) -> Draft:
        self.job.evidence.add(*self.findings(finalist))
        return replace(draft, files={**draft.files, FILE_NAME: self._module}) if self._module else draft
