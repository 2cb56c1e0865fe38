from benchmarks.fault_run import run


def test_every_job_ends_exactly_once_whatever_fails():
    tally = run(jobs=15, rounds=1, script_every=100)
    assert tally["accepted"] == tally["stored"] == tally["ended_exactly_once"] == tally["with_the_right_result"] == 15
    assert tally["run_again"] >= 1
