"""A release that cannot compile for a GPU at all says nothing of the program's kernels."""

import hashlib

from trimton.diagnosis.names import brief
from trimton.model.targets import Target
from trimton.model.trial import Trial
from trimton.probe.sweep.records import Compilation
from trimton.problems.installation import SCRIPT
from trimton.runner.runner import Runner
from trimton.sweep.cache import Cache
from trimton.sweep.observing import Seen

_KERNELS_OWN = ("frontend", "load")  # stages whose failures no unknown GPU causes


class Support:
    def __init__(self, target: Target, runner: Runner, cache: Cache, salt: str) -> None:
        self._target = target
        self._runner = runner
        self._cache = cache
        self._key = hashlib.sha256(f"{salt}{SCRIPT}".encode()).hexdigest()

    def known_lack(self) -> str | None:
        release, known = self._runner.release, self._cache.use(self._key)
        if self._target.is_amd and release.startswith("2."):
            return f"Triton {release} has no AMD backend. Its first release with one is 3.0.0."
        return self._words(known.reply.get("message")) if known and known.reply else None

    def lack_behind(self, seen: Seen) -> str | None:
        """Tries a trivial kernel, where there are failures and nothing was built."""
        was_built = any(each.shared_memory is not None for kernel in seen.kernels for each in kernel.variants)
        is_suspect = any(each.failure.stage not in _KERNELS_OWN for _, each in seen.incidents)
        if is_suspect and not was_built and not self._cache.use(self._key):
            run = self._runner.run(Trial.of_script(SCRIPT, self._target))
            if not run.trouble:
                failure = {"message": brief(run.failure)} if run.failure else None
                self._cache.keep(self._key, Compilation(reply=failure))
                return self._words(failure["message"]) if failure else None
        return None

    def _words(self, message: object) -> str:
        return f"Even a trivial kernel fails, so the release is broken or does not know this GPU: {message}"
