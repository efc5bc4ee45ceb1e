"""The default recipe of `wengert train` in NumPy or PyTorch. Arguments: LIBRARY FOLDER.

The clock starts after the imports, which would otherwise count against the peer.
"""

import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from .problem import RATE, Problem

TRAIN, VALIDATION, TEST = slice(40_000), slice(40_000, 50_000), slice(50_000, None)
PIXELS, HIDDEN, CLASSES = 3072, 100, 10
EPOCHS, STEPS_PER_EPOCH, BATCH_SIZE, DECAY = 15, 400, 100, 0.95


def read_records(folder: Path) -> NDArray[np.uint8]:
    names = [f"data_batch_{number}.bin" for number in range(1, 6)] + ["test_batch.bin"]
    files = [np.fromfile(folder / name, np.uint8) for name in names]
    return np.concatenate(files).reshape(-1, 1 + PIXELS)


def load(folder: Path) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    records = read_records(folder)
    rows = records[:, 1:].astype(np.float32)
    rows -= rows[TRAIN].mean(axis=0)
    return rows, records[:, 0].astype(np.int64)


def pose_problem(folder: Path) -> Problem:
    random = np.random.default_rng(1)
    steps = range(EPOCHS * STEPS_PER_EPOCH)
    batches = np.array([random.choice(TRAIN.stop, BATCH_SIZE, replace=False) for _ in steps])
    parameters = []
    for outputs, inputs in (HIDDEN, PIXELS), (CLASSES, HIDDEN):
        parameters.append(random.normal(0, 1e-3, (outputs, inputs)).astype(np.float32))
        parameters.append(np.zeros(outputs, np.float32))
    return Problem(*load(folder), batches, parameters, is_adam=False)


def main() -> None:
    library = import_module(f"{__package__}.with_{sys.argv[1]}")
    # PyTorch imports much of itself only when its first optimizer is made.
    nothing = np.zeros((1, 1), np.float32)
    indices = nothing.astype(np.int64)
    library.Eager(Problem(nothing, indices, indices, [nothing], is_adam=False))

    start = perf_counter()
    problem = pose_problem(Path(sys.argv[2]))
    trainer = library.Eager(problem)

    def accuracy(part: slice) -> str:
        return f"{trainer.accuracy(problem.rows[part], problem.labels[part]):f}"

    for epoch in range(1, EPOCHS + 1):
        for _ in range(STEPS_PER_EPOCH):
            trainer.advance()
        trainer.set_rate(RATE * DECAY**epoch)
        print(f"(Epoch {epoch}) train acc:{accuracy(TRAIN)};val_acc:{accuracy(VALIDATION)}")
    print(f"acc_test:{accuracy(TEST)}")
    print(f"seconds:{perf_counter() - start}")


if __name__ == "__main__":
    main()
