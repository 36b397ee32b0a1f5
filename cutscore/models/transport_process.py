"""Starts and ends the process that makes the HTTP requests. A run imports this first, so it must stay light."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress

READY = b"ready\n"
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from cutscore.models.transport_child import main; main()"
_PIPE_BYTES = 2**18


class Child:
    """Its standard error carries only how its start went."""

    def __init__(self) -> None:
        # A file of the user's must not hide a standard module that this process imported before it could.
        standard = os.path.dirname(os.__file__)  # noqa: PTH120 - pathlib is slow to import
        paths = sorted(map(str, sys.path), key=lambda path: path != standard)
        reading, writing = os.pipe()
        self._log = os.fdopen(reading, "rb")
        try:
            self.process = _popen([sys.executable, "-W", "ignore", "-c", _PROGRAM, *paths], writing)
        except OSError:
            self._log.close()
            raise
        finally:
            os.close(writing)
        atexit.register(self.end)

    def wait_until_ready(self) -> None:
        last = b""
        with self._log:
            for line in self._log:
                if line.endswith(READY):
                    return
                last = line.strip() or last
        raise ChildProcessError(last.decode(errors="replace") or f"it ended with status {self.end()}")

    def end(self) -> int:
        """It holds nothing that an orderly end would save."""
        atexit.unregister(self.end)
        self.process.kill()
        for pipe in filter(None, (self.process.stdin, self.process.stdout, self._log)):
            pipe.close()
        return self.process.wait()


def _popen(command: list[str], log: int) -> "subprocess.Popen[bytes]":
    """In a group of its own: Ctrl-C must reach the run alone, or the requests in flight would be recorded as failed."""
    pipe = subprocess.PIPE
    if sys.platform == "win32":
        from asyncio.windows_utils import Popen  # the event loop cannot wait on ordinary pipes there

        return Popen(command, stdin=pipe, stdout=pipe, stderr=log, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP)
    import fcntl

    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, bufsize=0, start_new_session=True)
    for end in filter(None, (process.stdin, process.stdout)):
        with suppress(AttributeError, OSError):  # only Linux has it
            fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return process


_spare: list[Child] = []


def is_wanted() -> bool:
    """Whoever has imported openai here may have patched it, and its import is paid for."""
    return "openai" not in sys.modules


def prestart(model: str) -> None:
    """Let the child's imports overlap this process's own start. A wrong guess costs only time."""
    if model and "python:" not in model and "column:" not in model and not _spare and is_wanted():
        with suppress(OSError):  # `take` meets it again
            _spare.append(Child())


def take() -> Child:
    """A child that is ready for requests. Raises `OSError`."""
    child = _spare.pop() if _spare else Child()
    child.wait_until_ready()
    return child
