"""The benchmark's own C programs, and the suite that races the real nets."""

import itertools
import re
import sys
from unittest import mock

from harness import BUILD, ROOT, USAGE, ToolTest
from tensor_files import read_safetensors

sys.path.append(str(ROOT / "tools"))
from benchmark.builds import Build
from benchmark.lab import Lab
from benchmark.programs import BenchmarkError, reading_of
from benchmark.suites import SUITES
from benchmark.suites.real_nets import NETS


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

    def test_peak_memory_is_not_that_of_the_driver(self):
        ballast = b"x" * 300_000_000
        reading = reading_of(self.succeed(Build("wengert", ROOT, BUILD).sparse, 0).stdout)
        self.assertLess(reading["peak-megabytes"], len(ballast) / 1e6)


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
