#!/usr/bin/env python3
"""Times cells_demo beside LAMMPS, on one GPU, and in weak scaling. Prints Markdown tables.

The file of --liquid has an upright box, and the columns species, position and velocity. Without
one, the 32,000 atoms start as a hot crystal, which melts.
"""

import argparse
import itertools
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

LAMMPS_SCRIPT = """units lj
read_data {data}
mass 1 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
neighbor 0.3 bin
neigh_modify delay 0 every 1 check yes
fix 1 all nve
run {steps}
print "Total energy $(etotal)"
"""
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
CORES = sorted(os.sched_getaffinity(0))
PHASES = ("migrate_ms", "plan_ms", "exchange_ms")


@dataclass
class Liquid:
    sides: list[float]
    atoms: list[list[float]]

    @staticmethod
    def read(path: Path) -> "Liquid":
        count, header, *rows = path.read_text().splitlines()
        lattice = re.search(r'Lattice="([^"]*)"', header)
        if not lattice:
            sys.exit(f"{path} has no Lattice")
        sides = [float(word) for word in lattice[1].split()[::4]]
        return Liquid(sides, [[float(w) for w in row.split()[1:7]] for row in rows[: int(count)]])

    @staticmethod
    def hot_crystal() -> "Liquid":
        spacing, rng = (4 / 0.8442) ** (1 / 3) / 2, random.Random(1)
        sites = [site for site in itertools.product(range(40), repeat=3) if sum(site) % 2 == 0]
        atoms = [[spacing * k for k in site] + [rng.gauss(0, 1.2) for _ in site] for site in sites]
        return Liquid([40 * spacing] * 3, atoms)

    def write_replicated(self, path: Path, copies: list[int]) -> None:
        x, y, z = (side * n for side, n in zip(self.sides, copies, strict=True))
        rows = []
        for copy in itertools.product(*map(range, copies)):
            offset = [side * k for side, k in zip(self.sides, copy, strict=True)] + [0.0] * 3
            for atom in self.atoms:
                rows.append(
                    "Ar " + " ".join(f"{a + b:.6f}" for a, b in zip(atom, offset, strict=True))
                )
        header = f'Lattice="{x} 0 0 0 {y} 0 0 0 {z}" Properties=species:S:1:pos:R:3:velo:R:3'
        path.write_text("\n".join([str(len(rows)), header, *rows, ""]))

    def write_lammps_data(self, path: Path) -> None:
        lines = ["liquid", "", f"{len(self.atoms)} atoms", "1 atom types"]
        lines += [
            f"0 {side} {axis}lo {axis}hi" for side, axis in zip(self.sides, "xyz", strict=True)
        ]
        lines += ["", "Atoms", ""]
        lines += [f"{k} 1 {a[0]} {a[1]} {a[2]}" for k, a in enumerate(self.atoms, 1)]
        lines += ["", "Velocities", ""]
        lines += [f"{k} {a[3]} {a[4]} {a[5]}" for k, a in enumerate(self.atoms, 1)]
        path.write_text("\n".join(lines) + "\n")


def launch(cores: list[int], command: list[str]) -> "subprocess.Popen[str]":
    """Starts one job, with a rank bound to each of the cores."""
    ranks = [
        word for core in cores for word in (":", "-n", "1", "taskset", "-c", str(core), *command)
    ]
    return subprocess.Popen(
        ["mpirun", "--bind-to", "none", *ranks[1:]],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **ENVIRONMENT},
    )


def output_of(process: "subprocess.Popen[str]") -> str:
    output, errors = process.communicate()
    if process.returncode:
        sys.exit(f"{process.args!r} failed:\n{output}{errors}")
    return output


def demo(args: argparse.Namespace, file: Path) -> list[str]:
    options = ["--backend", "cpu", "--timings", "--steps", str(args.steps)]
    return [str(args.build / "cells_demo"), str(file), *options]


def number(output: str, pattern: str) -> float:
    """Returns the first number after `pattern`."""
    match = re.search(pattern + r"\s*([\d.e+-]+)", output)
    if not match:
        sys.exit(f"no `{pattern}` in:\n{output}")
    return float(match[1])


