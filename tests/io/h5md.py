"""These tests read H5MD as other programs write it, and as it gets damaged."""

from pathlib import Path

import harness
from harness import mpi_mode, run

harness.need("h5py")
import h5py
import numpy as np
from numpy.testing import assert_array_equal
from reading import Damage, Reading, X, replace


def element(parent: h5py.Group, name: str, value: object, step: object, **options: object) -> None:
    parent.create_dataset(f"{name}/value", data=value, **options)
    parent[f"{name}/step"] = step


def h5md() -> h5py.File:
    file = h5py.File("in.h5", "w", userblock_size=512)
    file.create_group("h5md").attrs["version"] = [1, 1]
    file.create_group("particles/a group without positions")
    group = file.create_group("particles/fluid")
    element(group, "position", X, [0, 10, 20, 30])
    group["box/edges"] = [1.0, 2.0, 3.0]
    group["box"].attrs["boundary"] = ["periodic", "none", "periodic"]
    return file


class H5md(Reading):
    def test_a_fixed_box_and_elements_at_other_rates(self) -> None:
        with h5md() as file:
            group = file["particles/fluid"]
            group["position/time"] = [0, 1, 2, 3]
            element(group, "velocity", -X[::2].astype(">f8"), [0, 20], compression="gzip")
            group["mass"] = np.arange(10, dtype="i2")
        found = self.read("in.h5", 2, "position", "velocity", "mass")
        self.assertEqual([found[key] for key in ("frames", "step", "time")], [4, 20, 2])
        self.assertEqual(found["periodic"], [1, 0, 1])
        assert_array_equal(found["box"], np.diag([1, 2, 3]).ravel())
        assert_array_equal(found["position"], X[2].ravel())
        assert_array_equal(found["velocity"], -X[2].ravel())
        assert_array_equal(found["mass"], range(10))
        done = run("tests/io/dump_frame", mpi_mode(), "in.h5", 1, "velocity")
        self.assert_refused(done, 'frame 1 has no field "velocity"')

    def test_a_changing_box_in_2d_at_a_fixed_interval(self) -> None:
        with h5py.File("in.h5", "w") as file:
            group = file.create_group("particles/all")
            element(group, "position", X[..., :2].astype("f4"), 5)
            group["position/step"].attrs["offset"] = 100
            element(group, "box/edges", X[:, :2, :2], [100, 105, 110, 115])
            group["box"].attrs["boundary"] = np.array([b"Periodic  ", b"periodic"])
        found = self.read("in.h5", -1, "position")
        self.assertEqual((found["step"], found["periodic"]), (115, [1, 1, 0]))
        assert_array_equal(np.reshape(found["box"], (3, 3))[:2, :2], X[3, :2, :2])
        assert_array_equal(found["position"], X[3, :, :2].astype("f4").ravel())

    def test_rows_with_the_fill_value_as_id_are_left_out(self) -> None:
        rows = 150000
        ids = np.where(np.random.default_rng(2).random(rows) < 0.9, -7, np.arange(rows))
        with h5md() as file:
            replace(file, "particles/fluid/position", np.arange(3.0 * rows).reshape(-1, 3))
            file.create_dataset("particles/fluid/id", data=ids, fillvalue=-7)
        found = self.read("in.h5", 0, "position", "id")
        assert_array_equal(found["id"], ids[ids >= 0])
        assert_array_equal(found["position"][::3], 3 * ids[ids >= 0])

    def test_znh5md_pads_with_nan_and_changes_the_periodic_axes(self) -> None:
        x, species = X.copy(), np.ones((4, 10))
        x[0, 6:] = species[0, 6:] = x[2] = species[2] = np.nan
        x[3, 8:] = species[3, 9:] = np.nan  # Particle 8 has blown up.
        with h5md() as file:
            group = file["particles/fluid"]
            del group["position"]
            element(group, "position", x, 1, fillvalue=np.nan)
            element(group, "species", species, 1)
            element(group, "force", x[:1, :6], 1)
            element(group, "box/pbc", [[1.0, 0, 1], [0, 1, 1], [0, 0, 0], [1, 1, 1]], 1)
        found = self.read("in.h5", 0, "position", "force")
        assert_array_equal([found["position"], found["force"]], [X[0, :6].ravel()] * 2)
        found = self.read("in.h5", 1, "id")
        self.assertEqual((len(found["id"]), found["periodic"]), (10, [0, 1, 1]))
        self.assertEqual([len(self.read("in.h5", k, "id")["id"]) for k in (2, 3)], [0, 9])
        with h5py.File("in.h5", "r+") as file:
            del file["particles/fluid/species"]
        self.assertEqual(len(self.read("in.h5", 0, "id")["id"]), 6)
        with h5md() as file:  # Nothing declares NaN to be padding here.
            file["particles/fluid/position/value"][0, 9] = np.nan
        self.assertEqual(len(self.read("in.h5", 0, "id")["id"]), 10)

    def test_espresso_has_one_boundary_and_may_be_sheared(self) -> None:
        with h5md() as file:
            file.create_group("h5md/creator").attrs["name"] = "ESPResSo"
            file["particles/fluid/box"].attrs["boundary"] = np.bytes_("periodic")
            element(file["particles/fluid"], "lees_edwards/offset", [[0.25], [0]], [0, 10])
        found = self.read("in.h5", 1)
        self.assertEqual((found["periodic"], found["assumed"]), ([1, 1, 1], 1))
        self.refused("in.h5", "lees_edwards/offset: the box is sheared by 0.25")

    def test_the_box_is_read_in_the_unit_of_the_positions(self) -> None:
        with h5md() as file:
            file["particles/fluid/position/value"].attrs["unit"] = "Angstrom"
            file["particles/fluid/box/edges"].attrs["unit"] = "nm"
        self.assertEqual(self.read("in.h5", 0)["box"][::4], [10, 20, 30])
        with h5py.File("in.h5", "r+") as file:
            file["particles/fluid/box/edges"].attrs["unit"] = "sigma"
        self.refused("in.h5", "the box is in `sigma`")

    def test_groups_are_joined_in_the_order_given(self) -> None:
        with h5md() as file:
            for name in ("solute", "wall", "other"):
                file.copy("particles/fluid/box", f"particles/{name}/box")
            element(file["particles/solute"], "position", -X[:2, :3].astype("f4"), [0, 20])
            file["particles/wall/position"] = file["particles/other/position"] = X[0, :1]
            file["particles/other/box/edges"][0] = 9
            file["particles/wall/mass"] = [1.0]
        found = self.read("in.h5", 2, "+wall", "+fluid", "+solute", "position", "id")
        self.assertEqual(found["groups"], ["fluid", "other", "solute", "wall"])
        joined = np.vstack([X[0, :1], X[2], -X[1, :3].astype("f4")])
        assert_array_equal(found["position"], joined.ravel())
        assert_array_equal(found["id"], range(14))
        self.refused("in.h5", "fluid and other have different boxes", "+fluid", "+other")
        self.refused("in.h5", 'the group fluid has no field "mass"', "+fluid", "+wall", "mass")
        self.refused("in.h5", "are: fluid, other, solute, wall", "+gas")
        self.refused("in.h5", "chosen twice", "+wall", "+wall")
        done = run("tests/io/dump_frame", mpi_mode(), "in.h5", 1, "+fluid", "+solute")
        self.assert_refused(done, "solute/position: there is no sample of step 10")

    def test_a_faulty_field_matters_only_if_it_is_read(self) -> None:
        with h5md() as file:
            file.create_dataset("particles/fluid/id", data=range(7), fillvalue=-1)
            file["particles/fluid/position/time"] = ["noon"]
        found = self.read("in.h5", 1, "position")
        assert_array_equal(found["position"], X[1].ravel())
        self.assertTrue(np.isnan(found["time"]))
        self.refused("in.h5", "as many rows", "id")

    def test_damage_is_named(self) -> None:
        value, box = "/particles/fluid/position/value", "/particles/fluid/box"
        cases: list[Damage] = [
            (lambda f: f.pop(value), f"in.h5: the dataset {value} is missing"),
            (lambda f: f.pop("particles/fluid/position"), "no group in /particles"),
            (lambda f: replace(f, value, X[0]), f"in.h5, {value}: expected (frames, particles"),
            (lambda f: replace(f, value, X.astype("S8")), "found no numbers"),
            (lambda f: replace(f, value, shape=(1, 10**12, 3), dtype="f4"), "claims 1000000000000"),
            (lambda f: replace(f, value, shape=(1, 10**9, 3), dtype="f4"), "were ever written"),
            (lambda f: f.pop(f"{box}/edges"), f"{box}/edges is missing"),
            (lambda f: replace(f, f"{box}/edges", np.ones(6)), "found the shape (6)"),
            (lambda f: f[box].attrs.pop("boundary"), "`boundary` with 3 words, found 0"),
            (lambda f: f[box].attrs.create("boundary", ["wall"] * 3), "found `wall`"),
            (lambda f: f[box].attrs.create("boundary", [1, 1, 1]), "boundary: expected text"),
            (lambda f: f.pop("h5md") and f.pop("particles"), "ase convert"),
        ]
        for damage, words in cases:
            with self.subTest(words):
                with h5md() as file:
                    damage(file)
                self.refused("in.h5", words)

    def test_a_cut_off_file_is_named(self) -> None:
        h5md().close()
        Path("cut.h5").write_bytes(Path("in.h5").read_bytes()[:-100])
        self.refused("cut.h5", "is the file damaged or cut off?")


harness.main()
