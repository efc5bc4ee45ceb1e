"""Lists for --lr and --reg."""

import json
import signal
import subprocess

from harness import ROOT, USAGE, ToolTest
from tensor_files import read_safetensors, stripes, write_arrays, write_stripes

START = ["train", "--data", ROOT / "tools/digits", "--hidden", "12"]


class SearchTest(ToolTest):
    def train(self, flags):
        return self.wengert(*START, *flags.split())

    def test_the_report_of_a_regression_ranks_by_explained_variance(self):
        self.train("--epochs 1 --loss squared --lr 1e-3,1e-4 --report page")
        self.assertIn("ranked by validation explained variance", (self.folder / "page").read_text())

    def test_each_pair_is_a_run_of_its_own_and_the_winner_is_saved(self):
        usual = "--epochs 3 --dropout 0.1 --json"
        run = self.train(f"{usual} --lr 1e-3,1e6,0.05 --reg 0.1,0 --save best --report page")
        result = json.loads(run.stdout)
        ranking = result.pop("search")
        self.assertEqual([x["status"] for x in ranking], 4 * ["finished"] + 2 * ["diverged"])
        accuracies = [x["val_acc"] for x in ranking[:4]]
        self.assertEqual(accuracies, sorted(accuracies, reverse=True))
        self.assertEqual(run.stderr.count("acc_test"), 1)
        self.assertNotIn("wengert:", run.stderr)
        self.assertRegex(run.stderr, r"\n +6  1e6 +0 +diverged\nacc_test")
        for pair in reversed(ranking[:4]):
            flags = f"{usual} --lr {pair['lr']} --reg {pair['reg']} --save alone --force"
            alone = json.loads(self.train(flags).stdout)
            self.assertEqual(alone["epochs"][-1]["val_loss"], pair["val_loss"])
        self.assertEqual(alone, result | {"search": []})
        self.assertEqual(*((self.folder / x).read_bytes() for x in ("best", "alone")))
        self.assertEqual({x.name for x in self.folder.iterdir()}, {"best", "alone", "page"})
        page = (self.folder / "page").read_text()
        self.assertIn("<tr><td>6</td><td>1e6</td><td>0</td><td colspan='3'>diverged", page)
        self.assertIn("--lr 0.05<", page)

    def test_the_test_labels_do_not_change_the_ranking(self):
        write_stripes(self.folder)
        words = ["train", "--data", ".", "--lr", "1e-9,1e-3", "--epochs", "20", "--json"]
        first = json.loads(self.wengert(*words).stdout)
        pixels, labels = stripes(30, (3, 6, 8), "test")
        write_arrays(self.folder, "test", (3, 6, 8), pixels, [(x + 1) % 3 for x in labels])
        second = json.loads(self.wengert(*words).stdout)
        self.assertEqual(first["search"], second["search"])
        self.assertGreater(first["acc_test"], second["acc_test"] + 0.5)

    def stopped(self, flags, pair):
        """Sends Ctrl-C in this pair. The run cannot outrun it, as its log would fill the pipe."""
        words = [self.command, *START, *flags.split(), "--save", "model", "--report", "page"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(words, cwd=self.folder, text=True, **pipes) as child:
            next(line for line in child.stdout if line.startswith(f"(Pair {pair} /"))
            child.send_signal(signal.SIGINT)
            log = child.stdout.read()
        self.assertEqual(child.returncode, 130, log)
        self.assertNotIn("acc_test", log)
        self.assertIn("The validation samples", (self.folder / "page").read_text())
        return log

    def test_ctrl_c_keeps_the_leader(self):
        flags = "--train-size 10 --validation 0.01 --epochs 3000"
        log = self.stopped(f"{flags} --lr 0.01,0.02,0.03", 2)
        self.assertRegex(log, r"\n +1  0.01 +0 +1.0000 .*\n +2  0.02 +0 +stopped\n")
        metadata = read_safetensors(self.folder / "model")[0]
        self.assertEqual((metadata["lr"], metadata["progress"].split()[0]), ("0.01", "3000"))
        self.assertIn("acc_test", self.wengert("train", "--resume", "model").stdout)

    def test_ctrl_c_in_the_first_pair_saves_that(self):
        self.assertIn("--resume model", self.stopped("--epochs 1000000 --reg 0.5,0", 1))
        self.assertEqual(read_safetensors(self.folder / "model")[0]["reg"], "0.5")

    def test_every_pair_diverges(self):
        words = [*START, "--lr", "1e6,1e7", "--save", "model", "--report", "page"]
        self.assertEqual(self.assert_refused(words, "every pair").stdout.count("diverged"), 4)
        self.assertFalse((self.folder / "model").exists())
        self.assertIn("The run diverged", (self.folder / "page").read_text())

    def test_mistakes_are_found_before_any_work(self):
        for flags, phrase in [
            ("--lr 1,2 --validation 0", "--validation 0"),
            ("--reg 0,1 --resume model", "--resume"),
            ("--lr 1,0", "above 0, not '0'"),
            ("--reg 1,", "not ''"),
            ("--lr 0.001,1e-3", "twice"),
            ("--lr " + ",".join(map(str, range(1, 66))), "up to 64"),
        ]:
            self.assert_refused(["train", *flags.split()], phrase, status=USAGE)
