"""These tests open our files with h5py, and compare them with docs/files.md.

A change of the layout needs a new CELLS_FILE_VERSION.
"""

import os
import shutil
import tarfile
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import harness
from harness import mpi_mode, run

harness.need("h5py")
import h5py
import numpy as np
from sample import checked_steps, positions_at

LAYOUT = """
h5md version=[1, 1]
h5md/author name=b'A. Tester'
h5md/creator name=b'cells'
h5md/modules/units system=b'SI' version=[1, 0]
observables/seed/value int64 ({frames},)
observables/thermostat/value float64 ({frames}, 3) unit='K'
parameters/cells {own}
parameters/cells/count int64 ({frames},)
parameters/cells/origin float64 ({frames}, 3) unit='nm'
parameters/cells/regions float64 ({frames}, 0, 4, 3) unit='nm'
particles/trajectory/100% bits/value uint64 ({frames}, 23)
particles/trajectory/box boundary=[b'periodic', b'none', b'periodic'] dimension=3
particles/trajectory/box/edges/value float64 ({frames}, 3, 3) unit='nm'
particles/trajectory/id/value int64 ({frames}, 23)
particles/trajectory/position/step int64 ({frames},)
particles/trajectory/position/time float64 ({frames},) unit='ps'
particles/trajectory/position/value float64 ({frames}, 23, 3) unit='nm'
particles/trajectory/tag/value uint8 ({frames}, 23, 5)
particles/trajectory/velocity/value float32 ({frames}, 23, 3) unit='nm ps-1'
"""


