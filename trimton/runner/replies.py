"""Reads the probe's reply to a trial, and tells the user's failures from our own trouble."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from trimton.diagnosis.rules import Evidence, Raised, diagnose
from trimton.model.failure import Failure, Kind
from trimton.model.trial import Crash, Incident, Module, Position, Run
from trimton.model.trouble import Cause, Trouble
from trimton.probe.facts import exit_words
from trimton.probe.generation import Generation
from trimton.probe.journal import STACK_WORDS
from trimton.probe.launches import Origin
from trimton.probe.processes import CRASHES
from trimton.runner import troubles
from trimton.runner.other_targets import without_other_targets
from trimton.runner.records import read_facts, read_record

_Configs = list[dict[str, bool | int | float | None]]
_LIBRARY_BYTES = 1 << 32
_SPAWNS = "A process that the script spawned did not get to its end."
_NEEDS_REAL_GPU = re.compile(
    r"not compiled with CUDA|NVIDIA driver|No (CUDA|HIP) GPUs|libcuda|libamdhip|\b_cuda_\w+|dummy base class"
    r"|'CPU' backend|ATen_cuda|CUDA (driver|error|support)|not linked with support|[Nn]vml|NCCL"
)


def read_reply(reply: Mapping[str, Any], limits: Mapping[str, float]) -> Run:
    try:
        return without_other_targets(_Reading(reply, limits).run())
    except (AttributeError, KeyError, TypeError, ValueError):  # the script can write to its own journal
        return Run(trouble=Trouble(Cause.MACHINE, "The script's process left a record that cannot be read."))


class _Reading:
    def __init__(self, reply: Mapping[str, Any], limits: Mapping[str, float]) -> None:
        self._reply = reply
        self._limits = limits
        self._facts = read_facts(reply["facts"])
        self._incidents: list[Incident] = []
        self._troubles: list[Trouble] = []
        self._gaps: list[str] = []
        self._left_out: list[Trouble] = []

    def run(self) -> Run:
        if self._reply["is_disk_full"] and (self._reply["incidents"] or not self._facts.ended or self._facts.refused):
            return Run(trouble=troubles.DISK_FULL)
        for record in self._reply["incidents"]:
            self._add(record, signal_name=record["signal"]) if "signal" in record else self._read_exception(record)
        if refused := self._facts.refused:
            self._troubles.append(self._refusal(refused))
        elif path := self._facts.refused_write:
            self._troubles.append(troubles.refused_write(self._text(path)))
        elif not self._facts.ended:
            self._read_sudden_end(self._reply["last"])
        if skipped := self._facts.skipped:
            self._gaps.append(self._text(skipped))
        if place := self._facts.steered_at:
            self._gaps.append(f"A kernel's output, which is unknown here, steered the script at {self._text(place)}")
        if complaint := self._facts.bad_values:
            self._gaps.append(f"Only a real GPU can show what comes of the values given to {self._text(complaint)}")
        return Run(
            incidents=tuple(self._incidents),
            trouble=self._troubles[0] if self._troubles and not self._incidents else None,
            gaps=tuple(Trouble(Cause.SIMULATION, gap) for gap in dict.fromkeys(self._gaps)),
            left_out=tuple(self._left_out),
            facts=self._facts,
            types=dict(self._reply["types"] or {}),
            output=self._text(self._reply["output"]),
            cpu_seconds=self._reply["cpu_seconds"],
        )

    def _read_exception(self, record: Mapping[str, Any]) -> None:
        text = {name: self._text(record[name] or "") for name in ("type", "message", "cause", "function", "line")}
        raised = Raised(text["type"], text["message"], text["cause"], text["function"] or None, text["line"])
        on_host = not record.get("step") and not _is_at_load(record)
        if path := record.get("refused_write"):
            self._troubles.append(troubles.refused_write(self._text(path)))
        elif name := record.get("handled_signal"):
            self._troubles.append(troubles.stopped_by(self._text(name)))
        elif trouble := troubles.trouble_behind(raised, self._text(record["missing_module"] or ""), on_host):
            if record["missing_module"] and record.get("test") and (self._facts.launched or self._facts.launches):
                words = f"{self._text(record['test'])[:300]} could not run. {trouble}".replace("The script", "It", 1)
                self._left_out.append(Trouble(trouble.cause, words))
            else:
                self._troubles.append(trouble)
        elif gap := on_host and not record.get("is_real") and _gap_behind(raised, record):
            self._gaps.append(gap)
        else:
            traceback = f"Traceback (most recent call last):\n{self._text(record['traceback'])}{raised}\n"
            self._add(record, raised=raised, traceback=traceback)

    def _read_sudden_end(self, last: Mapping[str, Any]) -> None:
        exceeded, code = self._reply["exceeded"], self._reply["exit"]
        if exceeded == "step_time":
            self._add_hang(last)
        elif exceeded == "host_time" and self._facts.read_output:
            self._gaps.append(f"The script was stopped after {self._limits['host_seconds']:g} s on the host.")
        elif exceeded:
            self._troubles.append(troubles.past_limit(exceeded, self._limits, in_compiler=bool(last["step"])))
        elif error := self._facts.probe_error:
            self._troubles.append(
                Trouble(Cause.MACHINE, f"The script could not be started: {self._text(error).splitlines()[-1]}")
            )
        elif troubles.OUT_OF_MEMORY.search(last["diagnostics"]):
            self._troubles.append(Trouble(Cause.MACHINE, "The compiler ran out of memory on this machine."))
        elif -code in CRASHES:
            self._add(last, signal_name=troubles.signal_name(-code))
        elif code < 0:
            self._troubles.append(troubles.stopped_by(troubles.signal_name(-code)))
        elif last["step"]:
            self._add(last, raised=Raised("SystemExit", f"the compiler exited with status {code}"))
        elif code:
            self._facts = dataclasses.replace(self._facts, exit_message=exit_words(code))

    def _add(
        self,
        record: Mapping[str, Any],
        raised: Raised | None = None,
        signal_name: str | None = None,
        traceback: str = "",
    ) -> None:
        position = _position(record)
        output = self._text(record.get("diagnostics") or "") if position else ""
        outside = "load" if _is_at_load(record) else "host"
        stage, pass_name = (position.stage, position.pass_name) if position else (outside, None)
        if failure := diagnose(Evidence(output, stage, pass_name, raised, signal_name)):
            self._append(record, dataclasses.replace(failure, output=output + traceback), _crash(record, signal_name))

    def _add_hang(self, last: Mapping[str, Any]) -> None:
        step = last["step"]
        message = f"{step['pass'] or step['stage']} did not finish in {self._limits['hang_seconds']:g} s"
        self._append(last, Failure(Kind.COMPILE_HANG, step["stage"], step["pass"], message, "does not finish"))

    def _append(self, record: Mapping[str, Any], failure: Failure, crash: Crash | None = None) -> None:
        kept, launch = record.get("module"), record.get("launch")
        module = self._module(kept) if kept else None
        calls = tuple(map(self._text, record.get("calls", ())))
        origin = read_record(Origin, record["origin"]) if record.get("origin") else None
        made = origin and record["origin"].get("generation")
        generation = read_record(Generation, made) if made else None
        script = launch and self._text(launch)
        caught = bool(record.get("caught"))
        incident = Incident(failure, _position(record), script, module, calls, origin, caught, generation, crash=crash)
        configs = read_record(_Configs, record["origin"].get("configs", []) if origin else [])
        incident = dataclasses.replace(incident, configs=tuple(tuple(each.items()) for each in configs))
        self._incidents.append(dataclasses.replace(incident, target=(record.get("step") or {}).get("target")))

    def _module(self, kept: Mapping[str, Any]) -> Module:
        lowered, command = (kept.get(name) and self._text(kept[name]) for name in ("lowered", "command"))
        return Module(self._text(kept["text"]), tuple(map(self._text, kept["passes"])), lowered, command)

    def _refusal(self, reason: str) -> Trouble:
        complaint = re.search(r"(?m)^.*(?:error: |: Assertion ).*", self._text(self._reply["output"]))
        return Trouble(Cause.INPUT, f"{self._text(reason)} {complaint[0][:500] if complaint else ''}".strip())

    def _text(self, value: str) -> str:
        """Without the trial's own folder, which differs every time, and without what UTF-8 cannot hold."""
        for folder in self._reply["folders"]:
            value = value.replace(f"{folder}/", "") if folder != "/" else value
        return value.encode(errors="replace").decode()


