"""With the real compiler: a module that 3.6.0 aborts on, and that the newest release compiles."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from tests.builds import make_folder, make_index, make_wheel
from tests.reduce.mlir.samples import BAD_SCAN
from tests.repositories import Repository, commits_api
from tests.servers import Api
from trimton.cli import main
from trimton.toolchains.builds import package_of
from trimton.toolchains.provision import provide
from trimton.toolchains.releases import known_releases

BROKEN, FIXED = "3.6.0", known_releases()[-1]
SCAN = "lib/Conversion/TritonGPUToLLVM/ScanOpToLLVM.cpp"


def trimton(*arguments, **settings):
    command, environment = [sys.executable, "-m", "trimton", *map(str, arguments)], os.environ | settings
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)


def history(folder, fix):
    """Thirty commits, of which 12 and 20 touch the asserting file. Each says which wheel it builds; 15 builds none."""
    repository = Repository(folder)
    for number in range(1, 31):
        files = {"release": "none" if number == 15 else FIXED if number >= fix else BROKEN, "README": str(number)}
        files |= {SCAN: str(number)} if number in (12, 20) else {}
        subject = {12: "Rename things (#12)", 20: "Fix a scan (#20)"}.get(number, f"Change {number}")
        repository.commit(subject, files, tag={1: f"v{BROKEN}", 30: f"v{FIXED}"}.get(number))
    return repository, repository.save()


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    (folder / "scan.mlir").write_text(BAD_SCAN)
    repository, commits = history(folder / "triton", fix=20)
    for day in (5, 10, 15, 25):
        make_wheel(folder / "wheels", f"3.6.0+git{commits[day][:8]}", FIXED if day >= 20 else BROKEN, day)
    nightly = make_index(folder / "simple", [make_wheel(folder / "nightlies", "99.0.0.dev1", FIXED)])
    make_folder(folder / "site", "3.5.0", BROKEN)  # as main is: the last series' number, and the next one's API
    settings = {"TRIMTON_NIGHTLY_INDEX": nightly, "TRIMTON_RELEASES": f"{BROKEN},newest", "no_proxy": "127.0.0.1"}
    return folder, repository, commits, settings


@pytest.fixture(scope="module")
def out(scene):
    folder, repository, _, settings = scene
    builds = ("--triton", folder / "site", "--also", folder / "wheels", "--also", "nightly")
    (tool := folder / "triton-opt").write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    flags = (*builds, "--triton-opt", tool, "--triton-repo", repository.folder, "--no-mlir", "--out", folder / "out")
    run = trimton("minimize", folder / "scan.mlir", *flags, **settings)
    assert run.returncode == 0, run.stderr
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
        assert commits[20][:10] in text and "pull request 20" in text and str(scene[0] / "wheels") not in text


def test_check_takes_a_wheel_a_folder_and_a_nightly(scene, out):
    folder, _, commits, settings = scene
    builds = (next(folder.glob(f"wheels/*{commits[15][:8]}*")), folder / "site", "nightly", folder / "nowhere")
    runs = [CliRunner().invoke(main, ["check", str(out[0]), "--triton", str(each)], env=settings) for each in builds]
    assert [run.exit_code for run in runs] == [1, 1, 0, 125]


def test_a_worker_bisects_its_operators_builds_and_the_page_shows_the_suspects(scene, monkeypatch):
    folder, repository, commits, settings = scene
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    builds = os.pathsep.join([str(folder / "site"), str(folder / "wheels"), "nightly"])
    own = {"builds": builds, "nightly_index": settings["TRIMTON_NIGHTLY_INDEX"], "releases": BROKEN, "public_read": 1}
    with commits_api(repository) as github, Api(commits_api=github.url, **own) as api:
        named = f"3.6.0+git{commits[10][:8]}"
        case = api.finished(api.upload(BAD_SCAN, "scan.mlir", triton=named, bisect=True, mlir=False))
        result, page = json.loads(api.file(case["id"], "result.json")), api.client.get(f"/cases/{case['id']}").text
        refused = api.client.post("/repro", files={"script": ("scan.mlir", BAD_SCAN)}, data={"triton": builds})
    assert result["environment"]["triton"] == f"3.6.0+20260110.git{commits[10][:8]}"
    assert [cell["outcome"] for cell in result["bisection"]["builds"]] == ["same", "same", "passes", "passes"]
    assert result["bisection"]["first_fixed"] is None
    assert f"/commit/{commits[20]}" in page and "99.0.0.dev1" in page
    assert refused.status_code == 422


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


def bisect(out, repository, wheels, *flags, before=""):
    command = f'{before}ln {wheels}/triton-$(cat release)-*.whl "$TRIMTON_BUILD_DIR" && echo built > README'
    return trimton("bisect", out[0], "--triton-repo", repository.folder, "--build", command, *flags)


def test_a_right_suspect_takes_two_builds_and_the_checkout_stays_as_it_was(scene, out, real_wheels):
    _, repository, commits, _ = scene
    (repository.folder / "README").write_text("an edit")
    repository.git("bisect", "start", "--no-checkout", commits[9], commits[2])  # the user's own
    state = (("status", "-sb"), ("for-each-ref",), ("worktree", "list"), ("bisect", "log"), ("diff",))
    before = [repository.git(*each) for each in state]
    run = bisect(out, repository, real_wheels)
    assert (run.returncode, run.stdout.splitlines()[::2]) == (
        0,
        [f"{commits[20]} fixed it:", "This run made 2 builds."],
    )
    assert [repository.git(*each) for each in state] == before


def test_wrong_suspects_a_broken_commit_and_a_stop_only_cost_builds(out, real_wheels, tmp_path):
    repository, commits = history(tmp_path / "triton", fix=17)
    log, ends = tmp_path / "built", ("--old", f"v{BROKEN}", "--new", "main")
    stopping = f"git rev-parse HEAD >> {log}; [ $(wc -l < {log}) != 4 ] || {{ kill $PPID; sleep 600; }}; "
    stopped = bisect(out, repository, real_wheels, *ends, before=stopping)
    assert (stopped.returncode, len(repository.git("worktree", "list").splitlines())) == (3, 1)
    run = bisect(out, repository, real_wheels, *ends, before=stopping)
    assert (run.returncode, run.stdout.splitlines()[0]) == (0, f"{commits[17]} fixed it:")
    built = log.read_text().split()
    assert built[:5] == [commits[number] for number in (20, 19, 12, 15, 15)]
    assert len(built) == len(set(built)) + 1
    assert "It does not build. Skipped." in run.stderr
