"""With many classes, no command holds the scores of all its samples."""

import json
import os
import subprocess

from harness import ToolTest
from tensor_files import write_arrays

CLASSES, ROWS = 65536, 1024
ALL_SCORES = CLASSES * ROWS * 4  # bytes


class ManyClassesTest(ToolTest):
    def write_data(self, rows):
        labels = [CLASSES - 1 - i % 2 for i in range(rows)]
        samples = [x for label in labels for x in (label % 2, 1 - label % 2)]
        for part in ("train", "test"):
            write_arrays(self.folder / "data", part, [2], samples, labels)

    def measured(self, *words):
        """The command's output, and its peak memory in bytes."""
        # AddressSanitizer would otherwise hold on to freed memory.
        asan = self.env.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
        env = {**self.env, "ASAN_OPTIONS": asan}
        options = {"cwd": self.folder, "env": env, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([self.command, *words, "--threads", "1"], **options) as child:
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        self.assertEqual(child.returncode, 0)
        return output, usage.ru_maxrss * 1024

    def run_all(self, rows):
        self.write_data(rows)
        train = "train --data data --hidden 4 --epochs 1 --batch-size 16 --validation 0.5 --json"
        train += " --model two-layer --lr 1 --init-scale 0.5 --save m --force"
        commands = [train, "eval m --json", "predict m data/x_test.npy --top 1"]
        return zip(*(self.measured(*command.split()) for command in commands), strict=True)

    def test_memory_does_not_grow_with_the_rows(self):
        (_, _, few_lines), few_peaks = self.run_all(64)
        (trained, evaluated, lines), peaks = self.run_all(ROWS)
        for few, many in zip(few_peaks, peaks, strict=True):
            self.assertLess(many - few, ALL_SCORES / 8)
        self.assertEqual(json.loads(trained)["acc_test"], 1)
        self.assertEqual(json.loads(evaluated)["acc_test"], 1)
        self.assertEqual(len(few_lines.splitlines()), 64)
        starts = [line.rsplit(maxsplit=1)[0] for line in lines.splitlines()]
        wanted = [f"data/x_test.npy[{i}]: {CLASSES - 1 - i % 2}" for i in range(ROWS)]
        self.assertEqual(starts, wanted)
