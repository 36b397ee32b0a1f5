"""The `cutscore` command, which is also `python -m cutscore`."""

import gc

from cutscore.cli.main import main


def program() -> int:
    """The process is ours, so it may spare the garbage collector its walks through the libraries' many objects."""
    gc.set_threshold(50_000)
    code = main()
    gc.freeze()  # for the walk at exit
    return code


if __name__ == "__main__":
    raise SystemExit(program())
