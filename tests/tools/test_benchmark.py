"""The driver of tools/bench, on made-up readings: no peer is needed and nothing is timed."""

import itertools
import math
import os
import re
import sys
import unittest
from unittest import mock
from xml.etree import ElementTree

from harness import ROOT, ToolTest

sys.path.append(str(ROOT / "tools"))
from benchmark.chart import bar_chart
from benchmark.lab import Lab
from benchmark.programs import BenchmarkError
from benchmark.race import interleave, qualify
from benchmark.report import PAGE, Report, with_section
from benchmark.suites import SUITES


def steady(time, loss=1.0):
    return lambda _: {"time": time, "loss": loss}


class DriverTest(unittest.TestCase):
    def test_a_peer_gets_its_fastest_setting(self):
        settings = [steady(3), steady(1), steady(2)]
        self.assertIs(qualify({"peer": settings}, 1, {"loss": 0})["peer"], settings[1])

    def test_any_setting_that_disagrees_ends_the_run(self):
        for loss in 1.02, math.nan:
            contenders = {"ours": [steady(1)], "peer": [steady(1, 1.005), steady(2, loss)]}
            with self.assertRaisesRegex(BenchmarkError, f"peer disagrees: its loss is {loss}"):
                qualify(contenders, 1, {"loss": 0.01})

    def test_contenders_take_turns_and_ratios_stay_within_rounds(self):
        times = iter([1, 2, 90, 10, 100, 300])  # a b, b a, a b
        race = interleave(dict.fromkeys("ab", lambda _: {"time": next(times)}), 3, 1)
        self.assertEqual((race.median("a"), race.median("b"), race.ratio("b", "a")), (10, 90, 3))

    def test_a_missed_target_is_marked(self):
        report = Report([""])
        report.at_least("speed", 1.5999, 1.6)
        report.at_most("memory", 299, 300)
        self.assertEqual([row[-1] for row in report.targets], ["**no**", "yes"])

    def test_each_suite_replaces_only_its_own_part_of_the_page(self):
        page = PAGE.read_text()
        for version in "stale", "fresh":
            for suite in SUITES:
                page = with_section(page, suite, f"{version} {suite} figures")
        self.assertNotIn("stale", page)
        self.assertEqual(page.count("fresh"), len(SUITES))

    def test_bars_are_in_proportion(self):
        chart = ElementTree.fromstring(bar_chart({"a < b": {"peer": 8, "wengert": 2}}))
        _, short, long = (float(bar.get("width")) for bar in chart.findall("{*}rect"))
        self.assertEqual(long, 4 * short)


class TrainSuiteTest(ToolTest):
    def stand_in(self, path, seconds):
        """A program that claims to have trained for so many seconds."""
        program = self.folder / path
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\necho acc_test:0.5\necho seconds:{seconds}\n")
        program.chmod(0o755)

    def test_the_targets_are_for_the_eager_tape(self):
        self.stand_in("tools/command/wengert", "$(case $* in *--eager) echo 4;; *) echo 1;; esac)")
        self.stand_in("bin/python", 6)
        (self.folder / "cache/wengert/cifar-10-batches-bin").mkdir(parents=True)
        lab = Lab(self.folder, self.folder, self.folder, 1, 1, 1, re.compile(""))
        with mock.patch.dict(os.environ, self.env):
            report = SUITES["train"](lab)
        self.assertEqual([row[1] for row in report.rows], ["4.00", "1.00", "6.00", "6.00"])
        self.assertEqual([row[1] for row in report.targets[:2]], ["1.50x", "1.50x"])


class RecipesSuiteTest(ToolTest):
    def stand_in(self, path, first_line, accuracy):
        """A program that logs ten steps."""
        program = self.folder / path
        program.parent.mkdir(parents=True)
        steps = 'for i in $(seq 10); do echo "(Iteration $i / 10)"; done'
        program.write_text(f"#!/bin/sh\necho {first_line}\n{steps}\necho acc_test:{accuracy}\n")
        program.chmod(0o755)

    def test_accuracy_is_the_mean_of_the_seeds_and_time_the_sum_of_the_turns(self):
        self.stand_in("tools/command/wengert", "", '0.6$(echo "$*" | sed "s/.*--seed //")')
        self.stand_in("bin/python", "ready", 0.5)
        (self.folder / "cache/wengert/cifar-10-batches-bin").mkdir(parents=True)
        lab = Lab(self.folder, self.folder, self.folder, 1, 5, 1, re.compile("mlp"))
        clock = mock.patch.object(
            sys.modules["benchmark.suites.recipes"], "perf_counter", itertools.count().__next__
        )
        with mock.patch.dict(os.environ, self.env), clock:
            report = SUITES["recipes"](lab)
        self.assertEqual([row[1] for row in report.rows], ["5.00"] * 4)
        self.assertEqual([row[2] for row in report.rows], ["61.00%", "62.00%", "63.00%", "50.00%"])
        self.assertEqual([row[1] for row in report.targets], ["62.0%", "1.00x", "1.00x"])
