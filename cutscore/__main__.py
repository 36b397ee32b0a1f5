"""`python -m cutscore`, the same as the `cutscore` command."""

from cutscore.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
