"""A compile hang is reduced on the slow step's cost. A model of that cost stands for the compiler, mostly."""

import ast
import random
import re
from concurrent.futures import Future

import pytest

from tests.jobs import Forking, problem_in
from trimton.model.failure import Failure, Kind
from trimton.model.options import Options
from trimton.model.records import Searched
from trimton.model.result import Result, Status
from trimton.model.targets import TARGETS
from trimton.model.trial import Incident, Position, Run, Trial
from trimton.probe.facts import Facts
from trimton.problems.compiler.hang import slow_launch
from trimton.problems.compiler.scales import Scale, repeated, scales_of
from trimton.reduce.driver import reduce
from trimton.reduce.python.program import Program
from trimton.report.markdown import to_markdown

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"
STEP = Position("ttgir", "slow-pass", 3)
LIMIT = 30


def launch(*statements, block=4096):
    body = "".join(f"    {each}\n" for each in statements)
    call = f"kernel[1,](torch.empty(9, device='cuda'), 77, {block})"
    return f"{IMPORTS}@triton.jit\ndef kernel(p, n, BLOCK: tl.constexpr):\n{body}{call}\n"


def executed(script, call):
    """How many such calls the kernel has once it is unrolled."""

    def count(node):
        inside = sum(map(count, ast.iter_child_nodes(node)))
        if isinstance(node, ast.For) and (times := re.fullmatch(r"tl.static_range\((\d+)\)", ast.unparse(node.iter))):
            return inside * int(times[1])
        return inside + (isinstance(node, ast.Call) and ast.unparse(node.func) == call)

    return count(ast.parse(script))


def width(script):
    return max(map(int, re.findall(r"\b\d+\b", script.replace("77", "0"))), default=1) if "tl.arange" in script else 1


class Modelled(Forking):
    def __init__(self, cost):
        super().__init__("3.6.0", (), Options(jobs=1, bisect=False, budget=3600, hang_seconds=LIMIT))
        self.cost, self.waited = cost, 0

    def _submit(self, trial):
        limit = (trial.stop_after == STEP and trial.details.get("watch_seconds")) or trial.hang_seconds or LIMIT
        is_reached = trial.target.name == "sm_90" and trial.stop_after in (STEP, None) and trial.action == "script"
        seconds = 0.002 + self.cost(trial.source) * is_reached
        self.waited += min(seconds, limit)
        hang = Failure(Kind.COMPILE_HANG, STEP.stage, STEP.pass_name, "slow-pass did not finish", "does not finish")
        facts = Facts(ended=True, compiled=True, watched_seconds=seconds)
        run = Run((Incident(hang, STEP, trial.source),), cpu_seconds=limit) if seconds > limit else Run(facts=facts)
        (future := Future()).set_result(run)
        return future


def minimized(script, runner):
    problem = problem_in(script, "sm_90", runner)
    reduce(next(problem.reductions()), problem.job, problem)
    result = problem.job.result()
    assert result.confirmed == 2
    return result.artifacts["minimized.py"], result


STORES = [f"tl.store(p + tl.arange(0, BLOCK) + {number}, tl.exp(n))" for number in range(8)]
NOISE = ["tl.atomic_add(p, tl.program_id(0))", "tl.debug_barrier()"]


@pytest.mark.parametrize("seed", range(4))
def test_a_cost_that_grows_with_a_block_is_reduced_small_and_grown_back(seed):
    """From barely over the limit to far over it, and from linear to cubic."""
    chance = random.Random(seed)
    power, excess = chance.uniform(1, 3), 1.1 * 3**seed

    def cost(script):
        return excess * LIMIT * executed(script, "tl.exp") / len(STORES) * (width(script) / 4096) ** power

    with Modelled(cost) as runner:
        script, result = minimized(launch(*STORES, *NOISE), runner)
    assert cost(script) > LIMIT and width(script) <= 4096
    assert script.count("tl.exp") <= 2 and "atomic" not in script
    assert runner.waited < 6 * LIMIT  # three of them are the first run and the confirmations
    assert "in place of 4096" in result.notes[0] and not any("not seen to hang" in each for each in result.notes)


