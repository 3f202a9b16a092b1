"""Reads the public headers. They are formatted, and plain enough for regular expressions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


@dataclass
class Variable:
    """A parameter, a member or a result."""

    name: str
    type: str
    const: bool
    pointers: int
    shape: list[int]


@dataclass
class Declaration:
    kind: str  # macro, enum, struct, handle, function, inline or template
    name: str
    comment: str  # empty if it shares the comment of the declaration before
    text: str  # as the header has it, without any body

    @property
    def code(self) -> str:
        return " ".join(COMMENT.sub("", self.text).split())

    def between(self, left: str, right: str) -> str:
        return self.code[self.code.index(left) + 1 : self.code.rindex(right)].strip()

    def members(self) -> list[Variable]:
        found = []
        for statement in self.between("{", "}").split(";")[:-1]:
            if callback := re.match(r"[^(]*\(\*(\w+)\)\(", statement):
                found.append(Variable(callback[1], "function", False, 1, []))
            else:
                first, *others = statement.split(",")
                found.append(variable(first))
                found += [variable(f"{found[-1].type} {other}") for other in others]
        return found

    def parameters(self) -> list[Variable]:
        return [variable(text) for text in self.between("(", ")").split(",") if text != "void"]

    def result(self) -> Variable:
        return variable(self.code[: self.code.index("(")])

    def constants(self) -> Iterator[tuple[str, int]]:
        if self.kind == "macro":
            yield self.name, int(self.code.split()[2].strip("()"))
        elif self.kind == "enum":
            value = -1
            for item in self.between("{", "}").split(","):
                name, _, given = item.partition("=")
                value = int(given) if given else value + 1
                yield name.strip(), value


@dataclass
class Header:
    name: str
    introduction: str
    declarations: list[Declaration]


def variable(text: str) -> Variable:
    words = [word for word in re.findall(r"[A-Za-z_]\w*", text) if word not in ("const", "struct")]
    if len(words) != 2:
        raise ValueError(f"cannot read `{text}`")
    shape = [int(extent) for extent in re.findall(r"\[(\d+)\]", text)]
    return Variable(words[1], words[0], "const " in text, text.count("*"), shape)


def prose(comment: str) -> str:
    """A comment without its frame. Lines of code stay indented."""
    lines = [re.sub(r"^(/\*\*? | \*)", "", line) for line in comment[:-2].rstrip().splitlines()]
    indent = 2 if comment.startswith("/**") else 1
    return "\n".join([lines[0], *(re.sub(f"^ {{,{indent}}}", "", line) for line in lines[1:])])


KINDS = {
    "macro": r"#define (CELLS_\w+) \(?-?\d+\)?$",
    "handle": r"typedef struct (\w+) \w+;$",
    "struct": r"(?:template <[^>]*>\n)?(?:typedef )?struct (\w+) \{$(?s:.*?)^\}.*;$",
    "enum": r"(?:typedef )?enum (\w*) ?\{$(?s:.*?)^\}.*;$",
    "inline": r"(?:CELLS_INLINE|static inline) \w+ (\w+)\([^{;]*\)(?=\n\{)",
    "template": r"template <[^>]*>\n__device__ [^(]* (\w+)\([^{;]*\)(?=\n\{)",
    "function": r"\w[\w ]* \*?(cells_\w+)\([^{;]*\);$",
}


def read(path: Path) -> Header:
    """Functions are public if they have a /** comment, or directly follow one that has."""
    text = path.read_text()
    introduction = prose(text[: text.index("*/") + 2])
    text = re.sub(r"(?s)namespace detail\n.*?// namespace detail", "", text)
    found = []
    for kind, pattern in KINDS.items():
        comment = r"(?:^(/\*\*(?:(?!\*/)[\s\S])*\*/)\n)?"
        for match in re.finditer(f"{comment}^({pattern})", text, re.MULTILINE):
            if kind == "function" and not match[1] and not text.endswith(");\n", 0, match.start()):
                raise ValueError(f"{path.name}: {match[3]} does not state its contract")
            if match[1] or kind != "inline":
                item = Declaration(kind, match[3], prose(match[1]) if match[1] else "", match[2])
                found.append((match.start(), item))
    return Header(path.name, introduction, [item for _, item in sorted(found)])
