"""A user's arrays under their own names, labels of any spelling, and folders of pictures."""

import json
import os
import struct
import unittest
import zipfile

from fake_data import idx, write_files, write_idx
from harness import ToolTest
from picture_files import GREY, png
from tensor_files import channels_last, npy, read_safetensors, stripes

PIXELS, LABELS = stripes(60, (3, 6, 8), "train")
X, Y = npy([60, 3, 6, 8], PIXELS, "|u1"), npy([60], LABELS, "<i8")


def strings(words, kind="<U"):
    length = max(len(word.encode()) for word in words)
    code = "utf-32-le" if kind == "<U" else "ascii"
    header = repr({"descr": f"{kind}{length}", "fortran_order": False, "shape": (len(words),)})
    body = b"".join(word.ljust(length, "\0").encode(code) for word in words)
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + body


class OwnDataTest(ToolTest):
    def folder_of(self, files):
        return write_files(self.folder / f"set{len(list(self.folder.iterdir()))}", files)

    def saved(self, data, *flags):
        self.wengert("train", "--data", data, "--epochs", "1", "--save", "model", "--force", *flags)
        return read_safetensors(self.folder / "model")


class ArraysTest(OwnDataTest):
    def archive(self, members):
        with zipfile.ZipFile(self.folder / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in members.items():
                archive.writestr(f"{name}.npy", contents)
        return "a.npz"

    def test_the_names_that_people_use(self):
        plain = self.saved(self.folder_of({"x_train.npy": X, "y_train.npy": Y}))[1]
        for x, y in [("X", "y"), ("X_train", "Y_train"), ("train-images", "trainLabels")]:
            folder = self.folder_of({f"{x}.npy": X, f"{y}.npy": Y, "notes.npy": b"junk"})
            self.assertEqual(self.saved(folder)[1], plain)
            self.assertEqual(self.saved(folder / f"{x}.npy")[1], plain)
        both = self.folder_of({"X.npy": X, "x_train.npy": X, "y.npy": Y})
        self.assert_refused(["train", "--data", both], "both", "'x_train.npy'", "'X.npy'")

    def test_a_file_stands_for_its_folder_only_if_it_is_what_gets_used(self):
        folder = self.folder_of({"X.npy": X, "y.npy": Y, "other.npy": X, "other.bin": X})
        self.saved(folder)
        for name in ("other.npy", "other.bin"):
            self.assert_refused(["train", "--data", folder / name], name, "does not tell")
        self.wengert("eval", "model", "--data", folder / "X.npy")
        write_files(folder, {"x_test.npy": X, "y_test.npy": Y, "x_val.npy": X, "y_val.npy": Y})
        self.wengert("eval", "model", "--data", folder / "x_test.npy")
        self.assert_refused(["train", "--data", folder / "x_test.npy"], "not the training part")
        for name in ("X.npy", "x_val.npy"):
            self.assert_refused(["eval", "model", "--data", folder / name], "not the test part")
        write_idx(folder)  # which a folder's reader prefers
        log = self.wengert("train", "--data", folder / "X.npy", "--epochs", "1").stderr
        self.assertIn("NumPy arrays in", log)

    def test_a_validation_part_of_its_own(self):
        folder = self.folder_of(
            {"X_train.npy": X, "y_train.npy": Y, "x_val.npy": X, "y_val.npy": Y}
        )
        self.assertEqual(self.saved(folder)[0]["validation"], "own")
        log = self.wengert("train", "--resume", "model", "--epochs", "2").stderr
        self.assertIn("60 samples to train, 60 to validate", log)
        self.assertIn("acc_val:", self.wengert("eval", "model").stdout)
        log = self.wengert("train", "--data", folder, "--validation", "0.5", "--epochs", "1").stderr
        self.assertIn("30 samples to train, 30 to validate", log)

    @unittest.skipUnless(os.environ["WENGERT_HAS_NPZ"], "built without libzip")
    def test_archives(self):
        plain = self.saved(self.folder_of({"X.npy": X, "y.npy": Y}))[1]
        names = strings(["abc"[y] for y in LABELS])
        for members in [{"X": X, "y": Y}, {"arr_0": X, "arr_1": Y}, {"data": X, "target": names}]:
            self.assertEqual(self.saved(self.archive(members))[1], plain)
        parts = self.archive({"x_train": X, "y_train": Y, "x_test": X, "y_test": Y})
        self.assertIn("acc_test:1.0", self.wengert("train", "--data", parts).stdout)
        for members, phrase in [
            ({"X": X, "images": X, "y": Y}, "both 'X.npy' and 'images.npy'"),
            ({"X": X}, "y_train.npy is missing"),
            ({"X": X[:-1], "y": Y}, "a.npz/X.npy"),
            ({"arr_0": X, "arr_1": Y, "arr_2": X}, "no names"),
            ({"X": bytes(65 << 20), "y": Y}, "unpacks to more"),
        ]:
            self.assert_refused(["train", "--data", self.archive(members)], phrase)
        with zipfile.ZipFile(self.folder / "a.npz", "w") as stored:
            stored.writestr("X.npy", X)
        whole = (self.folder / "a.npz").read_bytes()
        (self.folder / "a.npz").write_bytes(whole.replace(X, X[:-1] + bytes([X[-1] ^ 1])))
        self.assert_refused(["train", "--data", "a.npz"], "a.npz/X.npy", "CRC")
        (self.folder / "a.npz").write_bytes(X)
        self.assert_refused(["train", "--data", "a.npz"], "cannot read a.npz")

    def test_a_build_without_libzip_names_its_package(self):
        self.command = os.environ["WENGERT_BARE"]
        self.assert_refused(["train", "--data", self.archive({"X": X, "y": Y})], "libzip-dev")

    def test_idx_in_colour_with_wide_labels_and_other_names(self):
        plain = self.saved(self.folder_of({"X.npy": X, "y.npy": Y}), "--model", "two-layer")[1]
        x = idx([60, 6, 8, 3], channels_last(PIXELS))
        y = struct.pack(">4BI60i", 0, 0, 0x0C, 1, 60, *(label - 1 for label in LABELS))
        for pattern, test in [("{}-{}.idx{}-ubyte", "t10k"), ("emnist-x-{}-{}-idx{}-int", "test")]:
            files = {pattern.format(part, "images", 4): x for part in ("train", test)}
            files |= {pattern.format(part, "labels", 1): y for part in ("train", test)}
            metadata, tensors = self.saved(self.folder_of(files))
            self.assertEqual((metadata["classes"], tensors), ("-1\n0\n1", plain))

    def test_labels_of_any_spelling_are_the_same_three_classes(self):
        plain = self.saved(self.folder_of({"X.npy": X, "y.npy": Y}))[1]
        for labels, classes in [
            (npy([60, 3], [y == c for y in LABELS for c in range(3)]), "0 1 2"),
            (npy([60], [2019 + y for y in LABELS]), "2019 2020 2021"),
            (npy([60], [[-1, 9, 10][y] for y in LABELS], "<i4"), "-1 9 10"),
            (strings([["ant", "Bee", "蚊"][y] for y in LABELS]), "ant Bee 蚊"),
            (strings([["2", "10", "x"][y] for y in LABELS], "|S"), "2 10 x"),
        ]:
            with self.subTest(classes):
                metadata, tensors = self.saved(self.folder_of({"X.npy": X, "y.npy": labels}))
                self.assertEqual((metadata["classes"].split(), tensors), (classes.split(), plain))

    def test_labels_that_are_names_ignore_a_file_of_names(self):
        names = strings(["abc"[y] for y in LABELS])
        folder = self.folder_of({"X.npy": X, "y.npy": names, "classes.txt": b"c\na\nb"})
        self.wengert("train", "--data", folder, "--save", "model")
        self.assertIn("acc_test:1.0", self.wengert("eval", "model", "--data", folder).stdout)

    def test_other_data_is_matched_by_the_values_of_its_labels(self):
        years = self.folder_of({"X.npy": X, "y.npy": npy([60], [2019 + y for y in LABELS])})
        self.saved(years)
        late = self.folder_of({"X.npy": X, "y.npy": npy([60], [2021] * 60)})
        found = json.loads(self.wengert("eval", "model", "--data", late, "--json").stdout)
        self.assertEqual([each["count"] for each in found["classes"]], [0, 0, 60])
        numbered = self.folder_of({"X.npy": X, "y.npy": Y})
        self.assert_refused(["eval", "model", "--data", numbered], "sample 0 is '0'")


@unittest.skipUnless(os.environ["WENGERT_HAS_PICTURES"], "built without the decoders")
class PictureFoldersTest(OwnDataTest):
    def write_pictures(self, folder, count, grey=False):
        """The class "train" is bright at the top, and "Car" at the bottom."""
        for i in range(count):
            side = 16 if i % 5 else 40
            levels = [(y < side // 2) == i % 2 and 100 + i for y in range(side)]
            rows = [[[x] if grey else [x, x // 2, 9]] * (side + i % 3) for x in levels]
            name = f"{'more/' * (i % 7 == 0)}{i}.{'PNG' if i % 3 else 'png'}"
            file = folder / ["Car", "train"][i % 2] / name
            write_files(file.parent, {file.name: png(rows, GREY) if grey else png(rows)})
        strays = {".DS_Store": b"\0", "Thumbs.db": b"\xd0", "1.xml": b"<?xml", "._1.png": b"\0"}
        write_files(folder / "Car", strays)
        write_files(folder / "__MACOSX" / "Car", {"1.png": b"\0"})
        return write_files(folder, strays)

    def test_a_folder_for_each_class(self):
        folder = self.write_pictures(self.folder / "pictures", 40, grey=True)
        log = self.wengert("train", "--data", folder, "--save", "model").stderr
        for words in ["--model convnet", "convnet 1x16x16-", "validation accuracy is 1.0"]:
            self.assertIn(words, log)
        metadata = read_safetensors(self.folder / "model")[0]
        self.assertEqual((metadata["classes"], metadata["white"]), ("Car\ntrain", "255"))
        self.assertIn(": train", self.wengert("predict", "model", folder / "train/1.PNG").stdout)
        self.assertIn("20 / 20", self.wengert("eval", "model", "--data", folder).stdout)
        self.wengert("train", "--resume", "model")

    def test_folders_for_the_parts(self):
        for part, count in [("Train", 30), ("valid", 6), ("TEST", 8)]:
            self.write_pictures(self.folder / "pictures" / part, count)
        (self.folder / "pictures/TEST/Car").rename(self.folder / "pictures/TEST/CAR")
        result = self.wengert("train", "--data", "pictures")
        self.assertIn("30 samples to train, 6 to validate, 8 to test", result.stderr)
        self.assertIn("convnet 3x16x16-", result.stderr)
        self.assertIn("acc_test:1.0", result.stdout)
        (self.folder / "pictures/valid/Car/gone.jpg").symlink_to("nowhere")
        self.assert_refused(["train", "--data", "pictures"], "gone.jpg: No such file")
        write_files(self.folder / "pictures/Train/Car", {"broken.png": b"\x89PNG"})
        self.assert_refused(["train", "--data", "pictures"], "broken.png is damaged")
