"""A made-up history of the fix for `BAD_SCAN`, and builds of it."""

from tests.builds import make_index, make_wheel
from tests.repositories import Repository
from trimton.toolchains.releases import known_releases

BROKEN, FIXED = "3.6.0", known_releases()[-1]
SCAN = "lib/Conversion/TritonGPUToLLVM/ScanOpToLLVM.cpp"


def history(folder, fix):
    """Thirty commits, of which 12 and 20 touch the asserting file. Each says which wheel it builds; 15 builds none."""
    repository = Repository(folder)
    for number in range(1, 31):
        files = {"release": "none" if number == 15 else FIXED if number >= fix else BROKEN, "README": str(number)}
        files |= {SCAN: str(number)} if number in (12, 20) else {}
        subject = {12: "Rename things (#12)", 20: "Fix a scan (#20)"}.get(number, f"Change {number}")
        repository.commit(subject, files, tag={1: f"v{BROKEN}", 30: f"v{FIXED}"}.get(number))
    return repository, repository.save()


def wheel_of(folder, commits, number):
    """Of a history with the fix at 20, built on the day of that number."""
    return make_wheel(folder, f"3.6.0+git{commits[number][:8]}", FIXED if number >= 20 else BROKEN, number)


def nightly_index(tmp_path_factory):
    """One for a whole run of the tests, so that pip asks it and installs from it once."""
    if not (folder := tmp_path_factory.getbasetemp() / "nightly").exists():
        make_index(folder, [make_wheel(folder, "99.0.0.dev1", FIXED)])
    return folder.as_uri()
