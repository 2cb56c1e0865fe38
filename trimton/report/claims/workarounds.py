"""Changes that were seen to make the original launch work, and how far each was checked."""

from collections.abc import Iterator

from trimton.bisect.configs import config_runs
from trimton.bisect.failing_launch import is_in_library, is_out_of_reach
from trimton.bisect.workaround_module import MODULE_NAME, is_in_module, module_for, needs_module
from trimton.bisect.workarounds import (
    Replayed,
    Tried,
    WorkaroundsSought,
    configurations,
    fixes,
    offered,
    origin_of,
    other_release,
    remedies,
)
from trimton.model.answers import Answer, ran_whole_program
from trimton.model.change import (
    DEFAULT,
    Config,
    Configuration,
    DroppedConfigs,
    Fix,
    Measure,
    Part,
    Role,
    Setting,
    parts_of,
)
from trimton.model.evidence import Evidence
from trimton.model.failure import RUN_STAGE, Blame
from trimton.model.observation import Code
from trimton.model.records import Bisecting, FirstRun, FrozenKernel
from trimton.model.result import Outcome, Workaround
from trimton.model.toolchain import build_order, is_release
from trimton.probe.request import FLEX_ATTENTION
from trimton.report.claims.notes import sentences

MOST_CONFIGS = 4
_MEASURES = {
    Measure.PASS_TO_DOT: "turn TF32 off: pass `{}` to `tl.dot`",
    Measure.DROP_LOOP_HINT: "remove `{}` from `tl.range`",
    Measure.SET_SWITCH: "set `{}` in the environment",
    Measure.UNSET_SWITCH: "unset `{}`",
}
_ALONE = "; it was tried on that launch alone"
_PROVISOS = {
    Outcome.PASSES: "",
    Outcome.OTHER: "; the whole script then fails in another way, but that launch does not",
}


def workarounds_of(evidence: Evidence) -> tuple[tuple[Workaround, ...], dict[str, str]]:
    """With the file that one of them needs. Those with which the program, or its recorded launches, work come first."""
    if not _has_any(evidence):
        return (), {}
    tried = Tried(evidence)
    seen, chosen = tried.on_program, offered(tried)
    found = [(_workaround(fix, seen.get(fix), tried), seen.get(fix)) for fix in chosen]
    found += [(each, None) for each in _other_release(seen.get(None), evidence)]
    found.sort(key=lambda each: not (each[0].verified_on_original or (each[1] and each[1].outcome is Outcome.PASSES)))
    modules = (module_for(list(filter(is_in_module, parts_of(fix)))) for fix in chosen if needs_module(fix))
    return tuple(workaround for workaround, _ in found), dict(zip([MODULE_NAME], modules, strict=False))


@sentences.register
def _in_the_list(_dropped: DroppedConfigs, _evidence: Evidence) -> Iterator[str]:
    return iter(())


@sentences.register
def _replayed(_record: Replayed, _evidence: Evidence) -> Iterator[str]:
    yield "No workaround was tried on a launch that the failure kept the command from reaching."


@sentences.register
def _near_misses(_sought: WorkaroundsSought, evidence: Evidence) -> Iterator[str]:
    """What mends the launch and is no workaround."""
    if not _has_any(evidence):
        return
    tried = Tried(evidence)
    seen, what = tried.on_program, "a recorded launch" if evidence.case.command else "the whole script"
    if not any(answer.outcome is Outcome.PASSES for answer in seen.values()):
        for fix in (fix for fix in fixes(tried) if fix in seen and seen[fix].outcome is Outcome.SAME):
            advice = advice_for(fix, is_offered=False)
            yield f"It is not enough to {advice}: that launch then works, but {what} still fails this way."
    if is_in_library(origin_of(evidence)):
        edits = (each for each in remedies(tried) if each.edits_kernel)
        yield from (f"The library's maintainers could {advice_for(each)}; that launch then works." for each in edits)
    if is_out_of_reach(origin_of(evidence)) and (nearest := next(configurations(tried), None)):
        yield (
            f"The library's maintainers could {advice_for(nearest, is_offered=False)}; that launch then works. "
            "Under `torch.compile`, Trimton cannot change it for you."
        )


def _has_any(evidence: Evidence) -> bool:
    """Not where the kernel is to blame: hiding its own fault mends nothing."""
    return bool(evidence.last(FirstRun) and evidence.failure and evidence.failure.blame is not Blame.KERNEL)


