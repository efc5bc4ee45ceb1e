"""The driver of tools/bench, on made-up readings: no peer is needed and nothing is timed."""

import contextlib
import io
import itertools
import math
import os
import re
import shutil
import sys
import unittest
from unittest import mock
from xml.etree import ElementTree

from harness import BUILD, ROOT, ToolTest

sys.path.append(str(ROOT / "tools"))
from benchmark import __main__ as driver
from benchmark.builds import FIRST_RELEASE, Build, build_commit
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

    def test_targets_are_printed_but_stay_off_the_page(self):
        report = Report(["Net", "Time"], [["tiny", "6.85"]])
        report.at_least("speed", 1, 2)
        self.assertIn("at least 2x", report.for_terminal("caption", None))
        lines = ["| Net  | Time |", "| ---- | ---: |", "| tiny | 6.85 |", "", "caption"]
        self.assertEqual(report.for_page("caption").splitlines(), lines)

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


def targets_in(output):
    """{what: (target, verdict)}"""
    rows = re.findall(r"(?m)^\| (.*?) +\|.*\| +at least (\S+)x \| +\**(\w+)\** \|$", output)
    return {what: (float(bound), verdict) for what, bound, verdict in rows}


class TwoBuildsTest(ToolTest):
    """Runs the whole driver on two stand-ins for builds, whose times are made up."""

    def setUp(self):
        super().setUp()
        self.env["WENGERT_BUILD_DIR"] = str(self.folder / "new")
        self.stand_in("new", time=2)
        self.baseline = self.stand_in("old", time=3)

    def stand_in(self, name, time, loss=1, rounded_loss=1.001):
        build = Build(name, ROOT, self.folder / name)
        build.command.parent.mkdir(parents=True, exist_ok=True)
        build.command.write_text(
            f'#!/bin/sh\necho "{name}:$WENGERT_KERNELS" >>{self.folder}/calls\n'
            "echo slab 1, for a peak of 1 >&2\n"
            f"[ $1 = train ] && exec printf 'acc_test:0.5\\nseconds:{time}\\n'\n"
            f"case $* in *bfloat16*) exec echo loss {rounded_loss} loss-drop 1 time 1;; esac\n"
            f"echo loss {loss} loss-drop 1 gradient 1 nodes 1 time {time}\n"
        )
        build.command.chmod(0o755)
        return build

    def bench(self, arguments, may_install=False):
        installing = None if may_install else AssertionError("installs a peer")
        with (
            mock.patch.dict(os.environ, self.env),
            mock.patch.object(sys, "argv", ["bench", *arguments.split()]),
            mock.patch.object(driver, "build_commit", return_value=self.baseline),
            mock.patch.object(Lab, "install", side_effect=installing),
            contextlib.redirect_stdout(io.StringIO()) as output,
            contextlib.redirect_stderr(output),
        ):
            try:
                driver.main()
            except SystemExit as refusal:
                self.assertEqual(refusal.code, 2)
        return output.getvalue()


