"""`wengert eval` and `wengert predict`, also on models that PyTorch made."""

import json
import math
import os
import unittest
from pathlib import Path

from fake_data import write_files
from harness import USAGE, ToolTest
from tensor_files import npy, png, stripes, write_stripes

SAMPLES = Path(__file__).with_name("samples")
NAMES = ['plain "\\', "rows\t<b>", "Säulen"]
needs_stb = unittest.skipUnless(os.environ["WENGERT_HAS_STB"], "built without stb_image")


class PredictTest(ToolTest):
    def setUp(self):
        super().setUp()
        from_notepad = " \r\n \r\n".join(NAMES).encode("utf-8-sig")
        write_files(write_stripes(self.folder / "data"), {"classes.txt": from_notepad})
        self.wengert("train", "--data", "data", "--lr", "1e-3", "--hidden", "8", "--save", "model")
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

    def picture(self, zoom, margin):
        rows = [[self.pixels[144 + y * 8 + x :: 48][:3] for x in range(8)] for y in range(6)]
        border = [(255, 0, 0)] * margin
        wide = [[*border, *(pixel for pixel in row for _ in range(zoom)), *border] for row in rows]
        return png([row for row in wide for _ in range(zoom)])

    @needs_stb
    def test_a_picture_is_cropped_and_scaled(self):
        write_files(self.folder, {"same.png": self.picture(1, 0), "large": self.picture(3, 5)})
        want = self.predictions("data/x_test.npy")[1]["scores"]
        for each in self.predictions("same.png", "large"):
            self.assert_near(each["scores"], want, 1e-4)
        write_files(self.folder, {"cut.png": self.picture(1, 0)[:60]})
        self.assert_refused(["predict", "model", "cut.png"], "cut.png is damaged")

    @needs_stb
    def test_a_small_picture_cannot_fill_the_memory(self):
        small = bytearray((SAMPLES / "picture.jpg").read_bytes())
        sizes_at = small.index(b"\xff\xc0") + 5
        small[sizes_at : sizes_at + 4] = 2 * (20000).to_bytes(2, "big")
        write_files(self.folder, {"vast.jpg": small})
        self.assert_refused(["predict", "model", "vast.jpg"], "100 times its own size")

    def test_a_file_cannot_steer_the_terminal(self):
        model = (self.folder / "model").read_bytes().replace(b"two-layer", b"\\u001b[2J")
        write_files(self.folder, {"model": model})
        self.assert_refused(["eval", "model"], "not '?[2J'")

    @needs_stb
    def test_a_jpeg_is_read_as_another_decoder_reads_it(self):
        files = SAMPLES / "picture.jpg", SAMPLES / "images.npy"
        ours, theirs, *_ = self.predictions(*files, model=SAMPLES / "mlp.safetensors")
        self.assert_near(ours["scores"], theirs["scores"], 0.05)

    @needs_stb
    def test_a_picture_is_scaled_as_the_training_images_were(self):
        pixels, _ = stripes(90, (3, 6, 8), "train")
        write_files(self.folder, {"a.png": self.picture(1, 0)})
        write_files(self.folder, {"a.npy": npy([144], [x / 255 for x in self.pixels[144:288]])})
        for low, file in [(0, "unit"), (-1, "signed")]:
            scaled = npy([90, 3, 6, 8], [low + x / 255 for x in pixels])
            write_files(self.folder / "data", {"x_train.npy": scaled})
            self.wengert("train", "--data", "data", "--init-scale", "1", "--save", file)
        picture, array = self.predictions("a.png", "a.npy", model="unit")
        self.assert_near(picture["scores"], array["scores"], 1e-3)
        self.assert_refused(["predict", "signed", "a.png"], "scaled as they were")

    def test_what_cannot_be_answered(self):
        write_files(self.folder, {"a.png": self.picture(1, 0), "b.npy": npy([2, 8, 6], [0] * 96)})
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
        self.command = os.environ["WENGERT_BARE"]
        self.assert_refused(["predict", "model", "a.png"], "no stb_image")