class Layout(harness.Case):
    def write(self, frames: int = 14, compression: int = 0) -> None:
        self.results("tests/io/write_run", mpi_mode(), frames, compression)

    def outline(self, group: h5py.Group) -> set[str]:
        lines = set()
        for name, item in group.items():
            if name in ("step", "time") and not group.name.endswith("/position"):
                self.assertEqual(item, group.file["particles/trajectory/position"][name])
                continue
            words = [
                f"{key}={np.asarray(value).tolist()!r}"
                for key, value in sorted(item.attrs.items())
                if (name, key) != ("creator", "version")
            ]
            if isinstance(item, h5py.Group):
                self.assertTrue("value" not in item or set(item) == {"step", "time", "value"})
                lines |= self.outline(item)
            else:
                words.insert(0, f"{item.dtype} {item.shape}")
            if words:
                lines.add(" ".join([item.name[1:], *words]))
        return lines

    def test_the_layout_is_as_specified(self) -> None:
        self.write()
        with h5py.File("checkpoint.h5", "r") as file:
            expected = LAYOUT.format(frames=1, own="version=1")
            self.assertEqual(self.outline(file), set(expected.strip().splitlines()))
            self.assertEqual(file["particles/trajectory/id/value"].fillvalue, -1)
        with h5py.File("run.h5", "r") as file:
            series = file["parameters/cells"].attrs["series"]
            own = f"folder=b'run.h5.frames' series={series} version=2"
            expected = LAYOUT.format(frames=14, own=own)
            expected += "parameters/cells/segments int64 (6, 9)"
            self.assertEqual(self.outline(file), set(expected.strip().splitlines()))
            *shape, first_token, last_token = file["parameters/cells/segments"][-1].tolist()
        self.assertEqual(shape, [11, 3, 6, 31, 0, 0, 23])
        with h5py.File(f"run.h5.frames/{series}-00000011-{first_token:016x}.h5", "r") as file:
            tokens = file["parameters/cells/token"][()].tolist()
        self.assertEqual([tokens[0], *tokens[2:]], [first_token, last_token, -1, -1, -1])

    def test_hdf5_cannot_take_another_runs_segments(self) -> None:
        self.write(3)
        for name in ("run.h5", "run.h5.frames"):
            Path(name).rename(name.replace("run", "old"))
        self.write(3)
        with h5py.File("old.h5", "r") as file:
            self.assertEqual(list(file["parameters/cells/count"]), [-1] * 3)

    def test_a_pair_of_version_1_can_be_renamed(self) -> None:
        """The two trajectories' segments have the same names, and those of run.h5 get spoilt."""
        with tarfile.open(harness.SOURCE / "tests/compat/format1.tar.xz") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                data = archive.extractfile(member).read()
                for name in (member.name, member.name.replace("run", "old")):
                    Path(name).parent.mkdir(exist_ok=True)
                    Path(name).write_bytes(data)
        for segment in Path("run.h5.frames").iterdir():
            with h5py.File(segment, "r+") as file:
                file["particles/trajectory/position/step"][...] = 99
        self.results("tests/io/dump_frame", mpi_mode(), "old.h5", 10, "position")
        self.assertIn('"step": 10,', Path("dump-0.json").read_text())

        shutil.rmtree("run.h5.frames")
        Path("old.h5").rename("run.h5")
        Path("old.h5.frames").rename("run.h5.frames")
        self.write(15)
        self.assertEqual(checked_steps("run.h5"), list(range(15)))

    def test_a_merged_file_has_the_same_layout_and_values(self) -> None:
        if not (harness.arguments.build / "cells_merge").exists():
            self.skipTest("the programs were not built")
        self.write(compression=3)
        self.results("cells_merge", "run.h5", "--output", "whole.h5", "--backend", "cpu")
        shutil.rmtree("run.h5.frames")
        self.assertEqual(checked_steps("whole.h5"), list(range(14)))
        with h5py.File("whole.h5", "r") as file:
            expected = LAYOUT.format(frames=14, own="version=1")
            self.assertEqual(self.outline(file), set(expected.strip().splitlines()))
            self.assertEqual(file["particles/trajectory/position/value"].compression_opts, 3)

    def test_a_file_system_without_reservations_or_links_gets_fresh_names(self) -> None:
        with mock.patch.dict(os.environ, NO_FALLOCATE="1", NO_HARD_LINKS="1", PRINT_RENAMES="1"):
            done = run("tests/io/write_run", mpi_mode(), 9, 0)
        names = [line for line in done.stderr.splitlines() if line.startswith("renamed")]
        self.assertGreater(len(names), 9)
        self.assertEqual(len(set(names)), len(names))
        self.assertEqual(checked_steps("run.h5"), list(range(9)))

    def test_a_trajectory_can_be_moved_with_its_folder(self) -> None:
        self.write(compression=6)
        with h5py.File("checkpoint.h5", "r") as file:
            self.assertEqual(file["particles/trajectory/position/value"].compression_opts, 6)
        Path("elsewhere").mkdir()
        for name in ("run.h5", "run.h5.frames"):
            shutil.move(name, "elsewhere")
        self.assertEqual(checked_steps("elsewhere/run.h5"), list(range(14)))

    def test_a_reader_does_not_stop_the_run(self) -> None:
        self.write(9)
        with h5py.File("run.h5", "r") as file:
            positions = file["particles/trajectory/position/value"]
            before = positions[()]
            self.write(10)
            np.testing.assert_array_equal(positions, before)
        self.assertEqual(checked_steps("run.h5"), list(range(10)))

    def test_the_same_run_gives_the_same_bytes(self) -> None:
        self.write(2)
        first = Path("checkpoint.h5").read_bytes()
        self.write(2)
        self.assertEqual(Path("checkpoint.h5").read_bytes(), first)

    def test_a_later_version_is_refused(self) -> None:
        self.write(1)
        with h5py.File("run.h5", "r+") as file:
            file["parameters/cells"].attrs["version"] = 3
        self.assert_refused(run("tests/io/write_run", mpi_mode(), 2, 0), "layout version 3")
        self.assert_refused(run("tests/io/dump_frame", mpi_mode(), "run.h5", 0), "layout version 3")

    def test_the_xdmf_file_points_at_each_frames_positions(self) -> None:
        self.write()
        grids = ElementTree.parse("run.h5.xdmf").findall("Domain/Grid/Grid")
        self.assertEqual(len(grids), 14)
        for step, grid in enumerate(grids):
            self.assertEqual([float(t.attrib["Value"]) for t in grid.iter("Time")], [step / 4])
            slab, source = (item.text or "" for item in grid.findall("Geometry/DataItem/DataItem"))
            start, _, count = np.array(slab.split(), int).reshape(3, 3)
            path, dataset = source.split(":")
            with h5py.File(path, "r") as file:
                found = file[dataset][tuple(map(slice, start, start + count))]
            np.testing.assert_array_equal(found[0], positions_at(step))


harness.main()
