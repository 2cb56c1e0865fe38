"""Where a program starts and stops failing. Which releases are tried does not depend on which are cached."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from trimton.model.observation import Code, Purpose
from trimton.model.progress import Step
from trimton.model.result import Outcome
from trimton.problems.bench import Bench
from trimton.problems.problem import Problem
from trimton.runner.job import Job
from trimton.toolchains.allowed import SETTING, allowed_releases
from trimton.toolchains.history import History
from trimton.toolchains.releases import cached_releases, known_releases

_COST = f", up to 0.5 GB each. {SETTING}=cached does without."


def search_releases(code: Code, bench: Bench, tried: Collection[str] = ()) -> dict[str, Outcome]:
    """Of the original or the minimized script: on those in `tried`, and on the ones that its own boundaries need."""
    job, own = bench.job, bench.job.runner.release
    allowed, limit = allowed_releases(known_releases(), cached_releases())
    job.evidence.add(limit)
    bench.start("Trying other releases")
    history, seen, batch = History(allowed, own), dict[str, Outcome](), [own, *tried]
    while batch := batch or history.next_to_try(seen):
        if seen:
            job.prefetcher.want(_missing([*batch, *history.likely_to_try(seen)], job))
        _announce_downloads(batch, bench)
        trial = bench.problem.original_for_releases if code is Code.ORIGINAL else bench.problem.minimized
        if seen and len(batch) < job.options.jobs and not bench.problem.failure.is_about_size:
            likely = (each for each in history.likely_to_try(seen)[: job.options.jobs] if not _missing([each], job))
            bench.anticipate(code, (replace(trial, release=each) for each in likely))
        seen |= bench.outcomes(Purpose.RELEASE, code, {release: replace(trial, release=release) for release in batch})
        batch = []
    job.prefetcher.want(())
    return seen


def try_original_ahead(bench: Bench) -> None:
    """On the newest release and the series before the case's own, with which every search begins."""
    job, original = bench.job, bench.problem.original_for_releases
    allowed, _ = allowed_releases(known_releases(), cached_releases())
    first = History(allowed, job.runner.release).likely_to_try({job.runner.release: Outcome.SAME})[:2]
    bench.anticipate(Code.ORIGINAL, (replace(original, release=each) for each in first if not _missing([each], job)))


def try_result_ahead(problem: Problem) -> None:
    """On the releases that bisection will ask about, while other stages leave cores idle."""
    job = problem.job
    if job.options.bisect and not problem.failure.is_about_size:
        tried = dict.fromkeys(each.release for each in job.evidence.observed(Purpose.RELEASE, Code.ORIGINAL))
        present = (each for each in tried if not _missing([each], job))
        Bench(problem).anticipate(Code.MINIMIZED, (replace(problem.minimized, release=each) for each in present))


def fetch_ahead(problem: Problem) -> None:
    """Starts on the releases that controls and bisection will try, so that they arrive during the reduction."""
    job, own = problem.job, problem.job.runner.release
    if job.options.bisect and problem.is_bisected:
        allowed, _ = allowed_releases(known_releases(), cached_releases())
        if missing := _missing(History(allowed, own).likely_to_try({own: Outcome.SAME}), job):
            job.prefetcher.want(missing)
            job.announce(Step.FETCH, f"Fetching Triton {', '.join(missing)} for bisection{_COST}")


def _missing(releases: Sequence[str], job: Job) -> list[str]:
    present = {*cached_releases(), job.runner.release, *job.runner.builds.sources}
    return [release for release in dict.fromkeys(releases) if release not in present]


def _announce_downloads(releases: Collection[str], bench: Bench) -> None:
    if missing := [release for release in releases if release not in (*cached_releases(), bench.job.runner.release)]:
        message = f"Bisection needs Triton {' and '.join(missing)}{_COST}"
        bench.job.announce(Step.FETCH, message)
