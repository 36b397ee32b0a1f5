import os
import subprocess
import sys

import pytest
from huggingface_hub import constants

from cutscore import InputError
from cutscore.data.cache import cached_folder
from cutscore.data.hub import hub_snapshot
from cutscore.data.source import local_path, source_kind, source_note
from tests.support.hub import MockHub

OLD, NEW = "a" * 40, "b" * 40
NAMES_THE_OTHERS = r"source=sample.*source=PATH"


@pytest.fixture
def hub():
    with MockHub() as running:
        running.publish("o/d", {"data/test.csv": b"old", "README.md": b"unwanted"}, OLD)
        yield running


@pytest.mark.parametrize(
    ("source", "kind", "note"),
    [
        ("hub", "hub", "o/d on the Hugging Face hub"),
        ("sample", "sample", "not comparable with published"),
        ("./hub", "local", "local data in hub."),
        ("/secret/days.csv", "local", "local data in days.csv."),
    ],
)
def test_kind_and_note(source, kind, note):
    assert source_kind(source) == kind
    assert note in source_note(source, "o/d")


def test_a_local_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "days").mkdir()
    assert local_path("~/days") == tmp_path / "days"


@pytest.mark.parametrize("source", ["", "smaple", "~nobody-at-all/x", "x" * 5000, "a\0b"], ids=lambda s: repr(s[:9]))
def test_a_missing_path_names_the_other_sources(source):
    with pytest.raises(InputError, match="hub, sample or a local path"):
        local_path(source)


def test_a_failed_build_leaves_nothing_for_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTSCORE_CACHE", str(tmp_path))

    def fail(folder):
        (folder / "half").touch()
        raise OSError("No space left on device")

    with pytest.raises(InputError, match=r"No space left.*CUTSCORE_CACHE"):
        cached_folder("x", fail)
    folder = cached_folder("x", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.iterdir()] == ["whole"]
    assert cached_folder("x", fail) == folder


def test_only_the_wanted_files_are_asked_for(hub, capsys):
    folder, commit = hub_snapshot("o/d", None, "*.csv")
    assert (commit, (folder / "data/test.csv").read_bytes()) == (OLD, b"old")
    file = f"/datasets/o/d/resolve/{OLD}/data/test.csv"
    assert hub.requests == ["GET /api/datasets/o/d", f"HEAD {file}", f"GET {file}"]
    assert "downloading data/test.csv of o/d" in capsys.readouterr().err


def test_a_branch_is_followed_and_a_cached_commit_needs_no_hub(hub):
    hub_snapshot("o/d", "main", "*.csv")
    hub.publish("o/d", {"data/test.csv": b"new"}, NEW)
    folder, commit = hub_snapshot("o/d", "main", "*.csv")
    assert (commit, (folder / "data/test.csv").read_bytes()) == (NEW, b"new")
    hub.refuse_connections()
    assert (hub_snapshot("o/d", OLD, "*.csv")[0] / "data/test.csv").read_bytes() == b"old"
    with pytest.raises(InputError, match=f"refused.*{NAMES_THE_OTHERS}"):
        hub_snapshot("o/d", "main", "*.csv")


def test_processes_share_one_download(hub):
    code = "from cutscore.data.hub import *; assert hub_snapshot('o/d', None, '*.csv')[0].is_dir()"
    processes = [subprocess.Popen([sys.executable, "-W", "error", "-c", code], env=os.environ) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert hub.downloads == ["data/test.csv"]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again_but_not_for_ever(hub, monkeypatch, status):
    monkeypatch.setattr("cutscore.data.hub._WAITS", (0, 0))
    refusals, answer = [(status, {}, b"")] * 5, hub.answer
    hub.answer = lambda *request: refusals.pop() if refusals else answer(*request)
    with pytest.raises(InputError, match=f"answered {status}"):
        hub_snapshot("o/d", None, "*.csv")
    assert (len(refusals), hub_snapshot("o/d", None, "*.csv")[1]) == (2, OLD)


def test_a_silent_hub_is_given_up_on(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.2)
    hub.silent = True
    with pytest.raises(InputError, match=f"did not answer in time.*{NAMES_THE_OTHERS}"):
        hub_snapshot("o/d", OLD, "*.csv")
    assert len(hub.requests) <= 1


def test_a_download_keeps_the_users_time_outs_and_sends_no_telemetry(hub, monkeypatch):
    names = ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_DISABLE_TELEMETRY"]
    for name, value in zip(names, [120, 300, False], strict=True):
        monkeypatch.setattr(constants, name, value)
    seen, answer = set(), hub.answer
    hub.answer = lambda *request: seen.add(tuple(getattr(constants, name) for name in names)) or answer(*request)
    hub_snapshot("o/d", None, "*.csv")
    assert (seen, constants.HF_HUB_DISABLE_TELEMETRY) == ({(120, 300, True)}, False)


@pytest.mark.parametrize(
    ("repo", "revision", "pattern", "cause"),
    [
        ("o/other", None, "*.csv", "does not exist, or it is private"),
        ("o/d", "v9", "*.csv", "at revision v9.*answered 404"),
        ("o/d", None, "*.zip", r"lists no \*.zip"),
        ("o/listed-but-gone", None, "*.csv", "answered 404"),
    ],
)
def test_what_the_hub_lacks_is_one_message(hub, repo, revision, pattern, cause):
    hub.publish("o/listed-but-gone", {"test.csv": None})
    with pytest.raises(InputError, match=f"{cause}.*{NAMES_THE_OTHERS}"):
        hub_snapshot(repo, revision, pattern)
