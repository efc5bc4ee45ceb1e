"""Finding and reading data sets, through `wengert train`."""

import gzip
import os
import pickle

from fake_data import (
    CIFAR10_FILES,
    IDX_FILES,
    idx,
    write_cifar10,
    write_cifar100,
    write_files,
    write_idx,
)
from harness import ToolTest

QUICK = ["train", "--hidden", "none", "--batch-size", "20", "--epochs", "5"]


def gzip_all(folder):
    for file in list(folder.iterdir()):
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder


class DatasetTest(ToolTest):
    def assert_learns(self, arguments, *phrases):
        """Only if each image met its own label can every test image come out right."""
        result = self.wengert(*QUICK, *arguments)
        self.assertEqual(result.stdout.splitlines()[-1], "acc_test:1.000000")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
        return result.stdout

    def assert_data_refused(self, *phrases):
        self.assertEqual(self.assert_refused([*QUICK, "--data", "."], *phrases).stdout, "")

    def test_cifar10(self):
        write_cifar10(self.folder)
        sizes = "120 samples to train, 30 to validate, 30 to test"
        self.assert_learns(["--data", "."], "CIFAR-10 in", sizes, "net 3072-10,")

    def test_cifar100_learns_the_fine_labels(self):
        write_cifar100(self.folder)
        self.assert_learns(["--data", ".", "--epochs", "15"], "CIFAR-100 in", "net 3072-100,")

    def test_idx(self):
        write_idx(self.folder)
        self.assert_learns(["--data", "."], "IDX in", "21 to test", "net 12-3,")

    def test_gzipped_files_give_the_same_log(self):
        plain = self.assert_learns(["--data", write_idx(self.folder)])
        self.assertEqual(self.assert_learns(["--data", gzip_all(self.folder)]), plain)

    def test_a_build_without_zlib_names_the_file_and_the_package(self):
        self.command = os.environ["WENGERT_BARE"]
        write_idx(self.folder)
        self.assert_data_refused("train-images-idx3-ubyte", "no zlib", "zlib1g-dev")

    def test_the_parent_folder_will_do_and_cifar10_comes_first(self):
        write_idx(self.folder / "a [b]*")
        self.assert_learns(["--data", "./"], "IDX in ./a [b]*:")
        write_cifar10(self.folder / "z")
        self.assert_learns(["--data", "."], "CIFAR-10 in ./z:")
        write_idx(self.folder)
        self.assert_learns(["--data", "."], "IDX in .:")

    def test_the_default_is_the_cache(self):
        write_idx(self.folder / "cache/wengert/set")
        self.assert_learns([], "/cache/wengert/set:")
        write_idx(self.folder / ".cache/wengert/set")
        self.env.update(XDG_CACHE_HOME="", HOME=str(self.folder))
        self.assert_learns([], "/.cache/wengert/set:")

    def test_no_data(self):
        self.assert_refused(["train"], "cache/wengert", "No such file", "--data", "tools/run")
        self.assert_data_refused("no data set in .", "data_batch_1.bin", "tools/run")
        self.assert_refused(["train", "--data", "x" * 5000], "too long")

    def test_each_missing_file_is_named(self):
        for write, names in [(write_cifar10, CIFAR10_FILES), (write_idx, IDX_FILES)]:
            for name in names:
                folder = write(self.folder / name)
                (folder / name).unlink()
                self.assert_refused(["train", "--data", folder], f"{name} is missing", "fetch")

    def test_truncated_cifar(self):
        write_cifar10(self.folder)
        for size in (3073 * 2 - 1, 100, 0):
            os.truncate(self.folder / "data_batch_3.bin", size)
            self.assert_data_refused("data_batch_3.bin is truncated", f" {size} bytes", "fetch")

    def test_cifar_cut_between_two_records(self):
        self.wengert(*QUICK, "--data", write_cifar10(self.folder), "--save", "model")
        for name in CIFAR10_FILES:
            os.truncate(write_cifar10(self.folder) / name, 3073 * 29)
            self.assert_data_refused(f"{name} is truncated", "29 images", "should have 30", "fetch")
        self.assert_refused(["eval", "model", "--data", "."], "test_batch.bin is truncated")
        folder = write_cifar100(self.folder / "100")
        os.truncate(folder / "test.bin", 3074 * 10000)
        self.assert_refused([*QUICK, "--data", folder], "train.bin is truncated", "50000")

    def test_two_data_sets_of_one_kind_need_a_choice(self):
        write_idx(self.folder / "a")
        write_idx(self.folder / "b")
        self.assert_data_refused("./a and ./b both hold", "--data")

    def test_truncated_idx(self):
        for name in IDX_FILES:
            write_idx(self.folder)
            for size in (20, 7, 3, 0):
                os.truncate(self.folder / name, size)
                self.assert_data_refused(f"{name} is truncated", "fetch")

    def test_truncated_or_damaged_gzip(self):
        file = gzip_all(write_idx(self.folder)) / f"{IDX_FILES[0]}.gz"
        whole = file.read_bytes()
        for contents in (whole[:200], whole[:-4], whole[:-8] + bytes(4) + whole[-4:]):
            file.write_bytes(contents)
            self.assert_data_refused(file.name, "truncated or damaged")

    def test_a_small_gzip_cannot_fill_the_memory(self):
        file = gzip_all(write_idx(self.folder)) / f"{IDX_FILES[0]}.gz"
        file.write_bytes(gzip.compress(bytes(1 << 20)) * 4096)
        self.assert_data_refused(file.name, "100 times its own size", "gunzip")

    def test_cifar_labels_out_of_range(self):
        write_files(write_cifar100(self.folder), {"train.bin": b"\x00\x64" + bytes(3072)})
        self.assert_data_refused("train.bin: label 100 of image 0 is out of range (0 to 99)")
        write_files(write_cifar10(self.folder), {"test_batch.bin": bytes(3073) + b"\x0a" * 3073})
        self.assert_data_refused("test_batch.bin: label 10 of image 1 is out of range (0 to 9)")

    def test_idx_files_that_do_not_fit(self):
        images, labels, test_images, test_labels = IDX_FILES
        for files, message in [
            ({test_labels: idx([21], [3] * 21)}, "test label 3 is out of range"),
            ({labels: idx([149])}, "shape 149, but must hold one label for each of the 150"),
            ({labels: idx([150, 2])}, "row 0 is not one-hot"),
            ({test_images: idx([21, 4, 4])}, "are 1x3x4, but test samples 1x4x4"),
            ({images: idx([4, 3, 4]), labels: idx([4], range(4))}, "at least 5"),
            ({images: idx([0, 3, 4])}, "holds no data"),
            ({images: idx([150, 0])}, "holds no data"),
            ({images: idx([2**32 - 1] * 3, b"1")}, "its header promises"),
            ({images: idx([1, 3, 4], bytes(13))}, "promises 12 bytes, and 13 follow"),
            ({images: b"<html>Not found</html>"}, "not an IDX file"),
            ({images: b"\0\0\x0a\x01\0\0\0\x01abcd"}, "not an IDX file"),
        ]:
            with self.subTest(message):
                write_files(write_idx(self.folder), files)
                self.assert_data_refused(message)

    def test_the_python_editions_of_cifar(self):
        for name, file in [("cifar-100-python", "train"), ("cifar-10-batches-py", "data_batch_1")]:
            folder = write_files(self.folder / name, {file: pickle.dumps({}, protocol=2)})
            self.assert_data_refused(name, "Python edition", "binary.tar.gz")
            self.assert_refused(["train", "--data", folder], "Python edition")
        write_cifar10(self.folder / "cifar-10-batches-bin")
        self.assert_learns(["--data", "."], "cifar-10-batches-bin")
