"""Runs the examples in README.md and docs/, against the installed library and command.

A `c`, `cpp`, `python` or `rust` block is a whole program, and the `text` block after it is what it
prints. A `console` block holds commands after "$ ", each followed by its stdout and stderr; "..."
stands for any text. A `sh` block sets a machine up, so only its syntax is checked.
"""

import doctest
import re
import shutil
import subprocess
import sys
import unittest
from itertools import zip_longest

from harness import BUILD, ROOT, InstalledTest
from pages import BLOCK, blocks_of

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
# A block in any other language might be an example that nothing runs.
LANGUAGES = {"c", "console", "sh", "text", "dot", "json", "meson", "make", "cmake", "ini"}
LANGUAGES |= {"cpp", "python", "rust"}


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


# That page changes the library, so test_adding_ops.py runs it.
BLOCKS = [block for page in PAGES if page.stem != "adding-ops" for block in blocks_of(page)]


class DocsTest(InstalledTest):
    maxDiff = None

    def assert_shown(self, output, shown):
        if not doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS):
            self.assertEqual(output, shown)

    def blocks_in(self, language):
        blocks = [block for block in BLOCKS if block.language == language]
        self.assertTrue(blocks)
        return blocks

    def test_every_block_is_of_a_known_kind(self):
        self.assertEqual([block.place for block in BLOCKS if block.language not in LANGUAGES], [])

    def check_programs(self, language, output_of):
        following = dict(zip_longest(BLOCKS, BLOCKS[1:]))
        for block in self.blocks_in(language):
            with self.subTest(block.place):
                shown = following[block]
                self.assertTrue(shown and shown.language == "text", "its output must follow")
                self.assert_shown(output_of(block.text), shown.text)

    def output_of(self, name, source, compiler, *flags):
        (self.folder / name).write_text(source)
        self.succeed(compiler, name, "-o", "main", *flags)
        return self.succeed("./main").stdout

    def test_c_programs(self):
        self.check_programs("c", self.output_of_c)

    def test_cpp_programs(self):
        flags = ["-std=c++17", "-Wall", "-Werror", *self.pkg_config("--cflags", "--libs")]
        self.check_programs("cpp", lambda text: self.output_of("main.cpp", text, "c++", *flags))

    def test_python_programs(self):
        self.check_programs("python", lambda text: self.succeed(sys.executable, "-c", text).stdout)

    @unittest.skipUnless(shutil.which("rustc"), "Rust is not installed")
    def test_rust_programs(self):
        flags = ["-L", self.env["LD_LIBRARY_PATH"]]
        self.check_programs("rust", lambda text: self.output_of("main.rs", text, "rustc", *flags))

    def test_console_blocks(self):
        (self.folder / "tools").symlink_to(ROOT / "tools")
        (self.folder / "build").symlink_to(BUILD)
        for block in self.blocks_in("console"):
            before, *steps = re.split(r"(?m)^\$ ", block.text)
            self.assertEqual(before, "", block.place)
            for step in steps:
                command, shown = re.split(r"(?<!\\)\n", step, maxsplit=1)
                with self.subTest(block.place, command=command):
                    result = self.run_program("bash", "-c", command, stderr=subprocess.STDOUT)
                    self.assert_shown(result.stdout, shown)
                    self.assertEqual(result.returncode != 0, "wengert: " in shown)

    def test_setup_commands_are_valid_shell(self):
        for block in self.blocks_in("sh"):
            with self.subTest(block.place):
                self.succeed("bash", "-n", "-c", block.text)

    def test_links_lead_to_files_and_headings(self):
        for page in PAGES:
            prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))