def _workaround(fix: Fix, whole: Answer | None, tried: Tried) -> Workaround:
    evidence = tried.evidence
    mine = (answer for at, answer in tried.answers.items() if at.change == fix and at.code is not Code.LATER_LAUNCH)
    cited = config_runs(evidence) if isinstance(fix, DroppedConfigs) else ()
    cited += tuple(number for answer in mine for number in answer.observations)
    own = [advice_for(part) for part in parts_of(fix) if not is_in_module(part)]
    patched = ", and ".join(dict.fromkeys(advice_for(part) for part in parts_of(fix) if is_in_module(part)))
    advice = "; ".join([*own, *([f"add `import workaround`, to {patched}"] if patched else [])])
    is_whole = bool(whole and whole.outcome is Outcome.PASSES and ran_whole_program(evidence))
    return _worded(advice + _proviso(fix, whole, evidence), is_whole, cited, evidence)


def _other_release(replayed: Answer | None, evidence: Evidence) -> Iterator[Workaround]:
    first, found = evidence.last(FirstRun), evidence.last(Bisecting) and other_release(evidence)
    if not (first and found) or (replayed and replayed.outcome is Outcome.SAME):
        return
    release, answer = found
    advice = "upgrade to" if build_order(release) > build_order(first.release) else "go back to"
    advice = advice if is_release(first.release) else "install"  # a build's label does not say what it has
    if (origin := origin_of(evidence)) and origin.generated:  # a torch supports only its own Triton
        advice += " a torch that comes with"
    is_whole = ran_whole_program(evidence) and not evidence.last(FrozenKernel)
    proviso = "" if is_whole else _proviso(None, replayed, evidence)
    cited = answer.observations + (replayed.observations if replayed else ())
    yield _worded(f"{advice} Triton {release}{proviso}", is_whole, cited, evidence)


def _worded(advice: str, is_whole: bool, cited: tuple[int, ...], evidence: Evidence) -> Workaround:
    verb = "runs" if evidence.failure and evidence.failure.stage == RUN_STAGE else "compiles"
    return Workaround(f"{advice[0].upper()}{advice[1:]} ({verb}).", is_whole, cited)


def _proviso(fix: Fix | None, whole: Answer | None, evidence: Evidence) -> str:
    replayed = next((each for each in reversed(evidence.all(Replayed)) if each.change == fix), None)
    if not whole or whole.outcome not in _PROVISOS:
        return _ALONE
    if not replayed:
        return _PROVISOS[whole.outcome]
    some = f"{replayed.tried} of " if replayed.tried < replayed.recorded else ""
    launches = (
        f"{some}the {replayed.recorded} recorded launches" if replayed.recorded > 1 else "the one recorded launch"
    )
    other = "; one then fails in another way" if whole.outcome is Outcome.OTHER else ""
    return f"; the command was not run again, so it was tried on {launches} that it changes{other}"


def advice_for(part: Part, is_offered: bool = True) -> str:
    if isinstance(part, DroppedConfigs):
        return _drop(part)
    if isinstance(part, Configuration):
        return _kernel_options(part) if part.kernel == FLEX_ATTENTION else _launch_with(part, is_offered)
    return _MEASURES[part.measure].format(part.code)


def _drop(dropped: DroppedConfigs) -> str:
    shown = [f"`{config_words(config)}`" for config in dropped.configs[:MOST_CONFIGS]]
    if more := len(dropped.configs) - len(shown):
        shown.append(f"{more} more, which result.json lists among the observations")
    noun = "config" if len(shown) == 1 else "configs"
    return f"drop the {noun} {' and '.join(shown)} from the autotuner of `{dropped.kernel}`"


def config_words(config: Config) -> str:
    return ", ".join(f"{name}={value}" for name, value in config)


def _kernel_options(configuration: Configuration) -> str:
    options = ", ".join(f'"{setting.name}": {setting.value}' for setting in configuration.settings)
    return f"set `{{{options}}}` in the `kernel_options` of `flex_attention`"


def _launch_with(configuration: Configuration, is_offered: bool) -> str:
    settings, proviso = " and ".join(map(_setting, configuration.settings)), ""
    if is_offered and any(setting.role is Role.BLOCK_SIZE for setting in configuration.settings):
        checked = ", with which it writes the same in the interpreter, on random inputs"
        proviso = checked if configuration.library_file else ", if its grid and loops still cover the data"
    return f"launch `{configuration.kernel}` {settings}{proviso}"


def _setting(setting: Setting) -> str:
    if setting.value == DEFAULT:
        return f"without `{setting.name}={setting.own}`"
    return f"with `{setting.name}={setting.value}`" + ("" if setting.own == DEFAULT else f" instead of {setting.own}")
