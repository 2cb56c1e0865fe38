"""Two programs, each of its own launch, as one script."""

from trimton.model.targets import TARGETS
from trimton.probe.detections import LoadedValue, Producer
from trimton.probe.reports import IsolatedProgram
from trimton.problems.device.isolated import Isolated
from trimton.problems.device_fault.joining import joined

STEP = """\
import json
import torch
import triton
import triton.language as tl
@triton.jit
def step(src, dst):
    tl.store(dst + tl.load(src + tl.program_id(0)), 99)
def recorded(name, tensor):
    return json.load(open('inputs.json'))[name]
src_data = recorded('src', torch.zeros([8], dtype=torch.int32, device='cuda'))
dst_data = torch.zeros([8], dtype=torch.int32, device='cuda')
step[8,](src_data, dst_data)
"""


def pairs(element):
    first = IsolatedProgram(STEP, {"src": [[2], [element]]}, (2, 0, 0), (8, 1, 1))
    second = IsolatedProgram(STEP, {"src": [[4, 5], [1, 99]]}, (5, 0, 0), (8, 1, 1))
    loaded = LoadedValue(None, "src", 5, 99)
    return list(joined(Producer(first, "dst", element), Isolated.read(second, TARGETS["sm_90"]), loaded))


def test_two_launches_of_one_kernel_share_only_the_buffer_between_them():
    recorded, zeros = pairs(5)
    text = recorded.start.text
    assert text.splitlines()[-2:] == ["step_[1,](src_data_, src_data)", "step[1,](src_data, dst_data)"]
    assert text.index("def step_(") < text.index("+ 2") < text.index("def step(") < text.index("+ 5")
    assert text.count("def recorded") == text.count("import torch") == 1
    assert recorded.files({"": text})["two_launches.json"] == '{"src_": [[2], [5]], "src": [[4], [1]]}'
    assert "inputs.json" not in text and "recorded('src'," not in zeros.start.text


def test_a_value_that_has_moved_is_carried_by_an_assignment():
    assert pairs(3)[0].start.text.splitlines()[-3:-1] == [
        "step_[1,](src_data_, dst_data_)",
        "src_data[5] = dst_data_[3]",
    ]
