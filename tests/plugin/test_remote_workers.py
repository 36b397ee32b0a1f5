"""Socket workers with a folder each, no shared files and no key."""

import base64
import io
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from PIL import Image

KEPT = ("PATH", "PYTHONPATH", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_PLUGINS")
COLOURS = """
import os, pathlib, sys
from typing import ClassVar
import pytest, cutscore

class Counted(cutscore.Image):
    def read(self):
        if sys._getframe(1).f_code.co_name == "image":
            with open("sent.log", "a") as log:
                print(self.path.name, file=log)
        return super().read()

class Colours(cutscore.Benchmark):
    name: ClassVar[str] = "colours"

    def examples(self):
        for number in range(12):
            image = Counted(path=pathlib.Path(f"{number % 3}.png"))
            yield cutscore.Example(id=number, messages=[{"role": "user", "content": [image]}], target=str(number % 3))

    def score(self, example, text):
        return cutscore.Score(reward=float(text == example.target), answer=text)

@pytest.mark.cutscore(Colours)
def test_colours(eval_example, eval_response, eval_grade, request):
    eval_grade(eval_example, eval_response)
    known = [os.environ, request.config.invocation_params.args, request.config.workerinput, request.config.option]
    assert "sec" + "ret" not in repr(known)
"""


@pytest.fixture
def remote_folders(tmp_path):
    with ExitStack() as cleanup:
        folders = {}
        for name in "ab":
            (folder := tmp_path / name).mkdir()
            (folder / "test_colours.py").write_text(COLOURS)
            for shade in range(3):
                Image.new("L", (8, 8), shade).save(folder / f"{shade}.png")
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            bare = {name: os.environ[name] for name in KEPT if name in os.environ}
            words = [sys.executable, "-um", "execnet.script.socketserver", f"127.0.0.1:{port}"]
            worker = cleanup.enter_context(subprocess.Popen(words, cwd=folder, env=bare, stdout=subprocess.PIPE))
            cleanup.callback(worker.kill)
            assert b"Entering Accept loop" in worker.stdout.readline()
            folders[port] = folder
        yield folders


def shade_of(body):
    url = body["messages"][0]["content"][0]["image_url"]["url"]
    return str(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).getpixel((0, 0)))


@pytest.mark.slow
def test_socket_workers_need_no_shared_disk_and_no_key(project, server, remote_folders, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    server.reply = shade_of
    remotes = [f"--tx=socket=127.0.0.1:{port}//chdir=." for port in remote_folders]
    args = ["--dist=load", *remotes, "--eval-header=X-Token: secret-header", "--eval-gate=colours.reward >= 1"]
    run = project.finish(project.start(*args, out="run"), "run")
    assert run.code == 0, run.text
    assert {(headers["Authorization"], headers["X-Token"]) for headers in server.headers} == {
        ("Bearer secret-key", "secret-header")
    }
    assert (len(server.bodies), len(list((run.folder / "pictures").iterdir()))) == (12, 3)
    logs = [folder / "sent.log" for folder in remote_folders.values()]
    assert sorted(name for log in logs if log.exists() for name in log.read_text().split()) == [
        "0.png",
        "1.png",
        "2.png",
    ]
