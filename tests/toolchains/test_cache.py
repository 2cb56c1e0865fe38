import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from trimton.model.errors import BadInput, CannotRun
from trimton.toolchains.cache import entry_names, use_entry
from trimton.toolchains.provision import provide
from trimton.toolchains.releases import cached_releases, known_releases
from trimton.toolchains.watcher import Watcher

FETCH = """
from trimton.toolchains import packages
from trimton.toolchains.provision import provide
packages.BASICS = ()
with provide("7.0.0", say=lambda message: print(message, flush=True)) as toolchain:
    print((toolchain.triton / "triton/__init__.py").read_text())
"""


def start_fetch():
    return subprocess.Popen([sys.executable, "-c", FETCH], stdout=subprocess.PIPE, text=True)


def megabyte(name):
    return use_entry(name, lambda target, scratch: (target / "data").write_bytes(bytes(10**6)), Watcher())


def touch(*names):
    for name in names:
        with megabyte(name):
            pass


def test_least_recently_used_goes_first(cache, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0.0035")
    touch("a", "b", "c", "a", "d")
    assert sorted(entry_names()) == ["a", "c", "d"]
    assert not list((cache / "work").iterdir())


def test_an_entry_in_use_outlives_any_cap(cache, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0")
    with megabyte("held") as held:
        touch("a", "b")
        assert (held / "data").exists()
        assert sorted(entry_names()) == ["b", "held"]
    touch("c")
    assert entry_names() == ("c",)


def test_entries_stay_whole_while_others_fill_and_evict(cache, monkeypatch):
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0.0015")

    def size_seen(turn):
        with megabyte(f"entry{turn * 7 % 5}") as entry:
            return len((entry / "data").read_bytes())

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(size_seen, range(60))) == {10**6}


def test_a_failed_fill_leaves_nothing(cache):
    def fill(target, scratch):
        (target / "half").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(CannotRun, match="No space left"), use_entry("a", fill, Watcher()):
        pass
    assert not entry_names()
    assert not list((cache / "work").iterdir())


def test_the_callers_own_errors_pass_through(cache):
    with pytest.raises(FileNotFoundError), megabyte("a") as entry:
        (entry / "absent").read_text()


@pytest.mark.parametrize("cap", ["lots", "-1", "nan"])
def test_a_bad_cap_is_named(cache, monkeypatch, cap):
    monkeypatch.setenv("TRIMTON_CACHE_GB", cap)
    with pytest.raises(BadInput, match="TRIMTON_CACHE_GB"):
        touch("a")


def test_an_unusable_cache_folder_is_named(cache):
    cache.write_text("a file")
    with pytest.raises(CannotRun, match="TRIMTON_CACHE"):
        touch("a")


def test_two_processes_download_once(index, stalling_server):
    index.publish("triton", "7.0.0")
    with start_fetch() as first:
        assert stalling_server.reached.wait(120)
        with start_fetch() as second:
            heard = second.stdout.readline()
            stalling_server.resume.set()
            outputs = [process.communicate()[0] for process in (first, second)]
    assert heard.startswith("Waiting for another fetch")
    assert all("__version__ = '7.0.0'" in output for output in outputs)
    assert len(stalling_server.downloads) == 1


def test_a_killed_fetch_is_redone_and_swept(index, stalling_server, cache):
    index.publish("triton", "7.0.0")
    with start_fetch() as victim:
        assert stalling_server.reached.wait(120)
        victim.kill()
    stalling_server.resume.set()
    assert cached_releases() == ()
    assert list((cache / "work").iterdir())
    with provide("7.0.0") as toolchain:
        assert (toolchain.triton / "triton/__init__.py").exists()
    assert not list((cache / "work").iterdir())


def test_stop_ends_a_stalled_download(index, stalling_server, cache):
    index.publish("triton", "7.0.0")
    with pytest.raises(CannotRun, match="Stopped"), provide("7.0.0", stop=stalling_server.reached):
        pass
    assert cached_releases() == ()
    assert not list((cache / "work").iterdir())


def test_stop_ends_the_wait_for_another_fill(cache):
    stop = threading.Event()

    def fill(target, scratch):
        with pytest.raises(CannotRun, match="Stopped"), use_entry("a", fill, Watcher(lambda _: stop.set(), stop)):
            pass

    with use_entry("a", fill, Watcher()):
        assert stop.is_set()


def test_the_users_own_files_in_the_cache_folder_are_kept(index, cache, monkeypatch):
    own = {
        "work/thesis/draft.tex": "mine",
        "work/backup@20240101/data": "mine",
        "entries/photos/.bytes": "5000000000",
        "entries/triton-notes/.bytes": "many",
        "entries/triton-fork-cp311/.bytes": "12",
        "locks/door.use": "mine",
        "index/3.11.json": '{"mine": 1}',
        f"index/3.{sys.version_info.minor}.json": '["mine"]',
    }
    for name, text in own.items():
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text(text)
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0")
    index.publish("triton", "7.0.0")
    with provide("7.0.0"):
        assert cached_releases() == ("7.0.0",)
    assert {name: (cache / name).read_text() for name in own} == own
    index.publish("triton", "7.1.0")
    assert known_releases() == ("7.0.0",)  # the list is still remembered


def test_a_folder_with_an_entrys_name_is_neither_used_nor_replaced(cache):
    (cache / "entries/a").mkdir(parents=True)
    with pytest.raises(CannotRun, match="not made by Trimton"):
        touch("a")
    assert not list((cache / "entries/a").iterdir())


def test_an_entry_that_someone_changed_is_not_evicted(cache, tmp_path, monkeypatch):
    (tmp_path / "notes").write_text("older than the entry")
    touch("patched", "added", "imported")
    time.sleep(0.05)  # the file system's clock is coarse
    (cache / "entries/patched/data").write_text("mine")
    (tmp_path / "notes").rename(cache / "entries/added/notes")
    (cache / "entries/imported/__pycache__").mkdir()
    (cache / "entries/imported/__pycache__/data.pyc").touch()
    monkeypatch.setenv("TRIMTON_CACHE_GB", "0")
    touch("new")
    assert sorted(entry_names()) == ["added", "new", "patched"]
