import sys

import pytest

from tests.builds import make_folder, make_index, make_wheel
from tests.toolchains.wheels import FILES, install
from trimton.intake import read_environment, read_upload
from trimton.model.case import Hints
from trimton.model.errors import BadInput, CannotRun
from trimton.toolchains import pip
from trimton.toolchains.choice import choose_triton
from trimton.toolchains.named import is_build_name, named_builds
from trimton.toolchains.provision import provide

pytestmark = pytest.mark.usefixtures("index")


def labels(*names):
    return list(named_builds([str(name) for name in names]).sources)


def provided(name):
    builds = named_builds([str(name)])
    label = builds.newest[str(name)]
    return provide(label, source=builds.sources[label])


def test_wheels_that_differ_only_in_a_hash_are_ordered_by_when_they_were_built(tmp_path):
    for day, version in enumerate(["7.1.0+gitfff0000", "7.1.0+gitaaa0000", "7.1.0+gitccc0000", "7.2.0+gitbbb0000"], 8):
        make_wheel(tmp_path / "nightly", version, day=day)
    assert labels(tmp_path / "nightly") == [
        "7.1.0+20260108.gitfff0000",
        "7.1.0+20260109.gitaaa0000",
        "7.1.0+20260110.gitccc0000",
        "7.2.0+gitbbb0000",
    ]


@pytest.mark.parametrize("versions", [["7.1.0.dev9", "7.1.0.dev10"], ["7.1.0+20251231.gitfff0000", "7.1.0+20260101"]])
def test_versions_that_have_an_order_keep_it(tmp_path, versions):
    for day, version in zip((2, 1), versions, strict=True):
        make_wheel(tmp_path / "nightly", version, day=day)
    assert labels(tmp_path / "nightly") == versions


def test_two_builds_never_share_a_label(tmp_path):
    for number in range(2):
        make_wheel(tmp_path / "nightly" / str(number), "7.1.0+gitaaa0000", files={"edit.py": f"x = {number}"})
    assert len(labels(tmp_path / "nightly")) == 2


def test_a_build_is_a_release_only_if_it_is_the_published_one(tmp_path, cache):
    install(cache / "entries" / "triton-7.1.0-cp311")
    patched = FILES | {"knobs.py": "stages = 3\n"}
    names = {
        make_wheel(tmp_path / "a", "7.1.0", files=FILES): True,
        make_wheel(tmp_path / "b", "7.1.0", files=patched): False,
        install(tmp_path / "c"): True,
        install(tmp_path / "d", files=patched): False,
    }
    newest = named_builds(list(map(str, names))).newest
    assert [newest[str(name)] == "7.1.0" for name in names] == list(names.values())


def test_a_folder_of_wheels_may_hold_others_and_one_that_is_half_written(tmp_path):
    here, folder = f"cp3{sys.version_info.minor}-none-any", tmp_path / "nightly"
    wanted = make_wheel(folder, "7.1.0.dev1", tag=here)
    make_wheel(folder, "7.1.0.dev1", tag="cp39-none-any")
    make_wheel(folder, "1.0", name="torch")
    (folder / f"triton-7.1.0.dev2-{here}.whl").write_bytes(wanted.read_bytes()[:200])
    builds = named_builds([str(folder)])
    assert [each.path for each in builds.sources.values()] == [wanted]
    assert [problem.partition(" cannot")[0] for problem in builds.problems] == [
        f"A wheel was left out. triton-7.1.0.dev2-{here}.whl"
    ]


@pytest.mark.parametrize("layout", ["", "python", "lib/python3.11/site-packages"])
def test_a_folder_is_copied_without_what_lies_beside_triton(tmp_path, layout):
    site = make_folder(tmp_path / "my build" / layout, "7.1.0")
    (site / "secret.txt").touch()
    (backend := tmp_path / "third_party/nvidia").mkdir(parents=True)
    (backend / "compiler.py").touch(0o600)
    (site / "triton/backends").mkdir()
    (site / "triton/backends/nvidia").symlink_to(backend)
    with provided(tmp_path / "my build") as toolchain:
        assert toolchain.release.startswith("7.1.0+local")
        assert not (toolchain.triton / "secret.txt").exists()
        copy = toolchain.triton / "triton/backends/nvidia/compiler.py"
        assert (copy.resolve(), copy.stat().st_mode & 0o777) == (copy, 0o644)
        assert "nvidia = triton.backends.nvidia" in next(toolchain.triton.glob("*/entry_points.txt")).read_text()
    (backend / "compiler.py").write_text("edited = True")
    with provided(tmp_path / "my build") as edited:
        assert (edited.triton / "triton/backends/nvidia/compiler.py").read_text() == "edited = True"


