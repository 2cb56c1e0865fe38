import pytest

from trimton.diagnosis.faults import fault_in, is_unspecified
from trimton.model.trial import Run
from trimton.probe.facts import Facts
from trimton.probe.reports import CardFault


@pytest.mark.parametrize(
    "place",
    [
        "gather+0x2570 in ops.py:43",
        "0x2570 in /my work/ops.py:43:gather",
        "0x2570 in gather",
        "0xda0 in void gather(T*)",
    ],
)
def test_every_release_of_the_sanitizer_names_the_kernel(place):
    lines = ["Invalid __global__ read of size 4 bytes", f"    at {place}", "    by thread (9,0,0) in block (44,1,0)"]
    fault = fault_in(Run(output="".join(f"========= {line}\n" for line in lines)))
    assert (fault.failure.function, fault.programs) == ("gather", ((44, 1, 0),))


def test_an_assert_is_known_by_its_words_where_the_driver_names_no_kind():
    words = "k.py:9: k: block: [2,0,0], thread: [0,0,0] Assertion `no such row` failed."
    facts = Facts(fault=CardFault("k", 1, "CUDA error: unspecified launch failure"))
    assert fault_in(Run(facts=facts, output=words)).failure.essence == "no such row"
    assert is_unspecified(Run(facts=facts)) and not is_unspecified(Run(facts=facts, output=words))
