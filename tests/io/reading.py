"""The tests of other programs' HDF5 files share these helpers."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import harness
import numpy as np
from harness import arguments, mpi_mode, run

X = np.random.default_rng(1).random((4, 10, 3))
Damage = tuple[Callable[[h5py.File], object], str]


class Reading(harness.Case):
    def read(self, path: str, frame: int, *names: str) -> dict[str, Any]:
        self.results("tests/io/dump_frame", mpi_mode(), path, frame, *names)
        shares = [json.loads(Path(f"dump-{r}.json").read_text()) for r in range(arguments.ranks)]
        fields = {n: np.concatenate([s[n] for s in shares]) for n in names if n[0] != "+"}
        return dict(shares[0]) | fields | {"time": float(shares[0]["time"])}

    def refused(self, path: str, words: str, *names: str) -> None:
        done = run("tests/io/dump_frame", mpi_mode(), path, 0, *(names or ["position"]))
        self.assert_refused(done, words)


def replace(file: h5py.File, name: str, data: object = None, **shape: object) -> None:
    del file[name]
    file.create_dataset(name, data=data, **shape)
