"""A case's comment."""

from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from trimton.masking import Masker
from trimton.model.result import Status
from trimton.report.markdown import report_blocks
from trimton.report.markup import Code, Element, Fence, Part, element
from trimton_store.browsing import output_files
from trimton_store.github.safety import MAX_READ, fitted
from trimton_store.settings import Settings
from trimton_store.tables import UNFINISHED, Repro, State


def report_comment(session: Session, settings: Settings, repro: Repro, history: Sequence[Part] = ()) -> Element:
    blocks = [*history, *_preface(repro), *_provenance(repro)]
    if repro.result:
        blocks += report_blocks(repro.result.to_result(output_files(session, repro)), repro.quoted_script)
    page = settings.page_url(f"cases/{repro.id}")
    case = element("a", f"case {repro.id}", label=page) if page else element("span", "case ", Code(repro.id))
    return element("div", *fitted(blocks, _context(repro), case), element("p", element("sub", "Trimton, ", case)))


def masked_line(repro: Repro, text: str) -> str:
    text = text[:MAX_READ]
    return " ".join(Masker.learning_from([text, *_context(repro)]).prose(text).split())


def _context(repro: Repro) -> list[str]:
    return [repro.upload.content[:MAX_READ].decode(errors="replace"), repro.environment.text[:MAX_READ]]


def _provenance(repro: Repro) -> Iterator[Part]:
    """The bot may have chosen among several comments and files."""
    if not repro.owner_id and repro.submitter.startswith("github:") and not repro.name.startswith("issue-"):
        yield element("p", "The script was read from ", Code(repro.name), ".")


def _preface(repro: Repro) -> Iterator[Part]:
    so_far = " This is what it had found by then." if repro.status else ""
    if repro.state == State.FAILED:
        yield from (element("p", f"Trimton's job failed.{so_far}"), Fence(repro.error or "", "text"))
    elif repro.state == State.CANCELLED:
        yield element("p", f"Trimton's job was cancelled.{so_far}")
    elif repro.state in UNFINISHED:
        doing = "goes on when a GPU is free" if repro.status == Status.NEEDS_GPU else "is still running"
        yield element("p", element("em", f"The job {doing}, and this comment will be updated."))
