"""Prints the man page: a template, filled in from the command's own --help.

Usage: make_page.py TEMPLATE WENGERT
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# Roff would turn these into escapes, hyphens, curly quotes and accents.
ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "^": r"\(ha", "~": r"\(ti"})


def text(line: str) -> str:
    return r"\&" + line.translate(ESCAPES)


def paragraph(lines: list[str]) -> Iterator[str]:
    if lines[0] == "Options:":
        for line in lines[1:]:
            flag, value, meaning = re.findall(r"^ +(\S+)( \S+)? +(.*)", line)[0]
            yield from (".TP", rf"\fB{text(flag)}\fI{text(value)}\fR", text(meaning))
    elif lines[0].startswith("Usage: "):
        yield from (".nf", *(rf"\fB{text(line[len('Usage: ') :])}\fR" for line in lines), ".fi")
    elif any(line.startswith(" ") for line in lines):
        yield from (".PP", ".nf", *map(text, lines), ".fi")
    else:
        yield from (".PP", *map(text, lines))


def main() -> None:
    template, command = sys.argv[1:]

    def output(*arguments: str) -> str:
        return subprocess.check_output([command, *arguments], text=True).strip()

    sections = []
    for name, summary in re.findall(r"(?m)^  (\w+) +(.*)", output("--help")):
        sections.append(f".SS {text(f'{name}: {summary}')}")
        for block in output(name, "--help").split("\n\n"):
            sections += paragraph(block.splitlines())
    page = Path(template).read_text().replace("@VERSION@", output("--version"))
    print(page.replace("@COMMANDS@", "\n".join(sections)), end="")


if __name__ == "__main__":
    main()
