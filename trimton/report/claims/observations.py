"""The runs that the other claims cite."""

from trimton.model.change import Change, Configuration, DroppedConfigs, LeftOut, Measure, OtherConfig, Together
from trimton.model.evidence import Evidence
from trimton.model.observation import Observation
from trimton.model.result import Executed, Observed
from trimton.report.claims.workarounds import config_words

_TAKING_AWAY = (Measure.DROP_LOOP_HINT, Measure.UNSET_SWITCH)


def observations_of(evidence: Evidence) -> tuple[Observed, ...]:
    return tuple(
        Observed(
            each.code.name.lower(),
            each.release,
            each.target,
            _words(each.change) if each.change else None,
            Executed.GPU if each.on_card else Executed.INTERPRETER if each.is_interpreted else Executed.NONE,
            each.verdict.outcome,
            each.same,
            each.runs,
        )
        for each in evidence.all(Observation)
    )


def _words(change: Change) -> str:
    if isinstance(change, LeftOut):
        return f"without {change.pass_name}"
    if isinstance(change, Together):
        return "; ".join(f"{getattr(part, 'kernel', '')} {_words(part)}".strip() for part in change.parts)
    if isinstance(change, OtherConfig):
        return config_words(change.config)
    if isinstance(change, DroppedConfigs):
        return " and ".join(f"without {config_words(config)}" for config in change.configs)
    if isinstance(change, Configuration):
        return ", ".join(f"{each.name}={each.value}" for each in change.settings)
    return f"without {change.code}" if change.measure in _TAKING_AWAY else change.code
