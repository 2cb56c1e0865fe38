"""What a user can apply, and how far it was checked."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.jobs import diagnosed
from trimton.bisect.joining import joined
from trimton.bisect.knobs import find_knobs
from trimton.bisect.seeking import seek_workarounds
from trimton.bisect.whole_axes import without_shrinking_axes
from trimton.bisect.workaround_module import module_for
from trimton.intake import read_case, read_command
from trimton.model.case import Hints
from trimton.model.change import Configuration, DroppedConfigs, Role, Setting, Together
from trimton.model.options import Options
from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.probe.origins import COPY_OF
from trimton.problems.bench import Bench
from trimton.reduce.python.program import Program
from trimton.runner.runner import Runner

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\n"
# A variable that changes its type in a loop fails quickly, and only in the compiler.
SUMS = f"""{IMPORTS}
@triton.jit
def total(p, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr, WIDEST: tl.constexpr = 32):
    found = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, WIDTH, BLOCK):
        found += tl.load(p + tl.program_id(0) * WIDTH + start + tl.arange(0, BLOCK)) * {{}}
        if BLOCK > WIDEST:
            found = found.to(tl.float64)
    tl.store(out + tl.program_id(0), tl.sum(found))

@triton.jit
def again(p, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    total(p, out, WIDTH, BLOCK, 16)

@triton.jit
def stuck(p, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    total(p, out, WIDTH, 64, 16)

def sums(kernel=total, block=64):
    kernel[(3,)](torch.empty(3, 128, device="cuda"), torch.empty(3, device="cuda"), 128, block)
"""
TUNED = f"""{IMPORTS}
@triton.autotune([triton.Config({{"SIZE": size, "SAME": 1}}) for size in (3, 4, 6, 8)], key=[])
@triton.jit
def fill(p, SIZE: tl.constexpr, SAME: tl.constexpr):
    tl.store(p + tl.arange(0, SIZE), 0.0)

def launch():
    fill[(1,)](torch.empty(8, device="cuda"))
"""
HINTED = f"""{IMPORTS}
@triton.jit
def loop(p):
    for i in tl.range(4, num_stages=missing):
        tl.store(p, i)

def launch():
    loop[(1,)](torch.empty(1, device="cuda"))
"""


@pytest.fixture(scope="module")
def runner():
    with Runner("3.6.0", (), Options(jobs=1, budget=3600)) as runner:
        yield runner


@pytest.fixture
def sought(runner, tmp_path, monkeypatch):
    """The result once workarounds were sought. `library` is installed as the package `kernels`."""
    monkeypatch.chdir(tmp_path)

    def run(script, library=None, as_command=False):
        files = {"repro.py": script}
        if library:
            files = {
                "repro.py": f"import sys\nsys.path.append('site')\nimport kernels\n{script}",
                "site/kernels.py": library,
                "site/twins.py": library,
                "site/kernels-1.0.dist-info/METADATA": "Name: kernels\nVersion: 1.0\n",
                "site/kernels-1.0.dist-info/RECORD": "kernels.py,,\ntwins.py,,\n",
            }
        for name, text in (files if as_command else {"repro.py": "import triton"}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        hints = Hints("3.6.0", "sm_80")
        case = (
            read_command([sys.executable, "repro.py"], hints) if as_command else read_case(tmp_path / "repro.py", hints)
        )
        run.files = {name: text.encode() for name, text in files.items()}
        problem, job = diagnosed(case if as_command else replace(case, files=run.files, home=None), runner)
        assert problem.isolate_launch()
        seek_workarounds(Bench(problem))
        run.target = problem.original.target
        return job.result()

    return run


def listed(result):
    return [(each.change, each.verified_on_original) for each in result.workarounds]


def compiles_with_module(result, sought, runner, then=""):
    """As its user would apply it."""
    files = {**sought.files, "workaround.py": result.artifacts["workaround.py"].encode()}
    files["repro.py"] = b"import workaround\n" + files["repro.py"] + then.encode()
    run = runner.run(Trial(files, "repro.py", sought.target))
    return run.passed and run.facts.compiled


def test_a_later_launch_gets_its_own_change(sought):
    result = sought(SUMS.format(1) + "sums()\nsums(again)")
    grid = "instead of 64, if its grid and loops still cover the data"
    change = f"Launch `total` with `BLOCK=32` {grid}; launch `again` with `BLOCK=16` {grid}"
    assert listed(result) == [(f"{change} (compiles).", True)]
    assert "workaround.py" not in result.artifacts


def test_a_block_is_changed_only_where_it_has_the_size_that_is_named(sought):
    [(change, is_verified)] = listed(sought(SUMS.format(1) + "sums()\nsums(block=128)"))
    assert is_verified and "with `BLOCK=32` instead of 64 and with `BLOCK=32` instead of 128" in change


@pytest.mark.parametrize(
    ("offsets", "sizes"),
    [("tl.arange(0, BLOCK)", ["64"]), ("tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)", ["32", "64", "16"])],
)
def test_a_block_that_spans_a_whole_axis_may_only_grow(offsets, sizes):
    kernel = f"@triton.jit\ndef k(p, BLOCK: tl.constexpr):\n    tl.store(p + {offsets}, tl.zeros([BLOCK], tl.int8))\n"
    launch = Program.parse(f"{IMPORTS}{kernel}k[(1,)](torch.empty(40), 40)\n", captured=True)
    knobs = without_shrinking_axes(launch, find_knobs(launch, TARGETS["sm_80"], False))
    assert [size for knob in knobs if knob.role is Role.BLOCK_SIZE for size in knob.settings] == sizes


def test_a_library_is_changed_by_a_module_that_works(sought, runner):
    result = sought("kernels.sums()\nkernels.sums(block=16)", SUMS.format(1))
    [(change, is_verified)] = listed(result)
    assert is_verified and change.startswith("Add `import workaround`, to launch `total` with `BLOCK=32` instead of 64")
    origin = result.origin
    assert (origin.library, origin.version, origin.kernel) == ("kernels", "1.0", "total")
    assert (origin.source.file, origin.source.line) == ("kernels.py", 6)
    assert compiles_with_module(result, sought, runner)
    # Neither was shown to write the same with a smaller block, so they keep theirs, and still fail.
    namesake = "\nimport twins\ntwins.sums()"
    other_constants = "\nkernels.total[(3,)](*torch.empty(2, 512, device='cuda'), 128, 64, 48)"
    for launch in (namesake, "\nimport torch" + other_constants):
        assert not compiles_with_module(result, sought, runner, launch)


def test_no_module_is_offered_for_a_kernel_that_inductor_launches(sought):
    result = sought(f"kernels.total.{COPY_OF} = kernels.total\nkernels.sums()", SUMS.format(1))
    assert not result.workarounds and "workaround.py" not in result.artifacts
    assert any(note.endswith("Under `torch.compile`, Trimton cannot change it for you.") for note in result.notes)


def test_a_block_that_a_library_has_sized_something_by_is_not_offered(sought):
    result = sought("kernels.sums()", SUMS.format("tl.load(p + start // BLOCK)"))  # one scale for each block
    assert not result.workarounds and "workaround.py" not in result.artifacts


def test_a_table_of_integers_with_an_entry_for_each_block_rules_the_block_out(sought):
    library = SUMS.format("(1 + tl.load(table + start // BLOCK))").replace("(p, out, WIDTH:", "(table, p, out, WIDTH:")
    library = library.replace("(3,)](", "(3,)](torch.zeros(64, dtype=torch.int32, device='cuda'), ")
    assert not sought("kernels.sums()", library).workarounds


def test_what_only_mends_the_first_launch_is_no_workaround(sought):
    result = sought(SUMS.format(1) + "sums()\nsums(stuck)")
    assert not result.workarounds
    assert any(note.startswith("It is not enough to launch `total` with `BLOCK=32`") for note in result.notes)


def test_the_configs_that_fail_are_dropped(sought, runner):
    result = sought("kernels.launch()", TUNED)
    drop = "drop the configs `SIZE=3` and `SIZE=6` from the autotuner of `fill`"
    assert listed(result) == [(f"Add `import workaround`, to {drop} (compiles).", True)]
    assert compiles_with_module(result, sought, runner)


def test_each_autotuner_loses_only_the_configs_that_fail_in_it(sought):
    def tuned(name, size):
        return TUNED.replace("fill", name).replace("(3, 4, 6, 8)", "(1, 2)").replace("0, SIZE", f"0, {size}")

    script = f"{tuned('a', 'SIZE + 2')}launch()\n{tuned('b', 'SIZE + 2')}launch()\n{tuned('c', 'SIZE + 1')}launch()"
    [(change, is_verified)] = listed(sought(script))
    assert is_verified and "drop the config `SIZE=2` from the autotuner of `c`" in change


def test_an_edit_is_tried_on_the_whole_script_and_not_asked_of_a_librarys_user(sought):
    assert listed(sought(f"{HINTED}launch()")) == [("Remove `num_stages` from `tl.range` (compiles).", True)]
    result = sought("kernels.launch()", HINTED)
    assert not result.workarounds
    assert any(note.startswith("The library's maintainers could remove `num_stages`") for note in result.notes)


def test_a_commands_recorded_launches_stand_for_it(sought):
    wide = "total[(1,)](*torch.empty(2, 128, device='cuda'), 128, 64, 64)"
    result = sought(SUMS.format(1) + f"sums(block=16)\n{wide}\nsums()", as_command=True)
    [(change, is_verified)] = listed(result)
    assert not is_verified and "not run again, so it was tried on the 2 recorded launches that it changes" in change
    assert [each.outcome for each in result.observations if each.program == "recorded"] == ["passes"]


def test_a_commands_other_failing_launch_is_mended_as_a_librarys(sought):
    script = "import twins\nfor each in (kernels, twins):\n    try: each.launch()\n    except Exception: pass\nexit(1)"
    result = sought(script, TUNED.replace("3, 4, 6, 8", "3, 4"), as_command=True)
    [(change, _)] = listed(result)
    assert change.startswith("Add `import workaround`") and "the 2 recorded launches" in change
    assert all(name in result.artifacts["workaround.py"] for name in ("kernels.py", "twins.py"))


def test_the_module_gives_no_launch_more_stages():
    launcher = SimpleNamespace(run=lambda _kernel, **options: options)
    triton = SimpleNamespace(runtime=SimpleNamespace(JITFunction=launcher))
    change = Configuration("listed", (Setting("num_stages", Role.OPTION, "8", "5", 3),), "test_workarounds.py")
    exec(module_for([change]).replace("import triton", ""), {"triton": triton})
    launches = [{"num_stages": 8}, {"num_stages": 1}, {}]
    assert [launcher.run(SimpleNamespace(fn=listed), **each) for each in launches] == [{"num_stages": 5}, *launches[1:]]


def test_a_kernel_is_named_once_with_its_own_values():
    def stages(own, value):
        return Configuration("k", (Setting("num_stages", Role.OPTION, own, value, 1),))

    assert joined(stages("3", "2"), stages("2", "1")) == Together((stages("3", "1"),))
    first, second = (DroppedConfigs("k", ((("SIZE", size),),)) for size in (3, 6))
    assert joined(first, second) == Together((DroppedConfigs("k", first.configs + second.configs),))
    assert joined(first, first) == first
