import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimton.diagnosis.essence import essence_of, function_name
from trimton.diagnosis.rules import Evidence, Raised, diagnose, diagnose_text
from trimton.model.failure import Kind

RUN_FAILED = Raised("RuntimeError", "PassManager::run failed")


def assertion(expression="rank <= 2", function="void mlir::Lower::run(int)", place="/a/Lower.cpp:84"):
    return f"python3: {place}: {function}: Assertion `{expression}' failed.\n"


def in_pass(output, pass_name="cse", **ending):
    return diagnose(Evidence(output, "ttgir", pass_name, **(ending or {"raised": RUN_FAILED})))


@pytest.mark.parametrize(
    ("evidence", "kind", "essence"),
    [
        (Evidence(assertion(), "llir", "cse", signal="SIGABRT"), Kind.ASSERTION, "rank <= 2"),
        (
            Evidence("unknown layout\nUNREACHABLE executed at /a/B.cpp:7!\n", "llir", signal="SIGABRT"),
            Kind.ASSERTION,
            "unknown layout (unreachable in B.cpp)",
        ),
        (
            Evidence("k.py:3:1: error: 'tt.dot' op wants 16, got 8\n", "ttgir", "cse", RUN_FAILED),
            Kind.PASS_FAILURE,
            "'tt.dot' op wants N, got N",
        ),
        (
            Evidence("Cannot go from f64 to f8\nLLVM ERROR: Bad mode.\n", "llir", "cse", RUN_FAILED),
            Kind.LLVM_ERROR,
            "Cannot go from f64 to f8 LLVM ERROR: Bad mode.",
        ),
        (
            Evidence("", "cubin", raised=Raised("PTXASError", "x\nptxas /t/a.ptx, line 9; error   : Bad '%r12'\n")),
            Kind.PTXAS_ERROR,
            "Bad '%'",
        ),
        (Evidence("", "ttgir", "cse", signal="SIGSEGV"), Kind.SEGFAULT, "SIGSEGV"),
        (Evidence("", "llir", raised=Raised("IndexError", "map::at")), Kind.PASS_FAILURE, "IndexError: map::at"),
        (
            Evidence("", "frontend", raised=Raised("CompilationError", "at 2:4:\ndef k():", "shape [3, 5] is bad")),
            Kind.FRONTEND_ERROR,
            "CompilationError: shape [N] is bad",
        ),
        *(
            (
                Evidence("", "host", raised=Raised("InductorError", f"RuntimeError: No valid triton configs. {cause}")),
                Kind.OUT_OF_RESOURCES,
                "OutOfResources: out of resource: shared memory",
            )
            for cause in (
                "OutOfResources: out of resource: shared memory, Required: 9",
                "OutOfMemoryError: out of resource: triton_mm Required: 9",
            )
        ),
        (
            Evidence("", "load", raised=Raised("OutOfResources", "out of resource: shared memory, Required: 9")),
            Kind.OUT_OF_RESOURCES,
            "OutOfResources: out of resource: shared memory",
        ),
        (
            Evidence("", "host", raised=Raised("AssertionError", "", line='assert x.kind == "a"  # why')),
            Kind.HOST_ERROR,
            "AssertionError: assertx.kind==a",
        ),
    ],
)
def test_names_each_kind(evidence, kind, essence):
    failure = diagnose(evidence)
    assert (failure.kind, failure.essence) == (kind, essence)


def test_an_assertion_is_the_same_whether_it_aborts_or_raises():
    aborted = in_pass(assertion(place="/project/Lower.cpp:10"), signal="SIGABRT")
    raised = in_pass(assertion(place="/home/me/Lower.cpp:99") + "k.py:1:0: error: Failures have been detected while")
    assert aborted.signature == raised.signature


@pytest.mark.parametrize("ending", [{"raised": RUN_FAILED}, {"signal": "SIGSEGV"}])
def test_a_failure_without_words_is_told_apart_by_its_pass(ending):
    one, other = in_pass("", "cse", **ending), in_pass("", "canonicalize", **ending)
    assert one.signature != other.signature
    assert not one.resembles(other)
    assert one.resembles(in_pass("", None, **ending))


def test_across_releases_an_assertion_may_be_reworded_within_its_function():
    old, new = in_pass(assertion("rank <= 2")), in_pass(assertion("rank <= 2 || ok", "void Lower::run(long)"))
    assert old.signature != new.signature
    assert old.resembles(new)
    assert not old.resembles(in_pass(assertion(function="void mlir::Lower::other(int)")))


def test_bad_casts_are_told_apart_by_their_types():
    def cast(to, form="[To = {}, From = mlir::Type]"):
        return in_pass(assertion("isa<To>(Val)", "decltype(auto) llvm::cast(const From &) " + form.format(to)))

    assert not cast("mlir::ShapedType").resembles(cast("mlir::IntegerType"))
    assert cast("mlir::ShapedType").signature == cast("mlir::ShapedType", "[with To = {}; From = mlir::Type]").signature


@pytest.mark.parametrize(
    ("declaration", "name"),
    [
        ("mlir::LogicalResult {anonymous}::Load::lower(mlir::Op, const T*) const", "Load::lower"),
        ("virtual void mlir::(anonymous namespace)::Pass::runOnOperation()", "mlir::Pass::runOnOperation"),
        ("const T &llvm::ArrayRef<long>::operator[](size_t) const [T = long]", "llvm::ArrayRef::operator[]"),
        ("SmallVector<std::pair<int, int>> reorder(ArrayRef<Value>)", "reorder"),
    ],
)
def test_finds_the_function_in_either_compilers_spelling(declaration, name):
    assert function_name(declaration) == name


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=4), st.from_regex(r"[a-z_]\w{0,8}", fullmatch=True))
def test_the_essence_has_no_sizes_names_paths_or_addresses(sizes, name):
    shape = "x".join(map(str, sizes))
    message = f"%{name} at /{name}/k.py:{sizes[0]} is tensor<{shape}xf16, #b<[1]>>, not {sizes}, at {hex(sizes[0])}"
    assert essence_of(message) == "% at PATH is tensor, not [N], at ADDRESS"


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([assertion(), "LLVM ERROR: ", "error: ", "tensor<", "\n", "ValueError", "^", "(", ">"]))
)
def test_any_text_gives_a_failure_with_a_message_or_none(pieces):
    failure = diagnose_text("".join(pieces))
    assert failure is None or len(failure.signature) == 16
    assert assertion() not in pieces or failure.kind is Kind.ASSERTION
