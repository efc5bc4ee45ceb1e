"""--dropout, --batch-norm and --train-size."""

import json

from harness import ROOT, USAGE, ToolTest
from tensor_files import read_safetensors, write_arrays, write_safetensors

DIGITS = ["--data", ROOT / "tools/digits"]
NETS = [
    "--model two-layer --hidden 16",
    "--model mlp --hidden 16,8",
    "--model convnet --hidden 8,16",
]
STEADY = "--warmup 0 --schedule flat"  # so that --epochs does not change the rates


class SwitchesTest(ToolTest):
    def train(self, flags, file="model"):
        words = ["train", *DIGITS, "--json", "--save", file, "--force", *flags.split()]
        return json.loads(self.wengert(*words).stdout)

    def tensors(self, file="model"):
        return read_safetensors(self.folder / file)[1]

    def test_dropout_acts_in_training_alone(self):
        for net in NETS:
            with self.subTest(net):
                plain = self.train(f"{net} --epochs 4 --batch-size 25", "plain")
                dropped = self.train(f"{net} --epochs 4 --batch-size 25 --dropout 0.5")
                self.assertGreater(dropped["epochs"][-1]["loss"], plain["epochs"][-1]["loss"] + 0.1)
                self.assertEqual(self.tensors().keys(), self.tensors("plain").keys())
                metadata, tensors = read_safetensors(self.folder / "model")
                write_safetensors(self.folder / "copy", metadata | {"dropout": "0"}, tensors)
                self.assertEqual(*(self.wengert("eval", x).stdout for x in ("model", "copy")))

    def test_each_step_has_a_new_mask_in_a_plan_as_on_the_tape(self):
        flags = "--train-size 1 --lr 1e-30 --init-scale 0.3 --dropout 0.5 --epochs 6"
        planned, eager = (
            [epoch["loss"] for epoch in self.train(flags + mode)["epochs"]]
            for mode in ("", " --eager")
        )
        self.assertEqual(len(set(planned)), 6)
        for a, b in zip(planned, eager):
            self.assertAlmostEqual(a, b, delta=1e-4 * max(a, 1))

    def test_batch_norm_goes_on_and_off_and_the_net_learns(self):
        for flags, first, has_norm in [
            ("--batch-norm", "fc1", True),
            ("--batch-norm --hidden 30,30,30 --activation sigmoid", "fc1", True),
            ("--model mlp --hidden 64,64 --no-batch-norm", "fc1", False),
            ("--model mlp --hidden 64,64 --no-batch-norm --optimizer sgd", "fc1", False),
            ("--model convnet --hidden 32,64 --no-batch-norm", "conv1", False),
        ]:
            with self.subTest(flags):
                result = self.train(f"{flags} --epochs 8 --batch-size 16")
                self.assertGreater(result["epochs"][-1]["val_acc"], 0.7)
                self.assertEqual("bn1.running_mean" in self.tensors(), has_norm)
                self.assertEqual(f"{first}.bias" in self.tensors(), not has_norm)
                self.assertIn(f"{result['acc_test']:f}", self.wengert("eval", "model").stdout)
                self.wengert("export", "model", "-o", "net.c")
                self.assertEqual("bn1" in (self.folder / "net.c").read_text(), has_norm)

    def test_fifty_samples_are_learned_by_heart(self):
        for flags in ["", "--batch-size 64", "--batch-norm", "--model mlp --hidden 256,256"]:
            log = self.wengert("train", *DIGITS, "--train-size", "50", *flags.split())
            self.assertIn("50 samples to train, 287 to validate, 359 to test", log.stderr)
            self.assertRegex(log.stdout, r"train acc:1.000000;val_acc:0.\d+\nacc_test", flags)

    def test_a_few_samples_of_sorted_data_have_every_class(self):
        labels = [i // 40 for i in range(120)]
        rows = [float(label == j) for label in labels for j in range(3)]
        for part in ("train", "test"):
            write_arrays(self.folder, part, (3,), rows, labels)
        for share in ("0", "0.2"):  # the second shuffles them
            flags = f"--data . --model two-layer --train-size 24 --validation {share}"
            flags += " --save model --force"
            self.assertIn("acc_test:1.0", self.wengert("train", *flags.split()).stdout)
            self.wengert("train", "--resume", "model", "--epochs", "101")
            self.assertIn("acc_test:1.0", self.wengert("eval", "model").stdout)

    def test_they_resume_bit_for_bit(self):
        for net, norm in zip(NETS, ["--batch-norm", "--no-batch-norm", "--no-batch-norm"]):
            flags = f"{net} {norm} {STEADY} --dropout 0.2 --train-size 90 --batch-size 20"
            self.train(f"{flags} --epochs 4", "whole")
            self.train(f"{flags} --epochs 2")
            self.wengert("train", "--resume", "model", "--epochs", "4")
            self.assertEqual(*((self.folder / x).read_bytes() for x in ("model", "whole")))
        for change in (["--batch-norm"], ["--dropout", "0.3"], ["--train-size", "all"]):
            self.assert_refused(
                ["train", "--resume", "model", *change], "trained with " + change[0]
            )

    def test_a_file_from_before_them_resumes(self):
        for net in NETS:
            self.train(f"{net} {STEADY} --epochs 2", "whole")
            self.train(f"{net} {STEADY} --epochs 1")
            metadata, tensors = read_safetensors(self.folder / "model")
            for key in ("batch-norm", "dropout", "train-size"):
                del metadata[key]
            metadata["wengert"] = "1"
            write_safetensors(self.folder / "model", metadata, tensors)
            self.wengert("train", "--resume", "model", "--epochs", "2")
            self.assertEqual(self.tensors(), self.tensors("whole"))

    def test_bad_values(self):
        for flag, value in [("--dropout", "1"), ("--dropout", "-0.1"), ("--train-size", "0")]:
            self.assert_refused(["train", flag, value], f"{flag} must be", status=USAGE)
        self.assert_refused(["train", *DIGITS, "--train-size", "1152"], "the 1151 samples")
        self.assert_refused(["train", *DIGITS, "--batch-norm", "--train-size", "1"], "2 or more")
