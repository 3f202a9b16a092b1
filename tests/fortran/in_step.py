"""in_step.py CC FC MODULE_FOLDER MPI_INCLUDES MODULE...: the Fortran modules match the C headers.

Both compilers print each constant, and the size and place of each struct and member. The names of
the functions and constants come from the headers' text, not from the generator's reading of it."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools/interface"))
from generate import MODULES, public_headers

cc, fc, module_folder, mpi_includes, *modules = sys.argv[1:]
names = [name for module in modules for name in MODULES[module]]
code = "".join((ROOT / "include/cells" / name).read_text() for name in [*names, "iterator.h"])
code = re.sub(r"(?s)/\*.*?\*/", "", code)

ONLY_FOR_C = {"cells_list_grid_with_layout", "cells_around_centre", "cells_in_this_half"}
functions = set(re.findall(r"(?m)^\w[\w ]* \*?(cells_\w+)\(", code)) - ONLY_FOR_C
constants = sorted(set(re.findall(r"\bCELLS_\w+\b(?<!_H)", code)))
constants = [name for name in constants if name not in ("CELLS_INLINE", "CELLS_GRID_LAYOUT")]
structs = {
    item.name: [member.name for member in item.members()]
    for name in names
    for item in public_headers()[name].declarations
    if item.kind == "struct"
}
assert {*structs, "cells_iterator"} == set(re.findall(r"typedef struct (\w+) \{", code))
assert len(functions) > 40 and len(constants) > 40

# Each item is an expression to print, in C and in Fortran.
figures = [(name, name) for name in constants]
for struct, members in structs.items():
    v = f"v_{struct}"
    figures.append((f"sizeof {v}", f"c_sizeof({v})"))
    for member in members:
        figures.append((f"sizeof {v}.{member}", f"c_sizeof({v}%{member})"))
        figures.append(
            (f"offsetof({struct}, {member})", f"at(c_loc({v}%{member})) - at(c_loc({v}))")
        )
    if "size" in members:
        figures.append((f"sizeof({struct})", f"{v}%size"))

c = [f"#include <cells/{name}>" for name in names] + ["#include <stdio.h>", "int main(void) {"]
c += [f"{struct} v_{struct};" for struct in structs]
c += [f'printf("%lld\\n", (long long)({figure}));' for figure, _ in figures] + ["}"]

fortran = ["module everything", *(f"use {module}" for module in modules), "end module"]
fortran += ["module has_every_function", *(f"use everything, only: {name}" for name in functions)]
fortran += ["end module", "program layout", "use everything", "use iso_c_binding"]
fortran += [f"type({struct}), target :: v_{struct}" for struct in structs]
fortran += [f"print '(i0)', {figure}" for _, figure in figures]
fortran += ["contains", "integer(c_intptr_t) function at(p)", "type(c_ptr) :: p"]
fortran += ["at = transfer(p, at)", "end function", "end program"]


def printed(compiler, file, lines, includes):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, file).write_text("\n".join(lines) + "\n")
        flags = [f"-I{include}" for include in includes if include]
        subprocess.run([compiler, *flags, file, "-o", "program"], cwd=folder, check=True)
        return subprocess.check_output([f"{folder}/program"], text=True).split()


in_c = printed(cc, "layout.c", c, [ROOT / "include", *mpi_includes.split(";")])
in_fortran = printed(fc, "layout.f90", fortran, [module_folder])
wrong = [
    f"{figure} is {a} in C and {b} in Fortran"
    for (figure, _), a, b in zip(figures, in_c, in_fortran, strict=True)
    if a != b
]
print(f"{len(functions)} functions, {len(constants)} constants, {len(structs)} structs")
sys.exit("\n".join(wrong) or 0)
