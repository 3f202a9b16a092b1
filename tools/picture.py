#!/usr/bin/env python3
"""Draws a snapshot that cells wrote: the particles coloured by rank, and the cuts between ranks."""

import argparse
import itertools
import os
import sys
from pathlib import Path

try:
    import h5py
    import numpy as np
    from matplotlib import colormaps
    from matplotlib.figure import Figure
except ImportError as error:
    # Debian installs its packages for its own Python alone.
    if sys.executable != "/usr/bin/python3" and Path("/usr/bin/python3").exists():
        os.execv("/usr/bin/python3", ["/usr/bin/python3", *sys.argv])
    sys.exit(f"picture.py: {error}; install python3-h5py and python3-matplotlib")

MOST_DRAWN = 200_000
INCHES = 6


def load(path: str, frame: int) -> tuple[np.ndarray, np.ndarray, str]:
    """The positions, wrapped into the box; each rank's origin and edges; and a caption."""
    with h5py.File(path, "r") as file:
        if "parameters/cells" not in file:
            raise ValueError("cells did not write it")
        own, group = file["parameters/cells"], file["particles/trajectory"]
        if not -len(own["count"]) <= frame < len(own["count"]):
            raise ValueError(f"it has no frame {frame}; its last is {len(own['count']) - 1}")
        count = own["count"][frame]
        if count < 1:
            raise ValueError("the frame is empty, or the folder that holds it is missing")
        stored = group["position/value"][frame, : count : 1 + count // MOST_DRAWN]
        missing = 3 - stored.shape[1]
        x = np.pad(stored.astype(float), ((0, 0), (0, missing)))
        box = np.vstack(
            [own["origin"][frame], np.pad(group["box/edges/value"][frame], (0, missing))]
        )
        periodic = box[1:][np.flatnonzero(group["box"].attrs["boundary"] == b"periodic")]
        regions = own["regions"][frame] if own["regions"].size else np.empty((0, 4, 3))
        regions = regions[np.isfinite(regions).all(axis=(1, 2))]
        caption = f"{count:,} particles, step {group['position/step'][frame]}"
    x = x[np.isfinite(x).all(axis=1)]
    if len(periodic):
        x -= np.floor((x - box[0]) @ np.linalg.pinv(periodic)) @ periodic
    if len(regions):
        caption += f", {len(regions)} rank{'s' * (len(regions) > 1)}"
    return x, regions if len(regions) else box[None], caption


def owners(x: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The rank whose region holds each point, or else lies nearest."""
    rank, least = np.zeros(len(x), int), np.full(len(x), np.inf)
    for number, region in enumerate(regions):
        inside = np.clip((x - region[0]) @ np.linalg.pinv(region[1:]), 0, 1)
        distance = np.linalg.norm(region[0] + inside @ region[1:] - x, axis=1)
        rank[distance < least] = number
        least = np.minimum(least, distance)
    return rank


def outlines(regions: np.ndarray) -> np.ndarray:
    """The regions' edges as dense dots, which can be sorted by depth among the particles."""
    along = np.linspace(0, 1, max(60, int(1000 / len(regions) ** (1 / 3))))
    edges = [
        np.roll(np.column_stack(np.broadcast_arrays(along, a, b)), axis, axis=1)
        for axis, a, b in itertools.product(range(3), (0, 1), (0, 1))
    ]
    return np.vstack([region[0] + np.vstack(edges) @ region[1:] for region in regions])


def camera(flat: bool) -> np.ndarray:
    """Columns: right, up, and towards the viewer."""
    if flat:
        return np.eye(3)
    towards = np.array([0.5, -0.78, 0.38])
    right = np.cross([0, 0, 1], towards)
    axes = np.column_stack([right, np.cross(towards, right), towards])
    return np.asarray(axes / np.linalg.norm(axes, axis=0))


def draw(x: np.ndarray, regions: np.ndarray, caption: str) -> Figure:
    flat = bool(np.ptp(x[:, 2]) == 0)
    view = camera(flat)
    particles, lines = x @ view, outlines(regions) @ view
    points = np.vstack([particles, lines])
    width = np.ptp(points[:, :2], axis=0).max() or 1
    diameter = min(0.75 / len(x) ** (1 / 2 if flat else 1 / 3), 0.04)  # of the width
    points[len(x) :, 2] += 1.5 * diameter * width  # an edge shows among the particles that touch it

    palette = colormaps["tab10" if len(regions) <= 10 else "tab20"]
    faces = np.vstack([palette(owners(x, regions) % palette.N), [[0, 0, 0, 1]] * len(lines)])
    rims = faces * [0.65, 0.65, 0.65, 1]
    sizes = np.repeat([(diameter * INCHES * 72 * 0.85) ** 2, 2.5], [len(x), len(lines)])
    order = np.argsort(points[:, 2], kind="stable")

    figure = Figure(figsize=(INCHES, INCHES))
    axes = figure.add_axes((0, 0, 1, 0.95))
    right, up, _ = points[order].T
    axes.scatter(right, up, s=sizes[order], c=faces[order], ec=rims[order], lw=0.3)
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.set_title(caption, fontsize=11)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot")
    parser.add_argument("picture", nargs="?", help="default: the snapshot's name, with .png added")
    parser.add_argument("--frame", type=int, default=-1, help="from 0; default: the last")
    options = parser.parse_args()
    picture = options.picture or options.snapshot + ".png"
    try:
        draw(*load(options.snapshot, options.frame)).savefig(picture, dpi=110)
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"picture.py: cannot draw {options.snapshot}: {error}")
    print(picture)


if __name__ == "__main__":
    main()
