"""From a kernel that Inductor generated back to torch."""

from dataclasses import replace

from trimton.bisect.kernel_options import option_knobs
from trimton.bisect.knobs import find_knobs
from trimton.diagnosis.faults import fault_in
from trimton.intake.environment import read_environment
from trimton.model.case import Hints
from trimton.model.failure import Failure, Kind
from trimton.model.targets import TARGETS
from trimton.model.trial import Incident, Run, Trial
from trimton.probe.facts import Facts
from trimton.probe.generation import Generation, Node, statement_key
from trimton.probe.launches import Operation, Origin, SourceLine
from trimton.problems.generated.remaining import remaining_nodes
from trimton.problems.generated.subgraph import Subgraph, drop_operations
from trimton.reduce.edit import splice
from trimton.reduce.python.program import Program
from trimton.report.origin import whereabouts
from trimton.runner.command.observing import _alone

STATEMENTS = {
    "tmp0 = tl.load(in_ptr0 + (x0), xmask)": "mask",
    "tmp1 = tmp0 == tmp0": "mask",
    "tmp2 = tl.load(in_ptr1 + (x0), xmask)": "same",
    "tmp3 = tmp2 == tmp2": "same",
    "tmp4 = tmp1 & tmp3": "both",
    "tl.store(out_ptr0 + (x0), tmp4, xmask)": "both",
}
GENERATION = Generation(statements={statement_key(text): node for text, node in STATEMENTS.items()})


def kernel(*statements):
    return "def k():\n" + "".join(f"    {statement}\n" for statement in statements)


def test_an_operator_is_followed_while_it_is_moved_and_renamed():
    history = [
        kernel(*STATEMENTS),
        kernel("tmp2 = tl.load(in_ptr1)", "tl.store(out_ptr0, tmp2 == tmp2)"),
        kernel("x = tl.load(p)", "tl.store(q, x == x)"),
    ]
    assert remaining_nodes(history, "k", GENERATION) == ["same"]


def test_loads_and_stores_count_only_where_nothing_else_is_left():
    assert remaining_nodes([kernel(*STATEMENTS), kernel("tmp2 = tl.load(in_ptr1)")], "k", GENERATION) == ["same"]


def test_a_templates_own_statements_belong_to_its_node():
    generation = Generation(statements=GENERATION.statements, template="attention")
    history = [kernel(*STATEMENTS, "qk = tl.dot(q, k)"), kernel("x = tl.dot(a, a)")]
    assert remaining_nodes(history, "k", generation) == ["attention"]


def test_a_dropped_operation_becomes_an_input_if_it_can():
    nodes = [
        Node("x", "X"),
        Node("sort", None, Operation("aten.sort"), "sort(x)", ["x"]),
        Node("values", "VALUES", Operation("aten.sort"), "sort[0]", ["sort"]),
        Node("y", "Y", Operation("aten.neg"), "neg(values)", ["values"]),
    ]
    graph = Subgraph(nodes, frozenset({"sort", "values", "y"}))
    sort, values, last = drop_operations(graph)
    assert graph.edited([sort]) is None and graph.edited([sort, values, last]) is None
    assert graph.edited([sort, values]).text.endswith(
        "(values):\n    y = neg(values)\n    return y\nfunction(VALUES)\n"
    )


def test_a_device_assert_is_placed_only_where_its_message_is_one_operations():
    def origin(line):
        operation = Operation("aten.embedding", SourceLine("model.py", line, "self.places(at)"))
        return Origin("triton_poi_0", library="torch", version="2.11.0", generated=True, operations=[operation])

    message = "index out of bounds: 0 <= tmp5 < 128"
    error = Failure(Kind.HOST_ERROR, "host", None, "CUDA error: device-side assert triggered", "")
    output = f"c.py:47: unknown: block: [3,0,0], thread: [32,0,0] Assertion `{message}` failed.\n"

    def fault(*asserts):
        return fault_in(Run((Incident(error),), facts=Facts(generated_asserts=asserts), output=output))

    found = fault(("index out of bounds: 0 <= tmp2 < 5000", origin(3)), (message, origin(7)))
    assert message in found.failure.message
    assert "`aten.embedding` at `model.py:7`" in " ".join(whereabouts(found.origin))
    assert fault((message, origin(3)), (message, origin(7))).origin is None


def test_operations_of_one_line_name_it_once():
    operations = [Operation(name, SourceLine("model.py", 3, "f(x)")) for name in ("aten.zeros", "aten.add")]
    origin = Origin("triton_poi", generated=True, operations=operations)
    assert "The failing code comes from `aten.zeros`, `aten.add` at `model.py:3`, `f(x)`." in whereabouts(origin)


def test_a_commands_failure_keeps_the_graph_behind_its_kernel(runner):
    launch = "import triton\n@triton.jit\ndef broken():\n    missing\nbroken[(1,)]()\n"
    target, generation = TARGETS["sm_90"], Generation()
    [seen] = runner.run(Trial.of_script(launch, target, capture=True)).incidents
    [alone] = _alone([replace(seen, generation=generation)], target, runner)
    assert alone.generation is generation


def test_the_reporters_torch_is_read_even_where_triton_is_named():
    environment = read_environment(Hints(triton="3.6.0", environment="PyTorch version: 2.9.1+cu128"))
    assert environment.reported_torch == "2.9.1"


def test_a_block_of_flex_attention_changes_in_all_of_its_functions():
    function = "@triton.jit\ndef {}(p):\n    BLOCK_M: tl.constexpr = 64\n    SPARSE_Q_BLOCK_SIZE: tl.constexpr = 64\n"
    text = f"{function.format('inner')}{function.format('outer')}outer[1,](p, num_stages=3, debug=True)\n"
    launch = Program.parse(text, captured=True)
    stages, block = option_knobs(launch, find_knobs(launch, TARGETS["sm_90"], only_smaller=True), too_big=True)
    assert (stages.name, block.name, list(block.settings)) == ("num_stages", "BLOCK_M", ["32", "16"])
    assert splice(launch.text, [block.settings["32"]]).count("32") == 2
