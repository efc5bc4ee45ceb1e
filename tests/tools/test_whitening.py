"""The whitened recipes, and Muon in the command."""

import itertools
import random

from tensor_files import read_safetensors, stripes, write_arrays
from training import StripesTest

MODELS = ["mlp-whitened", "convnet-whitened"]
SMALL = "--hidden 32,32 --batch-size 24 --epochs 20"


class WhiteningTest(StripesTest):
    def test_both_learn_and_every_command_takes_them(self):
        for model in MODELS:
            run = self.train(f"--model {model} {SMALL} --shift 0 --report r.html --dot g.dot")
            self.assertEqual(run["model"], model)
            self.assertGreater(run["acc_test"], 0.7)
            self.assertIn("What the first layer looks for", (self.folder / "r.html").read_text())
            self.assertIn("input.whitening", (self.folder / "g.dot").read_text())
            self.assertIn(f"acc_test:{run['acc_test']:f}", self.wengert("eval", "model").stdout)
            self.assertIn("agree", self.wengert("check", "--resume", "model").stdout)
            self.wengert("export", "model", "-o", "net.c")
            self.succeed("cc", "-fsyntax-only", "net.c")

    def test_few_samples_get_small_batches(self):
        self.assertEqual(self.train("--model mlp-whitened --hidden 4 --epochs 1")["iterations"], 3)

    def test_a_resumed_run_ends_as_an_unbroken_one(self):
        for model in MODELS:
            flags = f"--model {model} --hidden 8,8 --schedule flat --warmup 0 --batch-size 24"
            whole = self.tensors(f"{flags} --epochs 3")
            self.train(f"{flags} --epochs 1")
            self.wengert("train", "--resume", "model", "--epochs", "3")
            self.assertEqual(read_safetensors(self.folder / "model")[1], whole)

    def test_muon_has_the_hidden_weights_and_adam_the_rest(self):
        names = self.tensors("--model mlp --optimizer muon --hidden 8,8 --epochs 1")
        by_muon = {n for n in names if n.startswith("optimizer.muon.") and n.endswith("momentum")}
        self.assertEqual(by_muon, {f"optimizer.muon.fc{i}.weight.momentum" for i in (1, 2)})
        self.assertIn("optimizer.fc3.weight.squares", names)
        self.assertNotIn("optimizer.fc1.weight.squares", names)

    def test_the_components_are_uncorrelated_and_each_of_about_unit_variance(self):
        noise = random.Random(1)
        rows = [[noise.gauss(0, 1) for _ in range(3)] for _ in range(300)]
        rows = [[a, a + b, 5 * c - b] for a, b, c in rows]
        (self.folder / "x_test.npy").unlink(), (self.folder / "y_test.npy").unlink()
        write_arrays(self.folder, "train", (3,), [*itertools.chain(*rows)], [0, 1] * 150)
        saved = self.tensors("--model mlp-whitened --hidden 4 --epochs 1 --validation 0")
        mean, std, flat = (saved[f"input.{name}"][2] for name in ("mean", "std", "whitening"))
        axes = [flat[i : i + 3] for i in (0, 3, 6)]
        scaled = [[(x - m) / s for x, m, s in zip(row, mean, std)] for row in rows]
        white = [[sum(w * x for w, x in zip(axis, row)) for row in scaled] for axis in axes]
        for i, j in itertools.product(range(3), repeat=2):
            covariance = sum(a * b for a, b in zip(white[i], white[j])) / len(rows)
            floor = 0.1 * sum(w * w for w in axes[i])  # variance / (variance + 0.1) is left
            self.assertAlmostEqual(covariance, (i == j) * (1 - floor), delta=1e-4)

    def test_only_the_training_part_decides_the_whitening(self):
        pixels, labels = stripes(90, (3, 6, 8), "train")
        for model in MODELS:
            fitted = []
            for held in (pixels[72 * 144 :], stripes(18, (3, 6, 8), "other")[0]):
                write_arrays(self.folder, "train", (3, 6, 8), pixels[: 72 * 144] + held, labels)
                fitted.append(self.tensors(f"--model {model} --hidden 4 --epochs 1"))
            self.assertEqual(fitted[0]["input.whitening"], fitted[1]["input.whitening"])

    def test_convolutions_start_as_the_identity(self):
        saved = self.tensors("--model convnet-whitened --hidden 30 --epochs 1 --lr 1e-9")
        _, shape, weights = saved["conv1.weight"]
        self.assertEqual((shape, saved["input.whitening"][1]), ([30, 24, 3, 3], [24, 3, 2, 2]))
        ones = [i for i, w in enumerate(weights[: 24 * 24 * 9]) if abs(w) > 1e-6]
        self.assertEqual(ones, [(24 * i + i) * 9 + 4 for i in range(24)])
