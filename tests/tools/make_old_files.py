"""Makes samples/saved-by-VERSION: runs saved at their second epoch, and how they went on.

Run it once for each release that changes what is saved: python make_old_files.py WENGERT
The folders of earlier releases must never change.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tensor_files import write_stripes

RUNS = {
    "two-layer": "--hidden 4 --lr 3e-5 --optimizer momentum",
    "mlp": "--hidden 4,4",
    "convnet": "--hidden 4,4",
}
WENGERT = Path(sys.argv[1]).resolve()

with tempfile.TemporaryDirectory() as scratch:

    def wengert(*words):
        return subprocess.check_output([WENGERT, *words], cwd=scratch, text=True)

    write_stripes(Path(scratch) / "data")
    folder = Path(__file__).resolve().parent / f"samples/saved-by-{wengert('--version').split()[1]}"
    folder.mkdir()
    for model, flags in RUNS.items():
        file = folder / f"{model}.safetensors"
        start = f"train --data data --model {model} {flags} --batch-size 8 --epochs 2"
        wengert(*start.split(), "--save", file)
        log = wengert("train", "--resume", file, "--epochs", "4", "--save", "resumed", "--json")
        then = {
            "eval": wengert("eval", file).splitlines()[-1],
            "losses": [[epoch["loss"], epoch["val_loss"]] for epoch in json.loads(log)["epochs"]],
        }
        file.with_suffix(".json").write_text(json.dumps(then) + "\n")
