"""The layout of docs/files.md, as h5py sees it. A change here needs a new CELLS_FILE_VERSION."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import harness
from harness import mpi_mode, run

harness.need("h5py")
import h5py
import numpy as np
from sample import checked_steps, positions_at

VERSION_1 = """
h5md version=[1, 1]
h5md/author name=b'A. Tester'
h5md/creator name=b'cells'
h5md/modules/units version=[1, 0]
observables/seed/value int64 ({frames},)
observables/thermostat/value float64 ({frames}, 3) unit='K'
parameters/cells {own}version=1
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

    def test_version_1_is_unchanged(self) -> None:
        self.write()
        with h5py.File("checkpoint.h5", "r") as file:
            expected = VERSION_1.format(frames=1, own="")
            self.assertEqual(self.outline(file), set(expected.strip().splitlines()))
            self.assertEqual(file["particles/trajectory/id/value"].fillvalue, -1)
        with h5py.File("run.h5", "r") as file:
            expected = VERSION_1.format(frames=14, own="folder=b'run.h5.frames' series=0 ")
            expected += "parameters/cells/segments int64 (12, 6)"
            self.assertEqual(self.outline(file), set(expected.strip().splitlines()))
            last = file["parameters/cells/segments"][-2:].tolist()
            self.assertEqual(last, [[11, 2, 2, 31, 0, 0], [13, 1, 2, 33, 0, 0]])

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
            file["parameters/cells"].attrs["version"] = 2
        self.assert_refused(run("tests/io/write_run", mpi_mode(), 2, 0), "layout version 2")
        self.assert_refused(run("tests/io/dump_frame", mpi_mode(), "run.h5", 0), "layout version 2")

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
