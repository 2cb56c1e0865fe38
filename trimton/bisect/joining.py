"""Adds what a later launch needs to a workaround, so that each kernel is named once."""

from dataclasses import replace

from trimton.model.change import Configuration, DroppedConfigs, Fix, Setting, Together, parts_of


def joined(fix: Fix, later: Configuration | DroppedConfigs) -> Fix:
    parts = list(parts_of(fix))
    for index, part in enumerate(parts):
        match part, later:
            case Configuration(), Configuration() if replace(part, settings=()) == replace(later, settings=()):
                parts[index] = replace(part, settings=_settings(part.settings, later.settings))
                break
            case DroppedConfigs(), DroppedConfigs() if replace(part, configs=()) == replace(later, configs=()):
                parts[index] = replace(later, configs=tuple(dict.fromkeys(part.configs + later.configs)))
                break
    else:
        parts.append(later)
    return fix if tuple(parts) == parts_of(fix) else Together(tuple(parts))


def _settings(earlier: tuple[Setting, ...], later: tuple[Setting, ...]) -> tuple[Setting, ...]:
    """The later launch was made with the earlier settings, so a value of theirs is not its own."""
    merged = list(earlier)
    for setting in later:
        moved = next((each for each in merged if (each.name, each.value) == (setting.name, setting.own)), None)
        merged = [each for each in merged if each != moved] + [replace(setting, own=moved.own) if moved else setting]
    return tuple(dict.fromkeys(merged))
