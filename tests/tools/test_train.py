import contextlib
import math
import os
import pty
import random
import re
import subprocess

from fake_data import make_images, write_cifar10, write_idx, write_idx_of
from harness import ROOT, USAGE, ToolTest


def softmax_loss(scores, label):
    """The loss of one image, and its gradient by the scores."""
    exps = [math.exp(score) for score in scores]
    shares = [e / sum(exps) for e in exps]
    return -math.log(shares[label]), [p - (c == label) for c, p in enumerate(shares)]


def svm_loss(scores, label):
    hinges = [max(0, s - scores[label] + 1) * (c != label) for c, s in enumerate(scores)]
    slopes = [float(hinge > 0) for hinge in hinges]
    slopes[label] = -sum(slopes)
    return sum(hinges), slopes


def reference_loss(images, labels, loss_of, rate, decay, reg):
    """The 100th loss of a linear classifier that starts at 0 and sees all images at each step."""
    mean = [sum(column) / len(images) for column in zip(*images)]
    inputs = [[x - m for x, m in zip(image, mean)] + [1] for image in images]
    weights = [[0.0] * len(inputs[0]) for _ in range(3)]  # the last column is the bias
    for step in range(100):
        total = reg / 2 * sum(w * w for row in weights for w in row[:-1])
        gradient = [[reg * w for w in row[:-1]] + [0] for row in weights]
        for x, label in zip(inputs, labels):
            loss, slopes = loss_of([sum(map(float.__mul__, row, x)) for row in weights], label)
            total += loss / len(inputs)
            for row, slope in zip(gradient, slopes):
                row[:] = [g + slope * xi / len(inputs) for g, xi in zip(row, x)]
        for row, change in zip(weights, gradient):
            row[:] = [w - rate * decay**step * g for w, g in zip(row, change)]
    return total


