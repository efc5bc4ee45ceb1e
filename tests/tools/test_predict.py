"""`wengert eval` and `wengert predict`, also on models that PyTorch made."""

import json
import math
import os
from pathlib import Path

from fake_data import write_files
from harness import USAGE, ToolTest
from tensor_files import npy, stripes, write_stripes

SAMPLES = Path(__file__).with_name("samples")
NAMES = ['plain "\\', "rows\t<b>", "Säulen"]


class PredictTest(ToolTest):
    def setUp(self):
        super().setUp()
        from_notepad = " \r\n \r\n".join(NAMES).encode("utf-8-sig")
        write_files(write_stripes(self.folder / "data"), {"classes.txt": from_notepad})
        net = ["--model", "two-layer", "--lr", "1e-3", "--hidden", "8"]
        self.wengert("train", "--data", "data", *net, "--save", "model")
        self.pixels, self.labels = stripes(30, (3, 6, 8), "test")

    def predictions(self, *inputs, model="model"):
        return json.loads(self.wengert("predict", model, *inputs, "--json").stdout)["predictions"]

    def assert_near(self, got, want, tolerance):
        self.assertEqual(len(got), len(want))
        self.assertLessEqual(max(abs(a - b) for a, b in zip(got, want)), tolerance)

    def test_eval_counts_each_class(self):
        self.assertEqual(self.wengert("eval", "model").stdout.splitlines()[-1], "acc_test:1.000000")
        files = {"x_test.npy": npy([30, 3, 6, 8], self.pixels)}
        files["y_test.npy"] = npy([30], [min(label, 1) for label in self.labels])
        words = ["eval", "model", "--data", write_files(self.folder / "other", files)]
        rows = [line.split()[-4:] for line in self.wengert(*words).stdout.splitlines()]
        self.assertEqual(rows[1:3], [["0.500000", "10", "/", "20"], ["-", "0", "/", "0"]])
        result = json.loads(self.wengert(*words, "--json").stdout)
        found = [(each["name"], each["accuracy"]) for each in result["classes"]]
        self.assertEqual(found, list(zip(NAMES, [1, 0.5, None])))
        self.assertAlmostEqual(result["acc_test"], 2 / 3)

    def test_a_batch_and_a_single_sample(self):
        batch = self.predictions("data/x_test.npy")
        self.assertEqual([each["name"] for each in batch], [NAMES[y] for y in self.labels])
        shares = [math.exp(score) for score in batch[0]["scores"]]
        self.assert_near(batch[0]["probabilities"], [s / sum(shares) for s in shares], 1e-6)
        name = os.fsdecode(b"one\xff.npy")
        write_files(self.folder, {name: npy([3, 6, 8], self.pixels[:144], "<f8")})
        (single,) = self.predictions(name)
        self.assertEqual(single["input"], "one\ufffd.npy")
        self.assert_near(single["scores"], batch[0]["scores"], 1e-4)
        lines = self.wengert("predict", "model", "data/x_test.npy", "--top", "2").stdout
        self.assertRegex(lines.splitlines()[2], r"^data/x_test.npy\[2\]: Säulen [\d.]+, [^,]+$")

    def test_pytorchs_models_give_pytorchs_scores(self):
        for model, scores in json.loads((SAMPLES / "scores.json").read_text()).items():
            ours = self.predictions(SAMPLES / "images.npy", model=SAMPLES / f"{model}.safetensors")
            self.assert_near([score for each in ours for score in each["scores"]], scores, 1e-4)

    def test_a_file_cannot_steer_the_terminal(self):
        model = (self.folder / "model").read_bytes().replace(b"two-layer", b"\\u001b[2J")
        write_files(self.folder, {"model": model})
        self.assert_refused(["eval", "model"], "not '?[2J'")

    def test_what_cannot_be_answered(self):
        write_files(self.folder, {"b.npy": npy([2, 8, 6], [0] * 96)})
        result = self.assert_refused(
            ["predict", "model", "data/x_test.npy", "b.npy"], "takes 3x6x8"
        )
        self.assertEqual(result.stdout, "")
        self.assert_refused(["predict", "model", "model"], "not a .npy file")
        self.assert_refused(["predict", "b.npy", "b.npy"], "not a model")
        self.assert_refused(["predict", "model", "nothing"], "nothing", "No such file")
        self.assert_refused(["predict", "model"], "one or more inputs", status=USAGE)
        self.assert_refused(["eval"], "one file", status=USAGE)
        write_files(self.folder / "data", {"y_test.npy": npy([30], [3] * 30)})
        self.assert_refused(["eval", "model"], "label 3 is out of range")
