"""The mlp and convnet recipes, and the options that came with them."""

import itertools
import math
import random

from fake_data import write_files
from harness import USAGE
from tensor_files import npy, read_safetensors
from training import StripesTest


class RecipeTest(StripesTest):
    def test_both_learn_with_the_shapes_of_their_recipes(self):
        for model, name, shape in [
            ("mlp", "fc2.weight", [512, 256]),
            ("convnet", "conv4.weight", [128, 64, 3, 3]),
        ]:
            result = self.train(f"--model {model} --epochs 6 --batch-size 16 --shift 0 --flip no")
            self.assertEqual((result["acc_test"], result["iterations"]), (1, 30))
            self.assertEqual(result["epochs"][-1]["train_acc"], 1)
            self.assertEqual(read_safetensors(self.folder / "model")[1][name][1], shape)

    def test_every_setting_changes_the_weights(self):
        base = "--model convnet --hidden 4 --epochs 2 --batch-size 16 "
        changes = [
            f"--optimizer {name}" for name in ["sgd", "momentum", "nesterov", "adam", "rmsprop"]
        ]
        changes += ["", "--smoothing 0", "--weight-decay 0", "--warmup 0", "--lr-decay 0.5"]
        changes += ["--schedule flat", "--schedule cosine", "--init glorot", "--reg 1", "--seed 2"]
        changes += ["--flip no", "--shift 0", "--shift 20", "--validation 0", "--activation tanh"]
        weights = {tuple(self.tensors(base + change)["conv1.weight"][2]) for change in changes}
        self.assertEqual(len(weights), len(changes))

    def test_the_file_is_the_same_on_any_number_of_threads(self):
        flags = "--model convnet --epochs 1 --threads "
        self.assertEqual(self.tensors(flags + "1"), self.tensors(flags + "3"))

    def test_plans_and_the_eager_tape_agree_to_rounding(self):
        for model in ("mlp", "convnet"):
            flags = f"--model {model} --hidden 8,8 --epochs 2 --batch-size 16 --optimizer momentum"
            planned, eager = (self.train(flags + way)["epochs"][-1] for way in ("", " --eager"))
            self.assertAlmostEqual(planned["val_loss"], eager["val_loss"], delta=1e-4)

    def seen(self, shape, pixels, flags):
        """How much of each pixel the steps saw. The rate is so small that the scores stay at 0, so
        each sample moves the weights of class 0 by half of itself. Class 1 has only black images,
        half as many, which show in nothing but the bias."""
        size = math.prod(shape)
        labels = [0] * (len(pixels) // size) + [1] * (len(pixels) // size // 2)
        x = npy([len(labels), *shape], [*pixels, *bytes(size * sum(labels))], "|u1")
        write_files(self.folder, {"x_train.npy": x, "y_train.npy": npy([len(labels)], labels)})
        for name in ("x_test.npy", "y_test.npy"):
            (self.folder / name).unlink(missing_ok=True)
        plain = (
            "--model mlp --hidden none --init-scale 0 --optimizer sgd --weight-decay 0 --lr 1e-12"
        )
        plain += " --schedule flat --warmup 0 --smoothing 0 --validation 0 --flip yes "
        tensors = self.tensors(plain + flags)
        weights, (bias, _) = tensors["fc1.weight"][2], tensors["fc1.bias"][2]
        mean, deviation = tensors["input.mean"][2][0], tensors["input.std"][2][0]
        return [(deviation * w / bias + mean) / 255 / 2 for w in weights[:size]]

    def test_an_epoch_shows_each_sample_once(self):
        one_hot = [255 * (i == j) for i in range(12) for j in range(12)]
        for share in self.seen((3, 4), one_hot, "--flip no --shift 0 --batch-size 6 --epochs 2"):
            self.assertAlmostEqual(share, 1 / 12, delta=1e-5)

    def test_flips_and_shifts_move_a_dot_evenly_to_just_their_places(self):
        dot = [255 * (i == 2 * 9 + 2) for i in range(5 * 9)]
        shares = self.seen((5, 9), dot * 100, "--shift 1 --batch-size 50 --epochs 30")
        for i, share in enumerate(shares):
            reached = i // 9 in (1, 2, 3) and i % 9 in (1, 2, 3, 5, 6, 7)
            self.assertAlmostEqual(share, reached / 18, delta=0.02 if reached else 1e-5)

    def test_two_epochs_show_both_sides_of_each_image(self):
        images = [255 * (i == 2 * row) for row in range(12) for i in range(24)]
        for share in self.seen((12, 2), images, "--shift 0 --batch-size 6 --epochs 2"):
            self.assertAlmostEqual(share, 1 / 24, delta=1e-5)

    def test_a_wide_image_is_moved_whole_and_reflected_at_its_edges(self):
        height, width = 3, 21
        image = random.Random(1).randbytes(height * width)

        def moved(flip, down, right):
            rows = [height - 1 - abs(height - 1 - abs(y + down)) for y in range(height)]
            columns = [width - 1 - abs(width - 1 - abs(x + right)) for x in range(width)]
            return [image[y * width + x] for y in rows for x in columns[::flip]]

        motions = itertools.starmap(moved, itertools.product((1, -1), range(-2, 3), range(-2, 3)))
        sums = [[a + b for a, b in zip(*pair)] for pair in itertools.product(motions, repeat=2)]
        for seed in range(6):
            shares = self.seen((height, width), image * 2, f"--shift 2 --epochs 1 --seed {seed}")
            self.assertIn([round(2 * 255 * share) for share in shares], sums)

    def test_without_validation_every_image_trains(self):
        result = self.wengert("train", "--data", ".", "--validation", "0", "--epochs", "1")
        self.assertIn("90 samples to train, 0 to validate", result.stderr)
        self.assertRegex(result.stdout, r"^\(Epoch 1 / 1\) train acc:[\d.]+\nacc_test:")

    def test_bad_values_of_flags(self):
        for flag, value in [
            ("--model", "or"),
            ("--model", "two"),
            ("--optimizer", ""),
            ("--validation", "1"),
            ("--warmup", "-0.1"),
            ("--shift", "1001"),
            ("--flip", "maybe"),
        ]:
            self.assert_refused(["train", flag, value], f"{flag} must be", status=USAGE)
        self.assert_refused(["train", "--data", ".", "--model", "mlp", "--batch-size", "1"], "2 or")
