"""Whether the user chose to leave out a benchmark. If not, it has gone missing, and its gates fail."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pytest

from cutscore import catalog
from cutscore.plugin.config.misspellings import is_data_file_of, project_files
from cutscore.plugin.config.options import NAMED_FLAG

_MARKER = "mark.cutscore"
_PYTHON_FILE = re.compile(r"\.py(?![co]$)")  # test_x.py.off too
_FILTER = re.compile(r"-[qvxsl]*[km]")


class Selection:
    def __init__(self, config: pytest.Config, collected: Mapping[str, str]) -> None:
        """`collected` has the node id of the test of each benchmark that was met, selected or not."""
        self._config, self._collected = config, collected

    def leaves_out(self, name: str) -> bool:
        config = self._config
        filtered = bool(config.getoption("keyword") or config.getoption("markexpr"))
        # A filter in the ini's addopts is there in every run, and excuses only what it met.
        typed = filtered and any(map(_FILTER.match, config.invocation_params.args))
        if config.getoption(NAMED_FLAG) or typed or any("::" in argument for argument in config.args):
            return True
        if name in self._collected:
            return filtered
        places = self._named_places()
        return not any(map(config.rootpath.is_relative_to, places)) and self._lies_elsewhere(name, places)

    def _named_places(self) -> list[Path]:
        config = self._config
        if config.args_source is pytest.Config.ArgsSource.TESTPATHS:
            return [config.rootpath]
        return [(config.invocation_params.dir / argument).resolve() for argument in config.args]

    def _lies_elsewhere(self, name: str, places: list[Path]) -> bool:
        """Judged by the text of the files, since what is not collected cannot be asked."""
        root = self._config.rootpath
        met = Counter((root / test.partition("::")[0]).resolve() for test in self._collected.values())
        unmet_here, elsewhere = [], []
        for file, text in self._marked_files.items():
            if not any(map(file.is_relative_to, places)):
                elsewhere.append(text)
            elif text.count(_MARKER) > met[file]:
                unmet_here.append(text)
        for texts, answer in ((unmet_here, False), (elsewhere, True)):
            if any(_plain(name) in _plain(text) for text in texts):
                return answer
        if unmet_here:
            return False
        is_table = any(is_data_file_of(name, file) for file in project_files(root))
        return bool(elsewhere or is_table or catalog.registered_name(name))

    @cached_property
    def _marked_files(self) -> dict[Path, str]:
        texts = {}
        for file in project_files(self._config.rootpath):
            with suppress(OSError):
                if _PYTHON_FILE.search(file.name) and _MARKER in (text := file.read_text("utf-8", "replace")):
                    texts[file.resolve()] = text
        return texts


def _plain(text: str) -> str:
    """So that order-numbers is found in OrderNumbers and in order_numbers.csv."""
    return re.sub(r"[-_ ]", "", text.casefold())
