#!/usr/bin/env python3
"""Draws the profiles that cells_sph wrote: the last one's flow, and the errors of them all."""

import argparse
import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

QUANTITIES = ("density", "velocity", "pressure")


def draw_flow(axes: Axes, profile: np.ndarray, quantity: str) -> None:
    ordered = np.sort(profile, order="x")
    axes.plot(ordered["x"], ordered[quantity], ".", ms=3, label=f"{len(profile):,} particles")
    axes.plot(ordered["x"], ordered[f"exact_{quantity}"], "k", lw=0.8, label="exact")
    axes.set(xlabel="x", ylabel=quantity)


def draw_errors(axes: Axes, profiles: list[np.ndarray]) -> None:
    counts = [len(profile) for profile in profiles]
    for quantity in QUANTITIES:
        errors = [np.abs(p[quantity] - p[f"exact_{quantity}"]).mean() for p in profiles]
        axes.loglog(counts, errors, "o-", ms=4, label=quantity)
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="particles", ylabel="mean absolute error")
    axes.legend()


def draw(profiles: list[np.ndarray]) -> Figure:
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    panels = [figure.add_subplot(2, 2, place) for place in range(1, 5)]
    for axes, quantity in zip(panels[:-1], QUANTITIES, strict=True):
        draw_flow(axes, profiles[-1], quantity)
    panels[0].legend()
    draw_errors(panels[-1], profiles)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", nargs="+", help="from --profile, in order of resolution")
    parser.add_argument("--picture", default="sod.png", help="default: sod.png")
    options = parser.parse_args()
    try:
        profiles = [np.genfromtxt(path, names=True) for path in options.profiles]
        draw(profiles).savefig(options.picture, dpi=100)
    except (OSError, ValueError, IndexError) as error:
        sys.exit(f"sod.py: cannot draw {' '.join(options.profiles)}: {error}")
    print(options.picture)


if __name__ == "__main__":
    main()
