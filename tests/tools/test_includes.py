"""Includes run one way, from tools to models to ops to core, and never in a circle."""

import graphlib
import os
import re
import unittest
from pathlib import PurePosixPath

from harness import ROOT

# The public header, and the rule for its structs' sizes, which includes nothing of ours.
FOR_ALL = {"core/wengert.h", "core/sized.h"}
# What each folder may include besides those. models/ uses the public API alone.
MAY_INCLUDE = {
    "core": {"core"},
    "ops": {"core", "ops"},
    "models": {"models"},
    "tools": {"core", "ops", "models", "tools"},
}
PUBLIC = {"wengert.h": "core/wengert.h", "wengert_models.h": "models/wengert_models.h"}
INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*["<]([^">]+)[">]')


def includes_of(sources):
    """Each (file, file that it includes), found as the compiler would."""
    for file, text in sources.items():
        for name in INCLUDE.findall(text):
            places = (os.path.normpath(PurePosixPath(file).parent / name), name, PUBLIC.get(name))
            yield from [(file, place) for place in places if place in sources][:1]


def faults_of(sources):
    """A source and its header count as one, so a circle may run through either."""
    faults, order = [], graphlib.TopologicalSorter()
    for file, included in includes_of(sources):
        allowed = MAY_INCLUDE[file.split("/")[0]]
        if included.split("/")[0] not in allowed and included not in FOR_ALL:
            faults.append(f"{file} may not include {included}")
        user, used = (re.sub(r"\.[ch]$", "", name) for name in (file, included))
        if user != used:
            order.add(user, used)
    try:
        order.prepare()
    except graphlib.CycleError as error:
        faults.append("a circle: " + ", ".join(sorted(set(error.args[1]))))
    return faults


class IncludesTest(unittest.TestCase):
    def setUp(self):
        self.sources = {
            str(file.relative_to(ROOT)): file.read_text()
            for folder in MAY_INCLUDE
            for file in (ROOT / folder).rglob("*")
            if file.suffix in {".c", ".h", ".def"}
        }

    def faults_with(self, file, line):
        return "\n".join(faults_of({**self.sources, file: f"{line}\n{self.sources[file]}"}))

    def test_the_project_has_no_fault(self):
        self.assertEqual(faults_of(self.sources), [])

    def test_the_wrong_way_is_a_fault(self):
        for file, line in [
            ("core/tape.c", '#include "ops/ops.h"'),
            ("core/tape.c", '#include "../ops/ops.h"'),
            ("ops/matmul.c", "#include <wengert_models.h>"),
            ("models/gate.c", '#include "core/tape.h"'),
        ]:
            self.assertIn(f"{file} may not include", self.faults_with(file, line))

    def test_a_circle_is_a_fault(self):
        faults = self.faults_with("core/error.c", '#include "core/machine.h"')
        self.assertRegex(faults, "a circle: .*core/error.*core/machine")