def test_mistakes_are_named(tmp_path, monkeypatch):
    monkeypatch.delenv("TRIMTON_NIGHTLY_INDEX", raising=False)
    (make_folder(tmp_path / "checkout/python", "7.1.0") / "triton/_C/libtriton.so").unlink()
    renamed = make_wheel(tmp_path / "downloads", "7.1.0").rename(tmp_path / "downloads/triton (1).whl")
    mistakes = {
        tmp_path / "nowhere": "no wheel or folder called nowhere",
        tmp_path / "checkout": "has not been built",
        tmp_path / "downloads": "holds no Triton",
        renamed: "not named as a wheel is",
        "nightly": "Set TRIMTON_NIGHTLY_INDEX",
    }
    for name, words in mistakes.items():
        with pytest.raises(BadInput, match=words):
            labels(name)
    monkeypatch.setenv(
        "TRIMTON_BUILDS", f"{tmp_path}/nowhere:{make_wheel(tmp_path, '7.1.0.dev1', tag='cp39-none-any')}"
    )
    assert "no wheel or folder called nowhere" in named_builds().problems[0]
    with pytest.raises(CannotRun, match="built for cp39"), provide("x", source=named_builds().sources["7.1.0.dev1"]):
        pass


def test_nightly_is_the_one_that_the_newest_torch_pins_and_no_other_index_is_asked(tmp_path, monkeypatch, index):
    wheels = [make_wheel(tmp_path, f"7.1.0+git{commit}", name="pytorch-triton") for commit in ("aaa0000", "fff0000")]
    for day, commit in ((1, "fff0000"), (2, "aaa0000")):
        pin = f"pytorch-triton==7.1.0+git{commit}"
        wheels.append(make_wheel(tmp_path, f"3.0.dev2026010{day}", name="torch", requires=[pin]))
    make_wheel(index.folder, "7.1.0+gitaaa0000", files={"namesake.py": ""})
    monkeypatch.setenv("TRIMTON_NIGHTLY_INDEX", make_index(tmp_path / "simple", wheels))
    with provided("nightly") as toolchain:
        assert toolchain.release == "7.1.0+gitaaa0000"
        assert not (toolchain.triton / "triton/namesake.py").exists()


def test_no_hash_is_taken_for_the_newest_nightly(tmp_path, monkeypatch):
    wheels = [make_wheel(tmp_path, f"7.1.0+git{commit}") for commit in ("aaa0000", "fff0000")]
    monkeypatch.setenv("TRIMTON_NIGHTLY_INDEX", make_index(tmp_path / "simple", wheels))
    monkeypatch.setattr("trimton.toolchains.nightly._pinned_by_torch", lambda _: ())
    with pytest.raises(BadInput, match="differ only in a hash"):
        labels("nightly")


@pytest.mark.parametrize(
    ("said", "quoted"),
    [
        (
            "HTTP error 403 while getting https://ci.example/s3cret/t-1.whl?key=a/b (from https://ci.example/s3cret/)",
            "HTTP error 403 while getting t-1.whl (from the index)",
        ),
        ("Wheel 'triton' located at /srv/my team/t-1.whl is invalid.", "Wheel 'triton' located at t-1.whl is invalid."),
    ],
)
def test_a_failed_download_does_not_tell_where_the_builds_are(said, quoted):
    assert str(pip._explain("Triton", f"ERROR: {said}")) == f"Could not download Triton: {quoted}"


def test_an_upload_chooses_among_the_operators_builds_and_names_no_path(tmp_path, monkeypatch):
    for day, commit in ((1, "fff0000"), (2, "aaa0000")):
        wheel = make_wheel(tmp_path / "nightly", f"7.1.0+git{commit}", day=day)
    monkeypatch.setenv("TRIMTON_BUILDS", str(tmp_path / "nightly"))
    for hints in (Hints("7.1.0+gitfff0000"), Hints(environment="Triton: built from commit fff0000abc")):
        assert choose_triton(read_environment(hints), named_builds()).triton == "7.1.0+20260101.gitfff0000"
    for path in (wheel, wheel.parent, wheel.as_uri()):
        with pytest.raises(BadInput, match="not a Triton release"):
            read_upload("repro.py", b"import triton", Hints(str(path)))


def test_a_folder_that_is_named_like_a_release_does_not_hide_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("3.6.0", "mine"):
        (tmp_path / name).mkdir()
    assert [is_build_name(each) for each in ("3.6.0", "./3.6.0", "mine", "other")] == [False, True, True, False]