class AgainstTest(TwoBuildsTest):
    def test_each_row_gives_both_times_and_the_speed_over_the_baseline(self):
        (self.folder / "cache/wengert/cifar-10-batches-bin").mkdir(parents=True)
        counts = {"steps": 3, "shapes": 5, "conv": 1, "lorenz": 5, "compile": 11, "train": 2}
        for suite, count in counts.items():
            output = self.bench(f"{suite} --against old --no-peers --rounds 1")
            rows = re.findall(r" 2.00 \| +3.00 \| +1.50 \| +1.50 to 1.50 \|", output)
            self.assertEqual(len(rows), count, output)
            self.assertIn("Speed over old", output)

    def test_beside_the_peers_the_baseline_is_not_one_of_them(self):
        reading = {"time": 8, "loss": 1, "loss-drop": 1}
        steps = sys.modules["benchmark.suites.steps"]
        peers = {name: [lambda _: reading] for name in steps.PEERS}
        with (
            mock.patch.object(steps, "peers_for", return_value=peers),
            mock.patch.object(steps, "fma_peak", return_value=steady(1)),
        ):
            output = self.bench("steps --against old --only tiny --rounds 1").replace(" ", "")
        self.assertIn("|tiny|2.00|" + 6 * "8.00|" + "4.00|", output)
        self.assertIn("|tiny|2.00|3.00|1.50|", output)

    def test_no_step_may_be_behind_its_peer(self):
        steps = sys.modules["benchmark.suites.steps"]
        times = dict.fromkeys(steps.PEERS, 8) | {"JAX scan": 1}
        peers = {
            name: [lambda _, time=time: {"time": time, "loss": 1, "loss-drop": 1}]
            for name, time in times.items()
        }
        with (
            mock.patch.object(steps, "peers_for", return_value=peers),
            mock.patch.object(steps, "fma_peak", return_value=steady(1)),
        ):
            targets = targets_in(self.bench("steps --rounds 1"))
        wanted = {
            "two-layer: speed over C on OpenBLAS": (1, "yes"),
            "tiny: speed over the fastest peer, JAX scan": (1, "no"),
            "wide: speed over C on OpenBLAS": (1, "yes"),
        }
        self.assertEqual(targets, wanted)

    def test_gains_are_wanted_over_the_first_release_alone(self):
        arguments = "steps shapes conv lorenz --against any --no-peers --rounds 1"
        self.assertEqual(targets_in(self.bench(arguments)), {})
        self.baseline = self.stand_in(FIRST_RELEASE, time=2.5)
        gains = [1.15, 1.4, 1.1, 1.3, 1.15, 1.15, 1.15, 1.15, 1.4, 1.6, 1, 3.2]
        self.assertEqual(
            list(targets_in(self.bench(arguments)).values()),
            [(gain, "yes" if gain < 1.25 else "no") for gain in gains],
        )

    def test_the_builds_take_turns_on_the_chosen_kernels(self):
        output = self.bench("conv --against old --no-peers --rounds 3 --kernels avx2")
        check, rounds = ["new"], ["new", "old", "old", "new", "new", "old"]
        calls = (self.folder / "calls").read_text().split()
        self.assertEqual(calls, [f"{name}:avx2" for name in check + rounds])
        self.assertIn("wengert's avx2 kernels", output)

    def test_a_baseline_may_differ_only_in_the_loss_of_a_net(self):
        self.stand_in("old", time=3, loss=2)
        with self.assertRaisesRegex(BenchmarkError, "old disagrees: its loss is 2"):
            self.bench("lorenz --against old --no-peers")
        self.assertIn("Speed over old", self.bench("conv --against old --no-peers"))

    def test_each_build_multiplies_with_its_own_library(self):
        self.env["WENGERT_BUILD_DIR"] = str(BUILD)
        with (
            mock.patch("benchmark.lab.output_of") as compiler,
            mock.patch("benchmark.programs.output_of", return_value="checksum 1 time 1") as run,
        ):
            self.bench("gemm --against old --no-peers --rounds 1 --only 32.ragged.NN.97")
        (ours,), (theirs,) = (call.args for call in compiler.call_args_list)
        self.assertIn(str(BUILD.resolve() / "libwengert.a"), ours)
        self.assertIn(str(self.folder / "old/libwengert.a"), theirs)
        programs = [words[words.index("-o") + 1] for words in (ours, theirs)]
        self.assertNotEqual(*programs)
        self.assertEqual([call.args[0][3] for call in run.call_args_list], 2 * programs)

    def test_options_that_do_not_go_together_are_refused(self):
        for arguments, message in [
            ("conv --no-peers", "--no-peers needs --against"),
            ("recipes --against old", "--against is only for the suites steps,"),
            ("conv --against old --write", "--write takes neither"),
            ("conv --kernels avx2 --write", "--write takes neither"),
        ]:
            self.assertIn(message, self.bench(arguments))


class Bfloat16SuiteTest(TwoBuildsTest):
    SUITE = sys.modules["benchmark.suites.bfloat16"]

    def race(self, peer_loss=0.999):
        def ask(_library, trainer, _problem, _seconds):
            time = {"Autocast": 4, "CompiledAutocast": 1.25}[trainer]
            return {"time": time, "loss": peer_loss, "loss-drop": 1.015}

        self.baseline = self.stand_in(FIRST_RELEASE, time=3)
        with (
            mock.patch.object(self.SUITE, "has_instructions", return_value=True),
            mock.patch.object(Lab, "server", return_value=mock.Mock(ask=ask)),
        ):
            return self.bench("bfloat16 --against any --rounds 1", may_install=True)

    def test_it_races_float32_of_both_builds_and_the_peer_at_its_best(self):
        output = self.race()
        for row in [
            "|wide|1.00|2.00|1.25|2.00|1.25|",
            "|conv|1.00|2.00|4.00|2.00|4.00|",
            "|wideinbfloat16|1.00|3.00|3.00|",
        ]:
            self.assertIn(row, output.replace(" ", ""))
        verdicts = [(1.7, "yes"), (1.3, "no"), (1.7, "yes"), (1.3, "yes")]
        self.assertEqual(list(targets_in(output).values()), verdicts)

    def test_without_peers_it_still_races_float32(self):
        with mock.patch.object(self.SUITE, "has_instructions", return_value=True):
            output = self.bench("bfloat16 --against old --no-peers --rounds 1")
        self.assertIn("|conv|1.00|2.00|2.00|\n", output.replace(" ", ""))

    def test_it_is_skipped_on_kernels_that_cannot_gain(self):
        output = self.bench("bfloat16 conv --against old --no-peers --kernels avx2 --rounds 1")
        self.assertIn("Skipping bfloat16", output)
        self.assertNotIn("## bfloat16", output)

    def test_an_error_beyond_rounding_ends_the_run(self):
        with self.assertRaisesRegex(BenchmarkError, "PyTorch autocast disagrees: its loss is 1.01"):
            self.race(peer_loss=1.01)
        self.stand_in("new", time=2, rounded_loss=1.01)
        with self.assertRaisesRegex(BenchmarkError, "wengert disagrees: its loss is 1.01"):
            self.race()


