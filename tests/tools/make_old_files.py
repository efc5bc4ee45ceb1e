"""Makes samples/saved-by-VERSION: runs saved at their second epoch, and how they went on.

Run it once for each release that changes what is saved: python make_old_files.py WENGERT
A run that is already saved there is kept as it is.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tensor_files import read_safetensors, write_flats, write_stripes

RUNS = {
    "two-layer": "--hidden 4 --lr 3e-5 --optimizer momentum",
    "rmsprop": "--hidden 4 --lr 3e-4 --optimizer rmsprop",
    "mlp": "--model mlp --hidden 4,4",
    "convnet": "--model convnet --hidden 4,4",
    "mlp-whitened": "--model mlp-whitened --hidden 4,4",
    "convnet-whitened": "--model convnet-whitened --hidden 4,4",
    "table-classes": "--data flats.csv --target kind --hidden 4",
    "table-regression": "--data flats.csv --hidden 4",
}
SAMPLE = 8  # numbers kept of each tensor
WENGERT = Path(sys.argv[1]).resolve()

with tempfile.TemporaryDirectory() as scratch:

    def wengert(*words):
        return subprocess.check_output([WENGERT, *words], cwd=scratch, text=True)

    write_stripes(Path(scratch) / "data")
    write_flats(Path(scratch) / "flats.csv")
    folder = Path(__file__).resolve().parent / f"samples/saved-by-{wengert('--version').split()[1]}"
    folder.mkdir(exist_ok=True)
    for name, flags in RUNS.items():
        file, resumed = folder / f"{name}.safetensors", Path(scratch) / name
        if not file.exists():
            data = "" if "--data" in flags else "--data data"
            wengert(*f"train {data} {flags} --batch-size 8 --epochs 2".split(), "--save", file)
            file.with_suffix(".best.safetensors").unlink(missing_ok=True)
            # The data's path becomes relative. Spaces keep the header at its length.
            place = f'"{Path(scratch).resolve()}/'.encode()
            file.write_bytes(file.read_bytes().replace(place, b'"'.rjust(len(place))))
        log = wengert("train", "--resume", file, "--epochs", "4", "--save", resumed, "--json")
        tensors = read_safetensors(resumed)[1]
        then = {
            "eval": wengert("eval", file).splitlines()[-1],
            "losses": [[epoch["loss"], epoch["val_loss"]] for epoch in json.loads(log)["epochs"]],
            "tensors": {
                key: [float(f"{x:.7g}") for x in numbers[:SAMPLE]]
                for key, (_, _, numbers) in tensors.items()
                if not key.startswith("optimizer.")
            },
        }
        file.with_suffix(".json").write_text(json.dumps(then) + "\n")
