import ctypes
import os
import random
import shutil
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from trimton.diagnosis.symbols import SYMBOLIZERS, symbolize
from trimton.model.errors import CannotRun
from trimton.toolchains import sharing
from trimton.toolchains.builds import build_at, record_hash
from trimton.toolchains.cache import entry_names, use_entry
from trimton.toolchains.debug_info import debug_file
from trimton.toolchains.interpreters import this_interpreter
from trimton.toolchains.unpacking import COMPILER, unpack
from trimton.toolchains.watcher import Watcher

TOOL, PTXAS = random.Random(0).randbytes(10**6), "triton/bin/ptxas"
SOURCE = """\
static inline __attribute__((always_inline)) int inner(volatile int x) { return 3 * x; }
static __attribute__((noinline)) int hidden(int x) { return inner(x) + 1; }
int outer(int x) { return hidden(x) + %d; }
"""


@pytest.fixture
def install(cache, tmp_path):
    def install(version, files, unpacked=lambda: None, damage=lambda content: content):
        def fill(target, scratch):
            unpack(wheel, target, this_interpreter(), Watcher())
            unpacked()

        files = {"triton/__init__.py": f"__version__ = '{version}'\n".encode(), **files}
        rows = "".join(f"{name},{record_hash(content)},{len(content)}\n" for name, content in files.items())
        about = {"RECORD": rows, "METADATA": f"Name: triton\nVersion: {version}\n"}
        with zipfile.ZipFile(wheel := tmp_path / f"{version}.whl", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (files | {f"triton-{version}.dist-info/{k}": v for k, v in about.items()}).items():
                archive.writestr(name, content)
        wheel.write_bytes(damage(wheel.read_bytes()))
        with use_entry(f"triton-{version}-cp311", fill, Watcher()) as entry:
            return entry

    return install


def compiled(folder, number=1):
    (folder / "demo.c").write_text(SOURCE % number)
    subprocess.run(["gcc", "-g", "-fPIC", "-shared", "demo.c", "-o", "demo.so"], cwd=folder, check=True)
    return folder / "demo.so"


@pytest.mark.parametrize("program", [*filter(shutil.which, SYMBOLIZERS), None])
def test_a_stripped_compiler_loads_links_and_gives_the_same_stack(install, tmp_path, monkeypatch, program):
    whole = compiled(tmp_path)
    entry = install("7.0.0", {COMPILER: whole.read_bytes()})
    library = entry / COMPILER
    assert b".c\0" not in library.read_bytes()
    assert ctypes.CDLL(library).outer(2) == 8
    (tmp_path / "main.c").write_text("int outer(int); int main() { return outer(0); }")
    subprocess.run(["gcc", "main.c", library], cwd=tmp_path, check=True)
    assert build_at(entry / "triton", is_installed=False).label == "7.0.0"
    listed = subprocess.run(["nm", whole], capture_output=True, text=True).stdout.splitlines()
    start = next(int(line.split()[0], 16) for line in listed if "hidden" in line)
    if program:
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    with debug_file(library) as debug:
        symbols, used = symbolize(debug, range(start, start + 36))
    assert (symbols, used) == symbolize(whole, range(start, start + 36))
    assert used == program
    assert {each.declaration for each in symbols} >= ({"inner", "hidden"} if program else {"hidden"})


def test_one_debug_file_stays_unpacked_and_none_is_read_for_another_build(install, tmp_path):
    for number in (1, 2):
        library = install(f"7.{number}.0", {COMPILER: compiled(tmp_path, number).read_bytes()}) / COMPILER
        with debug_file(library) as debug:
            assert [name for name in entry_names() if name.startswith("symbols")] == [debug.parent.name]
    shutil.copy(compiled(tmp_path, 3), library)
    with debug_file(library) as debug:
        assert debug == library


def test_equal_files_are_held_once_except_python(install):
    files = {
        PTXAS: TOOL,
        "triton/lib/copy": TOOL,
        "triton/core.py": b"#" * 10**5,
        "triton/cupti/libcupti_static.a": b"",
    }
    first, second = install("7.0.0", files), install("7.1.0", files | {"triton/lib/copy": TOOL[::-1]})
    assert (first / PTXAS).stat().st_nlink == 3
    assert [(second / name).read_bytes() for name in (PTXAS, "triton/lib/copy")] == [TOOL, TOOL[::-1]]
    assert (second / "triton/core.py").stat().st_nlink == 1
    assert not (second / "triton/cupti").exists()
    assert list(second.glob("triton/__pycache__/core.*.pyc"))


def test_any_user_can_read_a_release_whatever_the_umask(install):
    before = os.umask(0o077)
    try:
        entry = install("7.0.0", {PTXAS: TOOL})
    finally:
        os.umask(before)
    assert all(
        path.stat().st_mode & (0o5 if path.is_dir() else 0o4) >= 0o4 + path.is_dir() for path in entry.glob("t*/**/*")
    )


def test_fetches_side_by_side_still_share(install):
    together = threading.Barrier(2, timeout=60).wait
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda version: install(version, {PTXAS: TOOL}, together), ["7.0.0", "7.1.0"])
    assert (first / PTXAS).samefile(second / PTXAS)


def test_a_shared_file_counts_once_and_outlives_its_first_release(install, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0.0015")
    entries = [install(f"7.{minor}.0", {PTXAS: TOOL}) for minor in range(3)]
    assert len(entry_names()) == 3
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0")
    last = install("7.3.0", {PTXAS: TOOL})
    assert not any(entry.exists() for entry in entries)  # a new link is no change by the user
    assert (last / PTXAS).read_bytes() == TOOL


def test_a_tool_that_someone_replaced_stays_theirs_and_reaches_no_other_release(install, monkeypatch):
    first, second = (install(version, {PTXAS: TOOL}) for version in ("7.0.0", "7.1.0"))
    (first / PTXAS).unlink()
    (first / PTXAS).write_text("mine")
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0")
    assert (install("7.2.0", {PTXAS: TOOL}) / PTXAS).read_bytes() == TOOL
    assert (install("7.0.0", {}) / PTXAS).read_text() == "mine"
    assert not second.exists()


def test_writing_through_a_link_is_noticed_and_a_lost_date_is_not(install):
    first, _ = (install(version, {PTXAS: TOOL}) for version in ("7.0.0", "7.1.0"))
    assert not (first / PTXAS).stat().st_mode & 0o222
    os.utime(first / PTXAS)
    assert all(each.is_intact() for each in sharing.shared_in(install("7.1.0", {})))
    (first / PTXAS).chmod(0o755)
    (first / PTXAS).write_text("mine")
    with pytest.raises(CannotRun, match=r"overwritten, and is one file in triton-7\.0\.0-cp311, triton-7\.1\.0-cp311"):
        install("7.1.0", {})
    assert (install("7.2.0", {PTXAS: TOOL}) / PTXAS).read_bytes() == TOOL


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ({"../outside": b""}, lambda content: content),
        ({PTXAS: TOOL}, lambda content: content.replace(TOOL[100:110], bytes(10))),
        ({PTXAS: TOOL}, lambda content: content[:5000]),
        ({COMPILER: b"\x7fELF\x02\x01 cut short"}, lambda content: content),
    ],
)
def test_a_damaged_wheel_leaves_nothing(install, cache, files, damage):
    with pytest.raises(CannotRun, match="is damaged"):
        install("7.0.0", files, damage=damage)
    assert not entry_names()
    assert not list((cache / "work").iterdir())
