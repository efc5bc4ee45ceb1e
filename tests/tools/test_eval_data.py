"""`wengert eval` and --resume know the training's own data, and other data's classes by name."""

import json
import shutil

from fake_data import write_files
from harness import ToolTest
from tensor_files import npy, stripes, write_arrays, write_stripes

PERFECT = "acc_test:1.000000"
TRAIN = ["train", "--data", "data", "--model", "two-layer", "--batch-size", "8", "--save", "model"]


class EvalDataTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.data = write_files(write_stripes(self.folder / "data"), {"classes.txt": b"a\nb\nc\n"})
        self.wengert(*TRAIN)

    def other(self, names, numbers):
        """The test samples of the classes in `numbers`, which gives each its new label."""
        pixels, labels = stripes(30, (3, 6, 8), "test")
        kept = [i for i, label in enumerate(labels) if label in numbers]
        samples = [x for i in kept for x in pixels[144 * i : 144 * (i + 1)]]
        folder = self.folder / "other"
        write_arrays(folder, "test", (3, 6, 8), samples, [numbers[labels[i]] for i in kept])
        return ["eval", "model", "--data", write_files(folder, {"classes.txt": names})]

    def test_classes_are_matched_by_name(self):
        self.assertIn(PERFECT, self.wengert(*self.other(b"c\na\nb", {0: 1, 1: 2, 2: 0})).stdout)
        result = json.loads(self.wengert(*self.other(b"c\nz\nb", {1: 2, 2: 0}), "--json").stdout)
        found = [(each["name"], each["correct"], each["count"]) for each in result["classes"]]
        self.assertEqual(found, [("a", 0, 0), ("b", 10, 10), ("c", 10, 10)])
        self.assert_refused(self.other(b"name\na\nb\nc", {0: 0, 1: 1, 2: 2}), "a class 'name'")
        self.assert_refused(self.other(b"a\nb", {0: 0, 1: 1, 2: 2}), "2 names for 3 classes")

    def test_a_file_of_names_may_spell_them_as_labels_may(self):
        write_files(self.data, {"classes.txt": b"ant\nbee\ncat"})
        self.wengert(*TRAIN, "--force")
        result = self.wengert(*self.other(b"CAT\nant\nbee", {0: 1, 1: 2, 2: 0}))
        self.assertIn(PERFECT, result.stdout)
        self.assertIn("'CAT' as 'cat'", result.stderr)

    def test_a_header_is_noticed_where_no_label_is_0(self):
        names = b"name\na\nb\nc"
        self.assert_refused(self.other(names, {1: 1, 2: 2}), "'name'", "header")
        self.assertIn(PERFECT, self.wengert(*self.other(names, {0: 1, 1: 2, 2: 3})).stdout)

    def test_a_model_without_names_goes_by_numbers(self):
        (self.data / "classes.txt").unlink()
        (self.folder / "model").unlink()
        self.wengert(*TRAIN)
        self.assertIn(PERFECT, self.wengert(*self.other(b"x\ny\nz", {0: 0, 1: 1, 2: 2})).stdout)

    def test_another_folder_called_data_is_not_scored(self):
        model, self.folder = self.folder / "model", self.folder / "elsewhere"
        self.folder.mkdir()
        write_files(write_stripes(self.folder / "data"), {"y_test.npy": npy([30], [0] * 30)})
        self.assertIn(PERFECT, self.wengert("eval", model).stdout)

    def test_the_fingerprints_cover_every_label(self):
        for name, count, index, part in [
            ("y_train.npy", 90, 0, "training"),
            ("y_train.npy", 90, 87, "validation"),
            ("y_test.npy", 30, 27, "test"),
        ]:
            labels = [i % 3 + (i == index) for i in range(count)]
            write_files(write_stripes(self.data), {name: npy([count], labels)})
            for words in (["eval", "model"], ["train", "--resume", "model"]):
                self.assert_refused(words, f"whose {part} samples or labels differ", "--data")
        self.assertIn("acc_test:0.966667", self.wengert("eval", "model", "--data", "data").stdout)

    def test_the_test_files_are_enough(self):
        for name in ("x_train.npy", "y_train.npy"):
            (self.data / name).unlink()
        self.assertIn(PERFECT, self.wengert("eval", "model").stdout)

    def test_a_resumed_run_notes_where_its_data_went(self):
        for place, epochs in [("second", "15"), ("third", "16")]:
            self.data = shutil.move(self.data, self.folder / place)
            self.wengert("train", "--resume", "model", "--data", place, "--epochs", epochs)
            self.assertIn(PERFECT, self.wengert("eval", "model").stdout)
