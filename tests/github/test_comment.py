"""Any result, however hostile, gives a comment that fits, mentions nobody and keeps its script."""

import ast
import re
import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fake_secrets import GITHUB, PASSWORD, TOKENS, URL, shows
from tests.github.rendered import Rendered
from tests.report.test_markdown import RESULT as BISECTED
from tests.stored import FAILURE, RESULT
from trimton.model.failure import Failure, Kind
from trimton.model.result import Bisection, Cell, Outcome, Parameter, Status, Workaround
from trimton.report.markdown import report_blocks, to_markdown
from trimton.report.markup import Fence, Prose, element, markdown
from trimton_store.github.safety import fitted

CASE = "https://trimton.example.org/cases/1"
COMMITS = "https://github.com/triton-lang/triton/compare"
COMPARE = f"{COMMITS}/v3.2.0...v3.3.0"
HARMLESS_TAGS = {"p", "pre", "code", "br", "em", "strong", "sub", "details", "summary", "ul", "li", "a"}
HARMLESS_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
FRAGMENTS = [
    *("@ada", "\\@ada", "&#64;ada", "&commat;ada", "@", "#12", "#", "1", "acme/x#3", "GH-4", "a@b.org", "www.a.org"),
    *("`", "``", "```", "\n```\n", "\n~~~\n", "`" * 90, "`" * 300, "\\", "|", "\\|", "*", "**", "_", "~~", "$", "!"),
    *(
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "\t",
        "\x0b",
        "\x85",
        "\u2028",
        "\0",
        "\n- ",
        "\n> ",
        "\n1. ",
        "\n# ",
        "\n---\n",
    ),
    *("\n| a | b |\n|---|---|\n| ", "[", "]", "(", ")", "[^1]", ": ", "[x](https://a.org)", "![x](https://a.org/i)"),
    *("<", ">", "<!--", "-->", "<img src=x>", "<pre>", "<code>", "</code>", "<br>", "<sub>", "</sub>", "word"),
    *("\n<details><summary>", "</summary>\n\n", "\n\n</details>\n\n", f"[c]({COMPARE})", COMPARE, "https://a.org"),
]
hostile = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


def comment(*blocks):
    return markdown(element("div", *fitted(blocks, [], element("a", "the case", label=CASE))))


def comment_on(**changes):
    """As a worker may have stored it: nothing in it is masked."""
    return comment(*report_blocks(replace(RESULT, **changes), None))


@settings(max_examples=250, deadline=None, derandomize=True)
@given(hostile, hostile, st.sampled_from(Status))
def test_no_result_can_mention_link_or_embed(one, other, status):
    failure = Failure(Kind.ASSERTION, one, other, one, other, one)
    cells = (Cell(one, Outcome.SAME, other, Outcome.PASSES), Cell(other, Outcome.PASSES, one, Outcome.SAME))
    text = comment_on(
        status=status,
        summary=one,
        failure=failure,
        other_failures=(failure, replace(failure, kind=Kind.SEGFAULT)),
        artifacts={"minimized.py": one, "reproducer.mlir": other, "reproducer.ptx": one},
        confirmation_runs=2,
        control=other,
        bisection=Bisection(cells, cells, one, other, cells, (Parameter(one, other, one),), other, one),
        workarounds=(Workaround(other, True),),
        notes=(one, other),
    )
    shown = Rendered(text + "\n\nThe end.")
    assert not re.search(r"@|#\d|GH-\d", shown.prose)
    assert shown.tags <= HARMLESS_TAGS
    assert all(link == CASE or re.fullmatch(rf"{COMMITS}/v[\w.]+", link) for link in shown.links)
    assert shown.prose.splitlines()[-1] == "The end."


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="/\\~@=") | st.sampled_from("`\n\t")))
def test_a_script_comes_out_as_it_went_in(text):
    script = f"{text}\npass\n"
    assert Rendered(comment(element("ul", element("li", "Item")), Fence(script, "python"))).blocks("python") == [script]


@pytest.mark.parametrize("failure", [FAILURE, replace(FAILURE, of_any_kernel=True)])
def test_a_plain_comment_is_report_md(bot, failure):
    bot.add_case(result := replace(BISECTED, failure=failure))
    bot.work()
    [posted] = bot.github.bot_comments(1)
    assert f"\n\n{to_markdown(result)}\n<sub>Trimton, " in posted
    assert COMPARE in Rendered(posted).links


def test_what_github_would_act_on_stays_readable_as_code():
    assert comment(Prose("#[12](https://a.org) and #13")) == "`#[12](https://a.org)` and `#13`"
    assert comment(Prose("A @triton.jit kernel, see #12, of tensor<4xf32>.")) == (
        "A `@triton.jit` kernel, see `#12`, of `tensor<4xf32>`."
    )


@pytest.mark.parametrize(
    ("script_lines", "mlir_lines", "kept"),
    [(10, 10, {"python", "mlir"}), (4000, 3000, {"python"}), (9000, 10, {"mlir"}), (10, 200_000, {"python"})],
)
def test_what_does_not_fit_is_left_out_whole_and_linked(script_lines, mlir_lines, kept):
    script, mlir = "x = '語'\n" * script_lines, "tt.return\n" * mlir_lines
    files = {"minimized.py": script, "reproducer.mlir": mlir}
    text = comment_on(summary="The verdict.", artifacts=files, workarounds=(Workaround("A workaround.", True),))
    shown = Rendered(text)
    assert len(text.encode()) < 65_100
    assert shown.fences[1:] == [[name, block] for name, block in (("python", script), ("mlir", mlir)) if name in kept]
    assert shown.links == ([] if len(kept) == 2 else [CASE])
    assert "The verdict." in shown.prose and "A workaround." in shown.prose and text.endswith("</details>")


