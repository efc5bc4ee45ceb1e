"""Cuts the pieces that exported code is made of out of the library's own source.

Usage: embed.py ROOT OUTPUT.c DEPFILE

A piece is one definition: a function, a type, a table or a macro. Wherever the library writes
"$name" in a string, that piece is taken, with all that it uses. Pieces are read as the plain
kernel set with libm, once for each float type. pieces.c describes the form in which they are kept.
"""

from __future__ import annotations

import math
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(sys.argv[1])
FOLDERS = ["core", "ops"]
ROWS = "ops/elementwise.def"
SIMD, PLAIN_SET = "core/kernels/simd.h", "core/kernels/sets/plain.h"
STAND_INS = "core/plan/export/stand_ins.h"
DEFINED = {"WGI_EXPORTED": 1, "WGI_LIBM": 1, "ONE_LANE": 1, "REGISTERS": 16}
USE, REAL = "\1", "\2"
SHORTEST_REPEAT = 4

# What C99 lacks, and the words that only steer the compiler.
WORDS = {
    "real": REAL,
    "vec": REAL,
    "V": f"({REAL})",
    "INLINE": "static inline",
    "M_PI": repr(math.pi),
    "M_SQRT2": repr(math.sqrt(2)),
}
REPLACED = rf"(?m)^typedef \S+ {REAL};|^#define static"  # what WORDS leaves of their definitions
COMMENT = r"/\*(?s:.*?)\*/"
TOKEN = re.compile(rf'{COMMENT}|"(?:\\.|[^"\\])*"|\d[\w.]*|\w+|->|\s+|.')
NO_TYPES = {"case", "const", "else", "enum", "inline", "return", "static", "struct", "typedef"}


@dataclass(eq=False)
class Piece:
    file: str
    names: list[str]
    texts: dict[int, str] = field(default_factory=dict)  # by the bits of the float type
    uses: dict[str, Piece] = field(default_factory=dict)
    prefix: str = ""  # tells it from another file's piece of the same name
    is_typed: bool = False


# ---- Reading C ----


@cache
def read(file: str) -> str:
    return re.sub(r" */\* NOLINT.*?\*/", "", (ROOT / file).read_text(encoding="utf-8"))


def without_comments(text: str) -> str:
    return re.sub(COMMENT, "", text)


def holds(word: str, condition: str, bits: int) -> bool:
    """The truth of a conditional such as #ifdef A or #if B == 2. Any other is false."""
    known = {**DEFINED, "WGI_BITS": bits}
    name, *rest = without_comments(condition).split()
    if word != "if":
        return (name in known) == (word == "ifdef")
    return rest == ["==", str(known.get(name))]


def active_lines(file: str, bits: int) -> Iterator[str]:
    branches: list[bool] = []
    for line in read(file).splitlines():
        if opening := re.match(r"#(if\w*) (.*)", line):
            branches.append(holds(opening[1], opening[2], bits))
        elif line.startswith(("#else", "#elif")):
            branches[-1] = not branches[-1]
        elif line.startswith("#endif"):
            branches.pop()
        elif all(branches):
            yield line


def arguments(text: str, start: int) -> tuple[list[str], int]:
    """The arguments of the call whose parenthesis is at `start`, and the place after it."""
    found, depth = [""], 0
    for at in range(start + 1, len(text)):
        depth += (text[at] == "(") - (text[at] == ")")
        if depth < 0:
            return [argument.strip() for argument in found], at + 1
        if text[at] == "," and depth == 0:
            found.append("")
        else:
            found[-1] += text[at]
    sys.exit(f"embed.py: a call is never closed: {text[start : start + 60]}")


def specialized(text: str, bits: int) -> str:
    while choice := re.search(r"\bBY_TYPE(?=\()", text):
        options, end = arguments(text, choice.end())
        text = text[: choice.start()] + options[bits == 64] + text[end:]
    text = re.sub(r"KERNEL\((\w+)\)", r"kernel_\1", text)
    text = re.sub(r"\b(UN)?ROLLED ", "", text)
    words = {**WORDS, "WGI_BITS": str(bits)}
    text = "".join(words.get(token, token) for token in TOKEN.findall(text))
    return re.sub(rf"(\({REAL}\))\((-?[\w.]+)\)", r"\1\2", text)


