"""The environment, as a thread may read it while a test changes it."""

import os


def environment_now() -> dict[str, str]:
    """`dict(os.environ)` raises `KeyError` for a variable that is removed while it reads."""
    return {name: value for name in os.environ if (value := os.environ.get(name)) is not None}
