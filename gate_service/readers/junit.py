"""JUnit XML. There is no standard, so this follows what the tools write; docs/result-files.md lists their traps."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from gate_service.limits import MAX_NESTING
from gate_service.readers.reading import RETRIED, Reading, as_note
from releasegate import v1 as pb
from releasegate.errors import InvalidInput
from releasegate.metadata import apply_metadata
from releasegate.values import as_boolean, as_duration

_CHUNK = 2**22
# From best to worst. Of several on one row, the worst counts.
_OUTCOMES = ("passed", "skipped", "failure", "error")
_STATUSES = {
    **dict.fromkeys(("", "run", "passed", "pass", "success", "successful", "ok", "completed"), "passed"),
    **dict.fromkeys(("failed", "fail", "failure"), "failure"),
    **dict.fromkeys(("error", "errored", "broken", "timeout"), "error"),
}
_RETRIES = {"flakyfailure": "", "rerunfailure": "", "flakyerror": "error", "rerunerror": "error"}
# Rows that stand for a whole file or package which never ran: pytest, Go, Vitest and Jest.
_NOT_A_TEST = re.compile(r"\[(build|setup) failed\]$|^vitest unhandled errors::|^Test suite failed to run")
_NOT_A_TESTS_MESSAGE = ("collection failure", "internal error")


@dataclass
class _Row:
    name: str
    time: str
    outcome: str
    note: str = ""
    failures: int = 0
    properties: list[tuple[str, str]] = field(default_factory=list)
    retries: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class _Suite:
    header: dict[str, str]
    # The name and measurement index of each row that is directly inside.
    rows: list[tuple[str, int]] = field(default_factory=list)
    # Attempts, and failures among them, at any depth.
    attempts: int = 0
    failures: int = 0
    retried: bool = False


def read(reading: Reading, data: bytes, progress: Callable[[int, int], None]) -> None:
    parser = expat.ParserCreate()
    handler = _Handler(reading)
    parser.StartElementHandler, parser.EndElementHandler = handler.start, handler.end
    parser.CharacterDataHandler = handler.text
    parser.StartDoctypeDeclHandler = _refuse_definitions
    try:
        start, size = 0, _CHUNK
        while start < len(data):
            parser.Parse(data[start : start + size], False)
            # Older versions of expat read an unfinished token again with each chunk.
            start, size = start + size, max(_CHUNK, start // 4)
            progress(start, len(data))
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cut = "; the file may be cut off" if parser.ErrorByteIndex >= data.rfind(b"<") else ""
        cause = expat.ErrorString(error.code)
        raise InvalidInput(f"{reading.name}:{error.lineno}:{error.offset + 1}: not valid XML: {cause}{cut}") from None
    except (InvalidInput, ValueError, LookupError) as error:
        raise reading.fault(f":{parser.CurrentLineNumber}", error) from None


def _refuse_definitions(name: str, system_id: str | None, public_id: str | None, has_internal_subset: int) -> None:
    if has_internal_subset or system_id:
        raise ValueError("has a DOCTYPE, which can define entities; remove it")


class _Handler:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._depth = 0
        self._suites: list[_Suite] = []
        self._row: _Row | None = None
        self._property: tuple[str, list[str]] | None = None
        self._from_pytest = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise ValueError("is nested too deeply")
        if self._depth == 1 and tag not in ("testsuites", "testsuite"):
            raise ValueError(f"is not JUnit XML: its root is <{tag}>, not <testsuites> or <testsuite>")
        if tag in ("testsuites", "testsuite", "testcase") and self._row:
            raise ValueError(f"has a <{tag}> inside a <testcase>")
        if tag in ("testsuites", "testsuite"):
            self._suites.append(_Suite(attributes))
            self._from_pytest |= attributes.get("name") in ("pytest", "pytest tests")
        elif tag == "testcase":
            classname, name = attributes.get("classname", "").strip(), attributes.get("name", "").strip()
            stated = (_STATUSES.get(attributes.get(key, "").lower(), "skipped") for key in ("status", "result"))
            outcome = max(stated, key=_OUTCOMES.index)
            self._row = _Row(
                f"{classname}::{name}" if classname and name else name, attributes.get("time", ""), outcome
            )
        elif self._row:
            self._inside_row(self._row, tag, attributes)
        elif tag == "property" and attributes.get("name", "").lower() == "critical":
            if as_boolean(attributes.get("value")):
                raise ValueError(
                    "a whole suite is marked critical; put the property on the test case that had the effect"
                )
        elif tag in ("error", "failure"):
            self._reading.incomplete.append(f"a suite has an error of its own: {as_note(attributes.get('message'))}")

    def _inside_row(self, row: _Row, tag: str, attributes: dict[str, str]) -> None:
        tag = "skipped" if tag == "skip" else tag
        if tag in _OUTCOMES[1:]:
            row.failures += tag != "skipped"
            if _OUTCOMES.index(tag) >= _OUTCOMES.index(row.outcome):
                row.outcome, row.note = tag, as_note(attributes.get("message"))
        elif tag in _RETRIES:
            row.retries.append((_RETRIES[tag], attributes.get("time", "")))
        elif tag == "property":
            self._property = attributes.get("name", ""), [attributes.get("value", "")]

    def text(self, text: str) -> None:
        if self._property:
            self._property[1].append(text)

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2].lower()
        self._depth -= 1
        if tag == "property" and self._row and self._property:
            self._row.properties.append((self._property[0], "".join(self._property[1]).strip()))
            self._property = None
        elif tag == "testcase" and self._row:
            self._finish_row(self._row, self._suites[-1])
            self._row = None
        elif tag in ("testsuites", "testsuite"):
            suite = self._suites.pop()
            self._compare_with_header(suite)
            if self._suites:
                self._suites[-1].attempts += suite.attempts
                self._suites[-1].failures += suite.failures

    def _finish_row(self, row: _Row, suite: _Suite) -> None:
        reading = self._reading
        measurement = pb.Measurement(id=row.name or "(unnamed)", ms=_milliseconds(row.time), note=row.note)
        if not row.name:
            measurement.problem = "interrupted"
            reading.incomplete.append("a row has no name, as pytest writes it when it is interrupted")
        elif row.outcome in ("passed", "failure"):
            measurement.passed = row.outcome == "passed"
        else:
            measurement.problem = row.outcome
        if row.outcome in ("failure", "error") and (_NOT_A_TEST.search(row.name) or row.note in _NOT_A_TESTS_MESSAGE):
            reading.incomplete.append(f"{row.name} failed outside any test")
        if row.properties:
            apply_metadata(measurement, row.properties)
        for problem, time in row.retries:
            reading.add_retried(measurement.id, problem=problem, ms=_milliseconds(time))
        suite.rows.append((row.name, len(reading.request.measurements)))
        suite.attempts += 1 + len(row.retries)
        suite.failures += len(row.retries) + max(row.failures, row.outcome in ("failure", "error"))
        suite.retried |= bool(row.retries)
        reading.add(measurement)

    def _compare_with_header(self, suite: _Suite) -> None:
        tests, failures, errors = (_count(suite.header.get(name)) for name in ("tests", "failures", "errors"))
        reported = (failures or 0) + (errors or 0)
        if reported > suite.failures:
            self._reading.incomplete.append(
                f"a header reports {reported} failures or errors, and the rows show {suite.failures}"
            )
        # pytest's header counts subtests, which have no rows.
        elif (tests or 0) > suite.attempts and not (self._from_pytest and suite.attempts):
            self._reading.incomplete.append(f"a header reports {tests} tests, and there are {suite.attempts} rows")
        if tests is not None and tests != len(suite.rows) and not suite.retried:
            self._explain_surplus(suite, tests)

    def _explain_surplus(self, suite: _Suite, tests: int) -> None:
        """Rows that the header does not count only look like passes."""
        measurements = self._reading.request.measurements
        left = Counter(name for name, _ in suite.rows if name)
        if self._from_pytest and len(left) < left.total():
            for name, index in suite.rows:  # pytest-rerunfailures writes each failed attempt as a bare row.
                left[name] -= 1
                if left[name] > 0 and measurements[index].passed:
                    measurements[index].passed, measurements[index].note = False, RETRIED
        if tests < len(left):
            self._reading.incomplete.append(f"a header counts {tests} tests as run, of the {len(left)} that have rows")
            bare = [measurements[index] for _, index in suite.rows if measurements[index].passed]
            instant = [row for row in bare if not row.ms]  # Jest's test.todo.
            for row in bare if not tests else instant if len(instant) == len(left) - tests else ():
                row.ClearField("passed")
                row.problem = "not run"


def _count(text: str | None) -> int | None:
    digits = (text or "").strip().replace(",", "")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 18 else None


def _milliseconds(seconds: str) -> float | None:
    if "," in seconds:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", seconds):
            return None  # Either a thousand seconds or one.
        seconds = seconds.replace(",", "") if re.search(r",\d{3}\.", seconds) else seconds.replace(",", ".")
    return as_duration(seconds, 1000)
