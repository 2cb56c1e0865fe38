"""A sweep as JUnit XML: a suite for each cell, and a case for each kernel, error on the host and gap."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from trimton.report.origin import whereabouts
from trimton.sweep import wording
from trimton.sweep.document import Cell, Occurrence, Outcome, Sweep

_NOT_XML = re.compile("[^\t\n\r\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error"}


def to_junit(sweep: Sweep) -> bytes:
    root = Element("testsuites", name="trimton sweep")
    root.extend(_suite(cell, sweep) for cell in sweep.cells)
    _count(root, _COUNTS)
    for each in root.iter():
        each.text = each.text and _NOT_XML.sub("\ufffd", each.text)
        each.attrib = {name: _NOT_XML.sub("\ufffd", value) for name, value in each.attrib.items()}
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _suite(cell: Cell, sweep: Sweep) -> Element:
    suite = Element("testsuite", name=cell.name, time=f"{cell.seconds:.3f}")

    def case(name: str, file: str = "") -> Element:
        return SubElement(suite, "testcase", classname=f"{cell.name}{file and f': {file}'}", name=name)

    for kernel in cell.kernels:
        own = case(kernel.name, kernel.identity[0])
        if failures := wording.failures_of(kernel, cell):
            _fail(own, failures, sweep)
        elif kernel.outcome is not Outcome.COMPILED:
            SubElement(own, "skipped", message=wording.entry(kernel, cell, sweep))
        else:
            SubElement(own, "system-out").text = wording.entry(kernel, cell, sweep)
    for failure in cell.failures:
        if not any(failure in wording.failures_of(kernel, cell) for kernel in cell.kernels):
            _fail(case(next(iter(failure.tests), "the program")), [failure], sweep)
    for number, gap in enumerate(cell.gaps, 1):
        own = case(f"incomplete: {gap.test or number}")
        SubElement(own, "skipped" if gap.is_known else "error", message=gap.message)
    _count(suite, {**_COUNTS, "skipped": "skipped"})
    return suite


def _fail(case: Element, failures: Sequence[Occurrence], sweep: Sweep) -> None:
    if not (new := [each for each in failures if not each.is_known]):
        SubElement(case, "skipped", message=f"The baseline has it: {failures[0].message}")
        return
    kind = next(group.kind for group in sweep.failures if group.signature == new[0].signature)
    lines = (line for each in new for line in (each.message, *whereabouts(each.origin), *each.tests))
    SubElement(case, "failure", message=new[0].message, type=kind).text = "\n".join(lines)


def _count(parent: Element, tags: dict[str, str]) -> None:
    parent.attrib |= {name: str(len(list(parent.iter(tag)))) for name, tag in tags.items()}