def _gap_behind(raised: Raised, record: Mapping[str, Any]) -> str | None:
    headline = str(raised).partition("\n")[0][:300]
    if raised.type in ("ProcessRaisedException", "ProcessExitedException"):
        return _SPAWNS
    if record.get("not_simulated") or _NEEDS_REAL_GPU.search(raised.complaint):
        return f"The script stopped at something that is not simulated: {headline}"
    if record["after_reading_output"]:
        return f"The script stopped after reading what a kernel would have written: {headline}"
    if record.get("in_doubt"):
        return f"The script stopped at an error that the simulation may have caused: {headline}"
    return None


def _position(record: Mapping[str, Any]) -> Position | None:
    step = record.get("step")
    return Position(str(step["stage"]), step["pass"] and str(step["pass"]), int(step["index"])) if step else None


def _crash(record: Mapping[str, Any], signal_name: str | None) -> Crash | None:
    """Only numbers are taken from the trial. The names come from the library itself."""
    words = [int(word) for word in record.get("stack", ())[:STACK_WORDS]]
    if signal_name not in [each.name for each in CRASHES] or len(words) < 3:
        return None
    base, _signal_frame, crashed, *returns = words
    offsets = (address - base for address in (crashed, *(each - 1 for each in returns)))  # a call is before its return
    inside = tuple(offset for offset in offsets if 0 <= offset < _LIBRARY_BYTES)
    return Crash(str(signal_name), inside) if inside else None


def _is_at_load(record: Mapping[str, Any]) -> bool:
    return record.get("type") == "OutOfResources" and bool(record.get("is_tritons"))
