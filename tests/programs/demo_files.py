"""These tests open the files of cells_demo with h5py, MDAnalysis and the picture tool."""

import itertools
import subprocess
import sys
from pathlib import Path

import harness
from harness import arguments, backend_options

harness.need("h5py", "matplotlib" if arguments.tests == ["Picture"] else "MDAnalysis")
import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

BOX = np.array([[9.0, 0, 0], [1.5, 9, 0], [0, 3, 9]])


class Demo(harness.Case):
    def setUp(self) -> None:
        """The crystal has a tilted box and shuffled atoms, and drifts across the cuts."""
        super().setUp()
        rng = np.random.default_rng(3)
        self.x = rng.permutation(list(itertools.product(range(8), repeat=3))) @ BOX / 8
        velocities = rng.normal(size=self.x.shape) / 2 + [5, 4, 3]
        lattice = " ".join(map(str, BOX.ravel()))
        header = f'{len(self.x)}\nLattice="{lattice}" Properties=pos:R:3:velo:R:3'
        np.savetxt("in.xyz", np.hstack([self.x, velocities]), header=header, comments="")

    def demo(self, *words: object, ranks: int = 0) -> dict[str, str]:
        return self.results("cells_demo", *words, *backend_options(), ranks=ranks)


class Trajectory(Demo):
    def test_each_row_follows_its_own_atom_through_migration_and_a_restart(self) -> None:
        import MDAnalysis

        common = ["--reproducible", "--every", 5, "--snapshot"]
        self.demo("in.xyz", "--steps", 100, *common, "run.h5")
        resumed = self.demo("--restart", "run.h5", "--steps", 100, *common, "./run.h5", ranks=3)
        straight = self.demo("in.xyz", "--steps", 200, *common, "straight.h5", ranks=1)
        self.assertEqual(resumed["state_hash"], straight["state_hash"])

        with h5py.File("run.h5", "r") as file, h5py.File("straight.h5", "r") as other:
            group = file["particles/trajectory"]
            x, v = group["position/value"][()], group["velocity/value"][()]
            assert_array_equal(x, other["particles/trajectory/position/value"])
            assert_array_equal(group["position/step"], range(0, 201, 5))
            assert_array_equal(group["box/edges/value"], [BOX] * 41)
            assert_array_equal(group["id/value"], [range(512)] * 41)

        # Each row starts where its atom did, and moves as its velocity says, up to box vectors.
        moved = np.diff(x, axis=0, prepend=[self.x])
        moved[1:] -= 5 * 0.005 * (v[1:] + v[:-1]) / 2
        assert_allclose(moved - np.round(moved @ np.linalg.inv(BOX)) @ BOX, 0, atol=0.02)

        universe = MDAnalysis.Universe.empty(len(self.x))
        universe.load_new("run.h5", format="H5MD", convert_units=False)
        self.assertEqual(len(universe.trajectory), 41)
        for frame, positions in zip(universe.trajectory, x, strict=True):
            assert_array_equal(frame.positions, positions.astype("f4"))
            assert_allclose(frame.triclinic_dimensions, BOX, atol=1e-5)

    def test_any_two_paths_to_one_file_append(self) -> None:
        self.demo("in.xyz", "--steps", 1, "--every", 1, "--snapshot", "run.h5", ranks=1)
        Path("soft.h5").symlink_to("run.h5")
        self.demo("--restart", "soft.h5", "--steps", 1, "--snapshot", "run.h5", ranks=1)
        Path("hard.h5").hardlink_to("run.h5")
        self.demo("--restart", "run.h5", "--steps", 1, "--snapshot", "hard.h5", ranks=1)
        with h5py.File("hard.h5", "r") as file:
            assert_array_equal(file["particles/trajectory/position/step"], range(4))


class Picture(Demo):
    def test_each_rank_has_its_colour_and_the_cuts_are_drawn(self) -> None:
        from matplotlib import colormaps, image

        self.demo("in.xyz", "--steps", 5, "--snapshot", "one.h5")
        subprocess.run([sys.executable, harness.SOURCE / "tools/picture.py", "one.h5"], check=True)
        pixels = image.imread(Path("one.h5.png"))[50:]  # below the caption
        colours = [*colormaps["tab10"](range(arguments.ranks + 1)), (0, 0, 0, 1)]
        shown = [
            np.isclose(pixels, colour, atol=0.01).all(axis=2).sum() > 500 for colour in colours
        ]
        self.assertEqual(shown, [True] * arguments.ranks + [False, True])


harness.need_backend()
harness.main()
