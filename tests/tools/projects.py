"""A user's project: the README's first program, and the build files that docs/install.md shows."""

from harness import ROOT
from test_docs import blocks_of

EXAMPLE_OUTPUT = "0.73 -0.20\n"


def first_block(page, language):
    return next(block.text for block in blocks_of(ROOT / page) if block.language == language)


def write_project(folder, **files_by_language):
    (folder / "example.c").write_text(first_block("README.md", "c"))
    for language, name in files_by_language.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(first_block("docs/install.md", language))
