"""The same task as a vf-eval environment, on the examples that `cutscore export` wrote."""

import json
from pathlib import Path

import verifiers as vf
from datasets import Dataset


def load_environment():
    lines = map(json.loads, Path("examples.jsonl").read_text().splitlines())
    dataset = Dataset.from_list([{"prompt": line["messages"], "answer": line["target"]} for line in lines])
    parser = vf.XMLParser(["answer"])

    def exact_match(completion, answer, **_):
        return float(parser.parse_answer(completion) == answer)

    return vf.SingleTurnEnv(eval_dataset=dataset, parser=parser, rubric=vf.Rubric(funcs=[exact_match]))
