"""An autotuner's configs are compiled beside the script, which sees no difference."""

TUNED = """
    @triton.constexpr_function
    def pace(size):
        import glob, os, time
        end = time.process_time() + 1e9 * (size == {endless})
        while time.process_time() < end:
            pass
        deadline = time.monotonic() + {patience}  # the script's first config waits for a fork
        cached = os.environ["TRITON_CACHE_DIR"] + "/*/__grp__*"
        while size == 16 and time.monotonic() < deadline and len(glob.glob(cached)) < {awaited}:
            time.sleep(0.05)
        print("compiled", size, flush=True)
        return size

    @triton.autotune([triton.Config({{"SIZE": size}}) for size in {sizes}], key=[])
    @triton.jit
    def tuned(p, SIZE: tl.constexpr):
        fill(p, pace(SIZE))

    tuned[(1,)](torch.empty(64, device="cuda"))
"""


def test_the_script_finds_later_configs_compiled_and_still_meets_the_one_that_fails(observe):
    script = TUNED.format(sizes=(16, 32, 3, 64), endless=0, patience=60, awaited=2)
    seen = observe(script, details={"spare_jobs": 1})
    assert seen.output.split() == ["compiled", "16", "compiled", "3"]
    assert "broken" in seen.failure.message and seen.incidents[0].origin.config["SIZE"] == "3"
    assert [each.compiled for each in seen.facts.launches] == [True, True, False]


def test_a_fork_that_hangs_is_not_taken_for_the_scripts_step(observe):
    script = TUNED.format(sizes=(16, 64), endless=64, patience=1.5, awaited=1)
    seen = observe(script, details={"spare_jobs": 1}, hang_seconds=0.5)
    assert (seen.failure.kind, seen.incidents[0].origin.config["SIZE"]) == ("compile_hang", "64")
