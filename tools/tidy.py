#!/usr/bin/env python3
"""tidy.py BUILD FILE...: runs clang-tidy on each file, as the build folder compiles it."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = ["clang-tidy-22", "--quiet"]


def c_command(build: Path, file: Path, gcc_headers: str) -> list[str]:
    # GCC's omp.h serves. Debian cannot install this Clang's beside that of its default one.
    return [*TIDY, "-p", str(build), f"--extra-arg=-idirafter{gcc_headers}", str(file)]


def cuda_command(nvcc_command: str, file: Path) -> list[str]:
    """Clang reads the kernels, but takes only nvcc's macros and include paths."""
    nvcc, *words = shlex.split(nvcc_command)
    toolkit = Path(nvcc).resolve().parents[1]
    flags = ["-xcuda", "--cuda-host-only", "-std=c++17", f"--cuda-path={toolkit}"]
    flags += ["-Wno-unknown-cuda-version", f"-isystem{toolkit}/include/cccl"]
    flags += ["-include", "tools/tidy-cuda.h"]
    flags += [word for word in words if word.startswith(("-D", "-I"))]
    return [*TIDY, "--config-file=tools/tidy-cuda.yaml", str(file), "--", *flags]


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout, done.stderr, sep="", end="", flush=True)
    return done.returncode == 0


def main() -> None:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    entries = json.loads((build / "compile_commands.json").read_text())
    compiled = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    gcc_headers = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()

    commands = [c_command(build, file, gcc_headers) for file in files if file.suffix != ".cu"]
    kernels = [file for file in files if file.suffix == ".cu"]
    if any(file.suffix == ".cu" for file in compiled):
        commands += [cuda_command(compiled[file], file) for file in kernels]
    elif kernels:
        print("tidy.py: this build has no CUDA, so the .cu files are left out", file=sys.stderr)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