def beside_lammps(args: argparse.Namespace, liquid: Liquid, folder: Path) -> None:
    if not shutil.which("lmp"):
        print("LAMMPS (lmp) is not installed, so its table is left out.")
        return
    data, script = folder / "liquid.data", folder / "liquid.in"
    liquid.write_lammps_data(data)
    script.write_text(LAMMPS_SCRIPT.format(data=data, steps=args.steps))
    print("### cells_demo beside LAMMPS, one thread a rank\n")
    print("| ranks | steps a second | LAMMPS | ratio | migration and halo, ms | Comm, ms | ratio |")
    print("| --- " * 7 + "|")
    for ranks in (1, 2)[: len(CORES)]:
        rounds = []
        for k in range(args.repeat):
            print(f"{ranks} ranks, round {k + 1} of {args.repeat}", file=sys.stderr)
            ours = output_of(launch(CORES[:ranks], demo(args, args.liquid)))
            peer = output_of(launch(CORES[:ranks], ["lmp", "-log", "none", "-in", str(script)]))
            energies = number(ours, "total_energy"), number(peer, "Total energy")
            if not math.isclose(*energies, rel_tol=1e-3):
                sys.exit(f"cells_demo and LAMMPS end with different energies: {energies}")
            rounds.append(
                (
                    number(ours, "steps_per_second"),
                    args.steps / number(peer, "Loop time of"),
                    sum(number(ours, phase) for phase in PHASES),
                    1e3 * number(peer, r"Comm +\|[^|]*\|") / args.steps,
                )
            )
        rate, peer_rate, ms, peer_ms = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {ranks} | {rate:.0f} | {peer_rate:.0f} | {rate / peer_rate:.2f} "
            f"| {ms:.3f} | {peer_ms:.3f} | {ms / peer_ms:.2f} |"
        )


def on_one_gpu(args: argparse.Namespace, liquid: Liquid, folder: Path) -> None:
    """With --timings, the demo leaves each step to the stepper, which waits for the host."""
    print("### cells_demo on one GPU, in f32\n")
    print("| atoms | ms a step, in a graph | with the stepper | steps a rebuild |")
    print("| --- " * 4 + "|")
    for copies, steps in ((1, 10000), (2, 5000), (4, 2000)):
        command = [str(args.build / "cells_demo"), str(args.liquid), "--backend", "cuda"]
        command += ["--precision", "f32", "--replicate", str(copies), "--steps", str(steps)]
        graph, stepper = (output_of(launch(CORES[:1], command + o)) for o in ([], ["--timings"]))
        ms, stepper_ms = (1e3 / number(o, "steps_per_second") for o in (graph, stepper))
        interval = steps / number(graph, "rebuilds")
        print(f"| {len(liquid.atoms) * copies**3} | {ms:.4f} | {stepper_ms:.4f} | {interval:.1f} |")
    print("\n### cells_eam on one GPU, in f64\n\n| atoms | ms a step |\n| --- | --- |")
    for cells in 20, 50:
        command = [str(args.build / "cells_eam"), "--backend", "cuda", "--cells", str(cells)]
        rate = number(output_of(launch(CORES[:1], command)), "steps_per_second")
        print(f"| {4 * cells**3} | {1e3 / rate:.3f} |")


def weak_scaling(args: argparse.Namespace, liquid: Liquid, folder: Path) -> None:
    """Each rank has one copy of the liquid. Independent runs, made at once, share the caches and
    the memory as the ranks do, and so the difference is the cost of communication."""
    replicated = folder / "replicated.xyz"
    print("### Weak scaling of cells_demo, one thread a rank\n")
    print("| ranks | steps a second | independent runs | efficiency | slowest of those |")
    print("| --- " * 5 + "|")
    for ranks in args.ranks:
        if ranks < 1 or ranks & (ranks - 1) or ranks > len(CORES):
            sys.exit(f"{ranks} ranks: give powers of two, up to the {len(CORES)} cores")
        cores, copies = CORES[:ranks], [1, 1, 1]
        for doubling in range(ranks.bit_length() - 1):
            copies[2 - doubling % 3] *= 2
        liquid.write_replicated(replicated, copies)
        rounds = []
        for k in range(args.repeat):
            print(f"{ranks} ranks, round {k + 1} of {args.repeat}", file=sys.stderr)
            coupled = output_of(launch(cores, demo(args, replicated)))
            runs = [launch([core], demo(args, args.liquid)) for core in cores]
            independent = [number(output_of(run), "steps_per_second") for run in runs]
            rate = number(coupled, "steps_per_second")
            rounds.append((rate, statistics.mean(independent), min(independent)))
        rate, mean, slowest = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {ranks} | {rate:.1f} | {mean:.1f} | {rate / mean:.0%} | {slowest:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = {"lammps": beside_lammps, "gpu": on_one_gpu, "scaling": weak_scaling}
    doublings = [2**k for k in range(1, len(CORES).bit_length())]
    parser.add_argument("table", choices=tables)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--liquid", type=Path, metavar="FILE", help="extended XYZ")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--repeat", type=int, default=3, help="rounds; the median counts")
    parser.add_argument("--ranks", type=int, nargs="+", default=doublings, help="for scaling")
    args = parser.parse_args()
    liquid = Liquid.read(args.liquid) if args.liquid else Liquid.hot_crystal()
    with tempfile.TemporaryDirectory() as folder:
        if not args.liquid:
            args.liquid = Path(folder, "crystal.xyz")
            liquid.write_replicated(args.liquid, [1, 1, 1])
        tables[args.table](args, liquid, Path(folder))


if __name__ == "__main__":
    main()