@unittest.skipUnless(shutil.which("git"), "needs git")
class BuildCommitTest(ToolTest):
    """On a repository whose "command" is a file with one word in it."""

    MESON = """project('stand-in')
custom_target(output: 'libwengert.a', command: ['touch', '@OUTPUT@'])
subdir('tools/command')
"""

    def commit(self, word):
        (self.folder / "tools/command").mkdir(parents=True, exist_ok=True)
        for name, text in {
            "meson.build": self.MESON,
            "meson_options.txt": "option('tests', type: 'feature')",
            "tools/command/meson.build": "custom_target(input: 'word', output: 'wengert', "
            "command: ['cp', '@INPUT@', '@OUTPUT@'])",
            "tools/command/word": word,
        }.items():
            (self.folder / name).write_text(text)
        self.succeed("git", "init")
        self.succeed("git", "add", "meson.build", "meson_options.txt", "tools")
        self.succeed("git", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", word)

    def build(self, revision):
        return build_commit(self.folder, revision, self.folder / "cache")

    def test_the_commit_is_built_once_and_not_the_working_tree(self):
        self.commit("first")
        first = self.build("HEAD")
        built_at = first.command.stat().st_mtime_ns
        self.commit("second")
        (self.folder / "tools/command/word").write_text("not committed")
        self.assertEqual(self.build("HEAD").command.read_text(), "second")
        self.assertEqual(self.build("HEAD~"), first)
        self.assertEqual(first.command.read_text(), "first")
        self.assertEqual(first.command.stat().st_mtime_ns, built_at)

    def test_an_unknown_commit_is_named(self):
        self.commit("first")
        with self.assertRaisesRegex(BenchmarkError, "has no commit 'v9'"):
            self.build("v9")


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
        lab = Lab(
            Build("wengert", ROOT, self.folder), self.folder, self.folder, 1, 1, 1, re.compile("")
        )
        with mock.patch.dict(os.environ, self.env):
            report = SUITES["train"](lab)
        self.assertEqual([row[1] for row in report.rows], ["4.00", "1.00", "6.00", "6.00"])
        self.assertEqual([row[1] for row in report.targets[:2]], ["1.50x", "1.50x"])


class RecipesSuiteTest(TwoBuildsTest):
    def trainer(self, path, first_line, accuracy):
        """A program that logs ten steps."""
        program = self.folder / path
        program.parent.mkdir(parents=True, exist_ok=True)
        steps = 'for i in $(seq 10); do echo "(Iteration $i / 10)"; done'
        program.write_text(f"#!/bin/sh\necho {first_line}\n{steps}\necho acc_test:{accuracy}\n")
        program.chmod(0o755)

    def test_one_run_writes_the_plain_and_the_whitened_recipes_to_the_page(self):
        accuracy = "0.$(case $* in *whitened*) echo 7;; *) echo 6;; esac)$9"  # the seed
        self.trainer("new/tools/command/wengert", "", accuracy)
        self.trainer("new/peers/bin/python", "ready", 0.5)
        (self.folder / "cache/wengert/cifar-10-batches-bin").mkdir(parents=True)
        page = self.folder / "page.md"
        page.write_text("<!-- tools/bench recipes -->stale<!-- end -->")
        suites = sys.modules["benchmark.suites.recipes"], sys.modules["benchmark.suites.bfloat16"]
        with (
            mock.patch.object(suites[0], "perf_counter", itertools.count().__next__),
            mock.patch.object(suites[1], "has_instructions", return_value=False),
            mock.patch("benchmark.report.PAGE", page),
        ):
            output = self.bench("bfloat16 recipes --write", may_install=True)
        rows = re.findall(r"\| (\S+): .* 5.00 \| +(\d+).00% \|", page.read_text())
        wanted = [
            *(("{}", each) for each in ("61", "62", "63")),
            *(("{}-whitened", each) for each in ("71", "72", "73")),
            ("{}", "50"),
        ]
        self.assertEqual(
            rows, [(a.format(net), b) for net in ("mlp", "convnet") for a, b in wanted]
        )
        self.assertIn("sums of 5 rounds", page.read_text())
        self.assertRegex(output, r"mlp-whitened: mean accuracy +\| +72.0% ")
        self.assertRegex(output, r"convnet: mean time over PyTorch's +\| +1.00x ")
        self.assertIn("keep their old tables: bfloat16\n", output)
