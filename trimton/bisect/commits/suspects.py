"""The stage that lists suspects for each boundary."""

import os
from dataclasses import replace
from pathlib import Path

from trimton.bisect.builds import boundaries
from trimton.bisect.commits.clone import Clone
from trimton.bisect.commits.clues import Clues
from trimton.bisect.commits.git import repository_at
from trimton.bisect.commits.github import GitHub, Offline, api_url
from trimton.bisect.commits.log import Log, NoHistory
from trimton.bisect.commits.ranking import rank
from trimton.model.boundary import Boundary
from trimton.model.errors import TrimtonError
from trimton.model.progress import Step
from trimton.model.stack import Stack
from trimton.problems.problem import Problem
from trimton.runner.job import Job
from trimton.toolchains.builds import package_of

SETTING = "TRIMTON_TRITON_REPO"


def seek_suspects(problem: Problem) -> None:
    job, program = problem.job, problem.minimized
    if not (problem.suspects_compiler and problem.failure.stage != "host" and (found := boundaries(job.evidence))):
        return
    clues = Clues.of(problem.failure, job.evidence.last(Stack), program.source, program.target.is_amd)
    log: Log | None = None
    for boundary in found:
        try:
            if not (log := log or _log(job)):
                return
            job.announce(Step.BISECT, "Looking for the commits that may be why")
            job.evidence.add(_with_suspects(boundary, log, clues))
        except Offline:
            pass
        except (NoHistory, TrimtonError) as error:
            job.evidence.add(replace(boundary, unread=str(error).rstrip(".")))


def _with_suspects(boundary: Boundary, log: Log, clues: Clues) -> Boundary:
    span = log.span(boundary.older, boundary.newer)
    return replace(
        boundary,
        commits=len(span.commits),
        suspects=rank(log, span, clues, boundary.turn),
        is_estimate=span.is_estimate,
        is_public=span.is_public,
    )


def _log(job: Job) -> Log | None:
    if not (folder := job.options.triton_repo or os.environ.get(SETTING)):
        return GitHub(url, job.runner.check_time) if (url := api_url()) else None
    return Clone(repository_at(Path(folder).expanduser()), lambda label: package_of(job.runner.toolchain(label).build))
