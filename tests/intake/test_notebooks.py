"""Notebooks, their exports, and what was typed at a prompt."""

import ast
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.intake.samples import FAULTS, KERNEL, LAUNCH, SCRIPT, TRACEBACK, reproducer, write_files, zipped
from tests.intake.test_properties import seeded
from trimton.intake import read_case, read_text, read_upload
from trimton.model.case import Form, Hints
from trimton.model.errors import BadInput


def notebook(*sources, printed="", **metadata):
    outputs = [{"output_type": "stream", "name": "stdout", "text": printed.splitlines(keepends=True)}]
    cells = [{"cell_type": "code", "metadata": {}, "outputs": outputs, "source": source} for source in sources]
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})


def read(*sources, **settings):
    return read_upload("bug.ipynb", notebook(*sources, **settings).encode(), Hints())


def code(source):
    return ast.unparse(ast.parse(source))


# Each with what nbconvert 7 writes for it.
MAGICS = [
    ("%env A=1", "get_ipython().run_line_magic('env', 'A=1')", "import os; os.environ['A'] = '1'"),
    ("%matplotlib inline", "get_ipython().run_line_magic('matplotlib', 'inline')", ""),
    ("f?", "get_ipython().run_line_magic('pinfo', 'f')", ""),
    ("%timeit -o -n 3 -r1 f()", "get_ipython().run_line_magic('timeit', '-o -n 3 -r1 f()')", "f()"),
    ("z = %time f(1)", "z = get_ipython().run_line_magic('time', 'f(1)')", "z = f(1)"),
    ("if x:\n    !echo {x} \\\n  y", "if x:\n    get_ipython().system('echo {x}   y')", "if x: pass"),
    ("x = !ls", "x = get_ipython().getoutput('ls')", "x = []"),
    (
        "%%timeit -n 3 a = 1\nf(a)\n%time g()",
        r"get_ipython().run_cell_magic('timeit', '-n 3 a = 1', 'f(a)\n%time g()\n')",
        "a = 1; f(a); g()",
    ),
    ("%%bash\nrm it's", r"""get_ipython().run_cell_magic('bash', '', "rm it's\n")""", ""),
    ("pip install triton", "pip install triton", ""),
    ("x = (7\n%y)\ns = '''\n!a\n'''",) * 3,
]


@pytest.mark.parametrize(("typed", "exported", "python"), MAGICS)
def test_a_magic_becomes_the_python_that_it_runs(typed, exported, python):
    export = read_upload("bug.py", f"import a\n# In[1]:\n{exported}\n# In[2]:\nb()\n".encode(), Hints())
    assert code(read("import a", typed, "b()").source) == code(export.source) == code(f"import a\n{python}\nb()")


def test_a_measurement_can_be_used():
    exec(read("calls = []\nt = %timeit -o calls.append(1)", "rate = len(calls) / t.best").source, names := {})
    assert names["rate"] > 0


def test_installs_name_versions_and_are_not_run():
    installs = [
        "!pip install -q triton==3.2.0 'einops==0.8.0' unused==1",
        "%%bash\nuv pip install -U \\\n triton==3.4.0",
    ]
    case = read(*installs, f"import einops\n{SCRIPT}", accelerator="GPU", colab={"gpuType": "T4"})
    found = case.environment
    assert (found.triton, found.targets[0].name, found.requirements) == ("3.4.0", "sm_75", ("einops==0.8.0",))
    assert "pip" not in case.source and found.assumptions[-1].endswith("not run: `!pip`, `%%bash`.")


def test_what_the_cells_printed_describes_the_machine():
    printed = (
        "Found existing installation: triton 3.2.0\nSuccessfully installed triton-3.5.1\nGPU 0: NVIDIA L4 (UUID: x)"
    )
    found = read("!pip install -U triton\n!nvidia-smi -L", SCRIPT, printed=printed).environment
    assert (found.triton, found.targets[0].name) == ("3.5.1", "sm_89")


def test_a_file_that_a_cell_writes_can_be_imported_or_run():
    imported = read(f"%%writefile ops.py\n{KERNEL}", "from ops import *", LAUNCH)
    assert imported.files["ops.py"].decode() == KERNEL and LAUNCH in imported.source
    written = [f"%%writefile repro.py\n{KERNEL}", f"%%writefile -a repro.py\n{LAUNCH}"]
    assert code(read(*written).source) == code(SCRIPT)
    started = "import os; os.environ['TRITON_DEBUG'] = '1'; import sys; sys.argv = ['repro.py', '--n', '3']"
    assert code(read(*written, "!TRITON_DEBUG=1 python repro.py --n 3").source) == code(f"{started}\n{SCRIPT}")
    assert list(read("%%writefile ../up.py\nx = 1", SCRIPT).files) == ["bug_ipynb.py"]


