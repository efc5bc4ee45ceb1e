"""With no option but the data, a run suits the data and the net."""

import json
import math
import random
import statistics

from fake_data import IDX_FILES
from harness import ROOT, ToolTest
from tensor_files import read_safetensors, stripes, write_arrays, write_stripes

DIGITS = ROOT / "tools/digits"
TWO_LAYER = "--model two-layer"
SMALL_MLP = "--model mlp --hidden 32 --batch-size 32"


def digits():
    """The training part: pixels from 0 to 16, and labels."""
    return (DIGITS / IDX_FILES[0]).read_bytes()[16:], (DIGITS / IDX_FILES[1]).read_bytes()[8:]


class DefaultsTest(ToolTest):
    def train(self, flags=""):
        """Returns the last validation accuracy, and keeps the log and the saved file."""
        (self.folder / "model").unlink(missing_ok=True)
        words = ["train", "--data", ".", "--json", "--save", "model", *flags.split()]
        result = self.wengert(*words)
        self.log = result.stderr
        self.metadata, self.tensors = read_safetensors(self.folder / "model")
        return json.loads(result.stdout)["epochs"][-1]["val_acc"]

    def write(self, *arrays):
        write_arrays(self.folder, "train", *arrays)

    def deviation(self, name):
        return statistics.pstdev(self.tensors[name][2])

    def test_the_first_weights_suit_the_depth_and_the_method(self):
        pixels, labels = digits()
        self.write((8, 8), [15 * x for x in pixels], labels, "|u1")
        for flags in ["--hidden 100,100,100", "--hidden " + ",".join(["100"] * 6), "--init he"]:
            self.assertGreater(self.train(f"{TWO_LAYER} --batch-size 20 {flags}"), 0.8, flags)
        self.train(f"{TWO_LAYER} --lr 1e-30")
        for name in ("fc1.weight", "fc2.weight"):
            self.assertAlmostEqual(self.deviation(name), 1e-3, delta=1e-4)
        self.train(f"{TWO_LAYER} --lr 1e-30 --hidden 100,100")
        self.assertAlmostEqual(self.deviation("fc2.weight"), math.sqrt(2 / 100), delta=0.01)

    def test_the_rate_suits_the_optimizer(self):
        pixels, labels = digits()
        self.write((8, 8), pixels, labels, "|u1")
        for model in (f"{TWO_LAYER} --batch-size 32", SMALL_MLP):
            for name in ("sgd", "momentum", "adam", "rmsprop"):
                self.assertGreater(self.train(f"{model} --optimizer {name}"), 0.82, (model, name))

    def test_smoothing_is_not_dropped_without_a_word(self):
        write_stripes(self.folder)
        self.assert_refused(["train", "--data", ".", "--loss", "svm", "--smoothing", "0.1"], "svm")
        self.train(f"{SMALL_MLP} --loss svm")
        self.assertEqual(self.metadata["smoothing"], "0")

    def test_images_are_scaled_by_what_they_hold(self):
        pixels, labels = digits()
        for values, descr in [
            ([int(x > 7) for x in pixels], "|u1"),
            ([x / 16 for x in pixels], "<f4"),
        ]:
            self.write((8, 8), values, labels, descr)
            trained = values[: 1151 * 64]
            for flags in (f"{TWO_LAYER} --batch-size 32", SMALL_MLP):
                self.assertGreater(self.train(flags), 0.78, flags)
                self.assertAlmostEqual(self.tensors["input.mean"][2][0], statistics.fmean(trained))
                self.assertAlmostEqual(self.tensors["input.std"][2][0], statistics.pstdev(trained))

    def test_white_is_that_of_the_data(self):
        pixels, labels = stripes(90, (3, 6, 8), 1)
        unit = [x / 255 for x in pixels[1:]]
        for values, descr, white in [
            ([1.0000001, *unit], "<f4", "1"),
            ([-0.01, *unit], "<f4", "1"),
            ([255.3, *pixels[1:]], "<f4", "255"),
            ([x // 128 for x in pixels], "|u1", "1"),
            ([x // 14 for x in pixels], "|u1", "17"),
            ([x - 0.5 for x in [0, *unit]], "<f4", "0"),
        ]:
            self.write((3, 6, 8), values, labels, descr)
            self.train("--epochs 1")
            self.assertEqual(self.metadata["white"], white)

    def test_a_large_offset_is_taken_off_before_narrowing(self):
        noise = random.Random(1)
        seconds = [noise.randrange(60) for _ in range(2000)]
        labels = [int(x >= 30) for x in seconds[::2]]
        for descr in ("<f8", "<i8"):
            self.write((2,), [1800000000 + x for x in seconds], labels, descr)
            for flags in ("", SMALL_MLP, f"{SMALL_MLP} --eager"):
                self.assertGreater(self.train(flags), 0.93)
            output = self.wengert("predict", "model", "x_train.npy", "--json").stdout
            guesses = [each["class"] for each in json.loads(output)["predictions"]]
            self.assertGreater(sum(a == b for a, b in zip(guesses, labels, strict=True)), 930)
        self.wengert("train", "--resume", "model", "--epochs", "24")
        self.write((2,), [1800000000 + x for x in seconds], labels, "<f4")
        self.assert_refused(["predict", "model", "x_train.npy"], "float32", "as float64")

    def test_only_colour_pictures_are_flipped_and_shifted(self):
        for shape, wanted in [((3, 6, 8), "flip yes, shift 2"), ((6, 8), "flip no, shift 0")]:
            write_stripes(self.folder, shape=shape)
            self.train(f"{SMALL_MLP} --epochs 1")
            self.assertIn(wanted, self.log)

    def test_a_time_series_keeps_its_order_and_each_sensor_its_unit(self):
        noise = random.Random(1)
        labels = [i % 2 for i in range(400)]
        sensors = [(1e3, 0), (1, 0), (1, 0), (1, 0), (1, 0), (1e-3, 3)]  # unit, and signal
        values = [
            unit * (noise.gauss(0, 1) + signal * label)
            for label in labels
            for unit, signal in sensors * 20
        ]
        self.write((20, 6), values, labels)
        self.assertEqual(self.train(SMALL_MLP), 1)
        self.assertIn("flip no, shift 0", self.log)

    def test_samples_are_shuffled_if_those_held_out_are_unlike_the_rest(self):
        grouped = [i // 100 for i in range(500)]
        for labels, shuffled in [
            ([*grouped, 0], True),
            (grouped + grouped, True),
            ([i % 4 for i in range(497)] + [4] * 3, True),
            ([random.Random(i).randrange(5) for i in range(500)], False),
        ]:
            self.write((5,), [c == label for label in labels for c in range(5)], labels)
            self.assertGreater(self.train("--model two-layer"), 0.95)
            self.assertEqual("The samples were shuffled" in self.log, shuffled)
            resumed = self.wengert("train", "--resume", "model", "--epochs", "16", "--json").stdout
            self.assertGreater(json.loads(resumed)["epochs"][-1]["val_acc"], 0.95)

    def test_the_two_equal_axes_are_the_picture(self):
        convnet = "--model convnet --hidden 2 --epochs 1 "
        for shape, flags, wanted in [
            ((9, 9, 103), "", [103, 9, 9]),
            ((64, 8, 8), "", [64, 8, 8]),
            ((64, 8, 8), "--channels last", [8, 64, 8]),
            ((5, 6, 7), "--channels first", [5, 6, 7]),
        ]:
            write_stripes(self.folder, count=6, shape=shape, test_count=3)
            self.train(convnet + flags)
            self.assertEqual(self.tensors["input.mean"][1], wanted)
        self.assert_refused(["train", "--data", ".", *convnet.split()], "5x6x7", "--channels first")
