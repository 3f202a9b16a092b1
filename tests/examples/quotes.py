"""Each piece of code in the tutorial and the Fortran page is part of a program that is built."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def words(text):
    return " ".join(text.split())


folders = ["examples/minimal", "examples/tutorial", "tests/fortran"]
programs = [words(path.read_text()) for folder in folders for path in (ROOT / folder).glob("*.*")]
for page in "tutorial.md", "fortran.md":
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"(?s)```(?:c|cpp|fortran|cmake)\n(.*?)```", text)
    assert blocks, f"{page} has no code"
    for block in blocks:
        for piece in re.split(r"(?m)^ *\.\.\.$", block):
            if not any(words(piece) in program for program in programs):
                sys.exit(f"{page} has code that no program has:\n{piece}")
