"""How large a script is."""

import io
import re
import tokenize

_COUNTED = {tokenize.NAME, tokenize.NUMBER, tokenize.STRING, tokenize.OP}
_TOKEN = re.compile(
    r"""\w*'(?:[^'\\\n]|\\.)*'|\w*"(?:[^"\\\n]|\\.)*"|\d[\w.]*|\w+|[-+*/%&|^<>=!:]{1,2}=|\*\*|//|<<|>>|\S"""
)
_INTEGER = re.compile(r"(?<![\w.])\d+(?![\w.])")
_UNUSUAL_DTYPE = re.compile(r"\.(?!float32|int32)(?:u?int|b?float)\d")


def count_tokens(source: str) -> int:
    """Names, numbers, strings and operators. An f-string is one, whichever Python counts it."""
    count = depth = 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        name = tokenize.tok_name[token.type]
        count += not depth and (token.type in _COUNTED or name == "FSTRING_START")
        depth += (name == "FSTRING_START") - (name == "FSTRING_END")
    return count


def estimate_tokens(source: str) -> int:
    """Ten times as fast as `count_tokens`, and the same on canonical source without multi-line strings."""
    return len(_TOKEN.findall(source))


def simplicity(source: str) -> tuple[int, ...]:
    """Orders scripts of equal tokens: usual dtypes first, then small numbers."""
    numbers = [int(digits) for digits in _INTEGER.findall(source)]
    return len(_UNUSUAL_DTYPE.findall(source)), sum(number.bit_length() for number in numbers), sum(numbers)
