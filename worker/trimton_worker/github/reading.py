"""Reads a stranger's file within the bounds that the server sets for an upload."""

from functools import partial

import anyio
from anyio import to_process

from trimton.intake import read_upload
from trimton.intake.archives import is_archive
from trimton.intake.bounded import TOO_COSTLY, bounded
from trimton.model.case import Case
from trimton.model.errors import BadInput
from trimton_store.submissions import Submission, check_fields

# The most that an issue's text can take. What is no larger needs no process of its own.
SHORT_BYTES = 262_144


def read_bounded(submission: Submission) -> Case:
    check_fields(submission)
    reading = partial(read_upload, submission.file_name, submission.content, submission.hints)
    if len(submission.content) <= SHORT_BYTES and not is_archive(submission.content):
        return reading()
    try:
        return anyio.run(partial(to_process.run_sync, bounded, reading))
    except (anyio.BrokenWorkerProcess, MemoryError):
        raise BadInput(TOO_COSTLY) from None
