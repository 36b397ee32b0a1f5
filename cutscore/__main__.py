"""The `cutscore` command, which is also `python -m cutscore`."""

from cutscore.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
