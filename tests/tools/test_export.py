"""`wengert export` and `wengert grad --export`."""

import json
import math
import re

from fake_data import write_files
from harness import USAGE, ToolTest
from tensor_files import channels_last, npy, stripes, write_stripes

NAMES = ['"a" */ \\', "b??/", "Säulen"]
PIXELS = stripes(30, (3, 6, 8), "test")[0]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]

CLASSIFY = r"""
#include <stdio.h>
#include "net.h"
int main(void) {
    uint8_t pixels[BATCH * 144];
    SAMPLE samples[BATCH * 144];
    float scores[BATCH * NET_LABEL_COUNT];
    FILE *file = fopen("pixels", "rb");
#ifdef NET_ERROR_WEIGHTS
    if (net_load("net.weights"))
        return 1;
#endif
    while (fread(pixels, sizeof pixels, 1, file)) {
        for (int i = 0; i < BATCH * 144; i++)
            samples[i] = OFFSET + pixels[i];
        if (net_run(samples, scores))
            return 1;
        for (int i = 0; i < BATCH * NET_LABEL_COUNT; i++)
            printf("%.9g %s\n", scores[i], net_labels[i % NET_LABEL_COUNT]);
    }
    return 0;
}
"""

DIFFERENTIATE = r"""
#include <stdio.h>
#include "my-f.h"
int main(void) {
    double x = 3, y = 0.25, out[7];
    int status = my_f_run(&x, &y, out, out + 1, out + 3);
    for (int i = 0; i < 7; i++)
        printf("%.17g\n", out[i]);
    return status;
}
"""


