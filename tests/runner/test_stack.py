import shutil
import subprocess

import pytest

from trimton.diagnosis.frames import frames_that_matter, source_file
from trimton.diagnosis.rules import Evidence, Raised, diagnose
from trimton.diagnosis.symbols import Symbol, symbolize
from trimton.model.stack import Frame
from trimton.runner.replies import read_reply


@pytest.mark.parametrize(
    ("path", "file"),
    [
        ("/project/lib/Analysis/Alias.cpp", "lib/Analysis/Alias.cpp"),
        ("/home/ada/lib/triton/python/../include/triton/Tools/Sys.h", "include/triton/Tools/Sys.h"),
        ("/w/third_party/triton/third_party/amd/lib/Dialect/A.cpp", "third_party/amd/lib/Dialect/A.cpp"),
        ("/home/ada/python/src/private/triton/lib/Tools/A.cpp", "lib/Tools/A.cpp"),
        ("/home/ada/python/src/private/triton/python/src/ir.cc", "python/src/ir.cc"),
        ("/src/llvm-project/mlir/lib/Dialect/SCF/SCF.cpp", None),
        ("/project/build/include/triton/Dialect/Ops.h.inc", None),
        ("/usr/include/c++/13/optional", None),
    ],
)
def test_a_file_is_relative_to_tritons_tree(path, file):
    assert source_file(path) == file


def test_a_stack_is_cut_to_the_crash_and_tritons_way_there():
    library = [Symbol(f"llvm::inner{at}(int)", "/llvm/A.h", 1) for at in range(5)]
    recursion = [Symbol("(anonymous namespace)::visit<int>(Op*)", "/project/lib/Analysis/A.cpp", 7)] * 40
    dispatch = [Symbol("std::function<void ()>::operator()() const"), Symbol("mlir::Between::step()")]
    outer = [
        Symbol("Pass::runOnOperation()", "/project/lib/Target/B.cpp", 9),
        Symbol("run()", "/p/python/src/ir.cc", 2),
    ]
    assert frames_that_matter([*library, *recursion, *dispatch, *outer]) == (
        *(Frame(f"llvm::inner{at}") for at in (0, 3, 4)),
        Frame("visit", "lib/Analysis/A.cpp", 7),
        Frame("Pass::runOnOperation", "lib/Target/B.cpp", 9),
    )


def test_a_verifiers_crash_ends_at_the_pass_manager():
    names = ("mlir::Op::verify()", "mlir::detail::OpToOpPassAdaptor::run()")
    symbols = [*map(Symbol, names), Symbol("init_triton_ir()", "/project/python/src/ir.cc", 2)]
    assert frames_that_matter(symbols) == (Frame("mlir::Op::verify"),)


def test_without_a_symbolizer_functions_are_still_named(tmp_path, monkeypatch):
    (tmp_path / "demo.c").write_text(
        'int twice(int x) __asm__("_ZN4demo5twiceEi");\nint twice(int x) { return 2 * x; }'
    )
    subprocess.run(["gcc", "-g", "-shared", "demo.c", "-o", "demo.so"], cwd=tmp_path, check=True)
    listed = subprocess.run(["nm", "demo.so"], cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    addresses = [next(int(line.split()[0], 16) for line in listed if "twice" in line) + 1, 1 << 30]
    (tmp_path / "addr2line").symlink_to(shutil.which("addr2line"))
    monkeypatch.setenv("PATH", str(tmp_path))
    [symbol], symbolizer = symbolize(tmp_path / "demo.so", addresses)
    assert (symbol.path, symbol.line, symbolizer) == (str(tmp_path / "demo.c"), 2, "addr2line")
    (tmp_path / "addr2line").unlink()
    assert symbolize(tmp_path / "demo.so", addresses) == ([Symbol("demo::twice(int)")], None)
    assert symbolize(tmp_path / "demo.c", addresses) == ([], None)


def crashed(stack):
    last = {"step": {"stage": "llir", "pass": None, "index": 1}, "diagnostics": "", "stack": stack}
    reply = {"facts": [], "incidents": [], "is_disk_full": False, "exceeded": None, "exit": -11, "last": last}
    return read_reply({**reply, "folders": [], "types": None, "output": "", "cpu_seconds": 0}, {})


def test_only_offsets_into_the_library_are_taken_from_a_trial():
    assert crashed([1000, 5, 1016, 7, 1033, 1 << 60]).incidents[0].crash.addresses == (16, 32)
    assert len(crashed([1] * 10_000).incidents[0].crash.addresses) == 1
    assert "cannot be read" in crashed([1000, 5, "--obj=other"]).trouble.message


def test_a_nested_pass_is_named_and_changes_no_signature():
    def failure(passes):
        listed = ", ".join(f"`{name}` on 'builtin.module' operation" for name in passes)
        output = f"k.py:1:0: note: Pipeline failed while executing [{listed}]: reproducer generated at `std::errs`"
        return diagnose(Evidence(output, "ttgir", "outer", Raised("RuntimeError", "PassManager::run failed")))

    plain, nested = failure(["Outer"]), failure(["Outer", "Middle", "(anonymous namespace)::Inner"])
    assert (plain.nested_pass, nested.nested_pass, plain.signature) == (None, "Inner", nested.signature)
