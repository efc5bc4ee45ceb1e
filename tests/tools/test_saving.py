"""--save and --resume, under signals, a full disk and damage."""

import json
import random
import resource
import signal
import subprocess

from fake_data import write_files
from harness import ToolTest
from tensor_files import npy, read_safetensors, write_safetensors, write_stripes

RUNS = [
    "--model two-layer --hidden 8 --lr 1e-5 --batch-size 2 --epochs 30",
    "--model mlp --hidden 8 --batch-size 5 --epochs 30 --eager",
    "--model convnet --hidden 4,4 --batch-size 5 --epochs 30 --validation 0",
]


class SavingTest(ToolTest):
    def setUp(self):
        super().setUp()
        write_stripes(self.folder / "data")
        self.file = self.folder / "model"

    def start(self, flags, file="model"):
        return ["train", "--data", "data", *flags.split(), "--save", file, "--force"]

    def interrupted(self, words, lines, number):
        """Sends the signal once the log has this many lines, wherever the run is by then."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([self.command, *words], cwd=self.folder, **pipes) as child:
            for _ in range(lines):
                child.stdout.readline()
            child.send_signal(number)
            child.stdout.read()
        return child.returncode

    def test_a_broken_run_ends_with_the_same_bytes(self):
        chance = random.Random(1)
        for flags in RUNS:
            log = self.wengert(*self.start(flags, "unbroken")).stdout
            self.interrupted(self.start(flags), 2, signal.SIGKILL)
            for number in [signal.SIGINT, signal.SIGKILL, signal.SIGTERM] * 2:
                self.interrupted(["train", "--resume", "model"], chance.randint(1, 3), number)
            rest = self.wengert(*self.start(flags), "--resume", "model", "--threads", "1").stdout
            self.assertEqual(self.file.read_bytes(), (self.folder / "unbroken").read_bytes(), flags)
            self.assertTrue(rest and log.endswith(rest))

    def test_ctrl_c_saves_within_an_epoch(self):
        write_stripes(self.folder / "data", count=30000, shape=(2, 2))
        flags = "--model two-layer --hidden 8 --lr 1e-6 --batch-size 1 --epochs "
        self.assertEqual(self.interrupted(self.start(flags + "100000"), 1, signal.SIGINT), 130)
        steps = int(read_safetensors(self.file)[0]["progress"].split()[0])
        self.assertGreaterEqual(steps, 100)
        epochs = str(steps // 24000 + 1)
        self.wengert("train", "--resume", "model", "--epochs", epochs)
        self.wengert(*self.start(flags + epochs, "unbroken"))
        self.assertEqual(self.file.read_bytes(), (self.folder / "unbroken").read_bytes())

    def assert_stopped_and_saved(self):
        """Within the first epoch, so that no other save can have made the file."""
        self.assertIn("was stopped after", (self.folder / "report").read_text())
        steps = int(read_safetensors(self.file)[0]["progress"].split()[0])
        self.assertIn(steps, range(100, 480000))
        self.assertEqual({file.name for file in self.folder.iterdir()}, {"data", "model", "report"})

    def long_epoch(self):
        """Its log is longer than a pipe holds, so it cannot end while nobody reads."""
        labels = [0, 1] * 240000
        files = {"x_train.npy": npy([480000, 1], labels), "y_train.npy": npy([480000], labels)}
        write_files(self.folder / "data/long", files)
        flags = "--model two-layer --hidden none --batch-size 1 --validation 0 --epochs 1"
        return [*self.start(flags), "--report", "report", "--data", "data/long"]

    def test_a_hangup_saves(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        self.assertEqual(self.interrupted(self.long_epoch(), 1, signal.SIGHUP), 129)
        self.assert_stopped_and_saved()

    def test_under_nohup_a_hangup_is_ignored(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
        self.assertEqual(self.interrupted(self.long_epoch(), 1, signal.SIGHUP), 0)

    def test_a_closed_pipe_saves(self):
        pipe = '"$@" | head -n 1; exit ${PIPESTATUS[0]}'
        result = self.run_program("bash", "-c", pipe, "bash", self.command, *self.long_epoch())
        self.assertEqual(result.returncode, 141, result.stderr)
        self.assert_stopped_and_saved()

    def test_a_resumed_run_takes_a_new_rate(self):
        self.wengert(*self.start("--model two-layer --hidden 4 --epochs 1 --lr 1e-30"))
        first = read_safetensors(self.file)[1]["fc2.weight"]
        self.wengert("train", "--resume", "model", "--epochs", "2")
        self.assertEqual(read_safetensors(self.file)[1]["fc2.weight"], first)
        faster = ["--epochs", "20", "--lr", "1e-3", "--lr-decay", "1", "--json"]
        result = json.loads(self.wengert("train", "--resume", "model", *faster).stdout)
        self.assertEqual(result["acc_test"], 1)
        self.assertEqual(read_safetensors(self.file)[0]["lr"], "1e-3")

    def test_a_full_disk_leaves_the_earlier_file_whole(self):
        self.wengert(*self.start("--model two-layer --epochs 1"))
        earlier = self.file.read_bytes()

        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2,) * 2)

        words = [self.command, "train", "--resume", "model", "--epochs", "2"]
        result = self.run_program(*words, preexec_fn=fill_disk)
        self.assertEqual(result.returncode, 1)
        self.assertIn("model: cannot write it", result.stderr)
        self.assertEqual(self.file.read_bytes(), earlier)
        self.assertEqual({file.name for file in self.folder.iterdir()}, {"data", "model"})

    def test_weights_that_diverged_are_not_saved(self):
        self.assert_refused(self.start("--model mlp --lr 1e30 --validation 0"), "diverged")
        self.assertFalse(self.file.exists())

    def test_a_path_that_cannot_be_written_fails_before_the_run(self):
        for file in ("nowhere/model", "data", "data/x_test.npy/model"):
            self.assertEqual(self.assert_refused(self.start("", file), "cannot write").stdout, "")

    def test_only_the_same_run_is_resumed(self):
        self.wengert(*self.start("--model mlp --hidden 4 --epochs 2"))
        resume = ["train", "--resume", "model"]
        self.assert_refused([*resume, "--seed", "2"], "--seed 1, not 2")
        self.assert_refused([*resume, "--channels", "last"], "--channels first")
        self.assert_refused([*resume, "--epochs", "1"], "already past")
        self.assert_refused([*resume, "--data", write_stripes(self.folder / "b", 91)], "other data")
        self.wengert(*resume, "--data", "./data/", "--lr", "0.002", "--save", "copy")
        self.assertEqual((self.folder / "copy").read_bytes(), self.file.read_bytes())

    def test_no_recipe_fills_a_gap_in_a_file(self):
        self.wengert(*self.start("--model mlp --hidden 4 --epochs 1"))
        metadata, tensors = read_safetensors(self.file)
        table = self.wengert("eval", "model").stdout
        for key in ["model", "hidden", "activation", "lr", "validation", "eager"]:
            with self.subTest(key):
                rest = {k: v for k, v in metadata.items() if k != key}
                write_safetensors(self.file, rest, tensors)
                self.assert_refused(["train", "--resume", "model"], f'"{key}"')
                if key in ("model", "hidden", "activation"):
                    self.assert_refused(["eval", "model"], f'has no "{key}"')
                else:
                    self.assertEqual(self.wengert("eval", "model").stdout, table)

    def test_a_file_names_the_release_that_wrote_it(self):
        self.wengert(*self.start("--model mlp --hidden 4 --epochs 1"))
        release = read_safetensors(self.file)[0]["release"]
        self.assertIn(release, self.wengert("--version").stdout.split())

    def test_damaged_files(self):
        self.wengert(*self.start("--model mlp --hidden 4 --epochs 2"))
        metadata, tensors = read_safetensors(self.file)
        for key, value, message in [
            ("wengert", None, "not a model"),
            ("wengert", "3", "format version 3"),
            ("channels", "middle", "its channels must be"),
            ("input-type", None, "input-type"),
            ("batch-norm", None, 'has no "batch-norm"'),
            ("range", "0,1", "its range must be"),
            ("hidden", "x", "its hidden must be"),
            ("hidden", "1000000000", "needs [1000000000,144]"),
            ("classes", "", "no classes"),
            ("fingerprint", None, "no run to resume"),
            ("progress", "1e300 0 0 0 0 0 0", "damaged"),
            ("history", "1 2 3", "damaged"),
            ("input.mean", None, "input.mean"),
            ("bn1.running_var", None, "bn1.running_var"),
            ("optimizer.fc1.weight.squares", None, "lacks"),
            ("optimizer.fc1.weight.step", None, "lacks"),
            ("optimizer.settings", None, "lacks"),
            ("fc1.bias", ("F32", [4], [0] * 4), "before a batch norm with no bias"),
            ("fc3.bias", ("F32", [4], [0] * 4), "does not use"),
        ]:
            with self.subTest(key):
                parts = [dict(metadata), dict(tensors)]
                parts["." in key][key] = value
                kept = ({k: v for k, v in part.items() if v is not None} for part in parts)
                write_safetensors(self.file, *kept)
                self.assert_refused(["train", "--resume", "model"], message)
