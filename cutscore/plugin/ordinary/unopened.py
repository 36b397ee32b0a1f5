"""Follows which folders, files and classes pytest saw and did not collect. Their tests and gates are unknown."""

import ast
import os
from pathlib import Path
from typing import NamedTuple

import pytest


class Place(NamedTuple):
    """A folder, a file or a class."""

    nodeid: str
    path: Path


class Unopened:
    """The collectors whose tests this run does not have."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._listed: dict[str, pytest.Collector] = {}
        self._opened: set[str] = set()
        self._passed_over: list[pytest.Collector] = []
        self.skipped: list[pytest.Collector] = []
        """Those that skipped whole, as by `pytest.importorskip`."""

    def note(self, collector: pytest.Collector, report: pytest.CollectReport) -> None:
        self._listed |= {node.nodeid: node for node in report.result if isinstance(node, pytest.Collector)}
        if (
            report.passed
            and not report.result
            and self._config.getoption("lf", False)
            and isinstance(collector, pytest.Module)
        ):
            self._passed_over.append(collector)
        elif not report.failed:
            self._opened.add(collector.nodeid)
        if report.skipped:
            self.skipped.append(collector)

    def left_out(self) -> list[Place]:
        """Those that the command line's paths leave out, that `--lf` passed over, or that could not be imported."""
        closed = (each for node_id, each in self._listed.items() if node_id not in self._opened)
        places = [Place(each.nodeid, each.path) for each in closed if _may_hold_tests(each)]
        typed = self._config.invocation_params
        for text in self._config.getoption("ignore") or ():
            if text in typed.args or f"--ignore={text}" in typed.args:  # what the ini file ignores is in no run
                path = Path(os.path.normpath(typed.dir / text))
                places.append(Place(Path(os.path.relpath(path, self._config.rootpath)).as_posix(), path))
        return places

    def marked_file(self) -> str | None:
        """A file that uses the marker and was skipped, or gives it a gate and was passed over by `--lf`."""
        files = [file for collector in self.skipped for file in _files_of(collector) if _markers_in(file)]
        files += [each.path for each in self._passed_over if any(map(_may_have_gate, _markers_in(each.path)))]
        return files[0].name if files else None


def _may_hold_tests(collector: pytest.Collector) -> bool:
    if isinstance(collector, pytest.Directory):
        return any(any(collector.path.rglob(pattern)) for pattern in collector.config.getini("python_files"))
    return isinstance(collector, pytest.Module | pytest.Class)


def _files_of(collector: pytest.Collector) -> list[Path]:
    if isinstance(collector, pytest.Directory):
        return sorted(collector.path.rglob("*.py"))
    return [collector.path] if isinstance(collector, pytest.Module) else []


def _markers_in(file: Path) -> list[ast.AST]:
    """Each `mark.cutscore` in the file's own code, and each call of it."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):
        return []
    return [node for node in nodes if _is_marker(node.func if isinstance(node, ast.Call) else node)]


def _is_marker(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "cutscore" and ast.unparse(node.value).endswith("mark")


def _may_have_gate(marker: ast.AST) -> bool:
    return isinstance(marker, ast.Call) and any(keyword.arg in ("gate", None) for keyword in marker.keywords)
