"""`cutscore export`."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from cutscore import catalog
from cutscore.core.arguments import build, needs_seed
from cutscore.core.errors import InputError
from cutscore.core.messages import replace_images
from cutscore.fetching.requests import image_part
from cutscore.runs.planning import first_examples


def export(reference: str, args: Mapping[str, Any], count: int | None) -> None:
    if count is not None and count < 1 and count != -1:
        raise InputError("-n must be at least 1")
    kind = catalog.find(reference, Path.cwd())
    benchmark = build(kind, args, seed=0)
    if needs_seed(kind, args):
        raise InputError(
            f"{kind.name} would draw a new seed, and its examples could not be built again to score the responses. "
            """Give one, as in -a '{"seed": 1}'."""
        )
    with redirect_stdout(sys.stderr):  # what a loader prints is not an example
        examples = first_examples(benchmark, None if count == -1 else count)
    for example in examples:
        messages = replace_images(example.messages, image_part)
        line = {"id": example.id, "messages": messages, "target": example.target, "tags": example.tags}
        print(json.dumps(line | ({"tools": example.tools} if example.tools else {})))
