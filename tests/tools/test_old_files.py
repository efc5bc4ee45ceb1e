"""Runs that earlier releases saved still load, and resume as they did then."""

import json
from pathlib import Path

from harness import ToolTest
from tensor_files import write_stripes

SAVED = sorted(Path(__file__).with_name("samples").glob("saved-by-*/*.safetensors"))


class OldFilesTest(ToolTest):
    def test_they_load_and_resume(self):
        write_stripes(self.folder / "data")
        self.assertTrue(SAVED)
        for file in SAVED:
            with self.subTest(file):
                then = json.loads(file.with_suffix(".json").read_text())
                self.assertIn(then["eval"], self.wengert("eval", file).stdout)
                resume = ["train", "--resume", file, "--epochs", "4", "--save", "resumed", "--json"]
                epochs = json.loads(self.wengert(*resume).stdout)["epochs"]
                for epoch, losses in zip(epochs, then["losses"], strict=True):
                    self.assertAlmostEqual(epoch["loss"], losses[0], delta=1e-4)
                    self.assertAlmostEqual(epoch["val_loss"], losses[1], delta=1e-4)
