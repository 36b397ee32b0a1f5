"""The `cutscore` command, which is also `python -m cutscore`."""

import sys

from cutscore.models.transport_process import prestart


def main() -> int:
    if sys.argv[1:2] == ["run"] and not any(word.startswith("--eval-responses") for word in sys.argv):
        prestart(" ".join(sys.argv))  # even before pytest is imported
    from cutscore.cli import main as command

    return command.main()


if __name__ == "__main__":
    raise SystemExit(main())
