import contextlib

from trimton.model.result import Outcome
from trimton.toolchains import prefetch
from trimton.toolchains.history import History
from trimton.toolchains.provision import provide
from trimton.toolchains.releases import cached_releases

RELEASES = ["3.2.0", "3.3.0", "3.4.0", "3.5.0", "3.5.1", "3.6.0", "3.7.0", "3.7.1", "3.8.0", "3.9.0"]


def test_guesses_follow_what_has_been_seen():
    history, same = History(RELEASES, "3.6.0"), Outcome.SAME
    assert history.likely_to_try({"3.6.0": same}) == ["3.9.0", "3.5.1", "3.7.1", "3.8.0", "3.4.0", "3.7.0"]
    assert history.likely_to_try(dict.fromkeys(["3.6.0", "3.9.0", "3.5.1"], same)) == ["3.4.0", "3.3.0"]
    assert history.likely_to_try({"3.6.0": same, "3.9.0": same, "3.5.1": Outcome.PASSES}) == []


def test_a_release_is_downloaded_once_and_a_wrong_guess_is_called_off(index, stalling_server, cache, monkeypatch):
    monkeypatch.setattr(prefetch, "SPARE_BYTES", 0)
    cache.mkdir()
    for release in ("7.0.0", "7.1.0"):
        index.publish("triton", release)
    with contextlib.closing(prefetch.Prefetcher()) as prefetcher:
        for release in ("7.0.0", "7.1.0"):
            prefetcher.want([release])
            assert stalling_server.reached.wait(120)
            stalling_server.reached.clear()
        with provide("7.1.0", say=lambda _: stalling_server.resume.set()):
            pass
    assert cached_releases() == ("7.1.0",)
    assert len(stalling_server.downloads) == 2
    assert not list((cache / "work").iterdir())