def definitions(file: str, bits: int) -> list[str]:
    """The source is formatted, so a definition, or its comment, starts in the first column."""
    text = "\n".join(active_lines(file, bits)) + "\n"
    pattern = r"(?m)^(?:/\*(?:[^*]|\*(?!/))*\*/\n)?[#\w].*\n(?:\n*[ }].*\n)*"
    found = [specialized(definition, bits) for definition in re.findall(pattern, text)]
    return [each for each in found if not re.search(REPLACED, each)]


def formulas(bits: int) -> list[str]:
    """The value of each row of the elementwise table, as a function op_NAME."""
    text, found = without_comments(read(ROWS)), []
    for row in re.finditer(r"(?m)^(UNARY|BINARY)(?=\()", text):
        (_, name, _, value, *_), _ = arguments(text, row.end())
        operands = "vec a" if row[1] == "UNARY" else "vec a, vec b"
        found.append(f"INLINE vec op_{name}({operands}) {{ return {value}; }}\n")
    return [specialized(formula, bits) for formula in found]


def names_of(definition: str) -> list[str]:
    """Nothing for what merely declares."""
    code = without_comments(definition).strip()
    if code.startswith("#"):
        return re.findall(r"^#define (\w+)", code)
    if not re.search(r"^typedef|[{=]", code):
        return []
    lists = re.findall(r"\benum\b[\w ]*\{(.*?)\}", code, re.DOTALL)
    constants = [name for each in lists for name in re.findall(r"(?:^|,)\s*(\w+)", each)]
    if code.startswith("typedef") and "{" in code:
        return re.findall(r"(\w+);$", code) + constants
    if code.startswith("enum"):
        return constants
    return re.findall(r"\w+", re.split(r"[(\[=;]", code)[0])[-1:]


@cache
def pieces_of(file: str) -> dict[str, Piece]:
    found: dict[str, Piece] = {}
    for bits in (32, 64):
        for text in formulas(bits) if file == ROWS else definitions(file, bits):
            names = names_of(text)
            if names:
                piece = found.get(names[0], Piece(file, names))
                piece.texts[bits] = text
                found.update(dict.fromkeys(names, piece))
    return found


@cache
def files_seen_from(file: str) -> list[str]:
    text = read(file).replace("SET_HEADER(WGI_SET)", f'"{PLAIN_SET}"')
    text = text.replace("<wengert.h>", '"core/wengert.h"')
    included = re.findall(r'(?m)^#include "(.*\.h)"', text) + ["ops/formulas.h"] * (file == ROWS)
    return list(dict.fromkeys([file, *(f for each in included for f in files_seen_from(each))]))


@cache
def sources() -> list[str]:
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.c"))
    return sorted(path.relative_to(ROOT).as_posix() for path in paths)


@cache
def find(name: str, file: str) -> Piece | None:
    scope = SIMD if file == PLAIN_SET else file
    is_external = name.startswith(("kernel_", "wgi_"))
    for other in [STAND_INS, *files_seen_from(scope), *(sources() if is_external else [])]:
        if name in pieces_of(other):
            return pieces_of(other)[name]
    return None


# ---- What uses what ----


def outside_words(text: str) -> dict[int, str]:
    """By place among the tokens, the names that are neither fields nor declared within."""
    tokens = [(i, t) for i, t in enumerate(TOKEN.findall(text)) if not re.match(r"\s|/\*", t)]
    words, declared = {}, set()
    for (_, before), (i, word), (_, after) in zip([(0, "")] + tokens, tokens, tokens[1:] + tokens):
        if not re.match(r"[A-Za-z_]", word) or before in (".", "->"):
            continue
        follows_type = re.match(rf"[A-Za-z_{REAL}]", before) and before not in NO_TYPES
        if word.islower() and (after == "=" or (follows_type or before == "*") and after in ",;)"):
            declared.add(word)
        words[i] = word
    own = set(names_of(text))
    return {i: word for i, word in words.items() if word in own or word not in declared}


