"""`trimton bisect`."""

import signal
import sys
from functools import partial
from pathlib import Path

import click

from trimton.bisect.commits.building import OUTPUT, build
from trimton.bisect.commits.git import git, repository_at
from trimton.bisect.commits.journal import Journal, open_journal
from trimton.bisect.commits.proof import Proof, Side, WrongEnd, prove, worktree
from trimton.cli import flags
from trimton.cli.bisect_range import Range, range_of
from trimton.cli.signals import handling_signals
from trimton.cli.stored import StoredResult
from trimton.model.boundary import Turn
from trimton.model.errors import CannotRun, TrimtonError
from trimton.model.result import Cell, Outcome
from trimton.report.terminal import printable
from trimton.runner.confinement.trust import Trust
from trimton.toolchains.named import named_builds

_SIDES = {
    Turn.BROKEN: {Outcome.PASSES: Side.OLD, Outcome.SAME: Side.NEW},
    Turn.FIXED: {Outcome.SAME: Side.OLD, Outcome.PASSES: Side.NEW},
}
_VERBS = {Turn.BROKEN: "broke", Turn.FIXED: "fixed"}
_SKIPPED = (Outcome.OTHER, Outcome.UNAVAILABLE)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option(
    "--triton-repo",
    type=flags.REPOSITORY,
    envvar="TRIMTON_TRITON_REPO",
    required=True,
    help="A clone of Triton. Builds are made in a temporary worktree of it.",
)
@click.option(
    "--build",
    "command",
    metavar="COMMAND",
    required=True,
    help=f"A shell command that builds the commit in its working folder, best as a wheel in ${OUTPUT}.",
)
@click.option(
    "--find",
    type=click.Choice([each.value for each in Turn]),
    help="Which commit to find. Default: the one that broke it, if the result has that boundary.",
)
@click.option("--old", metavar="REVISION", help="The older end. Default: the boundary's.")
@click.option("--new", metavar="REVISION", help="The newer end. Default: the boundary's.")
@click.option("--restart", is_flag=True, help="Build again what an earlier run has tested.")
@flags.gpu
@flags.requirements
@flags.unconfined
def bisect(
    folder: Path,
    triton_repo: Path,
    command: str,
    find: str | None,
    old: str | None,
    new: str | None,
    restart: bool,
    gpu: str | None,
    requirements: tuple[str, ...],
    unconfined: bool,
) -> None:
    """Find the commit that broke or fixed the result in DIR, with `git bisect`, trying the suspects first.

    The same command goes on where it was stopped. Exits 0 with one commit, 1 with several or none, 2 on bad input,
    and 3 where it cannot go on.
    """
    stored, repository = StoredResult.read(folder, gpu, requirements, unconfined), repository_at(triton_repo)
    Trust(stored.result.trusted).check(stored.options)  # before an hour's build
    try:
        with handling_signals(signal.default_int_handler):  # each ends the build and removes the worktree
            sought = range_of(stored, repository, Turn(find) if find else None, old, new)
            proof, lines = _search(stored, repository, sought, command, restart)
    except KeyboardInterrupt:
        raise CannotRun("Stopped. The same command goes on from here.") from None
    click.echo(printable("\n".join(lines)))
    sys.exit(0 if len(proof.commits) == 1 and not proof.assumed else 1)


def _search(
    stored: StoredResult, repository: Path, sought: Range, command: str, restart: bool
) -> tuple[Proof, list[str]]:
    span, verb = sought.span, _VERBS[sought.turn]
    _say(f"Looking among {len(span.commits)} commits, {span.base[:10]}..{span.tip[:10]}, for the one that {verb} it.")
    with (
        open_journal(repository, command, stored.trial, stored.requirements, stored.failure.signature) as journal,
        worktree(repository, journal.folder / "worktree", span.tip) as tree,
    ):
        journal.forget(*(Outcome if restart else ()))
        tester = _Tester(stored, sought, tree, command, journal)
        try:
            proof = prove(tree, span.base, span.tip, sought.suspects, tester)
            return proof, _conclusion(proof, sought, tester)
        except WrongEnd as wrong:
            return Proof((), ()), [_wrong_end(wrong, tester)]
        finally:
            is_stopped = isinstance(sys.exception(), (CannotRun, KeyboardInterrupt))
            if not is_stopped or set(journal.outcomes.values()) <= {*_SKIPPED}:
                journal.forget(*_SKIPPED)  # whoever runs it again has mended something


class _Tester:
    def __init__(self, stored: StoredResult, sought: Range, tree: Path, command: str, journal: Journal) -> None:
        self.builds = 0
        self.journal = journal
        self._stored, self._sought, self._tree = stored, sought, tree
        self._build = partial(build, tree, command=command, output=journal.folder / "output")
        self._seen: dict[object, Cell] = {}  # a commit that changes only docs gives the build that its parent gave

    def __call__(self, commit: str) -> Side:
        if commit in self.journal.outcomes:
            _say(f"{self.named(commit)}\n  {self.journal.outcomes[commit]}, in an earlier run")
        else:
            self.builds += 1
            _say(f"Build {self.builds}{', a suspect' * (commit in self._sought.suspects)}: {self.named(commit)}")
            outcome, words = self._run(made) if (made := self._build(commit)) else (None, "It does not build.")
            _say(f"  {words}{'' if outcome in _SIDES[self._sought.turn] else ' Skipped.'}")
            self.journal.add(commit, outcome or Outcome.UNAVAILABLE)
        return _SIDES[self._sought.turn].get(self.journal.outcomes[commit], Side.SKIP)

    def named(self, commit: str) -> str:
        return git(self._tree, "log", "-1", "--abbrev=10", "--format=%h %s", commit, "--")

    def _run(self, made: Path) -> tuple[Outcome | None, str]:
        try:
            builds = named_builds([str(made)])
            label = builds.newest[str(made)]
            key = builds.sources[label].id if label in builds.sources else label
            if key not in self._seen:
                self._seen[key] = self._stored.run_on(str(made))
        except TrimtonError as error:
            return None, f"Its build cannot be tested. {error}"
        return self._seen[key].outcome, f"{self._stored.describe(self._seen[key])}."


def _conclusion(proof: Proof, sought: Range, tester: _Tester) -> list[str]:
    verb, effort = _VERBS[sought.turn], f"This run made {tester.builds} build{'s' * (tester.builds != 1)}."
    if len(proof.commits) > 1:
        heading = f"One of these {len(proof.commits)} commits {verb} it. Those between could not be built or tested:"
    elif proof.assumed:
        heading = f"This commit may have {'broken' if sought.turn is Turn.BROKEN else verb} it:"
    else:
        heading = f"{proof.commits[0]} {verb} it:"
    doubts = (f"That assumes the result at {end[:10]}, an end that could not be tested." for end in proof.assumed)
    return [heading, *(f"  {tester.named(commit)}" for commit in proof.commits), *doubts, effort]


def _wrong_end(wrong: WrongEnd, tester: _Tester) -> str:
    does = "passes" if tester.journal.outcomes[wrong.commit] is Outcome.PASSES else "fails"
    when, option = ("already", "an earlier --old") if wrong.expected is Side.OLD else ("still", "a later --new")
    return (
        f"No commit was found: it {when} {does} at the {wrong.expected}er end, {tester.named(wrong.commit)}. "
        f"Give {option}. If the command did not build the commit that it was run in, mend it and add --restart."
    )


def _say(words: str) -> None:
    click.echo(printable(words), err=True)
