"""The hub's dataset API on loopback. While it is open, this process and its children know no other hub."""

import hashlib
import json
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants, file_download


class MockHub:
    """`with MockHub() as hub: hub.publish(...)`. It comes with an empty cache, so that every test downloads anew."""

    def __init__(self):
        self.requests = []
        self.downloads = []
        self.silent = False
        self.gated = set()
        """The datasets whose files are listed, but not given."""
        self._revisions = {}
        self._closing = threading.Event()

    def publish(self, repo, files, commit="a" * 40):
        """Serve `files`, a mapping of names to bytes, at this commit and as the main branch."""
        self._revisions[repo, commit] = self._revisions[repo, "main"] = (commit, files)

    def refuse_connections(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self._cleanup = ExitStack()
        home = self._cleanup.enter_context(tempfile.TemporaryDirectory())
        patch = self._cleanup.enter_context(pytest.MonkeyPatch.context())
        for name, value in {"HF_ENDPOINT": self.url, "HF_HOME": home, "CUTSCORE_CACHE": f"{home}/cutscore"}.items():
            patch.setenv(name, value)
        patch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        patch.setenv("HF_HUB_OFFLINE", "0")
        # The client read its environment when it was imported.
        patch.setattr(constants, "ENDPOINT", self.url)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", self.url + "/{repo_id}/resolve/{revision}/{filename}")
        # Before 1.0 the downloader has a copy of its own.
        patch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", constants.HUGGINGFACE_CO_URL_TEMPLATE, False)
        patch.setattr(constants, "HF_HUB_CACHE", f"{home}/hub")
        patch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        assert file_download.hf_hub_url("o/d", "f").startswith(self.url)
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.refuse_connections()
        self._cleanup.close()

    def answer(self, method, path):
        """The status, headers and body for a request, or None to say nothing."""
        self.requests.append(f"{method} {path}")
        if self.silent:
            self._closing.wait()
            return None
        match path.strip("/").split("/"):
            case ["api", "datasets", owner, name, *rest]:
                if found := self._revisions.get((f"{owner}/{name}", rest[-1] if rest else "main")):
                    commit, files = found
                    siblings = [{"rfilename": file, "size": len(content or b"")} for file, content in files.items()]
                    return 200, {}, json.dumps({"id": f"{owner}/{name}", "sha": commit, "siblings": siblings}).encode()
                known = (f"{owner}/{name}", "main") in self._revisions
                return 404, {"X-Error-Code": "RevisionNotFound" if known else "RepoNotFound"}, b""
            case ["datasets", owner, name, "resolve", _, *parts] if f"{owner}/{name}" in self.gated and parts != [
                "README.md"
            ]:
                return 401, {"X-Error-Code": "GatedRepo"}, b""
            case ["datasets", owner, name, "resolve", revision, *parts]:
                commit, files = self._revisions[f"{owner}/{name}", revision]
                if (content := files["/".join(parts)]) is not None:
                    if method == "GET":
                        self.downloads.append("/".join(parts))
                    return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}, content
        return 404, {}, b""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if answer := self.server.hub.answer(self.command, unquote(urlsplit(self.path).path)):
            status, headers, body = answer
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass
