"""HDF5 files as other programs write them, and as they get damaged."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
from harness import arguments, mpi_mode, run

harness.need("h5py")
import h5py
import numpy as np
from numpy.testing import assert_array_equal

X = np.random.default_rng(1).random((4, 10, 3))
Damage = tuple[Callable[[h5py.File], object], str]


class Reading(harness.Case):
    def read(self, path: str, frame: int, *names: str) -> dict[str, Any]:
        self.results("tests/io/dump_frame", mpi_mode(), path, frame, *names)
        shares = [json.loads(Path(f"dump-{r}.json").read_text()) for r in range(arguments.ranks)]
        return dict(shares[0]) | {name: np.concatenate([s[name] for s in shares]) for name in names}

    def refused(self, path: str, words: str, name: str = "position") -> None:
        self.assert_refused(run("tests/io/dump_frame", mpi_mode(), path, 0, name), words)


def replace(file: h5py.File, name: str, data: object = None, **shape: object) -> None:
    del file[name]
    file.create_dataset(name, data=data, **shape)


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
        self.refused("cut.h5", "cut.h5: HDF5 failed: truncated file")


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

    def test_the_box_is_periodic_unless_the_file_says_otherwise(self) -> None:
        cases = [
            ("Header", "BoxSize", [1, 2, 3], 1),
            ("Header", "BoxSize", 0, 0),
            ("RuntimePars", "PeriodicBoundariesOn", [1], 1),
            ("RuntimePars", "PeriodicBoundariesOn", 0, 0),
            ("Config", "PERIODIC", "", 1),
            ("Config", "SELFGRAVITY", "", 0),
        ]
        for group, key, value, periodic in cases:
            with gadget() as file:
                file.require_group(group).attrs[key] = value
                size = file["Header"].attrs["BoxSize"]
            found = self.read("in.hdf5", 0)
            self.assertEqual(found["periodic"], [periodic] * 3)
            assert_array_equal(found["box"][::4], size)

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
