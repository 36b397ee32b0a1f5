"""Starts and stops the embedded model: llama.cpp's server, in a child process on loopback."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.models.embedded.weights import fetch, resolve

_EXTRA_MODULES = ("gguf", "safetensors", "xllamacpp")


@dataclass(frozen=True)
class LocalServer:
    """An OpenAI-compatible endpoint, which takes one request at a time."""

    base_url: str
    key: str = field(repr=False)
    reads_tools: bool


def check_spec(spec: str) -> None:
    """Raise InputError if `local:SPEC` cannot be served; "" is the default model. It downloads nothing."""
    if missing := [name for name in _EXTRA_MODULES if find_spec(name) is None]:
        raise InputError(
            f"the embedded model needs the extra 'local' (missing: {', '.join(missing)}). "
            'In a checkout of cutscore, run: pip install ".[local]"'
        )
    resolve(spec)


@contextmanager
def serve(spec: str) -> Iterator[LocalServer]:
    """Serve `local:SPEC` until the block ends, downloading it first if need be."""
    weights = fetch(resolve(spec))
    key = secrets.token_hex(16)
    settings = {"model": str(weights.model), "projector": str(weights.projector or ""), "key": key}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("child.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            # By default OpenMP's threads spin while they wait, which is ruinous once a worker takes one of their cores.
            env={"OMP_WAIT_POLICY": "passive", **os.environ},
            # Ctrl-C must reach the run alone, or the answer in flight would be recorded as a failed request.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        ) as child,
    ):
        assert child.stdin
        assert child.stdout
        try:
            child.stdin.write(json.dumps(settings).encode() + b"\n")
            if not (line := child.stdout.readline()):
                status = child.wait()
                log.seek(0)
                raise InputError(f"the embedded model did not start from {weights.model}: {_cause(log.read(), status)}")
            address, reads_tools = json.loads(line)
            yield LocalServer(f"{address}/v1", key, reads_tools)
        finally:
            child.kill()


def _cause(log: str, status: int) -> str:
    """llama.cpp's first error, which the others follow from, or else the last line of Python's traceback."""
    if "libgomp" in log:
        return "llama.cpp needs the OpenMP library libgomp (libgomp1 on Debian and Ubuntu)"
    if error := re.search(r"^[\d.]+ E (.+)", log, re.MULTILINE):
        return error[1]
    if status < 0:
        return f"it was ended by signal {-status} ({signal.strsignal(-status)})"
    return log.strip().rpartition("\n")[2] or f"it exited with status {status}"
