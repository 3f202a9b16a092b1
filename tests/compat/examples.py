"""These tests run the examples of release 0.1.0 with today's library, and check their answers."""

import itertools
import math
from pathlib import Path

import harness
from harness import arguments, backend_options, run


class ReleasedExamples(harness.Case):
    folder: str

    def need_mpi(self) -> None:
        if arguments.ranks == 1:
            self.skipTest("this example needs MPI")

    def assert_prints(self, program: str, expected: str, ranks: int) -> None:
        done = run(f"{self.folder}/{program}", ranks=ranks)
        self.assertEqual((done.returncode, done.stdout.strip()), (0, expected), done.stderr)

    def released_results(self, program: str, *words: object) -> dict[str, str]:
        return self.results(f"{self.folder}/{program}", *words, "--threads", 1, *backend_options())

    def test_lists(self) -> None:
        self.assert_prints("list_c", "0 1\n0 2\n1 0\n2 0", ranks=1)
        self.assert_prints("2_list", "energy 13.796854", ranks=1)

    def test_halos(self) -> None:
        self.need_mpi()
        self.assert_prints("halo", "each ion has -6 times its charge around it", ranks=3)
        self.assert_prints("3_ranks", "energy 13.796854", ranks=3)

    def test_pairs(self) -> None:
        """A site of a simple cubic lattice has 6 neighbours at 1, and 12 at the root of 2."""
        sites = [f"Ar {x} {y} {z}" for x, y, z in itertools.product(range(6), repeat=3)]
        Path("in.xyz").write_text("\n".join(["216", 'Lattice="6 0 0 0 6 0 0 0 6"', *sites]))
        for kind, precision in (("half", "f64"), ("none", "f32")):
            options = ("--cutoff", 1.5, "--list", kind, "--precision", precision)
            found = self.released_results("cells_pairs", "in.xyz", *options)
            self.assertEqual((found["pairs"], found["max_neighbours"]), (str(216 * 9), "18"))
            self.assertAlmostEqual(float(found["mean_distance"]), (6 + 12 * math.sqrt(2)) / 18)

    def test_demo(self) -> None:
        """The run starts from an fcc crystal, which has four shells within the cutoff."""
        self.need_mpi()
        side_squared = (4 / 0.8442) ** (2 / 3)
        shells = [(n, (side_squared * k / 2) ** -3) for k, n in enumerate((12, 6, 24, 12), 1)]
        energy = sum(2 * n * s * (s - 1) for n, s in shells)
        start = self.released_results("cells_demo", "--steps", 0)
        self.assertAlmostEqual(float(start["potential_energy"]), energy)
        end = self.released_results("cells_demo", "--steps", 12)
        self.assertAlmostEqual(float(end["total_energy"]), float(start["total_energy"]), delta=0.03)

    def test_sph(self) -> None:
        """The program compares its shock tube with the exact solution."""
        self.need_mpi()
        found = self.released_results("cells_sph", "--resolution", 20)
        self.assertLess(float(found["density_error"]), 0.03)
        self.assertLess(abs(float(found["energy_change"])), 3e-4)


class Source(ReleasedExamples):
    """These programs were compiled against today's headers."""

    folder = "tests/compat/source"

    def released_results(self, program: str, *words: object) -> dict[str, str]:
        """Today's program must take the same options, and print at least the same keys."""
        released = super().released_results(program, *words)
        today = self.results(program, *words, "--threads", 1, *backend_options())
        self.assertLessEqual(released.keys(), today.keys())
        return released


class Binary(ReleasedExamples):
    """These programs were compiled against the release's headers."""

    folder = "tests/compat/binary"


harness.need_backend()
harness.main()