@pytest.mark.parametrize(
    "changes",
    [
        {"summary": "word " * 14_000},
        {"notes": ("word",) * 14_000},
        {"notes": ("é" * 999,) * 70},
        {"other_failures": (FAILURE,) * 2000},
        {"bisection": Bisection(targets=tuple(Cell("sm_80", Outcome.OTHER, f"{n} " * 40) for n in range(450)))},
        {"artifacts": dict.fromkeys(("minimized.py", "reproducer.mlir", "reproducer.ll"), "word\n" * 5000)},
    ],
)
def test_a_huge_result_of_any_form_fits(changes):
    text = comment_on(**changes)
    assert len(text.encode()) < 65_100 and CASE in Rendered(text).links


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ('File "/home/ada/secret-project/train.py", line 3', 'File "train.py", line 3'),
        ("/home/ada/.venv/lib/python3.11/site-packages/triton/runtime/jit.py:5", "triton/runtime/jit.py:5"),
        ("/build/x/triton/lib/Dialect/Triton/IR/Ops.cpp:7: Assertion", "lib/Dialect/Triton/IR/Ops.cpp:7: Assertion"),
        (r"at C:\Users\Ada Lovelace\work\k.py by Ada Lovelace", "at k.py by user"),
        ("/mnt/c/Users/ada/k.py and ~/notes/k.py in /Users/ada", "k.py and k.py in ."),
        ("/scratch/team/k.py -I/data/team/include file:///srv/a/b.py", "k.py -Iinclude b.py"),
        ("/tmp/torchinductor_ada/ab/c.py in /tmp/torchinductor_ada", "c.py in torchinductor_user"),
        ("ada@lab-7:~$ whoami\nada", "user@host:~$ whoami\nuser"),
        ("/home/ada/ada_kernel.py, adaptive", "user_kernel.py, adaptive"),
        ("/srv/k.cpp failed in a/b", "k.cpp failed in a/b"),
        ("/home/triton/k.py: triton fails", "k.py: triton fails"),
        *((same, same) for same in ("/usr/local/cuda/bin/ptxas", "a/b/c and x / y // z", "https://a.org/home/x/y")),
    ],
)
def test_paths_and_user_names_are_removed(text, public):
    assert Rendered(comment(Fence(text, "text"))).blocks("text") == [f"{public}\n"]


def test_a_name_that_the_code_uses_stays_in_its_error():
    error = "max() got 'axes', in tt.scan"
    script = Fence("max(x, axes=0)  # /home/max/k.py /home/scan/k.py", "python")
    assert Rendered(comment(Fence(error, "text"), script)).blocks("text") == [f"{error}\n"]


def test_a_script_still_runs_without_its_paths_and_names(tmp_path):
    script = (
        "import os\n"
        "# by max and grace, see /home/max/notes.txt\n"
        "os.makedirs('/home/grace/project/cache', exist_ok=True)\n"
        "open('/home/grace/project/data.txt', 'w').write('8')\n"
        "home, b, c = 8, 2, 2\n"
        "assert int(open('/home/grace/project/data.txt').read()) /home/b/c == max(0.25, 0)\n"
        r"print('a\n/home/grace/x\nb', 'C:\\Users\\grace\\', r'C:\Users\grace\x', f'/home/grace/{b}')" + "\n"
    )
    [public] = Rendered(comment(Fence(script, "python"))).blocks("python")
    assert not re.search("grace|project|/home/max|Users", public)
    assert [*map(type, ast.walk(ast.parse(public)))] == [*map(type, ast.walk(ast.parse(script)))]
    ran = subprocess.run([sys.executable, "-c", public], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout == "a\nmasked-x\nb masked-home\\ masked-x masked-home/2\n"


def test_a_result_that_was_stored_with_its_secrets_is_posted_without():
    error = f"401 for {URL} with {TOKENS[-1]}"
    header = "".join(f"# {line}\n" for line in textwrap.wrap(error, 40))
    files = {"minimized.py": f"{header}login({GITHUB!r})"}
    bisection = Bisection(parameters=(Parameter("key", TOKENS[-1], "1"),))
    public = comment_on(summary=error, failure=replace(FAILURE, message=error), artifacts=files, bisection=bisection)
    assert not any(shows(secret, public) for secret in (PASSWORD, TOKENS[-1], GITHUB))
    assert ast.parse(Rendered(public).blocks("python")[0]).body and "@files.example.org/w.pt" in public


def test_a_secret_that_only_the_engine_could_tell_is_not_posted(bot):
    """The stored files no longer say that it is a password, and an upload may be an archive."""
    files = {"original.py": f"password = {PASSWORD!r}\n", "minimized.py": f"connect({PASSWORD!r})\n"}
    bot.add_case(replace(RESULT, artifacts=files, needs_secret=True))
    bot.work()
    assert bot.posted_script().startswith("connect(") and not shows(PASSWORD, bot.posted_script())
