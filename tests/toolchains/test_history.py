import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimton.model.result import Outcome
from trimton.toolchains.allowed import allowed_releases
from trimton.toolchains.history import Edge, History

RELEASES = "2.1.0 2.2.0 2.3.0 2.3.1 3.0.0 3.1.0 3.2.0 3.3.0 3.3.1 3.4.0 3.5.0 3.5.1 3.6.0 3.9.0 3.10.0".split()  # noqa: SIM905
OUTCOMES = {"s": Outcome.SAME, "p": Outcome.PASSES, "o": Outcome.OTHER, "u": Outcome.UNAVAILABLE}
seeded = settings(derandomize=True, deadline=None, max_examples=200)
positions = st.integers(0, len(RELEASES) - 1)


def search(letters, own, cached=()):
    truth = {release: OUTCOMES[letter] for release, letter in zip(RELEASES, letters, strict=True)}
    history, seen = History(RELEASES, own), {release: truth[release] for release in cached} | {own: Outcome.SAME}
    while batch := history.next_to_try(seen):
        assert not set(batch) & set(seen)
        seen |= {release: truth[release] for release in batch}
    return history.start(seen), history.end(seen), seen


@seeded
@given(st.lists(positions, min_size=3, max_size=3).map(sorted), st.sets(st.sampled_from(RELEASES)))
def test_one_broken_stretch_is_found_exactly_whatever_is_cached(places, cached):
    first, own, last = places
    letters = "p" * first + "s" * (last - first + 1) + "p" * (len(RELEASES) - last - 1)
    start, end, _ = search(letters, RELEASES[own], cached)
    assert start == Edge(RELEASES[first], RELEASES[first - 1] if first else None)
    assert end.passing == (RELEASES[last + 1] if last + 1 < len(RELEASES) else None)
    assert end.failing == RELEASES[last]


@seeded
@given(st.text("spou", min_size=len(RELEASES), max_size=len(RELEASES)), positions, st.sets(st.sampled_from(RELEASES)))
def test_any_history_gives_edges_that_were_seen_with_nothing_untried_between(letters, own, cached):
    start, end, seen = search(letters, RELEASES[own], cached)
    assert RELEASES[-1] in seen
    assert RELEASES.index(start.failing) <= own <= RELEASES.index(end.failing)
    for edge in (start, end):
        assert seen[edge.failing] is Outcome.SAME
        if edge.passing:
            low, high = sorted(map(RELEASES.index, (edge.failing, edge.passing)))
            assert seen[edge.passing] is Outcome.PASSES
            assert {seen[release] for release in RELEASES[low + 1 : high]} <= {Outcome.OTHER, Outcome.UNAVAILABLE}


def test_other_and_unavailable_releases_are_stepped_over():
    start, end, _ = search("ppppusosssooupp", "3.4.0")
    assert (start, end) == (Edge("3.1.0", "2.3.1"), Edge("3.4.0", "3.9.0"))


def test_a_relapse_leaves_the_first_fix_standing():
    _, end, seen = search("pppppssppssssss", "3.1.0", cached=["3.3.1"])
    assert (end.passing, seen["3.10.0"]) == ("3.3.0", Outcome.SAME)


def test_only_the_patches_at_an_edge_are_fetched():
    *_, seen = search("ppppssssssssppp", "3.4.0")
    assert set(RELEASES) - set(seen) == {"2.1.0", "2.2.0", "2.3.0", "3.3.0", "3.5.0"}


def test_the_search_back_ends_where_the_api_is_missing_and_forwards_where_the_newest_fails():
    start, _, seen = search("ooooooooossssss", "3.4.0")
    assert start == Edge("3.4.0", None)
    assert set(seen) == {"3.2.0", "3.3.1", "3.4.0", "3.10.0"}


def test_a_source_build_takes_its_place_among_the_releases():
    assert History(["3.6.0", "3.9.0"], "3.6.0+git1a2b").releases == ["3.6.0", "3.6.0+git1a2b", "3.9.0"]


@pytest.mark.parametrize(("named_after", "fixed"), [("p", "3.9.0"), ("s", "3.5.1")])
def test_a_patch_release_fixes_a_build_only_if_its_series_had_the_failure(named_after, fixed):
    own, row = "3.5.0+git1a2b", {"3.5.0": named_after, "3.5.1": "p", "3.6.0": "s", "3.9.0": "p"}
    seen = {release: OUTCOMES[letter] for release, letter in row.items()}
    assert History(seen, own).end(seen).passing == fixed


def test_after_a_fix_every_later_series_is_tried():
    *_, seen = search("sspppppppppppoo", "2.2.0")
    assert set(RELEASES) - set(seen) == {"3.3.0", "3.5.0"}


@pytest.mark.parametrize(
    ("setting", "allowed", "notes"),
    [
        ("", RELEASES, 0),
        ("3.1.0,newest", ["3.1.0", "3.10.0"], 1),
        (' "v3.6 , Cached" ', ["2.2.0", "3.6.0"], 1),
        ("3.6.0 latest 7.0", ["3.6.0"], 3),
    ],
)
def test_the_setting_limits_the_releases_and_the_report_says_so(monkeypatch, setting, allowed, notes):
    monkeypatch.setenv("TRIMTON_RELEASES", setting)
    found, limit = allowed_releases(RELEASES, ["2.2.0"])
    assert (found, len(limit.unknown) + limit.leaves_some_out) == (allowed, notes)


def test_an_empty_cache_does_not_make_cached_an_unknown_release(monkeypatch):
    monkeypatch.setenv("TRIMTON_RELEASES", "cached")
    assert allowed_releases(RELEASES, [])[1].unknown == ()
