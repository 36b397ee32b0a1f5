"""The entry to the generator. Importing it is cheap: Pillow is loaded only to write a sample."""

from pathlib import Path

SAMPLE_VERSION = 2
"""Raise this whenever a seed's pages or records change, since it names cached copies."""


def write_sample(folder: Path, seed: int) -> None:
    """Writes Fox's 13 JSON files and its image folders into `folder`."""
    from cutscore.benchmarks.fox.sample.writing import SampleWriter

    SampleWriter(folder, seed).write()
