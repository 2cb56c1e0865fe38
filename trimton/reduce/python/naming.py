"""What a value is called, by what it is."""

from trimton.reduce.python.types import Constant, Opaque, Tensor, Type

# In order of preference. The last is then numbered.
NAMES = {
    "pointer": ("ptr", "ptr"),
    "pointers": ("ptrs", "ptrs"),
    "descriptor": ("desc", "desc"),
    "mask": ("mask", "mask"),
    "accumulator": ("acc", "acc"),
    "offsets": ("offs", "offs"),
    "counter": ("i", "j", "k", "i"),
    "count": ("n", "m", "n"),
    "value": ("x", "y", "z", "u", "v", "w", "x"),
    "tensor": ("t", "t"),
}


def names_for(found: Type | None, is_parameter: bool = False) -> tuple[str, ...]:
    return NAMES[role_of(found, is_parameter) or "value"]


def role_of(found: Type | None, is_parameter: bool = False) -> str | None:
    match found:
        case Constant():
            return None
        case Opaque(name=name):
            return "descriptor" if "desc" in name.lower() else "pointers" if "pointer" in name else "value"
        case Tensor(pointer=True, shape=shape):
            return "pointers" if shape else "pointer"
        case Tensor(is_mask=True):
            return "mask"
        case Tensor(is_integer=True) if is_parameter:
            return "count"
    return "value"
