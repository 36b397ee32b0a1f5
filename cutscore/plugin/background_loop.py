"""An event loop for the user's async code that runs ahead of pytest, which keeps the main thread."""

import asyncio
import threading
from functools import cache


@cache
def background_loop() -> asyncio.AbstractEventLoop:
    """The process's one loop, started at its first use. Its thread ends with the process."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="cutscore-background", daemon=True).start()
    return loop
