"""The frames that write_run writes, by the formulas of sample.c."""

import h5py
import numpy as np
from numpy.testing import assert_array_equal


def total_at(step: int) -> int:
    return 20 if step < 10 else 10 + step


def positions_at(step: int) -> np.ndarray:
    return np.arange(3 * total_at(step)).reshape(-1, 3) / 7 + step


def checked_steps(path: str) -> list[int]:
    """The steps of a file's frames, each of which must hold all the right values."""
    with h5py.File(path, "r") as file:
        group = file["particles/trajectory"]
        steps = [int(step) for step in group["position/step"]]
        names = ("id", "position", "velocity", "tag", "100% bits")
        values = {name: group[name]["value"][()] for name in names}
        for frame, step in enumerate(steps):
            total = total_at(step)
            number = np.arange(total)
            bits = (number + step).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
            expected = {
                "id": 7 + number * 3000000001,
                "position": positions_at(step),
                "velocity": number[:, None] - step * np.arange(3),
                "tag": (number[:, None] + step + 50 * np.arange(5)) % 256,
                "100% bits": bits,
            }
            for name in names:
                assert_array_equal(values[name][frame, :total], expected[name])
            assert_array_equal(values["id"][frame, total:], -1)
            assert np.isnan(values["position"][frame, total:]).all()
        edges = [[[10 + step, 0, 0], [1, 11, 0], [2, 3, 12]] for step in steps]
        assert_array_equal(group["box/edges/value"], edges)
        assert_array_equal(file["parameters/cells/count"], [total_at(step) for step in steps])
        assert_array_equal(file["observables/seed/value"], np.negative(steps))
        return steps
