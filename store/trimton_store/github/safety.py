"""Makes a report's blocks fit to post: masked, without strangers' links, and within GitHub's size.

The job has handled the user's code, so nothing in its result is trusted, and an earlier release stored it unmasked.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from trimton.masking import Masker
from trimton.report.links import COMMIT, COMPARE
from trimton.report.markup import Element, Fence, Part, Text, element, markdown

# GitHub allows 65,536 characters. Bytes are safe however those are counted, and the rest is for marker and footer.
MAX_BYTES = 65_000
# These bound the work on a huge result. A larger block would not fit once its paths are shortened, either.
MAX_READ = 1_000_000
MAX_BLOCK = 200_000
MAX_TEXTS = 1000  # in one block
# GitHub's parser lets this many backticks close any fence, however long.
UNFENCEABLE = "`" * 255
# Nor does it take a run of more than 80 for the delimiter of a code span.
_LONG_RUN = re.compile("`{41,}")
_TRUSTED_LINK = re.compile(rf"{re.escape(COMPARE)}/v\d[\w.]*|{re.escape(COMMIT)}/[0-9a-f]{{40}}")
_NAMES = {"python": "The script", "mlir": "The MLIR"}


def fitted(blocks: Sequence[Part], context: Iterable[str], source: Part) -> list[Part]:
    """A block is posted whole or not at all. Sentences come first, then the script, then the rest by size.

    What `context` gives away is masked too. `source` names the place where everything can be had in full.
    """
    texts = [text for block in blocks for text in _texts(block)]
    masker = Masker.learning_from(each[:MAX_READ] for each in ("\n".join(text.text for text in texts), *context))
    masker = masker.sparing("\n".join(text.text for text in texts if _language(text) == "python")[:MAX_READ])
    whole = {index: _safe(block, masker) for index, block in enumerate(blocks) if _may_fit(block)}

    posted = [_left_out(block, source) for block in blocks]
    room = MAX_BYTES - sum(map(_size, posted))
    costs = {index: _size(block) - _size(posted[index]) for index, block in whole.items()}
    for index in sorted(whole, key=lambda i: (costs[i] > 200, _language(whole[i]) != "python", costs[i])):
        if costs[index] <= room and UNFENCEABLE not in markdown(whole[index]):
            posted[index], room = whole[index], room - costs[index]
    return posted


def _safe(part: Part, masker: Masker, *, in_table: bool = False) -> Part:
    match part:
        case str():
            return part
        case Element("a", _, address) if not _TRUSTED_LINK.fullmatch(address):
            return ""
        case Element(tag, parts):
            return replace(part, parts=tuple(_safe(each, masker, in_table=in_table or tag == "td") for each in parts))
        case Fence(text, language):
            mask = {"python": masker.quoted_script, "text": masker.prose}.get(language, masker.ir)
            return Fence(mask(text), language)
    text = _LONG_RUN.sub("`" * 40, masker.prose(part.text))
    # In a table a bar ends even a code span, and parsers disagree on how to escape it.
    return replace(part, text=text.replace("|", "\N{BROKEN BAR}") if in_table else text)


def _left_out(block: Part, source: Part) -> Part:
    name = _NAMES.get(_language(block), "Part of the text")
    note = element("p", element("em", f"{name} does not fit here: see ", source, "."))
    return replace(block, parts=(note,)) if isinstance(block, Element) and block.tag == "details" else note


def _may_fit(block: Part) -> bool:
    lengths = [len(text.text) for text in _texts(block)]
    return len(lengths) <= MAX_TEXTS and sum(lengths) <= MAX_BLOCK


def _language(block: Part) -> str:
    return next((text.language for text in _texts(block) if isinstance(text, Fence)), "")


def _texts(part: Part) -> Iterator[Text]:
    if isinstance(part, Element):
        for each in part.parts:
            yield from _texts(each)
    elif not isinstance(part, str):
        yield part


def _size(block: Part) -> int:
    return len(markdown(block).encode(errors="replace")) + len("\n\n")
