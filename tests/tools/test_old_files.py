"""Runs that earlier releases saved still load, and resume as they did then."""

import json
import os
import re
from pathlib import Path

from harness import ToolTest
from tensor_files import (
    npy,
    read_safetensors,
    stripes,
    write_flats,
    write_safetensors,
    write_stripes,
)

SAVED = sorted(Path(__file__).with_name("samples").glob("saved-by-*/*.safetensors"))
OF_VERSION_1 = [file for file in SAVED if file.parent.name == "saved-by-0.1.0"]


class OldFilesTest(ToolTest):
    def test_they_load_and_resume(self):
        write_stripes(self.folder / "data")
        write_flats(self.folder / "flats.csv")
        self.assertIn(f"saved-by-{os.environ['WENGERT_VERSION']}", {x.parent.name for x in SAVED})
        for file in SAVED:
            if file.name.startswith("table") and not os.environ["WENGERT_HAS_CSV"]:
                continue
            with self.subTest(file):
                then = json.loads(file.with_suffix(".json").read_text())
                measure, score = then["eval"].rsplit(":", 1)
                now = re.search(rf"{measure}:(\S+)", self.wengert("eval", file).stdout)
                self.assertAlmostEqual(float(now[1]), float(score), delta=1e-5)
                resume = ["train", "--resume", file, "--epochs", "4", "--save", file.name]
                epochs = json.loads(self.wengert(*resume, "--force", "--json").stdout)["epochs"]
                for epoch, losses in zip(epochs, then["losses"], strict=True):
                    self.assertAlmostEqual(epoch["loss"], losses[0], delta=1e-4)
                    self.assertAlmostEqual(epoch["val_loss"], losses[1], delta=1e-4)
                metadata, tensors = read_safetensors(self.folder / file.name)
                self.assertEqual(metadata["wengert"], "2")
                for name, start in then["tensors"].items():
                    for found, wanted in zip(tensors[name][2], start):
                        self.assertAlmostEqual(found, wanted, delta=1e-5 * max(1, abs(wanted)))

    def test_their_state_is_migrated_once(self):
        write_stripes(self.folder / "data")
        for file in OF_VERSION_1:
            with self.subTest(file):
                resume = ["train", "--force", "--resume"]
                self.wengert(*resume, file, "--epochs", "4", "--save", "direct")
                self.wengert(*resume, file, "--save", "copy")
                self.wengert(*resume, "copy", "--epochs", "4")
                direct, copy = (read_safetensors(self.folder / x)[1] for x in ("direct", "copy"))
                self.assertEqual(copy, direct)

    def test_no_migration_makes_up_for_lost_state(self):
        write_stripes(self.folder / "data")
        for file in OF_VERSION_1:
            metadata, tensors = read_safetensors(file)
            for lost in [name for name in tensors if name.startswith("optimizer.")]:
                with self.subTest(file=file, lost=lost):
                    rest = {name: x for name, x in tensors.items() if name != lost}
                    write_safetensors(self.folder / "model", metadata, rest)
                    self.assert_refused(["train", "--resume", "model", "--epochs", "4"])

    def test_they_know_their_data_and_its_scale(self):
        write_stripes(self.folder / "data", count=93)
        pixels = [x / 255 for x in stripes(3, (3, 6, 8), 1)[0]]
        (self.folder / "unit.npy").write_bytes(npy([3, 3, 6, 8], pixels))
        for file in OF_VERSION_1:
            self.assert_refused(["eval", file], "other data", "--data")
            self.assert_refused(["predict", file, "unit.npy"], "from 0 to 255")

    def test_a_table_of_version_1_had_flips_in_its_settings_that_it_ignored(self):
        write_stripes(self.folder / "data", shape=(12,))
        start = "train --data data --model mlp --hidden 4 --warmup 0 --schedule flat --epochs"
        self.wengert(*start.split(), "1", "--save", "model")
        metadata, tensors = read_safetensors(self.folder / "model")
        for key in ["channels", "input-type", "range", "test-fingerprint"]:
            del metadata[key]
        metadata |= {"wengert": "1", "flip": "yes", "shift": "2"}
        write_safetensors(self.folder / "model", metadata, tensors)
        rest = self.wengert("train", "--resume", "model", "--epochs", "2").stdout
        self.assertEqual(
            rest.splitlines(), self.wengert(*start.split(), "2").stdout.splitlines()[1:]
        )
