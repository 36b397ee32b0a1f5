"""The prompts, and the strict and loose scores."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import ValidationError

from cutscore import Example, Metric, Score, SetMetric
from cutscore.benchmarks.ifeval.instructions import CHECKS, checked_arguments
from cutscore.benchmarks.standard.benchmark import StandardBenchmark
from cutscore.benchmarks.standard.rows import DatasetRow
from cutscore.benchmarks.table.values import as_json, decoded
from cutscore.metrics.parsers import final_text


class IfEval(StandardBenchmark):
    """Follow IFEval's instructions, each of which a program can check."""

    name: ClassVar[str] = "ifeval"
    repo: ClassVar[str] = "google/IFEval"
    split: ClassVar[str] = "train"
    columns: ClassVar[Sequence[str]] = ("prompt", "instruction_id_list", "kwargs")
    id_column: ClassVar[str | None] = "key"
    metrics: ClassVar[Mapping[str, Metric | SetMetric]] = {
        "reward": Metric(binary=True, doc="1 if every instruction is followed, strictly"),
        "prompt_loose": Metric(binary=True, doc="1 if every instruction is followed, loosely"),
        "instruction_strict": SetMetric(formula="strict / instructions", doc="Share of instructions followed strictly"),
        "instruction_loose": SetMetric(formula="loose / instructions", doc="Share of instructions followed loosely"),
    }

    def example(self, row: DatasetRow) -> Example:
        prompt = row.text("prompt")
        messages = [{"role": "user", "content": prompt}]
        return Example(id=self.id_of(row), messages=messages, target=_instructions(row), data=prompt)

    def score(self, example: Example, text: str) -> Score:
        response = (final_text(text) or "").strip()
        readings = _loose_readings(response)
        verdicts = []
        for instruction in example.target:
            check, arguments = CHECKS[instruction["id"]], instruction["arguments"]
            strict = bool(response) and check(response, **arguments)
            loose = strict or any(check(reading, **arguments) for reading in readings)
            verdicts.append({"id": instruction["id"], "strict": strict, "loose": loose})
        counts = {way: sum(verdict[way] for verdict in verdicts) for way in ("strict", "loose")}
        missed = [verdict["id"] for verdict in verdicts if not verdict["strict"]]
        return Score(
            reward=float(not missed),
            reason=f"Not followed: {', '.join(missed)}." if missed else None,
            answer=verdicts if response else None,
            metrics={"prompt_loose": float(counts["loose"] == len(verdicts))},
            counts={**counts, "instructions": len(verdicts)},
        )


def _loose_readings(response: str) -> list[str]:
    """The response without its first line, its last line or its asterisks, in each combination."""
    lines = response.split("\n")
    parts = ["\n".join(kept).strip() for kept in (lines, lines[1:], lines[:-1], lines[1:-1])]
    readings = dict.fromkeys([*parts, *(part.replace("*", "") for part in parts)])
    return [reading for reading in readings if reading.strip() and reading != response]


def _instructions(row: DatasetRow) -> list[dict[str, Any]]:
    kinds, arguments = (row.read(column, _json_list) for column in ("instruction_id_list", "kwargs"))
    if not (isinstance(kinds, list) and kinds):
        raise row.fault("instruction_id_list", "must hold a list of one or more instructions")
    if not (isinstance(arguments, list) and len(arguments) == len(kinds)):
        raise row.fault("kwargs", f"must hold a list of {len(kinds)} objects, one for each instruction")
    instructions = []
    for kind, given in zip(kinds, arguments, strict=True):
        if str(kind) not in CHECKS:
            raise row.fault("instruction_id_list", f"names {str(kind)[:60]!r}, which is not an instruction of IFEval")
        try:
            instructions.append({"id": kind, "arguments": checked_arguments(kind, given)})
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{part}: " for part in first["loc"][:1])
            raise row.fault("kwargs", f"does not fit {kind}: {where}{first['msg']}") from None
    return instructions


def _json_list(cell: Any) -> Any:
    return as_json(decoded(cell, "a list"))
