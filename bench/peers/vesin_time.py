"""Time vesin on a LAMMPS data file: vesin_time.py FILE CUTOFF half|full QUANTITIES."""

import importlib.util
import os
import statistics
import sys
import timeit

NOT_INSTALLED = 127


def main(path: str, cutoff: str, kind: str, quantities: str) -> None:
    """Print the median seconds of a build that returns these quantities, on one thread."""
    if not importlib.util.find_spec("vesin"):
        sys.exit(NOT_INSTALLED)
    os.environ["OMP_NUM_THREADS"] = "1"
    import numpy as np
    import vesin

    faces = np.loadtxt(path, skiprows=3, max_rows=3, usecols=(0, 1))
    points = np.loadtxt(path, skiprows=9, usecols=(2, 3, 4))
    # In cell order, as cells has them and as LAMMPS puts them.
    points = points[np.lexsort((points // float(cutoff)).T)]
    box = np.diag(faces[:, 1] - faces[:, 0])
    calculator = vesin.NeighborList(cutoff=float(cutoff), full_list=kind == "full")
    times = timeit.repeat(
        lambda: calculator.compute(points, box, periodic=True, quantities=quantities, copy=False),
        number=1,
        repeat=5,
    )
    print(f"Neigh | {statistics.median(times)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
