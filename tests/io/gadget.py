"""These tests read the snapshots of Gadget, AREPO and SWIFT, whole and damaged."""

import resource
from collections.abc import Callable
from pathlib import Path

import harness

harness.need("h5py")
import h5py
import numpy as np
from numpy.testing import assert_array_equal
from reading import Damage, Reading, X, replace


def gadget(path: str = "in.hdf5", rows: slice = slice(10), pieces: int = 1) -> h5py.File:
    file = h5py.File(path, "w")
    file.create_group("Header").attrs.update(
        BoxSize=2.0,
        Time=[0.5],
        MassTable=[0.25, 1],
        NumFilesPerSnapshot=pieces,
        NumPart_ThisFile=[len(X[0, rows]), 0],
        NumPart_Total=[10, 0],
        NumPart_Total_HighWord=[0, 0],
    )
    if len(X[0, rows]):
        file["PartType0/Coordinates"] = X[0, rows]
        file["PartType0/SmoothingLengths"] = X[1, rows, 0]
    return file


class Gadget(Reading):
    def test_any_piece_stands_for_a_split_snapshot(self) -> None:
        for k, rows in enumerate([slice(0), slice(1), slice(1, 8), slice(0), slice(8, 10)]):
            gadget(f"snap_007.{k}.hdf5", rows, 5).close()
        for k in (0, 2):
            found = self.read(f"snap_007.{k}.hdf5", 0, "position", "smoothing_length", "mass")
            assert_array_equal(found["position"], X[0].ravel())
            assert_array_equal(found["smoothing_length"], X[1, :, 0])
            assert_array_equal(found["mass"], [0.25] * 10)
            self.assertEqual(found["time"], 0.5)
        Path("snap_007.4.hdf5").rename("renamed.hdf5")
        self.refused("snap_007.0.hdf5", "snap_007.4.hdf5: HDF5 failed: No such file")
        self.refused("renamed.hdf5", "must be named NAME.0.hdf5")

    def test_each_codes_switches_shape_the_box(self) -> None:
        arepo = {"Config/DOUBLEPRECISION": 1.0, "Parameters/PeriodicBoundariesOn": 1}
        gadget4 = {"Config/PERIODIC": ""}
        swift = "Parameters/InitialConditions:periodic"
        cases: list[tuple[dict[str, object], str, list[float]]] = [
            ({"Header/GIZMO_version": 2022}, "TTT?", [2, 2, 2]),
            ({"Header/BoxSize": 0}, "FFF", [0, 0, 0]),
            ({"RuntimePars/PeriodicBoundariesOn": [1]}, "TTT", [2, 2, 2]),
            ({"RuntimePars/PeriodicBoundariesOn": 0}, "FFF", [2, 2, 2]),
            ({swift: np.bytes_("0")}, "FFF", [2, 2, 2]),
            ({swift: "1", "Header/BoxSize": [1, 2, 3], "Header/Dimension": [2]}, "TTF", [1, 2, 3]),
            ({"Config/SELFGRAVITY": ""}, "FFF", [2, 2, 2]),
            (gadget4 | {"Config/LONG_X_BITS": 1.0, "Config/LONG_Z_BITS": 3}, "TTT", [1, 2, 0.25]),
            (gadget4 | {"Config/GRAVITY_TALLBOX": 0.0}, "FTT", [2, 2, 2]),
            (gadget4 | {"Config/TWODIMS": ""}, "TFT", [2, 2, 2]),
            (arepo | {"Config/LONG_X": 2.5, "Config/LONG_Y": 0.5}, "TTT", [5, 1, 2]),
            (arepo | {"Config/REFLECTIVE_Y": 2.0}, "TFT", [2, 2, 2]),
            (arepo | {"Config/TWODIMS": "", "Config/REFLECTIVE_X": ""}, "FTF", [2, 2, 2]),
            (arepo | {"Config/ONEDIMS": ""}, "TFF", [2, 2, 2]),
            (arepo | {"Config/ONEDIMS": "", "Config/ONEDIMS_SPHERICAL": ""}, "FFF", [2, 2, 2]),
            (arepo | {"Parameters/PeriodicBoundariesOn": 0}, "TTT", [2, 2, 2]),
        ]
        for switches, periodic, sides in cases:
            with self.subTest(switches):
                with gadget() as file:
                    file["PartType0/Coordinates"][:, 1] = 0.5
                    for path, value in switches.items():
                        group, key = path.split("/")
                        file.require_group(group).attrs[key] = value
                found = self.read("in.hdf5", 0)
                flags = "".join("FT"[flag] for flag in found["periodic"]) + "?" * found["assumed"]
                self.assertEqual((flags, found["box"][::4]), (periodic, sides))

    def test_particle_types_are_groups(self) -> None:
        for k, (gas, dark) in enumerate([(slice(4), slice(0)), (slice(4, 10), slice(3))]):
            with gadget(f"snap.{k}.hdf5", gas, 2) as file:
                counts = [len(X[0, gas]), len(X[2, dark]), 0]
                file["Header"].attrs.update(NumPart_ThisFile=counts, NumPart_Total=[10, 3, 0])
                file.create_group("Config").attrs.update(HAVE_HDF5="", GRAVITY_NOT_PERIODIC="")
                if k:
                    file["PartType1/Coordinates"] = X[2, dark]
        found = self.read("snap.0.hdf5", 0, "+PartType1", "+PartType0", "position", "mass")
        self.assertEqual(found["groups"], ["PartType0", "PartType1"])
        assert_array_equal(found["position"], np.vstack([X[2, :3], X[0]]).ravel())
        assert_array_equal(found["mass"], [1] * 3 + [0.25] * 10)
        self.assertEqual(self.read("snap.0.hdf5", 0, "+PartType1")["periodic"], [0, 0, 0])
        self.refused("snap.0.hdf5", "are: PartType0, PartType1", "+PartType2")
        with h5py.File("snap.1.hdf5", "r+") as file:
            file["Header"].attrs["Time"] = 0.75
        self.refused("snap.0.hdf5", "snap.1.hdf5 belongs to another snapshot")

    def write_virtual(self, pieces: int, mapped: int) -> np.ndarray:
        """Writes run/all.hdf5, whose pieces hold one particle each."""
        Path("run").mkdir(exist_ok=True)
        x = np.arange(3.0 * pieces).reshape(-1, 3)
        layout = h5py.VirtualLayout(x.shape, "f8")
        for k in range(mapped):
            with h5py.File(f"run/all.{k}.hdf5", "w") as file:
                file["x"] = x[k : k + 1]
            layout[k : k + 1] = h5py.VirtualSource(f"all.{k}.hdf5", "x", (1, 3))
        with h5py.File("run/all.hdf5", "w") as file:
            file.create_group("Header").attrs["BoxSize"] = 1
            file.create_virtual_dataset("PartType0/Coordinates", layout)
        return x

    def test_a_virtual_file_needs_all_its_pieces(self) -> None:
        x = self.write_virtual(4, 4)
        assert_array_equal(self.read("run/all.hdf5", 0, "position")["position"], x.ravel())
        Path("run/all.2.hdf5").rename("all.2.hdf5")
        self.refused("run/all.hdf5", "run/all.2.hdf5")
        h5py.File("run/all.2.hdf5", "w").close()
        self.refused("run/all.hdf5", "run/all.2.hdf5, x")
        self.write_virtual(4, 3)
        self.refused("run/all.hdf5", "no source for 3 of its values")

    def test_running_out_of_descriptors_gives_no_zeros(self) -> None:
        if harness.arguments.ranks > 1:
            self.skipTest("MPI needs descriptors of its own")
        self.write_virtual(40, 40)
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, limits[1]))
        self.refused("run/all.hdf5", "Too many open files")

    def test_damage_is_named(self) -> None:
        def header(key: str, value: object) -> Callable[[h5py.File], object]:
            return lambda f: f["Header"].attrs.create(key, value)

        cases: list[Damage] = [
            (
                lambda f: f.pop("PartType0"),
                "in.hdf5: the dataset /PartType0/Coordinates is missing",
            ),
            (lambda f: f.pop("Header"), "/Header is missing"),
            (lambda f: replace(f, "PartType0/Coordinates", X[0].T), "found the shape (3, 10)"),
            (lambda f: replace(f, "PartType0/SmoothingLengths", X[1, 1:, 0]), "as many rows"),
            (header("NumPart_ThisFile", [10**12]), "NumPart_ThisFile claims 1000000000000"),
            (header("NumPart_Total", [10**12]), "NumPart_Total claims 1000000000000"),
            (header("NumPart_Total_HighWord", [1]), "NumPart_Total claims 4294967306"),
            (header("BoxSize", [1, 2]), "BoxSize: expected one number or three"),
            (header("BoxSize", "large"), "BoxSize: expected numbers"),
        ]
        for damage, words in cases:
            with self.subTest(words):
                with gadget() as file:
                    damage(file)
                self.refused("in.hdf5", words, "smoothing_length")


harness.main()
