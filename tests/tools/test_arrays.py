"""A user's own .npy arrays as a data set."""

import math
import random

from fake_data import write_files
from harness import ToolTest
from tensor_files import channels_last, npy, read_safetensors, stripes, write_stripes

QUICK = ["train", "--data", ".", "--model", "mlp", "--hidden", "16", "--batch-size", "16"]


class ArraysTest(ToolTest):
    def saved(self, *arguments):
        self.wengert(*QUICK, "--epochs", "2", "--save", "model", "--force", *arguments)
        return read_safetensors(self.folder / "model")[1]

    def test_channels_may_come_first_or_last(self):
        write_stripes(self.folder, test_count=0)
        first = self.saved()
        pixels, _ = stripes(90, (3, 6, 8), "train")
        write_files(self.folder, {"x_train.npy": npy([90, 6, 8, 3], channels_last(pixels), "|u1")})
        self.assertEqual(self.saved(), first)
        self.assertEqual(first["input.mean"][1], [3, 6, 8])

    def test_a_table_is_standardized_and_its_sorted_classes_all_train(self):
        noise = random.Random(1)
        labels = [i // 20 for i in range(100)]
        rows = [(1e6 + 1e3 * y, 1e-4 * noise.random(), 7) for y in labels]
        x = npy([100, 3], [number for row in rows for number in row], "<f8")
        y = npy([100, 1], labels, "<f4")
        write_files(self.folder, {"x_train.npy": x, "y_train.npy": y})
        for seed in range(1, 6):  # smaller batches make batch norm too noisy to get all right
            flags = f"--batch-size 40 --epochs 150 --lr 0.02 --seed {seed}"
            log = self.wengert(*QUICK, *flags.split()).stdout
            self.assertTrue(log.endswith(";val_acc:1.000000\n"), log[-99:])
        deviation = self.saved("--validation", "0")["input.std"][2]
        self.assertAlmostEqual(deviation[0], 1e3 * math.sqrt(2), delta=1e-3)
        self.assertEqual(deviation[2], 1)
        self.assert_refused([*QUICK, "--model", "convnet"], "needs images")
        self.assert_refused([*QUICK, "--shift", "1"], "for images")

    def test_any_number_of_samples_will_do(self):
        for count, steps in [(2, 1), (16, 1), (17, 1), (18, 2), (33, 2)]:
            write_stripes(self.folder, count=count, test_count=0)
            tensors = self.saved("--validation", "0")
            self.assertEqual(tensors["optimizer.steps"][2], [2 * steps])
        lesson = self.wengert("train", "--data", ".", "--model", "two-layer")
        self.assertIn("(Epoch 15 / 15)", lesson.stdout)

    def test_arrays_that_do_not_fit(self):
        for name, contents, message in [
            ("y_train.npy", npy([89], [0] * 89), "each of the 90 samples"),
            ("y_train.npy", npy([90, 3], [0] * 270), "shape 90x3"),
            ("y_train.npy", npy([90], [0] * 89 + [-1]), "test sample 1 is '1'"),
            ("y_train.npy", npy([90], [0.5] * 90), "a deviation of 0"),
            ("y_train.npy", npy([90], [0] * 89 + [math.nan]), "sample 89 is nan"),
            ("y_test.npy", npy([30], [3] * 30), "test label 3"),
            ("x_test.npy", npy([30, 2], [0] * 60), "are 3x6x8, but test samples 2"),
            ("x_train.npy", npy([90, 1], [0] * 89 + [math.nan]), "sample 89 holds a NaN"),
            ("x_train.npy", npy([0, 3], []), "holds no data"),
            ("x_train.npy", npy([], [1]), "holds one number"),
            ("x_train.npy", npy([90, 3], [0]), "x_train.npy"),
            ("y_test.npy", npy([1], [0]).replace(b"'<f4'", b"'|O' "), "y.astype(str)"),
            ("y_test.npy", None, "y_test.npy is missing"),
            ("y_train.npy", npy([90], [0] * 90), "every training label is 0"),
            ("y_train.npy", npy([90], [2] * 90), "every training label is 2"),
            ("classes.txt", b"cat\ndog\n", "2 names for 3 classes"),
            ("classes.txt", b"name\na\nb\nc\n", "its first line, 'name', if that is a header"),
            ("classes.txt", "a\nb\nc".encode("utf-16-le"), "not UTF-8"),
            ("classes.txt", b"a\nb\n\xed\xa0\x80", "not UTF-8"),
        ]:
            with self.subTest(message):
                write_files(write_stripes(self.folder), {name: contents or b""})
                if contents is None:
                    (self.folder / name).unlink()
                self.assert_refused(QUICK, message)
