import socket
from dataclasses import replace

import pytest

from tests.github.rendered import Rendered
from tests.repositories import Repository, commits_api
from tests.servers import service_environment
from tests.stored import RESULT
from trimton.bisect.commits.clone import Clone
from trimton.bisect.commits.clues import Clues
from trimton.bisect.commits.git import repository_at
from trimton.bisect.commits.github import GitHub, Offline, api_url
from trimton.bisect.commits.log import NoHistory
from trimton.bisect.commits.ranking import plain_subject, rank
from trimton.model.boundary import Boundary, Clue, Suspect, Turn
from trimton.model.errors import BadInput
from trimton.model.failure import Failure, Kind
from trimton.model.result import Bisection
from trimton.model.stack import Frame, Stack
from trimton.report.document import ResultDocument
from trimton.report.markdown import to_markdown
from trimton_worker.process import job_environment

TILES, CALLER = "lib/Analysis/Tiles.cpp", "lib/Dialect/TritonGPU/Transforms/Utility.cpp"
PASS = "lib/Dialect/TritonGPU/Transforms/ShuffleTiles.cpp"
MESSAGE = f"python: /project/{TILES}:12: void splitTile(): Assertion `rank > 1' failed."
FAILURE = Failure(Kind.ASSERTION, "ttgir", "tritongpu-shuffle-tiles", MESSAGE, "rank > 1", "splitTile")
CLUES = Clues.of(FAILURE, Stack((Frame("splitTile", TILES), Frame("visit", CALLER)), "SIGABRT", "x"), "", False)


def sources(number):
    return {f"python/triton/{name}.py": f"{name} = {number}\n" for name in ("a", "b", "c")}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    made = Repository(tmp_path_factory.mktemp("history") / "triton")
    made.commit("Fix split of a tile, too early (#1)", [TILES, CALLER, PASS])
    fork = made.commit("Branch point", sources(1))
    made.commit("[release/1.0.x] Fix tile split, picked (#2) (#20)", [TILES], "release", fork, tag="v1.0.0")
    made.commit("Fix tile split, picked (#2)", [TILES])
    made.commit("Fix tile split of rank one (#3)", [TILES])
    made.commit("[NFC] Tidy (#4)", [TILES, CALLER])
    made.commit("Rework the visitor (#5)", [CALLER])
    made.commit("Reorder (#6)", [PASS])
    made.commit("Fix 64 bit atomic_cas (#7)", sources(2))
    for number in range(110):  # more than a page
        made.commit(f"Something else ({number})", ["README"], tag="v2.0.0" if number == 109 else None)
    made.commit("Fix split of a tile, too late (#8)", sources(3) | {TILES: ""})
    made.commit("A fork's own release", sources(4), "fork", fork, tag="v3.0.0")
    made.save()
    return made


