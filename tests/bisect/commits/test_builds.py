"""With the real compiler: a module that 3.6.0 aborts on, and that the newest release compiles."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from tests.builds import make_folder
from tests.reduce.mlir.samples import BAD_SCAN
from tests.scan_history import BROKEN, FIXED, history, nightly_index, wheel_of
from trimton.cli import main
from trimton.toolchains.builds import package_of
from trimton.toolchains.provision import provide


def trimton(*arguments, **settings):
    return CliRunner().invoke(main, list(map(str, arguments)), env=settings, catch_exceptions=False)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    (folder / "scan.mlir").write_text(BAD_SCAN)
    repository, commits = history(folder / "triton", fix=20)
    for day in (5, 10, 15, 25):
        wheel_of(folder / "wheels", commits, day)
    nightly = nightly_index(tmp_path_factory)
    make_folder(folder / "site", "3.5.0", BROKEN)  # as main is: the last series' number, and the next one's API
    settings = {"TRIMTON_NIGHTLY_INDEX": nightly, "TRIMTON_RELEASES": f"{BROKEN},newest"}
    return folder, repository, commits, settings


@pytest.fixture(scope="module")
def out(scene):
    folder, repository, _, settings = scene
    builds = ("--triton", folder / "site", "--also", folder / "wheels", "--also", "nightly")
    (tool := folder / "triton-opt").write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    flags = (*builds, "--triton-opt", tool, "--triton-repo", repository.folder, "--no-mlir", "--out", folder / "out")
    run = trimton("minimize", folder / "scan.mlir", *flags, **settings)
    assert run.exit_code == 0, run.stderr
    return folder / "out", run.stdout


def test_minimize_runs_on_a_folder_and_bisects_wheels_and_a_nightly(scene, out):
    commits, (folder, printed) = scene[2], out
    result, report = json.loads((folder / "result.json").read_text()), (folder / "report.md").read_text()
    found, wheels = result["bisection"], {day: f"3.6.0+202601{day:02}.git{commits[day][:8]}" for day in (15, 25)}
    assert result["environment"]["triton"].startswith("3.5.0+local")
    assert (found["last_broken"], found["first_fixed"]) == (BROKEN, FIXED)
    outcomes = [(cell["value"], cell["outcome"]) for cell in found["builds"]]
    assert outcomes[-3:] == [(wheels[15], "same"), (wheels[25], "passes"), ("99.0.0.dev1", "passes")]
    assert len(outcomes) == 4  # the oldest wheel is not needed
    assert [each["commit"] for boundary in found["boundaries"] for each in boundary["suspects"]] == [commits[20]]
    for text in (printed, report):
        assert "On reproducer.mlir the given `triton-opt` passes." in text
        assert f"Among the builds, {wheels[15]} fails and {wheels[25]} passes." in text
        assert commits[20][:10] in text and str(scene[0] / "wheels") not in text


def test_check_takes_a_wheel_a_folder_and_a_nightly_even_in_the_strict_sandbox(scene, out, tmp_path):
    folder, _, commits, settings = scene
    stored = shutil.copytree(out[0], tmp_path / "out") / "result.json"
    assert '"trusted": true' in stored.read_text()
    stored.write_text(stored.read_text().replace('"trusted": true', '"trusted": false'))
    builds = (next(folder.glob(f"wheels/*{commits[15][:8]}*")), folder / "site", "nightly", folder / "nowhere")
    runs = [trimton("check", stored.parent, "--triton", each, **settings) for each in builds]
    assert [run.exit_code for run in runs] == [1, 1, 0, 125]


@pytest.fixture(scope="module")
def real_wheels(tmp_path_factory):
    """The two releases, packed again from the cache."""
    folder = tmp_path_factory.mktemp("wheels")
    for release in (BROKEN, FIXED):
        with provide(release) as toolchain:
            site = package_of(toolchain.build).parent
            with zipfile.ZipFile(folder / f"triton-{release}-py3-none-any.whl", "w") as wheel:
                for path in (*site.glob("triton/**/*"), *site.glob("triton-*.dist-info/*")):
                    if path.is_file() and "__pycache__" not in path.parts:
                        wheel.write(path, path.relative_to(site))
    yield folder
    for wheel in folder.iterdir():
        wheel.unlink()


def bisection(out, repository, wheels, *flags, before=""):
    command = f'{before}ln {wheels}/triton-$(cat release)-*.whl "$TRIMTON_BUILD_DIR" && echo built > README'
    return "bisect", out[0], "--triton-repo", repository.folder, "--build", command, *flags


def test_a_right_suspect_takes_two_builds_and_the_checkout_stays_as_it_was(scene, out, real_wheels):
    _, repository, commits, _ = scene
    (repository.folder / "README").write_text("an edit")
    repository.git("bisect", "start", "--no-checkout", commits[9], commits[2])  # the user's own
    state = (("status", "-sb"), ("for-each-ref",), ("worktree", "list"), ("bisect", "log"), ("diff",))
    before = [repository.git(*each) for each in state]
    run = trimton(*bisection(out, repository, real_wheels))
    assert (run.exit_code, run.stdout.splitlines()[::2]) == (
        0,
        [f"{commits[20]} fixed it:", "This run made 2 builds."],
    )
    assert [repository.git(*each) for each in state] == before


def test_wrong_suspects_a_broken_commit_and_a_stop_only_cost_builds(out, real_wheels, tmp_path):
    repository, commits = history(tmp_path / "triton", fix=17)
    log, ends = tmp_path / "built", ("--old", f"v{BROKEN}", "--new", "main")
    stopping = f"git rev-parse HEAD >> {log}; [ $(wc -l < {log}) != 4 ] || {{ kill $PPID; sleep 600; }}; "
    arguments = bisection(out, repository, real_wheels, *ends, before=stopping)
    stopped = subprocess.run([sys.executable, "-m", "trimton", *arguments], capture_output=True, timeout=900)
    assert (stopped.returncode, len(repository.git("worktree", "list").splitlines())) == (3, 1)
    run = trimton(*arguments)
    assert (run.exit_code, run.stdout.splitlines()[0]) == (0, f"{commits[17]} fixed it:")
    built = log.read_text().split()
    assert built[:5] == [commits[number] for number in (20, 19, 12, 15, 15)]
    assert len(built) == len(set(built)) + 1
    assert "It does not build. Skipped." in run.stderr
