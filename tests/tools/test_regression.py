"""Labels that are amounts."""

import json
import math
import random
import statistics

from fake_data import write_files
from harness import ToolTest
from tensor_files import npy


class RegressionTest(ToolTest):
    def write(self, part, count, label=lambda y: y):
        noise = random.Random(part)
        rows = sorted([noise.uniform(-1, 1), noise.uniform(0, 50)] for _ in range(count))
        labels = [label(5000 + 300 * a + b * b / 10) for a, b in rows]
        x = npy([count, 2], [number for row in rows for number in row])
        write_files(self.folder, {f"x_{part}.npy": x, f"y_{part}.npy": npy([count], labels, "<f8")})
        return labels

    def train(self, *flags):
        words = ["train", "--data", ".", "--json", "--save", "model", "--force", *flags]
        return json.loads(self.wengert(*words).stdout)

    def test_fractions_are_predicted_in_their_own_unit(self):
        self.write("train", 300)
        labels = self.write("test", 50)
        run = self.train("--report", "r.html")
        self.assertGreater(min(run["r2_test"], run["epochs"][-1]["val_r2"]), 0.97)
        self.assertAlmostEqual(run["epochs"][-1]["train_r2"], 1 - run["epochs"][-1]["loss"], 5)
        answers = json.loads(self.wengert("predict", "model", "x_test.npy", "--json").stdout)
        values = [each["value"] for each in answers["predictions"]]
        error = statistics.mean((a - b) ** 2 for a, b in zip(values, labels))
        self.assertAlmostEqual(run["rmse_test"], math.sqrt(error), delta=1e-3)
        self.assertAlmostEqual(run["r2_test"], 1 - error / statistics.pvariance(labels), 5)
        scored = json.loads(self.wengert("eval", "model", "--json").stdout)
        self.assertEqual(scored, {key: run[key] for key in ("rmse_test", "r2_test")})
        self.assertRegex(self.wengert("eval", "model").stdout, r"^rmse_test:\S+\nr2_test:0.9")
        table = self.wengert("predict", "model", "x_test.npy", "--csv").stdout.split()
        self.assertEqual(table[:2], ["input,index,value", f'"x_test.npy",0,{values[0]:.7g}'])
        dots = (self.folder / "r.html").read_text().split("<h2>Predictions")[1].split("</svg>")[0]
        self.assertEqual(dots.count("<circle"), 50)
        self.assertIn("agree", self.wengert("check", "--resume", "model").stdout)
        self.assertIn("r2_test", self.wengert("train", "--resume", "model").stdout)

    def test_whole_numbers_that_nearly_all_differ_need_a_word(self):
        self.write("train", 200, round)
        self.assert_refused(["train", "--data", "."], "--loss squared", "--loss softmax")
        self.assertIn("r2_test", self.train("--loss", "squared", "--epochs", "1"))
        self.assertIn("acc_test", self.train("--loss", "softmax", "--epochs", "1"))
        self.write("train", 200, lambda y: y // 100)
        self.assertIn("acc_test", self.train("--epochs", "1"))
        self.write("train", 400, lambda y: y // 40)
        self.assertIn("give --loss squared", self.wengert("train", "--data", ".").stderr)

    def test_the_two_layer_recipe_suits_its_rate(self):
        self.write("train", 300)
        self.assertGreater(self.train("--batch-size", "16")["epochs"][-1]["val_r2"], 0.9)

    def test_a_search_ranks_by_the_explained_variance(self):
        self.write("train", 200)
        ranking = self.train("--lr", "1e-7,0.03", "--batch-size", "10")["search"]
        self.assertEqual([trial["lr"] for trial in ranking], [0.03, 1e-7])
        self.assertGreater(ranking[0]["val_r2"], 0.9)
        self.assertIn("explained variance", self.train("--lr", "1e-7")["diagnosis"][0])

    def test_labels_that_float32_cannot_tell_apart_are_refused(self):
        self.write("train", 50, lambda y: y + 1e10)
        self.assert_refused(["train", "--data", "."], "subtract their mean")
        self.assert_refused(["train", "--data", ".", "--loss", "softmax"], "not a whole number")
