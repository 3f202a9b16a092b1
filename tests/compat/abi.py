"""These tests compare today's ABI with that of release 0.1.0.

abidw describes a small library that takes the address of every public function, so the description
holds exactly what a caller's compiler sees: opaque handles and private symbols are not in it.
These changes are allowed, and no others:

- Functions, types and constants may be added.
- A struct that begins with `size` may get members after its released size. Its tail padding is not
  free, since a released program leaves any bytes there.
- `cells_grid`, which only the library fills in, may grow in the same way. With a new
  CELLS_GRID_LAYOUT it may change freely; compat.binary.lists shows that layout 1 is still served.
- The structs, members and constants of `detail/` may be renamed.
- `cells_iterator` may change, since it never reaches the library.

The environment names the compiler, CC, and the shared LIBRARIES, separated by colons.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import harness

RELEASED_HEADERS = harness.arguments.build / "tests/compat/release/include"
LIBRARIES = {Path(path).name: path for path in os.environ["LIBRARIES"].split(":")}

FUNCTION = re.compile(r"^(?!static|typedef)[a-z][\w *]*?\b(cells_\w+)\(", re.MULTILINE)
# Limits and version numbers may rise. Every other number is compiled into callers for good.
FIXED_MACRO = re.compile(r"^#define (?!\w*_MAX_|\w*VERSION)(CELLS_\w+) \(?-?\d", re.MULTILINE)


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def probe_source(include: Path) -> str:
    lines = []
    for header in sorted(include.glob("cells/*.h")):
        text = header.read_text()
        needs_mpi = "<mpi.h>" in text or "<cells/domain.h>" in text
        if needs_mpi and "libcells_mpi.so.0" not in LIBRARIES:
            continue
        lines += [f"#include <cells/{header.name}>"]
        lines += [f"__typeof__({name}) *probe_{name} = 0;" for name in FUNCTION.findall(text)]
        lines += [f"enum {{ probe_{name} = {name} }};" for name in FIXED_MACRO.findall(text)]
    return "\n".join(lines)


def is_detail(node: Element) -> bool:
    return "/cells/detail/" in node.get("filepath", "")


class Interface:
    """An interface holds the functions, structs and constants of one folder of headers."""

    def __init__(self, include: Path) -> None:
        Path("probe.c").write_text(probe_source(include))
        flags = ["-g", "-fno-eliminate-unused-debug-types", "-shared", "-fPIC", f"-I{include}"]
        output_of(os.environ["CC"], *flags, "probe.c", "-o", "probe.so")
        root = ElementTree.fromstring(output_of("abidw", "--load-all-types", "probe.so"))
        self.types = {node.get("id"): node for node in root.iterfind(".//*[@id]")}

        # These are the places from which the comparison starts.
        self.declarations = {
            node.attrib["name"].removeprefix("probe_"): node
            for node in [*root.iterfind("*/var-decl"), *root.iter("class-decl")]
            if node.attrib["name"].startswith(("probe_cells_", "cells_")) and not is_detail(node)
        }
        del self.declarations["cells_iterator"]

        self.constants, self.detail_constants = {}, {}
        for enum in root.iter("enum-decl"):
            table = self.detail_constants if is_detail(enum) else self.constants
            for node in enum.iter("enumerator"):
                if "CELLS_" in node.attrib["name"]:
                    table[node.attrib["name"].removeprefix("probe_")] = node.attrib["value"]
        self.grid_layout = self.detail_constants.pop("CELLS_GRID_LAYOUT")

    def type_of(self, node: Element) -> Element:
        """Returns the type that a node refers to, without typedefs and qualifiers."""
        found = self.types[node.attrib["type-id"]]
        return self.type_of(found) if found.tag in ("typedef-decl", "qualified-type-def") else found


class Comparison:
    """Finds the changes from one interface to another that would break a caller."""

    def __init__(self, old: Interface, new: Interface) -> None:
        self.old, self.new = old, new
        self.compared: set[tuple[Element, Element]] = set()

    def breaks(self) -> Iterator[str]:
        constants = self.old.detail_constants | self.new.detail_constants | self.new.constants
        expected = self.old.constants
        if self.old.grid_layout == self.new.grid_layout:
            expected = expected | self.old.detail_constants
        for name, value in expected.items():
            if constants.get(name) != value:
                yield f"{name} was {value}, and is {constants.get(name, 'gone')}"
        for name, node in self.old.declarations.items():
            if name in self.new.declarations:
                yield from self.in_type(name, node, self.new.declarations[name])
            else:
                yield f"{name} is gone"

    def in_type(self, where: str, old: Element, new: Element) -> Iterator[str]:
        if old.tag == new.tag == "class-decl":
            yield from self.in_struct(where, old, new)
        elif self.outline(old) != self.outline(new):
            yield f"{where} has another type"
        elif old.tag == "function-type":
            for old_part, new_part in zip(old, new, strict=True):
                yield from self.in_referenced_type(where, old_part, new_part)
        elif "type-id" in old.attrib:
            yield from self.in_referenced_type(where, old, new)

    def in_referenced_type(self, where: str, old: Element, new: Element) -> Iterator[str]:
        yield from self.in_type(where, self.old.type_of(old), self.new.type_of(new))

    @staticmethod
    def outline(node: Element) -> tuple[object, ...]:
        """Returns what must be equal in two types, apart from the types that they refer to."""
        return (
            node.tag,
            node.get("size-in-bits"),
            node.get("name") if node.tag == "type-decl" else None,
            [part.get("length") for part in node if part.tag in ("subrange", "parameter")],
        )

    def in_struct(self, where: str, old: Element, new: Element) -> Iterator[str]:
        name = old.attrib["name"]
        if name != new.attrib["name"] and not is_detail(old):
            yield f"{where} has another type"
        new_grid = name == "cells_grid" and self.old.grid_layout != self.new.grid_layout
        if old.get("is-declaration-only") or new_grid or (old, new) in self.compared:
            return
        self.compared.add((old, new))

        size = int(old.attrib["size-in-bits"])
        old_members, new_members = self.members(old), self.members(new)
        may_grow = name == "cells_grid" or old_members[0].attrib["name"] == "size"
        if int(new.get("size-in-bits", 0)) != size and not may_grow:
            yield f"{name} has another size"
        for offset, member in new_members.items():
            if offset < size and offset not in old_members:
                yield f"{name}.{member.attrib['name']} is new inside the released {size // 8} bytes"
        for offset, member in old_members.items():
            path, now = f"{name}.{member.attrib['name']}", new_members.get(offset)
            if now is None or (now.get("name") != member.get("name") and not is_detail(old)):
                yield f"{path} is no longer at byte {offset // 8}"
            elif self.has_moved(member, offset, new_members):
                yield f"{path} has moved"
            else:
                yield from self.in_referenced_type(path, member, now)

    @staticmethod
    def members(struct: Element) -> dict[int, Element]:
        """Returns the members of a struct, by their offsets in bits."""
        return {int(m.attrib["layout-offset-in-bits"]): m[0] for m in struct.findall("data-member")}

    @staticmethod
    def has_moved(member: Element, offset: int, members: dict[int, Element]) -> bool:
        """Tells a swap of two members in `detail/` from a change of their names."""
        return any(
            at != offset and m.get("name") == member.get("name") for at, m in members.items()
        )


class Released(harness.Case):
    def test_every_symbol_is_still_exported(self) -> None:
        lines = Path(__file__).with_name("exports.txt").read_text().splitlines()
        released = [line.split() for line in lines]
        self.assertIn("libcells.so.0", LIBRARIES)
        for library, path in LIBRARIES.items():
            exported = output_of("nm", "-D", "--defined-only", path).replace("@@", "@").split()
            wanted = {f"{symbol}@CELLS_0" for owner, symbol in released if owner == library}
            self.assertEqual(wanted - set(exported), set(), library)

    def test_functions_structs_and_constants_are_unchanged(self) -> None:
        today = Interface(harness.SOURCE / "include")
        self.assertEqual(list(Comparison(Interface(RELEASED_HEADERS), today).breaks()), [])


class TheCheckItself(harness.Case):
    def breaks_after(self, *edits: tuple[str, str, str]) -> str:
        """Edits a copy of the released headers, and compares it with them."""
        include = shutil.copytree(RELEASED_HEADERS, Path("include").resolve())
        for pattern, old, new in edits:
            headers = [h for h in include.glob(f"cells/{pattern}") if old in h.read_text()]
            self.assertTrue(headers, old)
            for header in headers:
                header.write_text(header.read_text().replace(old, new))
        return "\n".join(Comparison(Interface(RELEASED_HEADERS), Interface(include)).breaks())

    def test_allowed_changes_pass(self) -> None:
        found = self.breaks_after(
            ("list.h", "} cells_list_options;", "int added; } cells_list_options;"),
            ("list.h", "\n} cells_layout;", ", CELLS_ADDED } cells_layout;"),
            ("**/*.h", "cells_chart", "cells_renamed"),
            ("**/*.h", "add_other", "renamed"),
        )
        self.assertEqual(found, "")

    def test_breaking_changes_are_found(self) -> None:
        found = self.breaks_after(
            ("list.h", "CELLS_ROWS_COUNTS, ", "CELLS_ADDED, CELLS_ROWS_COUNTS, "),
            ("io.h", "bool xdmf;", "bool xdmf, in_padding;"),
            ("list.h", "} cells_rows;", "int added; } cells_rows;"),
            ("list.h", "int64_t builds, queries;", "int64_t builds, renamed;"),
            ("list.h", "cells_list_check(cells_list *list", "cells_list_check(cells_list *l, int"),
            ("list.h", "bool *rebuild", "int *rebuild"),
            ("io.h", "cells_writer_last_step(const", "cells_renamed(const"),
            ("io.h", "CELLS_LAST_FRAME (-1)", "CELLS_LAST_FRAME (-2)"),
            ("detail/grid.h", "float slack, tolerance;", "float tolerance, slack;"),
            ("detail/grid.h", "int32_t folded;", "float folded;"),
            ("detail/grid.h", "CELLS_FAN_OUT = 32", "CELLS_FAN_OUT = 16"),
        )
        for words in (
            "CELLS_ROWS_COUNTS was 2",
            "cells_writer_options.in_padding is new",
            "cells_rows has another size",
            "cells_list_stats.queries is no longer",
            "cells_list_check has another type",
            "cells_list_needs_rebuild has another type",
            "cells_writer_last_step is gone",
            "CELLS_LAST_FRAME was -1",
            "cells_chart.slack has moved",
            "cells_chart.folded has another type",
            "CELLS_FAN_OUT was 32",
        ):
            self.assertIn(words, found)


if not shutil.which("abidw"):
    harness.skip("abidw, of libabigail, is not installed")
harness.main()
