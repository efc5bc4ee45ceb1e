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

from harness import BUILD, ROOT, USAGE, ToolTest
from tensor_files import read_safetensors

sys.path.append(str(ROOT / "tools"))
from benchmark import __main__ as driver
from benchmark.builds import FIRST_RELEASE, Build, build_commit
from benchmark.chart import bar_chart
from benchmark.lab import Lab
from benchmark.programs import BenchmarkError, reading_of
from benchmark.race import interleave, qualify
from benchmark.report import PAGE, Report, with_section
from benchmark.suites import SUITES
from benchmark.suites.real_nets import NETS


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
    def race(self, peer_loss=0.999, has_instructions=True):
        def ask(_library, trainer, _problem, _seconds):
            time = {"Autocast": 4, "CompiledAutocast": 1.25}[trainer]
            return {"time": time, "loss": peer_loss, "loss-drop": 1.015}

        suite = sys.modules["benchmark.suites.bfloat16"]
        self.baseline = self.stand_in(FIRST_RELEASE, time=3)
        with (
            mock.patch.object(suite, "has_instructions", return_value=has_instructions),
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
        output = self.bench("bfloat16 --against old --no-peers --rounds 1")
        self.assertIn("|conv|1.00|2.00|2.00|\n", output.replace(" ", ""))

    def test_it_has_no_targets_without_the_instructions(self):
        self.assertEqual(targets_in(self.race(has_instructions=False)), {})
        self.assertIn("no targets", self.bench("bfloat16 --against old --no-peers --kernels avx2"))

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
        lab = Lab(
            Build("wengert", ROOT, self.folder),
            self.folder,
            self.folder,
            1,
            5,
            1,
            re.compile("mlp"),
        )
        clock = mock.patch.object(
            sys.modules["benchmark.suites.recipes"], "perf_counter", itertools.count().__next__
        )
        with mock.patch.dict(os.environ, self.env), clock:
            report = SUITES["recipes"](lab)
        self.assertEqual([row[1] for row in report.rows], ["5.00"] * 4)
        self.assertEqual([row[2] for row in report.rows], ["61.00%", "62.00%", "63.00%", "50.00%"])
        self.assertEqual([row[1] for row in report.targets], ["62.0%", "1.00x", "1.00x"])
        self.stand_in("old/tools/command/wengert", "", 0.4)
        lab.baseline = Build("old", ROOT, self.folder / "old")
        with mock.patch.dict(os.environ, self.env), clock:
            report = SUITES["whitened"](lab)
        self.assertEqual(report.rows[-1], ["mlp of old", "5.00", "40.00%"])
        self.assertEqual([row[1] for row in report.targets], ["62.0%", "1.00x"])


class ScienceTest(ToolTest):
    """The loss, and a weighted sum of the gradient, with which JAX agrees."""

    KNOWN = (
        ("scalar-lstm", 1.511853971, 0.070404129),
        ("adaptive", 417.6614368, -45.215352),
        ("biquad", 0.6760222624, 0.82776933),
        ("mixture", -1.406638828, -0.05796992),
        ("logsumexp", 16.51406429, 0.00055614756),
        ("rk4", 5436.136593, 52.250902),
        ("gp", -865.6924963, -178.509397),
        ("springs", 99.33920664, 0.0216514425),
    )

    def test_plans_and_native_plans_give_the_known_results(self):
        program = Build("wengert", ROOT, BUILD).science
        for (name, loss, gradient), flags in itertools.product(self.KNOWN, ([], ["--native"])):
            with self.subTest(name, flags=flags):
                reading = reading_of(self.succeed(program, name, *flags, "--seconds", 0).stdout)
                self.assertAlmostEqual(reading["loss"] / loss, 1, delta=1e-8)
                self.assertAlmostEqual(reading["gradient"] / gradient, 1, delta=1e-6)

    def test_cart_pole_has_the_entries_that_casadi_finds(self):
        program = Build("wengert", ROOT, BUILD).sparse
        for flags, checksum in (([], 41.81828725005), (["--hessian"], -58.93283266289)):
            reading = reading_of(self.succeed(program, *flags, 0).stdout)
            self.assertAlmostEqual(reading["checksum"] / checksum, 1, delta=1e-10)


class RealNetsTest(ToolTest):
    """Our side runs for real, at the small size. The peer is a stand-in."""

    PROGRAM = Build("wengert", ROOT, BUILD).real_nets

    def reading(self, net, *flags):
        return reading_of(self.succeed(self.PROGRAM, net, "--small", "--steps", 1, *flags).stdout)

    def test_each_net_learns_or_infers_alike_in_a_plan_and_eagerly(self):
        for net in NETS:
            with self.subTest(net.name):
                planned, eager = self.reading(net.name), self.reading(net.name, "--eager")
                self.assertGreater(planned["loss"], 0)
                trains = net.name not in {"gpt2-decode", "resnet-infer"}
                self.assertEqual(planned["loss-drop"] > 0, trains)
                for name in "loss", "loss-drop":
                    self.assertAlmostEqual(planned[name], eager[name], delta=1e-6 * eager["loss"])
                self.assertGreater(planned["peak-megabytes"], planned["plan-megabytes"])

    def test_lora_trains_only_its_adapters(self):
        self.reading("gpt2-lora", "--dump", "start")
        _, tensors = read_safetensors(self.folder / "start")
        trained = [name for name in tensors if name.endswith(".momentum")]
        self.assertEqual([".lora_" in name for name in trained], 4 * [True])

    def test_bad_arguments_get_the_usage(self):
        for words in "", "gpt3", "lstm --steps", "lstm --steps 0", "lstm --fast 1":
            result = self.run_program(self.PROGRAM, *words.split())
            self.assertEqual((result.returncode, result.stderr[:6]), (USAGE, "Usage:"))

    def race(self, peer_loss):
        def printed(command, _environment):
            if "peers.torch_nets" in command:
                time = 6000 if "onednn" in command else 9000
                return f"loss {peer_loss} loss-drop 1 peak-megabytes 2000 step {time}"
            memory, time = (3300, 4000) if "--eager" in command else (1500, 2000)
            return f"compile-seconds 0.5 loss 1 loss-drop 1 peak-megabytes {memory} step {time}"

        build = Build("wengert", ROOT, BUILD)
        lab = Lab(build, self.folder, self.folder, 1, 1, 1, re.compile("gpt2$"))
        with (
            mock.patch("benchmark.programs.output_of", printed),
            mock.patch.object(Lab, "install"),
        ):
            return SUITES["nets"](lab)

    def test_a_row_has_time_and_memory_beside_the_peers_best(self):
        report = self.race(peer_loss=1)
        self.assertEqual(
            [" ".join(row) for row in report.rows],
            [
                "gpt2 PyTorch 2.00 6.00 3.00 1,500 2,000 0.500",
                "gpt2, eager PyTorch 4.00 6.00 1.50 3,300 2,000 ",
            ],
        )
        self.assertEqual([row[-1] for row in report.targets], ["yes", "**no**", "yes", "yes"])
        self.assertEqual(
            report.targets[-1][:3], ["gpt2: speed over PyTorch", "3.00x", "at least 1.3x"]
        )

    def test_a_peer_that_computes_another_loss_ends_the_run(self):
        with self.assertRaisesRegex(BenchmarkError, "PyTorch disagrees: its loss is 1.01"):
            self.race(peer_loss=1.01)