def test_a_size_grows_beyond_the_originals_only_where_repeats_do_not_help():
    def cost(script):
        return 1.1 * LIMIT * script.count("tl.exp") / len(STORES) * (width(script) / 4096) ** 2

    with Modelled(cost) as runner:
        script, result = minimized(launch(*STORES), runner)
    assert cost(script) > LIMIT and "static_range" not in script
    assert "The result hangs with 16384 in place of 4096." in result.notes


def test_a_cost_that_grows_with_the_statements_ends_as_a_loop():
    def cost(script):
        return 2 * LIMIT * (executed(script, "tl.exp") / 70) ** 2

    with Modelled(cost) as runner:
        script, result = minimized(launch(*["tl.store(p, tl.exp(n))"] * 70, *NOISE), runner)
    assert cost(script) > LIMIT and script.count("tl.exp") == 1
    assert any("repeats its kernel's body" in each for each in result.notes)


def test_an_endless_loop_gets_a_short_limit_and_a_control():
    with Modelled(lambda script: 1e9 if "tl.debug_barrier" in script else 0) as runner:
        script, result = minimized(launch(*STORES, *NOISE), runner)
    assert "tl.debug_barrier" in script and not re.search("store|static_range", script)
    assert (result.control, runner.waited < 6 * LIMIT) == ("3.6.0 sm_80", True)


@pytest.mark.parametrize(("stage", "may_print"), [("ttgir", True), ("llir", False), ("cubin", False)])
def test_no_print_is_brought_in_where_it_is_slow_itself(monkeypatch, stage, may_print):
    monkeypatch.setitem(globals(), "STEP", Position(stage, "slow-pass", 3))
    with Modelled(lambda script: 1e9 if "tl.debug_barrier" in script else 0) as runner:
        problem = problem_in(launch(*NOISE), "sm_90", runner)
        reduce(next(problem.reductions()), problem.job, problem)
    assert ("print_values" in problem.job.evidence.last(Searched).passes) == may_print


def test_what_is_only_slow_and_cannot_grow_is_not_delivered():
    def cost(script):
        return 1e9 if "tl.debug_barrier" in script and "atomic" in script else 2 * ("atomic" in script)

    with Modelled(cost) as runner:
        script, _ = minimized(launch(*STORES, *NOISE), runner)
    assert cost(script) > LIMIT and "store" not in script


def test_only_numbers_that_the_compiler_sees_are_scales_and_positions_stay():
    program = Program.parse(launch("C: tl.constexpr = 64", "tl.store(p + tl.arange(0, BLOCK), C)"), captured=True)
    assert scales_of(program) == [Scale((4096,)), Scale((64,)), Scale((4096, 64))]
    both = Scale((4096, 64)).applied(program, 7)
    assert "= 16\n" in both and "77, 32  )" in both
    assert "= 64\n    for _ in tl.static_range(5):\n        tl.store(" in repeated(program, 5).text


def test_the_real_compilers_cost_is_measured_where_it_is_small():
    script = launch(
        "x = tl.load(p)", "for _ in tl.static_range(BLOCK):\n        x = x * x", "tl.store(p, x)", block=1 << 20
    )
    with Forking("3.6.0", (), Options(jobs=1, bisect=False, hang_seconds=0.5, budget=3600)) as runner:
        problem = problem_in(script, "sm_90", runner)
        slow = slow_launch(problem.finding, problem)
        grown = slow.growth.grown(slow.start.program, slow.small, 30, most_repeats=1)
        again = runner.run(Trial.of_script(grown.program.text, TARGETS["sm_90"]))
    assert slow.small.scale == Scale((1 << 20,)) and slow.small.halvings > 4
    assert problem.finding.incident_in(again)


def test_a_report_names_lowered_code_of_megabytes_without_quoting_it():
    result = Result(Status.MINIMIZED, "It hangs.", "3.6.0", "sm_90", artifacts={"reproducer.ptx": "ret;\n" * 60_000})
    assert "Too long to show: see reproducer.ptx." in (report := to_markdown(result)) and len(report) < 1000
