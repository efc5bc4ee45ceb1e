"""Samples of another scale or layout than the training's are converted or refused."""

import json
import random

from harness import ToolTest
from tensor_files import channels_last, stripes, write_arrays

SHAPE = (3, 6, 8)
TRAINING, TRAINING_LABELS = stripes(90, SHAPE, "train")
PIXELS, LABELS = stripes(30, SHAPE, "test")
UNIT = [x / 255 for x in PIXELS]
PREDICT = ["predict", "model", "new/x_test.npy"]
EVAL = ["eval", "model", "--data", "new"]


class InputsTest(ToolTest):
    def train(self, shape, samples, descr="|u1", labels=TRAINING_LABELS):
        write_arrays(self.folder / "data", "train", shape, samples, labels, descr)
        (self.folder / "model").unlink(missing_ok=True)
        net = ["--model", "two-layer", "--batch-size", "8"]
        self.wengert("train", "--data", "data", *net, "--save", "model")

    def give(self, shape, samples, descr="<f4", labels=LABELS, folder="new"):
        write_arrays(self.folder / folder, "test", shape, samples, labels, descr)

    def guesses(self, *options):
        output = self.wengert(*PREDICT, "--json", *options).stdout
        return [each["class"] for each in json.loads(output)["predictions"]]

    def assert_right(self):
        self.assertEqual(self.guesses(), LABELS)
        self.assertIn("acc_test:1.000000", self.wengert(*EVAL).stdout)

    def assert_both_refuse(self, *phrases):
        for words in (PREDICT, EVAL):
            self.assert_refused(words, *phrases)

    def test_another_scale_is_refused_with_both_ranges(self):
        self.train(SHAPE, TRAINING)
        for samples, own in [
            (UNIT, "0 to 0.937"),
            ([x / 64 - 2 for x in PIXELS], "-2 to 1.73"),
            ([x - 100 for x in PIXELS], "-100 to 139"),
            ([x / 16 for x in PIXELS], "0 to 14.9"),
            ([x * 257 for x in PIXELS], "0 to 61423"),
        ]:
            self.give(SHAPE, samples)
            self.assert_both_refuse(
                f"run from {own}", "training samples from 0 to 239", "--any-scale"
            )
        self.assertEqual(len(self.guesses("--any-scale")), len(LABELS))
        self.wengert(*EVAL, "--any-scale")
        self.give(SHAPE, UNIT[:144], labels=[0])
        self.assert_refused(PREDICT, "from 0 to 239")

    def test_bytes_are_refused_by_a_model_of_fractions(self):
        self.train(SHAPE, [x / 255 for x in TRAINING], "<f4")
        self.give(SHAPE, PIXELS, "|u1")
        self.assert_both_refuse("run from 0 to 239", "from 0 to 0.937")
        self.give(SHAPE, UNIT)
        self.assert_right()

    def test_a_test_part_on_another_scale_is_refused_before_the_run(self):
        write_arrays(self.folder / "data", "train", SHAPE, TRAINING, TRAINING_LABELS, "|u1")
        self.give(SHAPE, UNIT, folder="data")
        result = self.assert_refused(["train", "--data", "data"], "0 to 0.937", "0 to 239")
        self.assertEqual(result.stdout, "")
        self.wengert("train", "--data", "data", "--any-scale")

    def test_a_dark_picture_and_an_outlier_pass(self):
        self.train(SHAPE, TRAINING)
        for darkest in (0, 3):
            self.give(SHAPE, [darkest] * 144, "|u1", [0])
            self.assertEqual(self.guesses(), [0])
        self.give(SHAPE, [*PIXELS[:-1], 1e4])
        self.assertEqual(self.guesses()[:-1], LABELS[:-1])

    def test_one_column_in_another_unit_is_refused(self):
        noise = random.Random(1)
        rows = [(1e5 * noise.random(), 1.5 + label / 5) for label in TRAINING_LABELS]
        self.train((2,), [x for row in rows for x in row], "<f8")
        self.give((2,), [x for pay, metres in rows[:30] for x in (pay, 100 * metres)])
        self.assert_both_refuse("feature 1", "a mean of 1.7")

    def test_images_come_in_either_layout_and_rows_in_that_of_the_training(self):
        for shape, convert in [(SHAPE, list), ((6, 8, 3), channels_last)]:
            self.train(shape, convert(TRAINING))
            for given in [
                (SHAPE, PIXELS),
                ((6, 8, 3), channels_last(PIXELS)),
                ((144,), convert(PIXELS)),
            ]:
                self.give(*given)
                self.assert_right()

    def test_a_model_of_rows_does_not_guess_how_to_flatten(self):
        self.train((144,), channels_last(TRAINING))
        self.give((6, 8, 3), channels_last(PIXELS))
        self.assert_both_refuse("trained on rows", "reshape")
        self.give((144,), channels_last(PIXELS))
        self.assert_right()