@pytest.fixture
def api(history, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with commits_api(history) as server:
        yield server


def found(log, clues=CLUES, ends=("1.0.0", "2.0.0")):
    return [(each.pull_request, each.clue) for each in rank(log, log.span(*ends), clues, Turn.FIXED)]


def test_a_clone_and_the_api_give_the_failing_file_then_the_stack_then_the_pass(history, api):
    for log in (Clone(history.folder, lambda _: None), GitHub(api.url)):
        assert found(log) == [(3, Clue.FAILING_FILE), (4, Clue.FAILING_FILE), (5, Clue.STACK), (6, Clue.PASS)]
        assert len(log.span("1.0.0", "2.0.0").commits) == 115


def test_a_failure_with_no_file_goes_by_rare_words(history):
    failure = Failure(Kind.PTXAS_ERROR, "cubin", None, "", "Something is amiss")
    clues = Clues.of(failure, None, "tl.store(p, tl.atomic_cas(p, n, n))", False)
    assert found(Clone(history.folder, lambda _: None), clues) == [(7, Clue.SUBJECT)]


def test_a_python_error_points_to_the_source_tree():
    names = ("runtime/jit.py", "backends/amd/compiler.py", "language/core.py")
    output = "".join(f'  File "/site/triton/{name}", line 1, in f\n' for name in names)
    output += '  File "/home/ada/triton/private_kernel.py", line 1, in f\n'
    clues = Clues.of(Failure(Kind.FRONTEND_ERROR, "frontend", None, "", "", output=output), None, "", True)
    assert clues.files == (
        "python/triton/language/core.py",
        "third_party/amd/backend/compiler.py",
        "python/triton/compiler/code_generator.py",
    )
    assert not Clues.of(Failure(Kind.PTXAS_ERROR, "cubin", None, "", "", output=output), None, "", True).files


@pytest.mark.parametrize(
    ("name", "is_amd", "expected"),
    [
        ("convert-triton-gpu-to-llvm", False, ["TritonGPUToLLVM", "TritonNVIDIAGPUToLLVM"]),
        ("convert-triton-amdgpu-to-llvm", True, ["TritonGPUToLLVM", "TritonAMDGPUToLLVM"]),
        ("tritongpu-pipeline", False, ["Pipeliner"]),
        ("tritonamdgpu-accelerate-matmul", True, ["AccelerateAMDMatmul.cpp", "AccelerateMatmul.cpp"]),
        ("canonicalize", False, []),
    ],
)
def test_a_pass_is_found_by_its_name(name, is_amd, expected):
    tree = [
        "lib/Conversion/TritonGPUToLLVM/Utility.cpp",
        "third_party/nvidia/lib/TritonNVIDIAGPUToLLVM/DotOpToLLVM.cpp",
        "third_party/amd/lib/TritonAMDGPUToLLVM/DotOpToLLVM.cpp",
        "third_party/amd/lib/TritonAMDGPUTransforms/AccelerateAMDMatmul.cpp",
        "third_party/amd/lib/TritonAMDGPUTransforms/CanonicalizePointers.cpp",
        "lib/Dialect/TritonGPU/Transforms/AccelerateMatmul.cpp",
        "lib/Dialect/TritonGPU/Transforms/Pipeliner/Schedule.cpp",
    ]
    assert [path.rpartition("/")[2] for path in Clues((), (name,), "", is_amd).pass_paths(tree)] == expected


def test_a_build_with_no_tag_or_with_a_forks_is_placed_by_its_files(history, tmp_path):
    for label, number in (("0.9.0", 1), ("3.0.0", 2)):
        (tmp_path / label).mkdir()
        for path, text in sources(number).items():
            (tmp_path / label / path.rpartition("/")[2]).write_text(text)
    clone = Clone(history.folder, lambda label: tmp_path / label)
    span = clone.span("0.9.0", "3.0.0")
    assert (span.tip, len(span.commits), span.is_estimate) == (history.git("rev-parse", "v2.0.0"), 116, True)
    assert not clone.span("1.0.0", f"2.0.0+20260101.git{span.tip[:8]}").is_estimate
    with pytest.raises(NoHistory, match=r"no tag or commit for 0\.1\.0"):
        clone.span("0.1.0", "2.0.0")


def test_a_folder_that_is_no_clone_is_refused(tmp_path):
    (Repository(tmp_path / "home").folder / "triton").mkdir()
    for folder in (tmp_path, tmp_path / "home/triton"):
        with pytest.raises(BadInput):
            repository_at(folder)


def test_answers_are_kept_without_authors(api, tmp_path):
    first, asked = found(GitHub(api.url)), len(api.requests)
    assert (found(GitHub(api.url)), len(api.requests)) == (first, asked)
    assert not [path for path in tmp_path.rglob("*.json") if "Author" in path.read_text() or "@" in path.read_text()]


def test_a_refusal_is_not_asked_again_at_once_but_a_missing_tag_is_named(api):
    with pytest.raises(NoHistory, match="no tag or commit"):
        found(GitHub(api.url), ends=("0.1.0", "2.0.0"))
    api.status = 403
    for _ in range(2):
        with pytest.raises(Offline):
            found(GitHub(api.url))
    assert len(api.requests) == 2


@pytest.mark.usefixtures("api")
def test_offline_there_are_none():
    with socket.socket() as refusing, pytest.raises(Offline):
        refusing.bind(("127.0.0.1", 0))
        found(GitHub(f"http://127.0.0.1:{refusing.getsockname()[1]}"))


def test_no_process_that_a_test_starts_asks_github():
    assert api_url() is None
    assert service_environment()["TRIMTON_COMMITS_API"] == job_environment(None)["TRIMTON_COMMITS_API"] == "off"


def test_a_subject_mentions_nobody_and_refers_to_nothing():
    subject = plain_subject("Fix `a` for @someone see o/r#12 GH-3 https://github.com/o/r/pull/4 <b>\x1b (#5) (#6)")
    assert subject == "Fix a for see o/r 12 3 <b>"
    suspects = (
        Suspect("a" * 40, subject, 6, Clue.STACK, CALLER),
        Suspect("x) @all", "@all #1", None, Clue.PASS, "@all"),
    )
    boundary = Boundary(Turn.FIXED, "3.6.0", "3.7.0", 9, suspects, is_public=True)
    stored = ResultDocument.of(replace(RESULT, bisection=Bisection(boundaries=(boundary,)))).to_json()
    report = Rendered(to_markdown(ResultDocument.read(stored).to_result({})))
    assert "Suspects for the fix, among 9 commits from 3.6.0 to 3.7.0:" in report.prose
    assert "pull request 6; touches , on the stack" in report.prose
    assert not {"@", "#"} & set(report.prose) and "b" not in report.tags
    assert report.links == [f"https://github.com/triton-lang/triton/commit/{'a' * 40}"]


def test_a_report_has_no_subject_from_a_history_that_may_be_private(history):
    def report():
        span = (clone := Clone(history.folder, lambda _: None)).span("1.0.0", "2.0.0")
        boundary = Boundary(
            Turn.FIXED, "1.0.0", "2.0.0", 9, rank(clone, span, CLUES, Turn.FIXED), is_public=span.is_public
        )
        return to_markdown(replace(RESULT, bisection=Bisection(boundaries=(boundary,))))

    history.git("remote", "add", "upstream", "https://github.com/triton-lang/triton.git")
    history.git("update-ref", "refs/remotes/upstream/main", "v2.0.0~")
    assert "Tiles.cpp" in (private := report()) and "rank one" not in private and "pull request" not in private
    history.git("update-ref", "refs/remotes/upstream/main", "v2.0.0")
    assert "`Fix tile split of rank one` (pull request 3" in report()