class ExportTest(ToolTest):
    def lines_of(self, main, *words):
        (self.folder / "main.c").write_text(main)
        self.succeed("cc", *STRICT, "main.c", *words, "-o", "main", "-lm")
        return self.succeed("./main").stdout.splitlines()

    def train(self, *options, shape=(3, 6, 8), convert=list, descr="|u1"):
        files = {"classes.txt": "\n".join(NAMES).encode()}
        for part, count in [("train", 90), ("test", 30)]:
            pixels = convert(stripes(count, (3, 6, 8), part)[0])
            files[f"x_{part}.npy"] = npy([count, *shape], pixels, descr)
        write_files(write_stripes(self.folder / "data"), files)
        options = options if "--model" in options else ("--model", "two-layer", *options)
        self.wengert("train", "--data", "data", "--epochs", "2", *options, "--save", "model")

    def assert_predicts(self, batch, sample, *options, pixels=PIXELS, offset=0):
        self.wengert("export", "model", "-o", "net.c", "--batch-size", batch, *options)
        write_files(self.folder, {"pixels": bytes(pixels)})
        macros = f"-DBATCH={batch}", f"-DSAMPLE={sample}", f"-DOFFSET={offset}"
        lines = self.lines_of(CLASSIFY, "net.c", "-O1", *macros)
        scores, names = zip(*(line.split(" ", 1) for line in lines))
        self.assertEqual(list(names), NAMES * 30)
        result = json.loads(self.wengert("predict", "model", "data/x_test.npy", "--json").stdout)
        wanted = [score for each in result["predictions"] for score in each["scores"]]
        for got, want in zip(scores, wanted, strict=True):
            self.assertAlmostEqual(float(got), want, delta=1e-5 * max(map(abs, wanted)))
        self.assertGreater(max(wanted) - min(wanted), 0.1)

    def test_the_two_layer_net_gives_the_librarys_scores(self):
        self.train("--init-scale", "1", "--hidden", "8")
        self.assert_predicts(1, "float")

    def test_the_conv_net_gives_the_librarys_scores(self):
        self.train("--model", "convnet", "--hidden", "4,6")
        self.assert_predicts(6, "uint8_t", "--bytes")

    def test_the_weights_may_go_to_a_file_of_their_own(self):
        self.train("--init-scale", "1", "--hidden", "2000")
        weights = self.folder / "net.weights"
        weights.write_text("another program's")
        self.assert_refused(["export", "model", "-o", "net.c", "--weights"], "net.weights exists")
        self.assertEqual(weights.read_text(), "another program's")
        weights.unlink()
        self.wengert("export", "model", "-o", "net.c", "--weights")
        self.assert_predicts(1, "float", "--weights")
        self.assertGreater(weights.stat().st_size, 4 * 144 * 2000)
        self.assertLess((self.folder / "net.c").stat().st_size, 100_000)

    def test_samples_come_in_the_layout_of_the_training(self):
        self.train("--model", "convnet", "--hidden", "4", shape=(6, 8, 3), convert=channels_last)
        self.assert_predicts(2, "uint8_t", "--bytes", pixels=channels_last(PIXELS))
        header = (self.folder / "net.h").read_text()
        self.assertIn("[height, width, channels]. In training, they ran from 0 to 239.", header)

    def test_a_large_offset_is_taken_off_in_float64(self):
        self.train(shape=[144], convert=lambda pixels: [1.8e9 + x for x in pixels], descr="<f8")
        self.assert_predicts(1, "double", offset=1.8e9)
        self.assert_refused(["export", "model", "-o", "net.c", "--bytes"], "without --bytes")

    def test_a_model_of_fractions_takes_no_bytes(self):
        self.train(convert=lambda pixels: [x / 255 for x in pixels], descr="<f4")
        self.assert_refused(["export", "model", "-o", "net.c", "--bytes"], "without --bytes")

    def test_the_memory_is_static_and_as_stated(self):
        self.train("--model", "convnet", "--hidden", "32,64")
        self.wengert("export", "model", "-o", "net.c")
        self.succeed("cc", *STRICT, "-c", "net.c")
        stated = dict(re.findall(r"NET_(\w+)_BYTES (\d+)", (self.folder / "net.h").read_text()))
        symbols = [line.split() for line in self.succeed("nm", "-P", "net.o").stdout.splitlines()]
        arrays = [each for each in symbols if re.match("net_param|slab|scratch|const", each[0])]
        for kind, letters in [("RAM", "bBdD"), ("CONST", "rR")]:
            size = sum(int(each[3], 16) for each in arrays if each[1] in letters)
            self.assertEqual(size, int(stated[kind]))
        self.assertLess(int(stated["RAM"]), 4 * 9 * 32 * 64 / 4)  # no weights are copied there
        needed = {each[0] for each in symbols if each[1] == "U" and each[0][0] != "_"}
        self.assertLessEqual(needed, {"memcpy", "memset", "sqrtf"})

    def test_a_formula_is_exported_for_any_point(self):
        words = ["grad", "x^2 * sin(y)", "x=2", "y=1", "--hessian"]
        self.assertEqual(
            self.wengert(*words, "--export", "my-f.c").stdout, self.wengert(*words).stdout
        )
        sin, cos = math.sin(0.25), math.cos(0.25)
        wanted = [9 * sin, 6 * sin, 9 * cos, 2 * sin, 6 * cos, 6 * cos, -9 * sin]
        for got, want in zip(self.lines_of(DIFFERENTIATE, "my-f.c"), wanted, strict=True):
            self.assertAlmostEqual(float(got), want, delta=1e-14)

    def test_formulas_with_nothing_to_compute(self):
        self.wengert("grad", "1 + pi", "--export", "a.c", "--hessian")
        self.wengert("grad", "x", "x=1", "y=2", "--export", "b.c", "--hessian")
        self.succeed("cc", *STRICT, "-c", "a.c", "b.c")

    def test_a_failure_leaves_the_earlier_files(self):
        write_files(self.folder, {"f.c": b"earlier"})
        (self.folder / "f.h").mkdir()
        self.assert_refused(["grad", "x", "x=1", "--export", "f.c"], "f.h", "is a folder")
        self.assert_refused(["export", "missing", "-o", "f.c"], "missing", "No such file")
        self.assert_refused(["export", "f.c", "-o", "f.c"], "a new file", status=USAGE)
        self.assert_refused(["export", "model"], "-o net.c", status=USAGE)
        for file in ["f.txt", "2.c", "a/.c"]:
            self.assert_refused(["export", "model", "-o", file], "ends in .c", status=USAGE)
        self.assertEqual((self.folder / "f.c").read_bytes(), b"earlier")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["f.c", "f.h"])
