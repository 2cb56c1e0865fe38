from contextlib import closing

import pytest

from tests import scripts
from trimton import BadInput, Hints, Options, minimize, read_case
from trimton.cli.folder import OutputFolder


@pytest.mark.parametrize(
    ("script", "environment", "words"),
    [
        ("import triton\n\ndef broken(:\n", {}, "line 3"),
        ("", {}, "empty"),
        (b"\x7fELF\x02\x01\x01\x00" + bytes(range(256)), {}, "binary"),
        ("import no_such_package\n", {}, "no_such_package"),
        ("def test_it(dtype_table):\n    pass\n", {}, "the fixture dtype_table"),
        (scripts.BAD_RANGE, {"gpu": "Voodoo 2"}, "Voodoo 2"),
        (scripts.BAD_RANGE, {"triton": "3.99.0"}, "3.99.0"),
    ],
    ids=["syntax", "empty", "binary", "import", "fixture", "gpu", "release"],
)
def test_gets_one_message_and_exit_code_2(trimton, script, environment, words):
    assert trimton.run(script, **environment) == 2
    assert trimton.stderr.count("Error:") == 1
    assert words in trimton.stderr
    assert not trimton.out.exists()


def test_an_endless_script_is_stopped(tmp_path):
    (script := tmp_path / "repro.py").write_text(scripts.ENDLESS)
    with pytest.raises(BadInput, match="may loop for ever"):
        minimize(read_case(script, Hints("3.6.0", "sm_90")), Options(host_seconds=0.3))


def test_amd_on_a_release_without_it_cannot_be_run(trimton):
    assert trimton.run(scripts.BAD_RANGE, triton="2.2.0", gpu="gfx942") == 3
    assert "no AMD backend" in trimton.stderr


def test_a_script_that_launches_nothing_is_not_reproduced(trimton):
    assert trimton.run("import triton\nprint(triton.__version__)\n") == 1
    assert trimton.result["status"] == "not_reproduced"


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        ("import argparse\np = argparse.ArgumentParser()\np.add_argument('n')\np.parse_args()\n", 1, "are required: n"),
        (f"import os\nos.environ['TRITON_INTERPRET'] = '1'\n{scripts.COMPILES}", 1, "sets TRITON_INTERPRET=1"),
    ],
    ids=["exit", "interpreter"],
)
def test_what_kept_the_compiler_from_running_is_named(trimton, script, code, words):
    assert trimton.run(script) == code
    assert words in trimton.stdout


def test_kernels_that_compile_need_a_gpu_and_an_earlier_result_is_set_aside(trimton):
    with closing(OutputFolder(trimton.out)) as earlier:
        earlier.write({"minimized.py": "first", "report.md": "first", "result.json": "first"})
    (trimton.out / "minimized.py").write_text("earlier")
    (trimton.out / "notes.txt").write_text("mine")
    assert trimton.run(scripts.COMPILES + "torch.testing.assert_close(torch.ones(1), torch.ones(1))\n") == 3
    assert (trimton.result["status"], trimton.result["failure"]) == ("needs_gpu", None)
    assert "compiles" in trimton.stdout
    names = {path.name for path in trimton.out.glob("[!.]*")}
    assert names == {"earlier-1", "notes.txt", "original.py", "report.md", "result.json"}
    assert (trimton.out / "earlier-1/minimized.py").read_text() == "earlier"
    assert f"{trimton.out}/earlier-1/" in trimton.stderr


def test_the_users_own_files_are_never_overwritten(trimton):
    trimton.out.mkdir()
    (trimton.out / "launch.py").write_text("mine")
    assert trimton.run(scripts.BAD_RANGE) == 2
    assert (trimton.out / "launch.py").read_text() == "mine"
