"""Finds the ini file that lies beside the data files of `cutscore run`."""

from collections.abc import Collection, Sequence
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.plugin.config.options import PREFIX
from cutscore.plugin.private import find_ini


def ini_options(benchmarks: Sequence[str], pytest_args: Sequence[str]) -> list[str]:
    """pytest's options for reading that file, with modules and conftest.py still found from the current folder."""
    files = [path for name in benchmarks if (path := Path(name).expanduser()).suffix and path.is_file()]
    if not files or any(word.startswith(("-c", "--config-file")) for word in pytest_args):
        return []
    here = Path.cwd()
    root, own, own_keys = find_ini([], here)
    found = {ini: keys for _, ini, keys in (find_ini([str(file)], here) for file in files) if ini}
    ours = [ini for ini, keys in ({own: own_keys} | found).items() if ini and _has_our_keys(keys)]
    if len(ours) > 1:
        raise InputError(
            f"both {ours[0]} and {ours[1]} have {PREFIX} keys, and pytest reads one ini file. "
            "Choose it by adding -- -c FILE."
        )
    chosen = ours[0] if ours else own or next(iter(found), None)
    return [] if chosen == own else [f"--config-file={chosen}", f"--rootdir={root}", f"--confcutdir={root}"]


def _has_our_keys(keys: Collection[str]) -> bool:
    return any(key.casefold().replace("-", "_").startswith(PREFIX) for key in keys)
