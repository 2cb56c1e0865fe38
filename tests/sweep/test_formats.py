import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests import fake_secrets
from tests.github.rendered import Rendered
from tests.sweep.documents import cell, swept
from trimton.sweep import markdown
from trimton.sweep.annotations import annotations
from trimton.sweep.baseline import compared
from trimton.sweep.document import Gap
from trimton.sweep.junit import to_junit
from trimton.sweep.terminal import show_sweep

AWKWARD = [
    "@ada #1 <img src=x> [a](http://example.org) | `b` ``` **c** www.example.org",
    "a\n::error::b\r::stop-commands::c %0A ##[error]d",
    "]]></failure>&amp; \x00\x1b[2J \ud800 [bold red]",
]


def awkward(text):
    gaps = [Gap(text, text)]
    return swept(cell(["a"], gaps=gaps, message=text, test=text, code=text, file=text), cell(["a"], gpu="sm_80"))


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text(text, capsys, tmp_path):
    sweep = awkward(text)

    page = Rendered(markdown.to_markdown(sweep))
    assert not page.links and "img" not in page.tags and "@ada" not in page.prose
    assert len(list(ElementTree.fromstring(to_junit(sweep)).iter("failure"))) == 2
    commands = "\n".join(annotations(sweep, tmp_path, tmp_path)).splitlines()
    assert [line.partition(" ")[0] for line in commands] == ["::error", "::error", "::warning"]
    show_sweep(sweep, Path("out"))
    assert not re.search(r"(?m)^\s*::|##\[|\x1b", capsys.readouterr().out)


def test_secrets_are_in_no_format(capsys, tmp_path):
    sweep = awkward(f"token {fake_secrets.GITHUB}")
    show_sweep(sweep, Path("out"))
    texts = [sweep.to_json(), markdown.to_markdown(sweep), to_junit(sweep).decode(), capsys.readouterr().out]
    for text in (*texts, "".join(annotations(sweep, tmp_path, tmp_path))):
        assert "token" in text and not fake_secrets.shows(fake_secrets.GITHUB, text)


def test_an_annotation_names_its_file_from_the_workspace(tmp_path):
    (tmp_path / "lib/src").mkdir(parents=True)
    (tmp_path / "lib/src/a,b.py").touch()
    sweep = swept(cell(["a"], file="a,b.py", message="100%"), cell(["a"], file="a,b.py", message="100%", gpu="sm_80"))
    (line,) = annotations(sweep, tmp_path / "lib", tmp_path)
    assert line.startswith("::error file=lib/src/a%2Cb.py,line=3,title=Trimton%3A frontend error::100%25%0A")
    assert "sm_90, sm_80" in line


def test_the_matrix_and_junit_tell_new_known_and_missing_apart(tmp_path):
    now = swept(cell(["a", "b"], ["c"], [Gap("Cut short.")]), cell(compiling=["a"], gpu="sm_86"))
    sweep = compared(now, [swept(cell(["a"]))])

    report = markdown.to_markdown(sweep)
    assert "| `a` | known (1), 2/227 KB, 40 regs, 3 spills | 2/99 KB, 40 regs, 3 spills |" in report
    assert "| `b` | FAILS (1), 2/227 KB, 40 regs, 3 spills | not reached |" in report
    suite = ElementTree.fromstring(to_junit(sweep))[0]
    assert [case[0].tag for case in suite] == ["skipped", "failure", "system-out", "error"]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]


def test_a_long_summary_is_cut_between_blocks(monkeypatch):
    monkeypatch.setattr(markdown, "SUMMARY_BYTES", 1000)
    summary = markdown.to_summary(swept(cell(["a"], [f"kernel{number}" for number in range(50)])))
    assert len(summary) < 1100 and "Failure 1" in summary and summary.endswith("The rest is in `report.md`.\n")


def test_the_documented_workflow_passes_actionlint():
    (workflow,) = re.findall(r"(?s)```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/sweep.md").read_text())
    program = shutil.which("actionlint") or Path(sys.executable).with_name("actionlint")
    done = subprocess.run([program, "-"], input=workflow, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
