"""A model that goes through tools/examples/with_pytorch.py keeps its layout and its scale."""

import json
import sys
import unittest
from importlib.util import find_spec

from harness import ROOT, ToolTest
from tensor_files import channels_last, read_safetensors, stripes, write_arrays

PIXELS, LABELS = stripes(90, (3, 6, 8), "train")
# With no more metadata than a net that was built in PyTorch has.
ROUND_TRIP = """
import sys
sys.path.insert(0, sys.argv[1])
from with_pytorch import load, save
metadata = {"model": "mlp", "hidden": "8", "activation": "gelu", "classes": "a\\nb\\nc"}
save(load("model"), metadata, "back")
"""


@unittest.skipUnless(all(map(find_spec, ("torch", "numpy", "safetensors"))), "needs PyTorch")
class PyTorchTest(ToolTest):
    def round_trip(self, pixels):
        write_arrays(self.folder, "train", (6, 8, 3), channels_last(pixels), LABELS)
        options = "--data . --model mlp --hidden 8 --epochs 2 --save model --force"
        self.wengert("train", *options.split())
        self.succeed(sys.executable, "-Bc", ROUND_TRIP, ROOT / "tools/examples")
        return read_safetensors(self.folder / "back")[0]

    def scores(self, model):
        return json.loads(self.wengert("predict", model, "x_test.npy", "--json").stdout)

    def test_rows_keep_their_layout_and_another_scale_is_refused(self):
        self.round_trip(PIXELS)
        write_arrays(self.folder, "test", (144,), channels_last(PIXELS), LABELS)
        own, back = (self.scores(model)["predictions"][0]["scores"] for model in ("model", "back"))
        self.assertEqual(own, back)
        write_arrays(self.folder, "test", (144,), [x / 255 for x in PIXELS], LABELS)
        self.assert_refused(["predict", "back", "x_test.npy"], "from 0 to 255")

    def test_batch_norm_and_dropout_follow_the_file(self):
        for part in ("train", "test"):
            write_arrays(self.folder, part, (3, 6, 8), PIXELS, LABELS)
        for net in (
            "--batch-norm",
            "--model convnet --no-batch-norm",
            "--model mlp-whitened",
            "--model convnet-whitened",
            "--loss squared",
        ):
            options = f"--data . {net} --hidden 8,8 --dropout 0.2 --epochs 2 --save model --force"
            self.wengert("train", *options.split())
            script = ROOT / "tools/examples/with_pytorch.py"
            theirs = json.loads(self.succeed(sys.executable, script, "model", "x_test.npy").stdout)
            own = self.scores("model")["predictions"][0]
            for a, b in zip(theirs[0], own.get("scores") or [own["value"]], strict=True):
                self.assertAlmostEqual(a, b, delta=1e-4)

    def test_white_is_stated_only_where_the_mean_shows_it(self):
        for divisor, white in [(1, "255"), (255, "1"), (16, "0")]:
            self.assertEqual(self.round_trip([x / divisor for x in PIXELS])["white"], white)
