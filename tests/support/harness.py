"""The Python tests share these arguments, a scratch folder, and ways to run programs."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import NoReturn

SOURCE = Path(__file__).resolve().parents[2]

parser = argparse.ArgumentParser()
parser.add_argument("--build", type=lambda path: Path(path).resolve(), required=True)
parser.add_argument("--mpiexec", default="mpiexec")
parser.add_argument("--emulator", type=str.split, default=[], help="for a cross build")
parser.add_argument("--ranks", type=int, default=1)
parser.add_argument("--backend", default="cpu", help="cpu, an instruction set, or cuda")
parser.add_argument("--data", type=lambda path: Path(path).resolve(), help="has expected.tsv")
parser.add_argument("--thorough", action="store_true")
parser.add_argument("tests", nargs="*", help="classes or methods; default: all")
arguments = parser.parse_args()


def skip(reason: str) -> NoReturn:
    print(f"skipped: {reason}")
    sys.exit(77)


def need(*modules: str) -> None:
    """Skips the whole script unless these can be imported."""
    for module in modules:
        if not importlib.util.find_spec(module):
            skip(f"{sys.executable} has no module {module}")


def run(program: str, *words: object, ranks: int = 0) -> "subprocess.CompletedProcess[str]":
    """Runs a program of the build folder, by default on the test's ranks."""
    ranks = ranks or arguments.ranks
    launcher = [arguments.mpiexec, "-n", str(ranks)] if ranks > 1 else arguments.emulator
    command = [*launcher, str(arguments.build / program), *map(str, words)]
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=120, check=False
    )


def mpi_mode() -> str:
    """Returns the first argument of the test programs of tests/io."""
    return "ranks" if arguments.ranks > 1 else "alone"


def backend_options() -> list[str]:
    if arguments.backend in ("cpu", "cuda"):
        return ["--backend", arguments.backend]
    return ["--backend", "cpu", "--isa", arguments.backend]


class Case(unittest.TestCase):
    """Each test of this class runs in an empty folder."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def results(self, program: str, *words: object, ranks: int = 0) -> dict[str, str]:
        """Returns the `key value` lines of a program that must succeed."""
        done = run(program, *words, ranks=ranks)
        self.assertEqual(done.returncode, 0, done.stderr)
        return dict(line.split(" ", 1) for line in done.stdout.splitlines())

    def assert_refused(self, done: "subprocess.CompletedProcess[str]", *words: str) -> None:
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertNotIn("HDF5-DIAG", done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)


def need_backend() -> None:
    """Skips the whole script if this machine lacks the back end."""
    with tempfile.NamedTemporaryFile("w", suffix=".xyz") as file:
        print("1\n\nH 0 0 0", file=file, flush=True)
        done = run("cells_pairs", file.name, "--cutoff", 1, *backend_options(), ranks=1)
    if any(words in done.stderr for words in ("no CUDA device", "without CUDA", "processor lacks")):
        skip(done.stderr.strip())


def main() -> None:
    """Runs the tests. A script that was given --data is skipped if that folder is missing."""
    if arguments.data and not arguments.data.is_dir():
        skip(f"there is no folder {arguments.data}; see CELLS_TEST_DATA")
    unittest.main(argv=[sys.argv[0], *arguments.tests])
