"""`trimton submit` against a real server."""

import json
import platform
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.fake_secrets import HUGGING_FACE, PASSWORD, URL, shows
from tests.scripts import BAD_RANGE, LOG_ONLY
from tests.servers import TOKEN, Api
from tests.stored import FAILURE, RESULT
from trimton.cli import main
from trimton.cli.remote import Remote
from trimton.model.result import Bisection, Cell, Outcome, Parameter, Workaround
from trimton.report.document import ResultDocument


@pytest.fixture(scope="module")
def api():
    with Api(unconfined=1, releases="3.6.0") as server:
        yield server


@pytest.fixture
def submit(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, text, *options, server=f"{api.url}/?token={TOKEN}"):
        Path(name).write_text(text)
        arguments = ["submit", name, "--server", server, "--triton", "3.6.0", "--gpu", "H100", "--no-bisect", *options]
        return CliRunner().invoke(main, arguments, env={"TRIMTON_TOKEN": None}, catch_exceptions=False)

    return run


def test_it_uploads_follows_and_downloads_and_a_repeat_starts_no_job(submit, api):
    Path("sizes.py").write_text("SIZE = 16\n")
    script = "from sizes import SIZE\n" + BAD_RANGE.replace("empty(16", "empty(SIZE")
    run = submit("repro.py", script)
    assert run.exit_code == 0, run.output
    kernel = Path("trimton-out/minimized.py").read_text().partition("@triton.jit")[2]
    assert kernel and kernel in run.stdout
    assert json.loads(Path("trimton-out/result.json").read_text())["failure"]["kind"] == "frontend_error"
    assert submit("repro.py", script).stdout == run.stdout
    assert len(api.client.get("/repro", params={"q": "repro.py"}).json()["items"]) == 1


def test_it_exits_as_minimize_does(submit):
    assert submit("crash.log", LOG_ONLY).exit_code == 2
    assert json.loads(Path("trimton-out/result.json").read_text())["status"] == "needs_script"


def test_a_refusal_is_one_line(submit, api):
    refusals = {
        "revoked": submit("a.py", BAD_RANGE, "--token", "wrong", server=api.url),
        "TRIMTON_TOKEN": submit("a.py", BAD_RANGE, server=api.url),
        "takes a URL": submit("a.py", BAD_RANGE, server="localhost:8000"),
        "no user name or password": submit("a.py", BAD_RANGE, server=api.url.replace("//", "//ada:secret@")),
        "3600": submit("a.py", BAD_RANGE, "--budget", "9999"),
    }
    for words, run in refusals.items():
        assert (run.exit_code, run.stderr.partition("Error: ")[2].count("\n")) == (2, 1)
        assert words in run.stderr


def test_a_file_goes_only_when_it_is_included_and_a_run_without_it_says_so(submit):
    Path("credentials.json").write_text("{}")
    Path("size.txt").write_text("3")
    unused = "def never():\n    return open('credentials.json')\n"
    script = f"import os\n{unused}assert os.path.exists('size.txt')\n"
    run = submit("named.py", script)
    assert run.exit_code == 3
    assert "Sending:\n  named.py (" in run.stderr and "--include: credentials.json, size.txt\n" in run.stderr
    assert "Submit it again with `--include size.txt`." in run.stderr
    run = submit("named.py", script, "--include", "size.txt")
    assert run.exit_code == 1 and "\n  size.txt (1 byte)" in run.stderr


def test_the_server_gets_no_secret(submit, api):
    Path("env.txt").write_text(f"HF_TOKEN={HUGGING_FACE}")
    run = submit("secret.log", f"Fetching {URL} with {TOKEN}\n{LOG_ONLY}", "--env", "env.txt")
    assert "Masked in secret.log: password in a URL (line 1), token for this server (line 1)" in run.stderr
    assert "Masked in the environment text: " in run.stderr
    files = [path for path in api.settings["home"].iterdir() if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files).decode(errors="replace")
    assert "Fetching https" in stored and not shows(PASSWORD, stored) and not shows(HUGGING_FACE, stored)


def test_a_jobs_error_is_masked(api):
    *_, case = Remote(api.url, TOKEN).follow(api.upload(f"import triton\nopen('/home/ada/{HUGGING_FACE}')\n"))
    assert case["error"].endswith(f"'/home/XXX/hf_{'X' * 34}'")


def test_a_result_survives_the_trip_through_json():
    cells = (Cell("3.6.0", Outcome.SAME, "words", Outcome.PASSES), Cell("3.7.0", Outcome.PASSES))
    bisection = Bisection(cells, cells, "3.6.0", "3.7.0", cells, (Parameter("num_warps", "4", "2"),))
    extras = {"workarounds": (Workaround("num_warps=2", True),), "other_failures": (FAILURE,), "notes": ("A note.",)}
    result = replace(RESULT, bisection=bisection, control="3.6.0 sm_80", confirmed=2, confirmation_runs=3, **extras)
    text = json.dumps(ResultDocument.of(result).to_json())
    assert ResultDocument.read(json.loads(text)).to_result(result.artifacts) == result


def test_a_ci_jobs_commit_and_this_machine_are_sent_and_no_other_variable(submit, api, monkeypatch):
    variables = {"ACTIONS": "true", "SHA": "0a" * 20, "REF_NAME": "main", "TOKEN": "a-secret-of-the-job"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    monkeypatch.setenv("GITHUB_HEAD_REF", "")
    monkeypatch.setenv("DISABLE_MMA_V3", "1")
    tags = ["--tag", "nightly", "--tag", "Branch=mine", "--tag", f"hub={HUGGING_FACE}"]
    run = submit("ci.log", LOG_ONLY, *tags, "--no-wait", "--json")
    case = json.loads(run.stdout)
    assert (run.exit_code, case["page"], Path("trimton-out").exists()) == (0, f"{api.url}/cases/{case['id']}", False)
    sent = {"commit": "0a" * 20, "branch": "mine", "nightly": "", "hub": f"hf_{'X' * 34}"}
    assert case["tags"].items() >= sent.items()
    assert f"Python: {platform.python_version()}" in run.stderr and "DISABLE_MMA_V3=1" in run.stderr
    assert "DISABLE_MMA_V3=1 was read" in " ".join(case["environment"]["assumptions"])
    assert "a-secret-of-the-job" not in run.output

    run = submit("ci.log", LOG_ONLY, "--no-detect", "--no-wait", "--json")
    assert (json.loads(run.stdout)["tags"], "This machine" in run.stderr) == ({}, False)


def test_of_a_command_only_the_failing_launch_is_sent(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.py").write_text(f"print('a private word')\n{BAD_RANGE}")
    options = ["--server", api.url, "--token", TOKEN, "--gpu", "A100", "--no-wait", "--json"]
    run = CliRunner().invoke(main, ["submit", *options, "--", sys.executable, "train.py"], catch_exceptions=False)
    case = json.loads(run.stdout)
    api.client.post(f"/repro/{case['id']}/cancel")
    script = api.file(case["id"], "upload")
    assert (case["name"], case["environment"]["targets"]) == ("captured_train.py", ["sm_80"])
    assert "tl.arange" in script and "private" not in script
