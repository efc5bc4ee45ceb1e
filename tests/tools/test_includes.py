"""Includes and calls run one way, down the layers, and neither makes a circle."""

import graphlib
import os
import re
import subprocess
import unittest
from pathlib import PurePosixPath

from harness import BUILD, ROOT

# The public header, and the headers that include nothing of ours.
FOR_ALL = {
    "core/wengert.h",
    "core/wengert.hpp",
    "core/base/json.h",
    "core/base/sized.h",
    "core/base/system.h",
    "core/base/utf8.h",
}
# Lowest first. Each may use only itself and those before it.
LAYERS = [
    "core/base",
    "core/program",
    "core/backends",
    "core/tape",
    "core/autodiff",
    "core/compile",
    "core/evaluate",
    "ops",
    "models",
    "tools",
]
PUBLIC = {"wengert.h": "core/wengert.h", "wengert_models.h": "models/wengert_models.h"}
INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*["<]([^">]+)[">]')


def includes_of(sources):
    """Each (file, file that it includes), found as the compiler would."""
    for file, text in sources.items():
        for name in INCLUDE.findall(text):
            places = (os.path.normpath(PurePosixPath(file).parent / name), name, PUBLIC.get(name))
            yield from [(file, place) for place in places if place in sources][:1]


def circles_in(uses):
    """One of the circles among these (user, used), if there are any."""
    order = graphlib.TopologicalSorter()
    for user, used in uses:
        if user != used:
            order.add(user, used)
    try:
        order.prepare()
    except graphlib.CycleError as error:
        return ["a circle: " + ", ".join(sorted(set(error.args[1])))]
    return []


def layer_of(file):
    """Also for an object file's name, which has _ in place of /."""
    name = file.replace("_", "/")
    return next((i for i, layer in enumerate(LAYERS) if name.startswith(layer + "/")), None)


def may_include(file, included):
    if included in FOR_ALL:
        return True
    if file.startswith("models/"):  # it is built on the public API alone
        return included.startswith("models/")
    if file.startswith("core/backends/") and not file.startswith("core/backends/c/"):
        return not included.startswith("core/backends/c/") and layer_of(included) <= layer_of(file)
    return layer_of(included) <= layer_of(file)


def faults_of(sources):
    """A source and its header count as one, so a circle may run through either."""
    includes = list(includes_of(sources))
    faults = [
        f"{file} is in no layer" for file in sources.keys() - FOR_ALL if layer_of(file) is None
    ]
    faults += [f"{a} may not include {b}" for a, b in includes if not may_include(a, b)]
    return faults + circles_in([re.sub(r"\.[ch]$", "", name) for name in pair] for pair in includes)


def upward(calls):
    """Generated objects have no layer."""
    return [
        (a, b)
        for a, b in calls
        if None not in (layer_of(a), layer_of(b)) and layer_of(a) < layer_of(b)
    ]


def calls_in(archive):
    """Each (object file, one whose function or table it uses)."""
    listing = subprocess.check_output(["nm", "-A", "-P", "-g", archive], text=True)
    symbols = re.findall(r"(?m)\[([^]]+)\.c\.o\]: (wg[it]_\w+) (\w)", listing)
    homes = {name: file for file, name, kind in symbols if kind != "U"}
    return [(file, homes[name]) for file, name, kind in symbols if kind == "U"]


class IncludesTest(unittest.TestCase):
    def setUp(self):
        self.sources = {
            str(file.relative_to(ROOT)): file.read_text()
            for folder in ("core", "ops", "models", "tools")
            for file in (ROOT / folder).rglob("*")
            if file.suffix in {".c", ".h", ".def"}
        }

    def faults_with(self, file, line):
        return "\n".join(faults_of({**self.sources, file: f"{line}\n{self.sources[file]}"}))

    def test_the_project_has_no_fault(self):
        self.assertEqual(faults_of(self.sources), [])

    def test_one_file_knows_the_operating_systems(self):
        """The public header must also know MinGW's name for printf."""
        systems = re.compile(r"(?m)^#.*\b(_WIN\d\d|__MINGW\w+|__wasi__|__APPLE__|__linux__)\b")
        knowing = {file for file, text in self.sources.items() if systems.search(text)}
        self.assertEqual(knowing, {"core/base/system.c", "core/base/system.h", "core/wengert.h"})

    def test_the_wrong_way_is_a_fault(self):
        for file, line in [
            ("core/tape/tape.c", '#include "ops/ops.h"'),
            ("core/tape/tape.c", '#include "../../ops/ops.h"'),
            ("core/program/verify.c", '#include "core/tape/tape.h"'),
            ("core/backends/c/export.c", '#include "core/compile/compiler.h"'),
            ("core/backends/cpu/gemm.c", '#include "core/backends/c/printer.h"'),
            ("core/tape/record.c", '#include "core/autodiff/sweep.h"'),
            ("ops/linalg/matmul.c", "#include <wengert_models.h>"),
            ("models/nets/gate.c", '#include "core/tape/tape.h"'),
        ]:
            self.assertIn(f"{file} may not include", self.faults_with(file, line))

    def test_a_circle_is_a_fault(self):
        faults = self.faults_with("core/base/error.c", '#include "core/backends/cpu/context.h"')
        self.assertRegex(faults, "a circle: .*core/backends/cpu/context.*core/base/error")


class HeadersTest(unittest.TestCase):
    def test_all_that_compile_alone_go_together(self):
        """Vector code is compiled once for each instruction set. An export has its own parts."""
        apart = re.compile(r"/(isa|vector)/|/c/(runtime|second_type)\.h")
        headers = sorted(
            str(file.relative_to(ROOT))
            for folder in ("core", "ops", "models")
            for file in (ROOT / folder).rglob("*.h")
            if not apart.search(str(file))
        )
        compiler = [
            *os.environ.get("CC", "cc").split(),
            "-fsyntax-only",
            "-D_GNU_SOURCE",
            "-xc",
            "-",
        ]
        for order in headers, headers[::-1]:
            result = subprocess.run(
                [*compiler, "-I.", "-Icore", "-Imodels"],
                input="".join(f'#include "{header}"\n' for header in order),
                cwd=ROOT,
                text=True,
                capture_output=True,
                check=False,
            )
            self.assertEqual(result.stderr, "")


class CallsTest(unittest.TestCase):
    """Files that share a header can call each other without an include to show it."""

    def setUp(self):
        self.calls = calls_in(BUILD / "libwengert.a")

    def test_the_library_has_no_circle(self):
        self.assertEqual(circles_in(self.calls), [])

    def test_no_call_goes_up_the_layers(self):
        self.assertEqual(upward(self.calls), [])
        wrong = ("core_tape_record", "core_evaluate_read")
        self.assertEqual(upward([*self.calls, wrong]), [wrong])

    def test_a_call_back_is_a_circle(self):
        (circle,) = circles_in([*self.calls, ("core_base_memory", "core_tape_tape")])
        self.assertRegex(circle, "core_base_memory.*core_tape_tape")
