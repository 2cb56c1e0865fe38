"""No script that is tried or delivered makes a file, process or signal call that the original did not, or only
some of its changes."""

import random
import re
from dataclasses import replace

import pytest

from tests.reduce.host_scripts import MODULE, calls_made, generate, generate_importer, run
from trimton.reduce.python import schedule
from trimton.reduce.python.bundle import bundle
from trimton.reduce.python.effects.analysis import Effects
from trimton.reduce.python.formatting import formatted
from trimton.reduce.python.program import Program
from trimton.reduce.search import Search

SEEDS = range(6)
pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")  # a candidate may well call a number


class Whims:
    """Insists on the mark and, as a failure might, on one of the effects. It takes half of what is left."""

    def __init__(self, start, seed):
        self.tried = []
        self._seed = seed
        self._needed = random.Random(seed).choice(calls_made(start.text) or [""]).partition("(")[0]

    def first_failing(self, candidates):
        for position, program in enumerate(candidates):
            self.tried.append(program.text)
            is_lucky = random.Random(f"{self._seed}{program.text}").random() < 0.5
            if is_lucky and "mark()" in program.text and self._needed in "".join(calls_made(program.text)):
                return position, program
        return None

    def is_valid(self, _program):
        return True


def reduced(start, seed):
    """All that was tried, and last what would be delivered."""
    search = Search(start, judge := Whims(start, seed))
    search.run(schedule.for_script(["save0('other')", "wipe1()", "part0(False)"]))
    assert not search.broken_passes
    return [*judge.tried, formatted(search.current.text, captured=False)]


def strays(script, original):
    """Calls may go, but the rest must be the original's, in its order."""
    remaining = iter(calls_made(original))
    return [call for call in calls_made(script) if call not in remaining]


def changes(calls):
    return [call for call in calls if not re.match(r"os\.chdir|open\(\('[^']*',\)", call)]


def is_half_done(script, original):
    """One that stops with an error of its own has another failure, and is never delivered."""
    calls, finished = run(script)
    return finished and changes(calls) not in ([], changes(calls_made(original)))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_effect_is_given_other_arguments(seed):
    start = Program.parse(generate(seed))
    scripts = reduced(start, seed)
    for script in scripts:
        assert not strays(script, start.text), f"{start.text}\nbecame\n\n{script}"
        assert not is_half_done(script, start.text), f"{start.text}\nbecame\n\n{script}"
    assert Program.parse(scripts[-1]).size < start.size


def test_without_the_guard_a_delivered_script_does_stray():
    starts = ((replace(Program.parse(generate(seed)), guard=None), seed) for seed in SEEDS)
    assert any(strays(reduced(start, seed)[-1], start.text) for start, seed in starts)


def test_without_the_rule_for_changes_a_delivered_script_makes_only_some(monkeypatch):
    monkeypatch.setattr(Effects, "change_all_or_nothing_of", lambda *_: True)
    starts = ((Program.parse(generate(seed)), seed) for seed in SEEDS)
    assert any(is_half_done(script, start.text) for start, seed in starts for script in reduced(start, seed)[-1:])


def test_joined_modules_make_the_same_calls():
    scripts = [generate_importer(seed) for seed in range(300)]
    joined = {script: bundle({"main.py": script.encode(), "lib.py": MODULE.encode()}, "main.py") for script in scripts}
    for script, text in joined.items():
        assert text is None or run(text) == run(script, lib=MODULE), f"{script}\nbecame\n\n{text}"
    assert sum(text is not None for text in joined.values()) > len(joined) / 3
