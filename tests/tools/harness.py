"""What the tests of the tools share: a scratch folder, running programs, and installing."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WENGERT_BUILD_DIR"])
WENGERT = os.environ["WENGERT"]
USAGE = 2


class ToolTest(unittest.TestCase):
    """Runs programs in a fresh folder, which is also their cache."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.env = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache")}
        # No test, and no example in the docs, may reach the real download.
        self.env["WENGERT_CIFAR10_URL"] = (self.folder / "no-archive").as_uri()
        self.command = WENGERT

    def run_program(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(
            list(map(str, words)), cwd=self.folder, env=self.env, text=True, check=False, **options
        )

    def succeed(self, *words):
        result = self.run_program(*words)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result

    def wengert(self, *arguments):
        return self.succeed(self.command, *arguments)

    def write_trace(self, *words):
        """Returns the file's name. make_traces.c has the words."""
        trace = self.succeed(BUILD / "tests/tools/make_traces", *words).stdout
        (self.folder / "a.trace").write_text(trace)
        return "a.trace"

    def assert_refused(self, arguments, *phrases, status=1):
        """The command fails with a message of its own that holds every phrase."""
        result = self.run_program(self.command, *arguments)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr, r"(?m)^wengert: ")
        self.assertNotRegex(result.stderr, "Sanitizer|runtime error")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
        return result


class InstalledTest(ToolTest):
    """Installs the build under a prefix of its own, and points the environment there."""

    def setUp(self):
        super().setUp()
        stage = self.folder / "stage"
        self.succeed("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
        (pc_file,) = stage.rglob("wengert.pc")
        (self.command,) = stage.rglob("bin/wengert")
        self.prefix = self.command.parents[1]
        self.env["PKG_CONFIG_PATH"] = str(pc_file.parent)
        self.env["PKG_CONFIG_SYSROOT_DIR"] = str(stage)
        self.env["CMAKE_PREFIX_PATH"] = str(self.prefix)
        self.env["LD_LIBRARY_PATH"] = str(pc_file.parents[1])
        self.env["PATH"] = f"{self.command.parent}{os.pathsep}{self.env['PATH']}"

    def pkg_config(self, *arguments):
        return shlex.split(self.succeed("pkg-config", *arguments, "wengert").stdout)

    def output_of_c(self, source):
        (self.folder / "main.c").write_text(source)
        flags = ["-std=c11", "-Wall", "-Werror", *self.pkg_config("--cflags", "--libs")]
        self.succeed("cc", "main.c", "-o", "main", *flags, "-lm")
        return self.succeed("./main").stdout


def tables_of(output):
    """The printer's output as {title: [(label, numbers)]}."""
    tables = {}
    for block in output.split("\n\n"):
        heading, *lines = block.splitlines()
        rows = [re.split(r"\s{2,}", line.strip(), maxsplit=1) for line in lines]
        tables[heading.split()[0]] = [(a, [float(x) for x in b.split()]) for a, b in rows]
    return tables
