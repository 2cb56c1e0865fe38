"""A finding of the interpreter outlives a card that does not show it: undefined behaviour often does not crash."""

from dataclasses import replace

from sqlalchemy.orm import Session

from trimton.model.result import Executed, Status
from trimton.report.document import ResultDocument
from trimton.report.files import output_files as rendered
from trimton_store.browsing import output_files
from trimton_store.results import store_result, write_log
from trimton_store.tables import Repro
from trimton_worker.messages import Findings
from trimton_worker.recall import RENDERED

NOT_SHOWN = "A real GPU did not show it, which does not rule it out."
UNDECIDED = "The GPU worker could not confirm it."


def was_interpreted(repro: Repro) -> bool:
    return bool(repro.result and repro.result.failure and repro.result.environment.executed is Executed.INTERPRETER)


def finding_of(session: Session, repro: Repro) -> Findings | None:
    if not (repro.result and was_interpreted(repro)):
        return None
    files = {name: text for name, text in output_files(session, repro).items() if name not in RENDERED}
    return Findings(document=repro.result, files=files, quoted_script=repro.quoted_script)


def keep(session: Session, repro: Repro, finding: Findings, card: Findings | None, error: str | None) -> None:
    """`card` is the GPU worker's result, in which nothing fails."""
    own, seen = finding.document.to_result(finding.files), card.document.to_result({}) if card else None
    has_passed = seen and seen.status is Status.NOT_REPRODUCED and seen.finished and not seen.simulated
    verdict = NOT_SHOWN if seen and has_passed and not (seen.other_failures or error) else UNDECIDED
    said = [error] if error else [seen.summary, *seen.notes] if seen else []
    notes = (*(f"On the GPU worker: {words}" for words in said), *own.notes)
    kept = replace(own, summary=f"{own.summary} {verdict}", notes=notes)
    # The files were masked when they were made, and stay as they are.
    files = {**finding.files, **{name: text for name, text in rendered(kept).items() if name in RENDERED}}
    store_result(session, repro, ResultDocument.of(kept), files, finding.quoted_script)
    write_log(session, repro, f"{verdict} The interpreter's finding stays.")
