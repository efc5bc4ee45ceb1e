"""No output replaces a file that holds someone's work, unless --force says so."""

import shlex
import subprocess

from fake_data import write_files
from harness import USAGE, ToolTest
from tensor_files import read_safetensors, write_stripes

TRAIN = ["train", "--data", "data", "--model", "two-layer", "--hidden", "4", "--epochs", "1"]
WRITERS = {
    "model": [*TRAIN, "--save"],
    "report": [*TRAIN, "--report"],
    "gate.dot": ["gate", "--dot"],
    "grad.dot": ["grad", "x", "x=1", "--dot"],
    "grad.c": ["grad", "x", "x=1", "--export"],
    "net.c": ["export", "model", "-o"],
    "dump": ["bench", "tiny", "--seconds", "0", "--dump"],
}


class OutputsTest(ToolTest):
    def setUp(self):
        super().setUp()
        write_stripes(self.folder / "data")
        for name, words in WRITERS.items():
            self.wengert(*words, name)

    def files(self):
        return {file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file()}

    def assert_kept(self, words, *phrases, **options):
        before = self.files()
        self.assertEqual(self.assert_refused(words, *phrases, **options).stdout, "")
        self.assertEqual(self.files(), before)

    def test_only_a_file_of_the_same_kind_is_replaced(self):
        files = {name: (self.folder / name).read_bytes() for name in WRITERS}
        files["data"] = (self.folder / "data/x_train.npy").read_bytes()
        files["page"] = b"<!DOCTYPE html>\n<html lang='en'><h1>Mine</h1>"
        files["graph"] = b"digraph tape {\n  a -> b\n}\n"
        kinds = [{"report"}, {"gate.dot", "grad.dot"}, {"grad.c", "net.c"}]
        for writer, words in WRITERS.items():
            for name, contents in files.items():
                with self.subTest(writer, over=name):
                    write_files(self.folder, {"old.c": contents})
                    if not any({writer, name} <= kind for kind in kinds):
                        self.assert_kept([*words, "old.c"], "old.c", "exists", "--force")
                    else:
                        self.wengert(*words, "old.c")

    def test_force_replaces_and_an_empty_file_is_free(self):
        for writer, words in WRITERS.items():
            (self.folder / "old.c").unlink(missing_ok=True)
            self.wengert(*words, "old.c")
            fresh = (self.folder / "old.c").read_bytes()
            for contents, options in [(b"mine", ["--force"]), (b"", [])]:
                write_files(self.folder, {"old.c": contents})
                self.wengert(*words, "old.c", *options)
                self.assertEqual((self.folder / "old.c").read_bytes(), fresh, writer)

    def test_a_handwritten_header_stops_an_export(self):
        write_files(self.folder, {"mine.h": b"/* mine */\n"})
        for writer in ("grad.c", "net.c"):
            self.assert_kept([*WRITERS[writer], "mine.c"], "mine.h exists")

    def test_a_link_is_judged_by_its_target(self):
        (self.folder / "link").symlink_to("model")
        self.assert_kept([*TRAIN, "--save", "link"], "link already exists")
        self.assert_kept(["gate", "--dot", "link"], "not a graph")

    def test_a_model_is_not_trained_for_a_device(self):
        result = self.assert_refused([*TRAIN, "--save", "/dev/null"], "give --save a file")
        self.assertNotIn("samples to train", result.stderr)

    def test_the_command_to_go_on_can_be_pasted(self):
        name = "Ada's run (2)"
        words = [*TRAIN, "--lr", "1e-9", "--epochs", "1000000", "--save", name]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([self.command, *words], cwd=self.folder, **pipes) as child:
            child.stdout.readline()
            child.terminate()
            hint = child.communicate()[1].partition("To go on: ")[2]
        self.assertEqual(shlex.split(hint), ["wengert", "train", "--resume", name])

    def test_a_resumed_run_replaces_only_itself(self):
        self.wengert("train", "--resume", "model", "--save", "./model", "--epochs", "2")
        self.assertEqual(read_safetensors(self.folder / "model")[0]["epochs"], "2")
        self.wengert("train", "--resume", "model", "--save", "copy")
        self.assert_kept(["train", "--resume", "model", "--save", "copy"], "copy already exists")

    def test_one_command_does_not_write_over_its_own_files(self):
        self.assert_kept([*WRITERS["grad.c"], "f.c", "--dot", "f.h"], "both write f.h")
        (self.folder / "model").rename(self.folder / "m.h")
        self.assert_kept(["export", "m.h", "-o", "m.c", "--force"], "a new file", status=USAGE)

    def test_the_files_of_a_running_run_are_its_own(self):
        words = [*TRAIN, "--lr", "1e-9", "--epochs", "1000000", "--save", "a", "--report", "b"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([self.command, *words], cwd=self.folder, **pipes) as child:
            try:
                child.stdout.readline()
                for second in (
                    [*TRAIN, "--save", self.folder / "a", "--force"],
                    [*TRAIN, "--save", "b"],  # which does not exist yet
                    [*TRAIN, "--report", "b"],
                    ["train", "--resume", "a", "--epochs", "1"],
                ):
                    self.assert_refused(second, "another run, which is still going")
            finally:
                child.kill()
        self.wengert(*TRAIN, "--save", "a", "--report", "b", "--force")
        self.assertEqual(list(self.folder.glob(".*.lock")), [])
