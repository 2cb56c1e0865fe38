"""OUTPUT_CODE is what Inductor generated with torch 2.11 on an H100, less the comments that held paths."""

from pathlib import Path

from trimton.model.targets import TARGETS
from trimton.model.trial import Trial
from trimton.problems.generated.remaining import remaining_nodes
from trimton.problems.generated.subgraph import Subgraph
from trimton.report.owner import likely_owner

OUTPUT_CODE = (Path(__file__).parents[1] / "data" / "inductor" / "output_code.py").read_text()
LAST_STORE = "    tmp2 = tmp2_idx[:, None]\n"


def test_a_generated_kernel_is_captured_without_inductor(runner_for):
    runner, target = runner_for("3.6.0"), TARGETS["sm_90"]
    assert OUTPUT_CODE.count(LAST_STORE) == 1
    broken = OUTPUT_CODE.replace(LAST_STORE, LAST_STORE + "    tl.arange(0, 3)\n")
    seen = runner.run(Trial.of_script(broken, target, capture=True))
    assert "power of 2" in seen.failure.message
    assert {"twice", "triton_red_fused_native_dropout_var_1"} <= set(seen.facts.compiled_kernels)
    launch = seen.incidents[0].launch
    assert "def max_with_index(" in launch and "ks0: tl.int64" in launch and "_inductor" not in launch
    assert runner.run(Trial.of_script(launch, target)).failure == seen.failure


def test_a_training_step_is_compiled_and_the_script_goes_on(reaches_the_end):
    """An index that is out of range is the card's to find. Guards hold, or each call would compile again."""
    seen = reaches_the_end("""
        torch._dynamo.config.error_on_recompile = True
        table = torch.nn.Embedding(4, 16).cuda()

        @triton.jit
        def strided(p, stride, q, SIZE: tl.constexpr):  # Inductor passes a stride of 1, and no SIZE
            tl.store(q + tl.arange(0, SIZE), tl.load(p + stride))

        @torch.compile
        def step(ids):
            strided[(1,)](ids, ids.stride(0), copy := torch.empty_like(ids), 8)
            ids = ids + copy
            x = table(ids + 4).sin()
            assert x.is_cuda
            print(x.shape)
            return x @ table.weight.T.cos()

        for _ in range(2):
            with torch.autocast("cuda"):
                output = step(torch.arange(8, device="cuda"))
            assert output.is_cuda and output.dtype == torch.half
            output.sum().backward()
    """)
    kernels = " ".join(seen.facts.compiled_kernels)
    assert (
        "embedding_sin" in kernels
        and "embedding_dense_backward" in kernels
        and "cos" in kernels
        and "strided" in kernels
    )
    assert not seen.gaps


def test_what_inductor_cannot_do_here_is_a_gap_and_no_finding(observe):
    seen = observe("""
        def fail(_graph):
            raise IndexError("of a pass")

        step = torch.compile(lambda x: x + 1, options={"post_grad_custom_pre_pass": fail})
        with torch._dynamo.config.patch(suppress_errors=True):
            step(torch.ones(4, device="cuda"))
        torch._dynamo.reset()
        step(torch.ones(4, device="cuda"))
    """)
    stories = " ".join(gap.message for gap in seen.gaps)
    assert seen.passed and "ran a function eagerly" in stories and "the simulation may have caused" in stories


def test_a_backward_kernel_leads_back_to_its_operation_and_line(observe, runner_for):
    seen = observe("""
        class Tally(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                return x.view_as(x)

            @staticmethod
            def backward(context, gradient):
                bins = gradient.long() % 4
                counts = torch.zeros(4, dtype=torch.int8, device="cuda").scatter_add(0, bins, gradient.char())
                return gradient * counts[0]

        torch.compile(lambda x: Tally.apply(x))(torch.ones(64, device="cuda", requires_grad=True)).sum().backward()
    """)
    [incident] = seen.incidents
    origin, generation = incident.origin, incident.generation
    assert (origin.generated, origin.version) == (True, seen.facts.generated_by) and "backward()" in origin.caller.code
    assert likely_owner(incident.failure, origin)[0] == "inductor" and len(origin.operations) > 1

    nodes = remaining_nodes([incident.launch, "def kernel(p):\n    tl.atomic_add(p, 1)"], origin.kernel, generation)
    [operation] = generation.operations(nodes)
    assert (operation.name, operation.backward, operation.source.file) == ("aten.scatter_add", True, "main.py")

    script = Subgraph(generation.nodes, frozenset(nodes)).text
    again = runner_for("3.6.0").run(Trial.of_script(script, TARGETS["sm_90"]))
    assert script.count("torch.ops.") == 1 and again.failure.signature == incident.failure.signature