class TrainTest(ToolTest):
    def setUp(self):
        super().setUp()
        write_idx(self.folder)
        self.train = ["train", "--data", ".", "--batch-size", "2", "--epochs", "2"]

    def log(self, *arguments):
        return self.wengert(*self.train, *arguments).stdout

    def test_the_format_of_the_log(self):
        lines = [
            r"\(Epoch 1 / 2\) train acc:NUMBER;val_acc:NUMBER",
            r"\(Iteration 100 / 120\) loss:NUMBER",
            r"\(Epoch 2 / 2\) train acc:NUMBER;val_acc:NUMBER",
            r"acc_test:NUMBER",
        ]
        self.assertRegex(self.log(), "^" + "\n".join(lines).replace("NUMBER", r"\d\.\d{6}") + "\n$")

    def test_the_defaults_are_the_two_layer_recipe(self):
        write_idx(self.folder, count=1000)
        recipe = "--hidden 100 --activation relu --loss softmax --lr 1e-3 --lr-decay 0.95 --reg 0"
        recipe += " --init-scale 1e-3 --epochs 15 --batch-size 100"
        explicit = self.wengert("train", "--data", ".", *recipe.split())
        self.assertIn("(Iteration 100 / 120)", explicit.stdout)
        self.assertEqual(self.wengert("train", "--data", ".").stdout, explicit.stdout)

    def test_full_batches_match_gradient_descent_by_hand(self):
        noise = random.Random(1)
        images, labels = [noise.randbytes(12) for _ in range(50)], [i % 3 for i in range(50)]
        write_idx_of(self.folder, (images, labels), (images, labels))
        flags = (
            "--hidden none --init-scale 0 --batch-size 40 --epochs 100 --lr-decay 0.98 --reg 900"
        )
        for name, loss, rate in [("softmax", softmax_loss, 2e-5), ("svm", svm_loss, 2e-6)]:
            log = self.log(*flags.split(), "--loss", name, "--lr", rate)
            expected = reference_loss(images[:40], labels[:40], loss, rate, 0.98, 900)
            self.assertAlmostEqual(float(re.search(r"loss:(\S+)", log)[1]), expected, delta=2e-5)

    def test_accuracy_counts_each_image_of_each_part_once(self):
        images, labels = make_images(2505, 12, 3, 1)
        for i in [0, 2003, *range(2004, 2505, 100)]:
            labels[i] = (labels[i] + 1) % 3
        write_idx_of(self.folder, (images, labels), (images[:777], labels[:777]))
        for way in ([], ["--eager"]):
            log = self.log("--batch-size", "100", "--hidden", "none", "--lr", "1e-5", *way)
            self.assertIn(f"(Epoch 2 / 2) train acc:{2002 / 2004:f};val_acc:{495 / 501:f}\n", log)
            self.assertIn(f"acc_test:{776 / 777:f}\n", log)

    def test_every_activation_learns_in_a_deep_net_in_its_own_way(self):
        logs = set()
        for activation in ["relu", "leaky-relu", "gelu", "sigmoid", "tanh", "none"]:
            rate = 0.3 if activation == "sigmoid" else 1e-3
            deep = ["--hidden", "20,10", "--init-scale", "0.1", "--lr", rate, "--epochs", "5"]
            result = self.wengert(*self.train, *deep, "--activation", activation)
            self.assertIn("net 12-20-10-3,", result.stderr)
            self.assertIn("acc_test:1.000000", result.stdout, activation)
            logs.add(result.stdout)
        self.assertEqual(len(logs), 6)

    def test_the_seed_decides_the_weights_and_the_batches(self):
        self.assertEqual(self.log("--seed", "7"), self.log("--seed", "7"))
        same_start = ["--hidden", "none", "--init-scale", "0", "--lr", "1e-6"]
        same_batches = ["--batch-size", "120", "--epochs", "100", "--lr", "1e-5"]
        for flags in (same_start, same_batches):
            self.assertNotEqual(self.log(*flags, "--seed", "7"), self.log(*flags, "--seed", "8"))

    def test_the_log_is_the_same_on_any_number_of_threads(self):
        write_cifar10(self.folder, per_file=250)
        logs = set()
        for threads in (1, 2, 3):
            flags = ["--batch-size", "100", "--epochs", "10", "--lr", "3e-5", "--threads", threads]
            result = self.wengert(*self.train, *flags)
            used = threads if os.environ["WENGERT_HAS_THREADS"] else 1
            self.assertIn(f"threads {used}\n", result.stderr)
            logs.add(result.stdout)
        self.assertEqual(len(logs), 1)

    def test_plans_and_the_eager_tape_agree_to_rounding(self):
        write_idx(self.folder, count=1111)  # so that each part ends with a smaller chunk
        deep = "--hidden 20,10 --activation tanh --init-scale 0.05 --reg 0.01"
        for flags in ["--lr 1e-5", deep, "--hidden none --loss svm --lr 1e-8 --init-scale 0.01"]:
            planned, eager = (
                re.findall(r":([\d.]+)", self.log(*flags.split(), *way))
                for way in ([], ["--eager"])
            )
            self.assertEqual((len(planned), len(eager)), (13, 13))
            for ours, theirs in zip(planned, eager):
                self.assertAlmostEqual(float(ours), float(theirs), delta=1e-4, msg=flags)

    def test_bad_values_of_flags(self):
        for flag, values in {
            "--hidden": ["", "0", "10,", "10,-1", "1.5", "ten", ",".join("1" * 65)],
            "--activation": ["swish"],
            "--loss": ["hinge"],
            "--lr": ["0", "-1", "nan", "inf", "1e-3x", ""],
            "--lr-decay": ["0"],
            "--reg": ["-1"],
            "--init-scale": ["-1"],
            "--epochs": ["0", "1.5", "9" * 30],
            "--batch-size": ["0"],
            "--seed": ["-1", "9" * 30],
            "--threads": ["0", "257"],
            "--data": [""],
        }.items():
            for value in values:
                phrases = f"{flag} must be", f"not '{value}'"
                self.assert_refused([*self.train, flag, value], *phrases, status=USAGE)

    def test_the_deepest_net(self):
        self.assertIn("acc_test:", self.log("--hidden", ",".join("2" * 64)))

    def test_a_batch_larger_than_the_data(self):
        self.assert_refused([*self.train, "--batch-size", "121"], "--batch-size 121", "120 samples")

    def test_a_loss_that_diverges(self):
        for flag, value in [("--lr", "10"), ("--lr", "1e300"), ("--init-scale", "1e30")]:
            result = self.assert_refused([*self.train, flag, value], "diverged", f"smaller {flag}")
            self.assertNotIn("acc_test", result.stdout)

    def screen_of(self, *arguments):
        """What the command writes to a terminal that is both its stdout and its stderr."""
        screen, terminal = pty.openpty()
        words = [self.command, *self.train, *arguments]
        with subprocess.Popen(words, cwd=self.folder, stdout=terminal, stderr=terminal):
            os.close(terminal)
            text = b""
            with contextlib.suppress(OSError):  # how Linux says that the other end has closed
                while chunk := os.read(screen, 4096):
                    text += chunk
        os.close(screen)
        return text.decode()

    def test_a_terminal_shows_a_bar_that_leaves_no_trace(self):
        text = self.screen_of()
        self.assertRegex(text, r"\[#{15} {15}\]  50%  \d+ steps/s  \d+:\d\d left")
        lines_left = [line.split("\r\x1b[K")[-1] for line in text.split("\r\n")]
        piped = self.wengert(*self.train)
        self.assertNotIn("steps/s", piped.stderr)
        self.assertEqual("\n".join(lines_left), piped.stderr + piped.stdout)

    def test_the_name_of_the_data_cannot_steer_the_terminal(self):
        (self.folder / "a\x1b[2J").symlink_to(ROOT / "tools/digits")
        log = self.wengert("train", "--data", "a\x1b[2J", "--epochs", 1).stderr
        self.assertIn("a?[2J: 1151 samples", log)

    def test_an_error_erases_the_bar(self):
        self.assertIn("left\r\x1b[Kwengert: the loss diverged", self.screen_of("--lr", "10"))
