#!/usr/bin/env python3
"""Draws the time per particle against the size, from what `cells_bench sizes` printed."""

import argparse
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

ROW = re.compile(r"^ *\| *(\d+) *\| *([\d.]+) *\| *([\d.]+) *\|\s*$", re.MULTILINE)


def draw(tables: list[Path]) -> Figure:
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.add_subplot()
    for path in tables:
        rows = [[float(word) for word in row] for row in ROW.findall(path.read_text())]
        if not rows:
            raise ValueError(f"{path} holds no table of `cells_bench sizes`")
        counts, whole, ordering = zip(*rows, strict=True)
        (line,) = axes.loglog(counts, whole, "o-", ms=4, label=path.stem)
        axes.loglog(counts, ordering, ":", color=line.get_color(), label="ordering alone")
    axes.set(xlabel="particles", ylabel="ns a particle", title="Rebuilding a full list")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, help="each file's name labels its curve")
    parser.add_argument("--picture", default="sizes.png", help="default: sizes.png")
    options = parser.parse_args()
    try:
        draw(options.tables).savefig(options.picture, dpi=100)
    except (OSError, ValueError) as error:
        sys.exit(f"sizes.py: {error}")


if __name__ == "__main__":
    main()
