"""The reference, as Markdown."""

import re

from headers import Declaration, Header


def markdown(comment: str) -> str:
    """Sets the library's names and the headers' in code type, outside lines of code."""
    pattern = r"`[^`]*`|^ {4}.*$|(<?\b(?:cells|CELLS)(?:_\w+|::\w+|/\w+\.\w+)>?)"
    return re.sub(pattern, lambda m: f"`{m[1]}`" if m[1] else m[0], comment, flags=re.MULTILINE)


def groups(header: Header) -> list[list[Declaration]]:
    """Declarations that share a comment."""
    found: list[list[Declaration]] = []
    for item in header.declarations:
        shares = not item.comment and item.kind in ("function", "macro")
        if shares and found and found[-1][0].kind == item.kind:
            found[-1].append(item)
        else:
            found.append([item])
    return found


def title(group: list[Declaration]) -> str:
    return group[0].name or next(group[0].constants())[0]


def section(header: Header) -> list[str]:
    index = ", ".join(f"[`{title(group)}`](#{title(group).lower()})" for group in groups(header))
    parts = [f"## `<cells/{header.name}>`", markdown(header.introduction), index]
    language = "cpp" if header.name.endswith(".cuh") else "c"
    for group in groups(header):
        code = "\n".join(item.text for item in group)
        parts += [f"### {title(group)}", f"```{language}\n{code}\n```", markdown(group[0].comment)]
    return parts


def reference(headers: list[Header]) -> str:
    anchors = [(h.name, "cells" + h.name.replace(".", "")) for h in headers]
    parts = [
        "# Reference",
        "`tools/interface/generate.py` writes this page from the headers.",
        "\n".join(f"- [`<cells/{name}>`](#{anchor})" for name, anchor in anchors),
        *(part for header in headers for part in section(header)),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"
