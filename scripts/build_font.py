"""Cuts WenQuanYi Micro Hei down to the characters that fox's sample pages can draw.

Run it after a change to phrases.toml. It needs Debian's fonts-wqy-microhei, and fonttools (`pip install fonttools`),
which cutscore does not depend on:

    python scripts/build_font.py
"""

import string
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

ORIGINAL = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")
DATA = Path(__file__).parent.parent / "benchmarks/fox/sample/data"


def main() -> None:
    options = subset.Options(name_IDs=["*"], notdef_outline=True)  # The names hold the copyright and the licence.
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "vhea", "vmtx"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=string.printable + (DATA / "phrases.toml").read_text(encoding="utf-8"))
    font = TTFont(ORIGINAL, fontNumber=0, recalcTimestamp=False)
    subsetter.subset(font)
    font.save(DATA / "wqy-microhei-subset.ttf")


if __name__ == "__main__":
    main()
