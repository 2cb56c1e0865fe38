"""Whether a worker confines its jobs, and what it does where it cannot."""

import logging
import time
from dataclasses import replace

from trimton.errors import CannotRun
from trimton.oracle.confinement import check_confinement
from trimton_store.submissions import Desk
from trimton_worker.site import Site
from trimton_worker.work import present

RECHECK_SECONDS = 60

logger = logging.getLogger(__name__)


def insist_on_sandbox(site: Site, desk: Desk) -> None:
    """Returns once the sandbox works. Until then, waiting jobs show why it does not."""
    while site.confined and (reason := _objection(site, desk)):
        logger.error("Worker %s refuses jobs. %s Set TRIMTON_UNCONFINED=1 to run them anyway.", site.name, reason)
        with present(replace(site, refusal=reason), desk):
            time.sleep(RECHECK_SECONDS)


def sandbox_if_possible(site: Site, desk: Desk) -> Site:
    """For a server on loopback, whose uploads come from people who can already run programs here."""
    if site.confined and (reason := _objection(site, desk)):
        logger.warning("Uploads will run without the sandbox. %s", reason)
        return replace(site, confined=False)
    return site


def _objection(site: Site, desk: Desk) -> str | None:
    with present(replace(site, refusal="It is checking its sandbox, which may first fetch a toolchain."), desk):
        try:
            check_confinement()
        except CannotRun as error:
            return str(error)
    return None
