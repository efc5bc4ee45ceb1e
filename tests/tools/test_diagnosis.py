"""What the log and the report say of a run that learns little or nothing."""

import html
import json
import random
import re

from harness import ROOT, ToolTest
from tensor_files import write_arrays

START = ["train", "--data", ROOT / "tools/digits", "--epochs", "3"]
DEEP = "--hidden 30,30,30,30,30,30"


class DiagnosisTest(ToolTest):
    def diagnosis(self, *words):
        result = self.wengert(*words, "--json")
        sentences = json.loads(result.stdout)["diagnosis"]
        self.assertTrue(result.stderr.endswith("".join(x + "\n" for x in sentences)))
        return sentences

    def test_each_fault_is_named_first(self):
        for flags, pattern in [
            (f"{DEEP} --activation sigmoid --init-scale 0.02", r"shrink [\d,]+x from fc7 to fc1"),
            (f"{DEEP} --init-scale 1e-3", "the weights are too small"),
            (
                f"{DEEP} --optimizer adam --lr 0.2",
                r"\d+% of the relus after fc\d are dead.*too high",
            ),
            ("--hidden 100,100 --activation sigmoid --init-scale 0.01", "weights are too small"),
            ("--model mlp --lr 10", "the rate is too high"),
            ("--reg 150 --lr 0.001 --epochs 1", "--reg 150 made up most of the first loss"),
            ("--lr 1e-9", r"at most \de-\d\d of the weights.*rate is too small"),
            ("--lr 1e-30", "too small to change the weights"),
            ("--model mlp --hidden 9 --lr 1e-9", "rate is too small"),
            ("--activation tanh --init-scale 1 --hidden 5 --lr 1e-4", r"\d+% of the tanh.*satur"),
            ("--init-scale 0", "All weights start at 0"),
            ("--reg 40", "--reg 40 crushes the weights"),
            ("--init-scale 10 --lr 1e-12", "initial weights are too large"),
            ("--dropout 0.99 --hidden 8,8 --lr 1e-4", "Dropout removes 99%"),
        ]:
            with self.subTest(flags):
                sentences = self.diagnosis(*START, *flags.split())
                self.assertRegex(sentences[1], pattern)
                self.wengert(*START, *flags.split(), "--report", "page")
                page = html.unescape(re.sub("</?span>", "", (self.folder / "page").read_text()))
                self.assertTrue(all(sentence in page for sentence in sentences))

    def test_no_alarm_for_runs_that_learn(self):
        for flags in [
            "",
            "--epochs 1",
            "--hidden none",
            "--loss svm --reg 0.01",
            "--train-size 5 --epochs 50",
            f"{DEEP} --batch-size 10",
            "--activation sigmoid --batch-size 10",
            "--model mlp --hidden 64 --dropout 0.5 --batch-size 32",
            "--model convnet --hidden 16,32 --batch-size 32",
        ]:
            with self.subTest(flags):
                self.assertEqual(self.diagnosis(*START, *flags.split(), "--report", "page"), [])
                self.assertNotIn("id='diagnosis'", (self.folder / "page").read_text())

    def test_the_report_alone_notes_what_holds_a_run_back(self):
        flags = "--hidden 100,100 --optimizer adam --lr 0.1 --report page"
        self.assertEqual(self.diagnosis(*START, *flags.split()), [])
        page = (self.folder / "page").read_text()
        self.assertRegex(page, r"What holds it back</h2>\n<ul>\n<li>\d+% of the relus")

    def test_layers_that_stand_still(self):
        flags = "--hidden 100,100,100,100 --activation sigmoid --lr 1e-3 --batch-size 3"
        verdict, *causes = self.diagnosis(*START, *flags.split())
        self.assertRegex(verdict, "learned nothing|stalled")
        self.assertRegex(causes[0], r"\d of the 5 layers hardly move")

    def test_labels_that_are_noise(self):
        noise = random.Random(1)
        rows = [noise.gauss(0, 1) for _ in range(600 * 20)]
        write_arrays(self.folder, "train", (20,), rows, [noise.randrange(4) for _ in range(600)])
        flags = "train --data . --model two-layer --validation 0.5 --epochs 60 --lr-decay 1"
        self.assertIn("by heart", self.diagnosis(*flags.split())[1])

    def test_it_leaves_the_model_as_it_is(self):
        flags = ["--model", "mlp", "--hidden", "9", "--lr", "1e-9", "--save", "model"]
        first = self.diagnosis(*START, *flags)
        self.assertEqual(self.diagnosis("train", "--resume", "model", "--save", "copy"), first)
        self.assertEqual(*((self.folder / x).read_bytes() for x in ("model", "copy")))
