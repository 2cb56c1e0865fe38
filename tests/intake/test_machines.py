import pytest

from trimton.intake import read_upload
from trimton.model.case import Hints, Machine

SCRIPT = b"import triton\n"
COLLECT_ENV = """\
PyTorch version: 2.8.0+cu128
CUDA used to build PyTorch: 12.8
ROCM used to build PyTorch: N/A
GCC version: (Ubuntu 11.4.0) 11.4.0
Python version: 3.11.9 (main, Apr 19 2024) [GCC 11.2.0] (64-bit runtime)
Python platform: Linux-5.15.0-x86_64
CUDA runtime version: 12.4.131
GPU 0: NVIDIA H100 80GB HBM3
Nvidia driver version: 570.86.15
HIP runtime version: N/A
[pip3] torchvision==0.23.0
"""


@pytest.mark.parametrize(
    ("text", "machine"),
    [
        (COLLECT_ENV, Machine("2.8.0+cu128", "3.11.9", "12.8", None, "570.86.15")),
        (COLLECT_ENV.replace("\n", "\r\n"), Machine("2.8.0+cu128", "3.11.9", "12.8", None, "570.86.15")),
        (
            "| NVIDIA-SMI 550.54.15  Driver Version: 550.54.15  CUDA Version: 12.4 |",
            Machine(cuda="12.4", driver="550.54.15"),
        ),
        ("torch==2.9.0+rocm6.4\npython=3.12", Machine("2.9.0+rocm6.4", "3.12", rocm="6.4")),
        (
            "torch    2.7.1+cu126\nnvidia-cuda-runtime-cu12 12.6.77\ncuda-python 3.9.0",
            Machine("2.7.1+cu126", cuda="12.6"),
        ),
        (
            '{"torch": "2.8.0", "python_version": "3.10.4", "cuda": "12.8", "nvidia_driver": "570.86"}',
            Machine("2.8.0", "3.10.4", "12.8", None, "570.86"),
        ),
        ("PyTorch 2.6, Python 3.10, CUDA 12.4, driver 535", Machine("2.6", "3.10", "12.4", None, "535")),
        ("It works with CUDA 12.4. It fails with CUDA 12.8.", Machine(cuda="12.8")),
        ("ROCm version: 6.3.1\nDriver version: 6.10.5", Machine(rocm="6.3.1", driver="6.10.5")),
        ("torch 2.5.1\nnvidia-cuda-runtime-cu12 12.4.127\ncuda-python 12.6.0", Machine("2.5.1", cuda="12.4.127")),
        ("pytorch  2.4.0  py3.11_cuda12.1_cudnn9.1.0_0  pytorch", Machine("2.4.0", cuda="12.1")),
        ("image: nvidia/cuda:12.6.2-devel-ubuntu22.04", Machine(cuda="12.6.2")),
        ('{"torch": {"version": "2.8.0"}, "python": {\n  "version": "3.12.1"}}', Machine("2.8.0", "3.12.1")),
        ("name, driver_version, memory.total [MiB]\nNVIDIA H100, 535.104.05, 81559 MiB", Machine(driver="535.104.05")),
        ("x.to('cuda:0'), cuda 8 devices, run python repro.py", Machine()),
    ],
)
def test_versions_are_read_from_any_text(text, machine):
    assert read_upload("repro.py", SCRIPT, Hints("3.6.0", "sm_90", text)).environment.machine == machine


def test_the_environment_field_wins_over_an_issues_text():
    issue = b"With CUDA 12.4 and Python 3.10:\n```python\nimport triton\n```\n"
    case = read_upload("issue.md", issue, Hints(environment="CUDA: 12.8"))
    assert case.environment.machine == Machine(python="3.10", cuda="12.8")
