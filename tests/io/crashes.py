"""A run is killed, or finds the disk full, at each of its calls that change the disk in turn."""

import itertools
import shutil
from pathlib import Path

import harness
from harness import arguments, mpi_mode, run

harness.need("h5py")
from sample import checked_steps


class Faults(harness.Case):
    def write(self, frames: int, compression: int, *fault: object) -> dict[str, int]:
        """Returns the last frame and checkpoint that the run reported as done."""
        done = run("tests/io/write_run", mpi_mode(), frames, compression, *fault)
        if not fault or "untouched" in done.stdout:
            self.assertEqual(done.returncode, 0, done.stderr)
        elif fault[0] == "full" and done.returncode:  # it can do without some calls
            self.assert_refused(done, *(f"rank {rank}: " for rank in range(arguments.ranks)))
            self.assertEqual(done.stderr.count("No space left"), arguments.ranks)
        return {key: int(value) for key, value in map(str.split, done.stdout.splitlines())}

    def check_files(self, before: int, frames: int, done: dict[str, int]) -> None:
        finished = done.get("frame", before - 1) + 1
        steps = checked_steps("run.h5") if Path("run.h5").exists() else []
        self.assertIn(steps, [list(range(finished)), list(range(finished + 1))])
        steps = checked_steps("checkpoint.h5") if Path("checkpoint.h5").exists() else []
        old = [before - 1] if before else []
        self.assertIn(steps, [[frames - 1]] if "checkpoint" in done else [old, [frames - 1]])

    def try_every_call(self, fault: str, before: int, frames: int, compression: int) -> None:
        Path("start").mkdir()
        if before:
            self.write(before, compression)
            for path in Path().glob("*.h5*"):
                path.rename("start" / path)
        for rank in sorted({0, arguments.ranks - 1}):
            for call in itertools.count():
                shutil.rmtree("run.h5.frames", ignore_errors=True)
                for path in Path().glob("*.h5*"):
                    path.unlink()
                shutil.copytree("start", ".", dirs_exist_ok=True)
                done = self.write(frames, compression, fault, rank, call)
                self.check_files(before, frames, done)
                if "untouched" in done:
                    break
                run("tests/io/write_run", "alone", frames, compression, ranks=1)
                self.check_files(before, frames, {"frame": frames - 1, "checkpoint": frames - 1})
                self.assertEqual([*Path().glob("*.cells-lock"), *Path().glob("*.partial*")], [])
            print(f"{self.id()}: {call} calls of rank {rank}")
            self.assertGreater(call, 1)


class Killed(Faults):
    def test_while_the_file_appears_and_becomes_an_index(self) -> None:
        self.try_every_call("kill", 0, 2, 0)

    def test_in_a_spare_slot_and_a_new_checkpoint(self) -> None:
        self.try_every_call("kill", 9, 10, 0)

    def test_in_a_compressed_segment(self) -> None:
        self.try_every_call("kill", 9, 10, 1)


class DiskFull(Faults):
    def test_while_the_file_appears_and_becomes_an_index(self) -> None:
        self.try_every_call("full", 0, 2, 0)

    def test_in_a_compressed_segment_and_a_new_checkpoint(self) -> None:
        self.try_every_call("full", 9, 10, 1)


harness.main()
