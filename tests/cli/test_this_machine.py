"""What `trimton submit` says of the machine and the CI job."""

from dataclasses import replace

import pytest

from tests.scripts import BAD_RANGE
from trimton.cli import this_machine
from trimton.cli.ci import ci_tags
from trimton.intake import read_case, read_environment
from trimton.model.case import Hints
from trimton.model.targets import TARGETS
from trimton.runner.machine import Gpu

GITHUB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_SHA": "abc",
    "GITHUB_REF_NAME": "12/merge",
    "GITHUB_HEAD_REF": "topic",
    "GITHUB_SERVER_URL": "https://github.com",
    "GITHUB_REPOSITORY": "acme/kernels",
    "GITHUB_RUN_ID": "7",
    "GITHUB_RUN_ATTEMPT": "2",
}
GITLAB = {"GITLAB_CI": "true", "CI_COMMIT_SHA": "abc", "CI_COMMIT_REF_NAME": "topic", "CI_JOB_URL": "https://ci/7"}


def test_each_ci_gives_its_commit_branch_and_run():
    same = {"commit": "abc", "branch": "topic"}
    run = "https://github.com/acme/kernels/actions/runs/7/attempts/2"
    assert ci_tags(GITHUB) == same | {"run": run, "repository": "acme/kernels"}
    assert ci_tags(GITLAB | {"CI_JOB_TOKEN": "secret"}) == same | {"run": "https://ci/7"}
    assert ci_tags({"GITHUB_SHA": "abc", "CI": "true"}) == {}


@pytest.fixture
def seen(tmp_path, monkeypatch):
    """What a server reads from a file that was sent from a machine with an RTX 4090."""
    (tmp_path / "driver").write_text("570.86.15\n")
    monkeypatch.setattr(this_machine, "DRIVERS", (tmp_path / "none", tmp_path / "driver"))
    monkeypatch.setattr(this_machine, "installed_release", lambda: "3.5.1")
    monkeypatch.setattr(this_machine, "local_gpus", lambda: [Gpu(0, "NVIDIA GeForce RTX 4090", TARGETS["sm_89"])] * 2)
    for name in ("GITHUB_ACTIONS", "GITLAB_CI"):
        monkeypatch.delenv(name, raising=False)

    def read(name, text, **flags):
        (path := tmp_path / name).write_text(text)
        hints = Hints(**flags)
        described = this_machine.environment_for(read_case(path, hints), hints)
        environment = read_case(path, replace(hints, environment=described)).environment
        return environment.triton, [target.name for target in environment.targets], environment.machine.driver

    return read


def test_the_machine_fills_in_only_what_the_input_and_the_flags_leave_open(seen):
    assert seen("a.py", BAD_RANGE) == ("3.5.1", ["sm_89"], "570.86.15")
    assert seen("a.py", BAD_RANGE, triton="3.6.0", gpu="A100") == ("3.6.0", ["sm_80"], "570.86.15")
    assert seen("a.py", f"# Fails with Triton 3.5.1 on an H100.\n{BAD_RANGE}") == ("3.5.1", ["sm_90"], "570.86.15")


def test_a_failure_from_another_machine_is_not_given_this_ones_versions(seen):
    assert seen("a.py", f"# Fails with Triton 3.3.1.\n{BAD_RANGE}") == ("3.3.1", [], None)
    assert seen("issue.md", f"It fails.\n```python\n{BAD_RANGE}```") == (None, [], None)


def test_this_machines_torch_overrides_neither_the_inputs_release_nor_its_versions(seen, monkeypatch):
    monkeypatch.setattr(this_machine, "_torch_versions", lambda: {"__version__": "2.9.1"})
    assert seen("a.py", f"# Fails with Triton 3.5.1, driver 550.54.15.\n{BAD_RANGE}")[2] == "550.54.15"
    monkeypatch.setattr(this_machine, "installed_release", lambda: None)
    assert seen("a.py", f"# Captured with Triton 3.3.1 on sm_80: frontend error\n{BAD_RANGE}")[0] == "3.3.1"


def test_torchs_versions_are_read_without_importing_it(tmp_path, monkeypatch):
    (tmp_path / "version.py").write_text(
        "__version__ = '2.9.0+rocm6.4'\ncuda: Optional[str] = None\nhip: Optional[str] = '6.4.43484-123eb5128'\n"
    )
    spec = type("Spec", (), {"origin": str(tmp_path / "__init__.py")})
    monkeypatch.setattr(this_machine.importlib.util, "find_spec", lambda name: spec if name == "torch" else None)
    (tmp_path / "a.py").write_text(BAD_RANGE)
    text = this_machine.environment_for(read_case(tmp_path / "a.py"), Hints())
    machine = read_environment(Hints(environment=text)).machine
    assert (machine.torch, machine.cuda, machine.rocm) == ("2.9.0+rocm6.4", None, "6.4")