def take(piece: Piece, taken: list[Piece]) -> None:
    """Lists a piece after all that it uses."""
    if piece in taken:
        return
    for text in piece.texts.values():
        for word in outside_words(text).values():
            used = piece if word in piece.names else find(word, piece.file)
            if used:
                piece.uses[word] = used
    others = [used for used in piece.uses.values() if used is not piece]
    for used in others:
        take(used, taken)
    text = piece.texts[32]
    piece.is_typed = REAL in text or text != piece.texts[64] or any(u.is_typed for u in others)
    taken.append(piece)


def roots() -> Iterator[Piece]:
    yield from pieces_of(ROWS).values()
    for file in sources():
        for string in re.findall(r'"(?:\\.|[^"\\\n])*"', without_comments(read(file))):
            for name in re.findall(r"\$([A-Za-z_]\w*)(?![\w%])", string):
                piece = find(name, file) or find(name, "core/kernels/convert.c")
                yield piece or sys.exit(f"embed.py: {file} asks for ${name}, which it cannot see")


def all_pieces() -> list[Piece]:
    taken: list[Piece] = []
    asked_for = list(roots())
    for piece in asked_for:
        take(piece, taken)
    counts = Counter(name for piece in taken for name in piece.names)
    for piece in taken:
        if piece not in asked_for and any(counts[name] > 1 for name in piece.names):
            piece.prefix = Path(piece.file).stem + "_"
    ((name, count),) = Counter(p.prefix + n for p in taken for n in p.names).most_common(1)
    if count > 1:
        sys.exit(f"embed.py: two pieces are named {name}")
    return taken


# ---- Writing ----


def marked(piece: Piece, bits: int) -> str:
    tokens = TOKEN.findall(piece.texts[bits])
    for i, word in outside_words(piece.texts[bits]).items():
        used = piece.uses.get(word)
        if used and (used is not piece or piece.is_typed or piece.prefix):
            tokens[i] = USE + used.prefix + word
    text = "".join(tokens)
    return re.sub(r"(?m)^(?!static|typedef|enum)(?=[A-Za-z])", "static ", text)


def records(piece: Piece) -> Iterator[str]:
    names = " ".join(piece.prefix + name for name in piece.names)
    single, double = marked(piece, 32), marked(piece, 64)
    kinds = {"f": single, "d": double} if single != double else {"-t"[piece.is_typed]: single}
    for kind, text in kinds.items():
        yield f"{kind}{names}\0{text}\0"


def packed(data: bytes) -> Iterator[int]:
    """Replaces what has been seen before by its length and its distance back."""
    at = 0
    while at < len(data):
        length, start = 0, 0
        for longer in range(SHORTEST_REPEAT, min(SHORTEST_REPEAT + 128, len(data) - at)):
            found = data.rfind(data[at : at + longer], max(at - 0xFFFF, 0), at)
            if found < 0:
                break
            length, start = longer, found
        yield from (
            [128 + length - SHORTEST_REPEAT, *divmod(at - start, 256)] if length else [data[at]]
        )
        at += length or 1


def main() -> None:
    output, depfile = Path(sys.argv[2]), Path(sys.argv[3])
    text = "".join(record for piece in all_pieces() for record in records(piece)).encode("ascii")
    numbers = textwrap.fill(", ".join(map(str, packed(text))), 100)
    output.write_text(
        "/* Written by core/plan/export/embed.py. */\n#include <stddef.h>\n"
        f"const size_t wgi_pieces_size = {len(text)};\n"
        f"const unsigned char wgi_packed_pieces[] = {{\n{numbers}}};\n"
    )
    files = {seen for file in [ROWS, STAND_INS, *sources()] for seen in files_seen_from(file)}
    paths = (str(ROOT / file).replace(" ", "\\ ") for file in sorted(files))
    depfile.write_text(f"{output}: {' '.join(paths)}\n", encoding="utf-8")


main()