def test_cells_keep_what_ipython_gives_them():
    source = read("x = 1", "from __future__ import annotations", "  def f(a: Later): display(x)\n  f(0)").source
    exec(source, names := {"print": (shown := []).append})
    assert (shown, names["f"].__annotations__) == ([1], {"a": "Later"})


def test_only_the_users_own_notebook_has_its_folder(tmp_path):
    content = notebook("import ops", "ops.run()")
    files = {"bug.ipynb": content, "ops.py": KERNEL}
    write_files(tmp_path, files | {"bug.txt": content})
    own, attached = read_case(tmp_path / "bug.ipynb"), read_case(tmp_path / "bug.txt")
    assert (own.trusted, own.home, set(own.files)) == (True, tmp_path, {"bug_ipynb.py", "ops.py"})
    assert (attached.trusted, attached.source, len(attached.files)) == (False, own.source, 1)
    assert read_upload("case.zip", zipped(files), Hints()).source == own.source


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (notebook("import a", "b()\nc(,)"), r"Cell 2 of bug.ipynb has a syntax error at line 2"),
        (notebook(SCRIPT)[:-30], "not a notebook"),
        ('{"cells": [3], "nbformat": 4}', "not a notebook"),
        (notebook(SCRIPT, kernelspec={"language": "julia"}), "not a notebook of Python"),
        (notebook("!pip install triton"), "is empty"),
    ],
    ids=range(5),
)
def test_what_cannot_be_run_is_named(content, words):
    with pytest.raises(BadInput, match=words):
        read_upload("bug.ipynb", content.encode(), Hints())


def test_a_script_that_asks_for_ipython_stays_as_it_is():
    source = f"try:\n    get_ipython().system('ls')\nexcept NameError:\n    pass\n{SCRIPT}"
    assert read_upload("a.py", source.encode(), Hints()).source == source


def typed_at(first, more):
    """SCRIPT as a session shows it."""
    starts = {getattr(node, "decorator_list", [node])[0].lineno for node in ast.parse(SCRIPT).body}
    return "".join(f"{first if n in starts else more}{line}\n" for n, line in enumerate(SCRIPT.splitlines(), 1))


@pytest.mark.parametrize("prompts", [(">>> ", "... "), ("In [12]: ", "    ...: "), ("    >>> ", "    ... ")])
@pytest.mark.parametrize("layout", ["Python 3.11.9 on linux\n{}\nAny idea?", "See:\n```pycon\n{}```\nTriton 3.6.0"])
def test_a_session_gives_what_was_typed(prompts, layout):
    shown = f"{prompts[0]}x == x\ntensor([True,\n   ...,\n\n   True])\n{prompts[0]}x.sum()\ntensor(1.)\n{TRACEBACK}"
    case = read_text(layout.format(typed_at(*prompts) + shown), Hints())
    assert code(case.source) == code(f"{SCRIPT}x == x\nx.sum()") and case.reported[0].function == "pick_grid"


def test_a_session_may_launch_a_kernel_that_is_shown_as_a_script():
    assert code(read_text(f"So:\n{KERNEL}\n>>> größe[(1,)](0, 1)\nNone\n", Hints()).source).endswith("größe[1,](0, 1)")


def test_a_session_that_shows_versions_is_no_script():
    session = "```\n>>> import triton\n>>> triton.__version__\n'3.6.0'\n```\n"
    assert read_text(session + TRACEBACK, Hints()).form == Form.TRACEBACK


@pytest.mark.parametrize("fence", ["", "```\n"])
def test_an_issues_magics_are_read_and_the_module_after_it_is_not(fence):
    cell = f"!pip install triton==3.4.0\n%env A=1\n{KERNEL}%timeit größe[(1,)](0, 1)\n"
    case = read_text(f"In Colab:\n{fence}{cell}{fence}Why?\n%0 = tt.splat %a\n{reproducer()}", Hints())
    assert code(case.source) == code(f"import os; os.environ['A'] = '1'\n{KERNEL}größe[(1,)](0, 1)")
    assert case.environment.triton == "3.4.0"


@pytest.mark.parametrize("name", ["notebook.ipynb", "nbconvert.py", "prompts.md", "timeit.md"])
def test_an_upload_is_read_as_its_file_is(name):
    case = read_upload(name, (FAULTS / name).read_bytes(), Hints())
    assert (case.files, case.trusted) == (read_case(FAULTS / name).files, False)


LINES = [line for each in MAGICS for line in "\n".join(each).split("\n")] + [
    "%%writefile a.py",
    "%run a.py",
    ">>> import a",
]


@seeded
@given(st.lists(st.lists(st.sampled_from(LINES) | st.text(max_size=4), max_size=4).map("\n".join), max_size=3))
def test_any_cells_give_python_or_a_refusal(cells):
    for reading in (lambda: read(*cells), lambda: read_text("\n".join(["import a", *cells]), Hints())):
        with suppress(BadInput):
            compile(reading().source, "", "exec")
