"""What all the subcommands have in common."""

import json
import os
import re
from pathlib import Path

from harness import ROOT, USAGE, ToolTest


class CommandLineTest(ToolTest):
    def test_version(self):
        version = os.environ["WENGERT_VERSION"]
        self.assertEqual(self.wengert("--version").stdout, f"wengert {version}\n")

    def test_every_command_has_help_and_every_flag_is_in_the_manual(self):
        commands = re.findall(r"(?m)^  (\w+)  ", self.wengert("--help").stdout)
        self.assertLessEqual({"gate", "grad", "train"}, set(commands))
        manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
        for command in commands:
            result = self.wengert(command, "--help")
            self.assertIn(f"Usage: wengert {command}", result.stdout)
            self.assertEqual(result.stderr, "")
            self.assertEqual(self.wengert(command, "-h").stdout, result.stdout)
            for flag in re.findall(r"(?m)^  (--[\w-]+)", result.stdout):
                self.assertTrue(flag in manual, f"{command} {flag} is not in docs/")

    def test_no_command_prints_the_usage_as_an_error(self):
        result = self.run_program(self.command)
        self.assertEqual((result.returncode, result.stdout), (USAGE, ""))
        self.assertIn("Usage: wengert", result.stderr)

    def test_mistakes_are_named(self):
        for arguments, message in [
            (["trian"], "unknown command 'trian'"),
            (["gate", "--bogus"], "unknown option '--bogus'"),
            (["gate", "--fuse"], "unknown option '--fuse'"),
            (["gate", "--do"], "unknown option '--do'"),
            (["gate", "--do=a.dot"], "unknown option '--do=a.dot'"),
            (["gate", "--fuse=yes"], "unknown option '--fuse=yes'"),
            (["train", "--s", "1"], "unknown option '--s'"),
            (["gate", "--w="], "--w must be"),
            (["gate", "--", "--fused"], "unexpected argument '--fused'"),
            (["gate", "-w"], "unexpected argument '-w'"),
            (["gate", "--=1"], "unknown option '--=1'"),
            (["gate", "--w"], "--w needs a value"),
            (["gate", "--fused=yes"], "--fused takes no value"),
            (["gate", "extra"], "unexpected argument 'extra'"),
        ]:
            with self.subTest(arguments):
                self.assertEqual(self.assert_refused(arguments, message, status=USAGE).stdout, "")

    def test_operands_may_start_with_a_minus_and_stand_among_the_options(self):
        for arguments in [
            ["-h*h", "h=-3", "--json"],
            ["-h*h", "--json", "h=-3"],
            ["--json", "--", "---h*h", "h=-3"],
        ]:
            with self.subTest(arguments):
                result = json.loads(self.wengert("grad", *arguments).stdout)
                self.assertEqual(result, {"value": -9, "gradient": {"h": 6}})

    def test_a_value_may_start_with_a_minus_in_both_spellings(self):
        apart = self.wengert("gate", "--w", "-1,-2", "--x", "-3").stdout
        self.assertRegex(apart, r"w0 +-1\n +w1 +-2\n +x0 +-3\n")
        self.assertEqual(self.wengert("gate", "--w=-1,-2", "--x=-3").stdout, apart)

    def test_no_control_character_reaches_the_terminal(self):
        name = "é\x1b[2J\x9b2J"
        self.assert_refused(["view", name, "-o", "a.html"], "cannot read é?[2J?2J")
        self.assert_refused(["grad", f"1 + {name}"], "  1 + é?[2J?2J\n", status=USAGE)

    def test_results_that_cannot_be_written_are_a_failure(self):
        with Path("/dev/full").open("w") as full:
            result = self.run_program(self.command, "gate", stdout=full)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot write", result.stderr)

    def test_an_error_of_the_library_is_passed_on(self):
        self.env["WENGERT_KERNELS"] = "abacus"
        for arguments in (["gate"], ["grad", "x", "x=1"], ["train", "--data", ROOT / "tools"]):
            self.assert_refused(arguments, "abacus")
