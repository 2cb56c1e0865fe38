"""Saves the module as it stood before the failing pass."""

import json
from dataclasses import replace

from trimton.finding import Finding
from trimton.oracle.lab import Lab
from trimton.oracle.trial import Module, Trial
from trimton.progress import Step
from trimton.tracker import Tracker


def save_module(finding: Finding, minimized: Trial, lab: Lab, tracker: Tracker) -> None:
    tracker.announce(Step.MLIR, "Saving the module")
    incident = finding.incident_in(lab.run(replace(minimized, keep_module=True)))
    if incident and incident.module:
        tracker.attach({"reproducer.mlir": _reproducer(incident.module)})


def _reproducer(module: Module) -> str:
    pipeline = json.dumps(f"builtin.module({', '.join(module.passes)})")
    return f"""{module.text.rstrip()}

{{-#
  external_resources: {{
    mlir_reproducer: {{
      pipeline: {pipeline},
      disable_threading: true,
      verify_each: true
    }}
  }}
#-}}
"""
