import json
import os
from dataclasses import asdict

import pytest

from trimton.model.options import Options
from trimton.probe.launches import Origin
from trimton.probe.sweep.records import COMPILED, EVENTS, Compilation, Event, Launched, Resources
from trimton.sweep import cache as caching
from trimton.sweep.cache import Cache
from trimton.sweep.document import Outcome
from trimton.sweep.observing import read_cell

KEY = "a" * 64
LAST = {"step": {"stage": "llir", "pass": None, "index": 1}, "diagnostics": ""}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE", str(tmp_path / "cache"))
    return Cache(tmp_path)


def read(folder, cache, fates, compilation=None, key=KEY):
    for name in (COMPILED, "processes"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "output").touch()
    events = (Event(Launched(key, fate, Origin("kernel"))) for fate in fates)
    (folder / EVENTS).write_text("".join(json.dumps(asdict(each)) + "\n" for each in events))
    if compilation:
        (folder / COMPILED / key).write_text(json.dumps(asdict(compilation)))
    return read_cell(folder, 0, cache, Options())


@pytest.mark.parametrize(("code", "is_failure"), [(-11, True), (-9, False)])
def test_a_crash_is_kept_and_a_kill_is_a_gap(tmp_path, cache, code, is_failure):
    ended = Compilation(reply={"incidents": [], "facts": [], "last": LAST, "exit": code, "exceeded": None})
    seen = read(tmp_path, cache, ["started", "failed"], ended)
    assert (bool(seen.incidents), bool(cache.use(KEY)), not seen.gaps) == (is_failure,) * 3


def test_a_compilation_that_never_ended_is_a_gap(tmp_path, cache):
    seen = read(tmp_path, cache, ["started"])
    assert seen.kernels[0].outcome is Outcome.UNFINISHED and "not compiled to the end" in seen.gaps[0].message


def test_a_config_that_the_autotuner_never_got_to_is_only_kept(tmp_path, cache):
    seen = read(tmp_path, cache, ["ahead"], Compilation())
    assert not seen.kernels and not seen.gaps and cache.use(KEY)


def test_a_key_names_no_other_file(tmp_path, cache):
    seen = read(tmp_path, cache, ["started", "compiled"], Compilation(), key=f"../{KEY}")
    assert seen.gaps and not cache.folder.parent.exists()


def test_projects_share_nothing_and_the_least_recently_used_go(tmp_path, cache, monkeypatch):
    entry, keys = Compilation(Resources(1, 2, 3), [], error=[]), [letter * 64 for letter in "abc"]
    for key in keys:
        cache.keep(key, entry)
    assert Cache(tmp_path / "other").use(keys[0]) is None
    (mine := cache.folder / "notes.txt").write_text("mine")
    for path in cache.folder.iterdir():
        os.utime(path, (0, path.stat().st_mtime - 60))
    assert cache.use(keys[1]) == entry
    monkeypatch.setattr(caching, "MOST_BYTES", (cache.folder / keys[0]).stat().st_size)
    cache.evict()
    assert set(cache.folder.iterdir()) == {mine, cache.folder / keys[1]}
