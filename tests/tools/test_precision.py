"""--precision, on `train` and `bench`, and what the other subcommands make of such a run."""

import json
import math
import struct

from harness import USAGE, ToolTest
from tensor_files import read_safetensors, write_arrays, write_safetensors, write_stripes

BFLOAT16 = "--precision bfloat16"
NETS = [
    "--model two-layer --hidden 16",
    "--model mlp --hidden 16,8",
    "--model convnet --hidden 8,16",
]
STEADY = "--batch-size 12 --warmup 0 --schedule flat"  # so that --epochs does not change the rates


def rounded(x):
    """To the nearest bfloat16, with ties to even."""
    (bits,) = struct.unpack("I", struct.pack("f", x))
    return struct.unpack("f", struct.pack("I", (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000))[0]


class TrainTest(ToolTest):
    def setUp(self):
        super().setUp()
        write_stripes(self.folder / "data")

    def train(self, flags, file="model"):
        words = f"train --data data --json --save {file} --force {STEADY} {flags}".split()
        return json.loads(self.wengert(*words).stdout)

    def tensors(self, file="model"):
        return read_safetensors(self.folder / file)[1]

    def assert_same_bytes(self, *files):
        self.assertEqual(*((self.folder / file).read_bytes() for file in files))

    def test_each_net_rounds_and_still_learns(self):
        for flags in (
            net + mode for net in NETS for mode in (" --epochs 3", " --epochs 3 --eager")
        ):
            with self.subTest(flags):
                exact, rough = (self.train(f"{flags} {x}")["epochs"] for x in ("", BFLOAT16))
                self.assertNotEqual(rough[0]["loss"], exact[0]["loss"])
                self.assertAlmostEqual(rough[-1]["loss"], exact[-1]["loss"], delta=0.03)

    def test_a_step_multiplies_rounded_factors_on_any_kernels(self):
        """The rate is too small to move a weight, so the saved ones are those of the step."""
        row = [100.3, -57.7, 31.9]  # with its negative, so that the mean is 0
        write_arrays(self.folder / "pair", "train", (3,), row + [-x for x in row], [0, 1])
        flags = "--data pair --hidden none --validation 0 --batch-size 1 --train-size 1 --epochs 1"
        flags += f" --model two-layer --init-scale 0.05 --lr 1e-30 {BFLOAT16}"
        for kernels, mode in ("", ""), ("", "--eager"), ("plain", ""), ("plain", "--eager"):
            self.env["WENGERT_KERNELS"] = kernels
            loss = self.train(f"{flags} {mode}")["epochs"][0]["loss"]
            saved = {name: tensor[2] for name, tensor in self.tensors().items()}
            x = [rounded(a / b) for a, b in zip(row, saved["input.std"])]
            w = list(map(rounded, saved["fc1.weight"]))
            margin = sum(a * (b - c) for a, b, c in zip(x, w[3:], w[:3]))
            wanted = [math.log1p(math.exp(sign * margin)) for sign in (1, -1)]
            self.assertLess(min(abs(loss - each) / each for each in wanted), 1e-5, (kernels, mode))

    def test_threads_change_no_result(self):
        for threads in "13":
            self.train(f"{NETS[2]} {BFLOAT16} --epochs 1 --threads {threads}", threads)
        self.assert_same_bytes("1", "3")

    def test_every_pair_of_a_search_rounds(self):
        for flags in f"{NETS[1]} --epochs 1 {BFLOAT16}", f"{NETS[1]} --epochs 1 {BFLOAT16} --eager":
            for pair in self.train(f"{flags} --lr 1e-3,1e-2")["search"]:
                alone = self.train(f"{flags} --lr {pair['lr']}")
                self.assertEqual(pair["val_loss"], alone["epochs"][0]["val_loss"])

    def test_a_run_resumes_in_its_own_precision(self):
        for flags in f"{NETS[1]} {BFLOAT16}", f"{NETS[2]} {BFLOAT16} --eager":
            self.train(f"{flags} --epochs 2", "whole")
            self.train(f"{flags} --epochs 1")
            log = self.wengert("train", "--resume", "model", "--epochs", "2").stderr
            self.assertIn(", precision bfloat16", log)
            self.assert_same_bytes("model", "whole")
        resume = ["train", "--resume", "model", "--precision"]
        self.assert_refused([*resume, "float32"], "trained with --precision bfloat16, not float32")
        self.train("--epochs 1")
        self.assert_refused([*resume, "bfloat16"], "trained with --precision float32, not bfloat16")
        self.wengert(*resume, "float32")

    def test_only_bfloat16_is_written_down(self):
        self.train("--epochs 1", "default")
        for precision, is_named in ("bfloat16", True), ("float32", False):
            self.train(f"--epochs 1 --precision {precision} --report page")
            self.assertEqual("precision" in read_safetensors(self.folder / "model")[0], is_named)
            self.assertEqual("--precision" in (self.folder / "page").read_text(), is_named)
        self.assert_same_bytes("model", "default")

    def test_validation_is_in_float32(self):
        flags = "--epochs 1 --lr 1e-30 --init-scale 0.03"  # the weights stay as they began
        for mode in "", "--eager":
            exact, rough = (self.train(f"{flags} {mode} {x}")["epochs"][0] for x in ("", BFLOAT16))
            self.assertNotEqual(rough["loss"], exact["loss"])
            self.assertEqual(rough["val_loss"], exact["val_loss"])

    def uses_of_the_model(self):
        self.wengert("export", "model", "-o", "net.c")
        commands = "eval model", "predict model data/x_test.npy --json", "check --resume model"
        printed = [self.wengert(*command.split()).stdout for command in commands]
        return [*printed, (self.folder / "net.c").read_text()]

    def test_the_model_is_used_as_one_of_a_float32_run(self):
        for flags in NETS[1], f"{NETS[2]} --eager":
            result = self.train(f"{flags} {BFLOAT16} --epochs 1")
            uses = self.uses_of_the_model()
            self.assertIn(f"acc_test:{result['acc_test']:f}", uses[0])
            metadata, tensors = read_safetensors(self.folder / "model")
            del metadata["precision"]
            write_safetensors(self.folder / "model", metadata, tensors)
            self.assertEqual(self.uses_of_the_model(), uses)

    def test_a_file_with_an_unknown_precision_is_refused(self):
        self.train("--epochs 1")
        metadata, tensors = read_safetensors(self.folder / "model")
        write_safetensors(self.folder / "model", metadata | {"precision": "half"}, tensors)
        self.assert_refused(["train", "--resume", "model"], "its precision must be float32 or")


class FlagTest(ToolTest):
    def bench(self, flags):
        lines = self.wengert("bench", *flags.split(), "--seconds", 0).stdout.splitlines()
        return {key: float(value) for key, value in map(str.split, lines[:-1])}

    def test_bench_rounds_in_a_plan_and_eagerly(self):
        for net in "tiny", "tiny --eager", "conv --batch-size 2":
            with self.subTest(net):
                exact, rough = self.bench(net), self.bench(f"{net} {BFLOAT16}")
                self.assertNotEqual(rough, exact)
                self.assertAlmostEqual(rough["loss"], exact["loss"], delta=0.02)
        self.assertEqual(self.bench("tiny --precision float32"), self.bench("tiny"))

    def test_it_is_refused_where_it_would_do_nothing(self):
        for command in "bench lorenz", "check":
            words = f"{command} {BFLOAT16}".split()
            self.assert_refused(words, "--precision", "float64", status=USAGE)

    def test_another_precision_is_refused(self):
        for command in "bench tiny", "train":
            words = [*command.split(), "--precision", "float16"]
            self.assert_refused(words, "must be float32 or bfloat16, not 'float16'", status=USAGE)

    def test_the_help_says_where_it_gains(self):
        for command in "bench", "train":
            self.assertRegex(self.wengert(command, "--help").stdout, "AVX512_BF16.*gains nothing")
